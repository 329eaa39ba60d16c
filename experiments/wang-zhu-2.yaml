description: >-
  Wang and Zhu's Instance 2: the regret of private policies on 101 synthetic channels that are idle 30% to
  70% of the time.

  The letters A to D stand for their four privacy settings, given here as (epsilon, delta): A (1, 0.01), B
  (1, e^-10), C (1, 0) and D (0.1, 0).
channels:
  type: bernoulli
  idle: [
    0.300, 0.304, 0.308, 0.312, 0.316, 0.320, 0.324, 0.328, 0.332, 0.336,
    0.340, 0.344, 0.348, 0.352, 0.356, 0.360, 0.364, 0.368, 0.372, 0.376,
    0.380, 0.384, 0.388, 0.392, 0.396, 0.400, 0.404, 0.408, 0.412, 0.416,
    0.420, 0.424, 0.428, 0.432, 0.436, 0.440, 0.444, 0.448, 0.452, 0.456,
    0.460, 0.464, 0.468, 0.472, 0.476, 0.480, 0.484, 0.488, 0.492, 0.496,
    0.500, 0.504, 0.508, 0.512, 0.516, 0.520, 0.524, 0.528, 0.532, 0.536,
    0.540, 0.544, 0.548, 0.552, 0.556, 0.560, 0.564, 0.568, 0.572, 0.576,
    0.580, 0.584, 0.588, 0.592, 0.596, 0.600, 0.604, 0.608, 0.612, 0.616,
    0.620, 0.624, 0.628, 0.632, 0.636, 0.640, 0.644, 0.648, 0.652, 0.656,
    0.660, 0.664, 0.668, 0.672, 0.676, 0.680, 0.684, 0.688, 0.692, 0.696,
    0.700,
  ]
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
