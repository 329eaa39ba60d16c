description: >-
  Wang and Zhu's Instance 1: the regret of private policies on 9 synthetic channels that are idle 30% to 70%
  of the time.

  The letters A to D stand for their four privacy settings, given here as (epsilon, delta): A (1, 0.01), B
  (1, e^-10), C (1, 0) and D (0.1, 0).
channels:
  type: bernoulli
  idle: [0.3, 0.35, 0.4, 0.45, 0.5, 0.55, 0.6, 0.65, 0.7]
horizon: 1e6
runs: 100
policies:
  - ucb
  - thompson
  - {type: dp-ftpl-gauss, label: dp-ftpl-gauss A, epsilon: 1, delta: 0.01}
  - {type: dp-ftpl-gauss, label: dp-ftpl-gauss B, epsilon: 1, delta: 4.539993e-5}
  - {type: dp-ftpl-beta, label: dp-ftpl-beta A, epsilon: 1, delta: 0.01}
  - {type: dp-ftpl-beta, label: dp-ftpl-beta B, epsilon: 1, delta: 4.539993e-5}
  - {type: dp-ftpl-new, label: dp-ftpl-new A, epsilon: 1, delta: 0.01}
  - {type: dp-ftpl-new, label: dp-ftpl-new B, epsilon: 1, delta: 4.539993e-5}
  - {type: dp-ftpl-new, label: dp-ftpl-new C, epsilon: 1}
  - {type: dp-ftpl-new, label: dp-ftpl-new D, epsilon: 0.1}
  - {type: gdp-elim-new, label: gdp-elim-new A, epsilon: 1, delta: 0.01}
  - {type: dp-se, label: dp-se C, epsilon: 1}
  - {type: dp-se, label: dp-se D, epsilon: 0.1}
  - {type: dp-ucb-bound, label: dp-ucb-bound C, epsilon: 1}
  - {type: dp-ucb-bound, label: dp-ucb-bound D, epsilon: 0.1}
  - {type: dp-ucb, label: dp-ucb C, epsilon: 1}
  - {type: dp-ucb, label: dp-ucb D, epsilon: 0.1}
  - {type: dp-ucb-int, label: dp-ucb-int once A, epsilon: 1, delta: 0.01}
  - {type: dp-ucb-int, label: dp-ucb-int once B, epsilon: 1, delta: 4.539993e-5}
  - {type: dp-ucb-int, label: dp-ucb-int redraw A, epsilon: 1, delta: 0.01, variant: redraw}
  - type: dp-ucb-int  # This variant matches the paper's plots.
    label: dp-ucb-int redraw always
    epsilon: 1
    delta: 0.01
    variant: redraw
    interval: 1
