description: >-
  Running time against the number of channels, for Bernoulli and uniform rewards (Fig. 2 of Sasi, Cohen and
  Günlü).

  The traffic is as in the paper: a rejected user stops sending, and every phase is a round of its own.
runs: 3
budget: 100_000
merge_phases: false
topology: ideal
cpu: epyc
protocols:
  - local
  - plain
  - ring
  - centralized
  - {type: packed, cover_traffic: false}
  - {type: threshold, cover_traffic: false, hide_rejections: false}
  - {type: additive, cover_traffic: false, hide_rejections: false}
sweep:
  channels:
    - label: Bernoulli
      value: {type: bernoulli, idle: [0.8, 0.6], rest: 0.7}
    - label: uniform
      value: {type: uniform, mean: [0.8, 0.6], rest: 0.7, scale: 100_000, spread: 100}
  channels.count: [10, 25, 50, 100, 200]
figures: [running-time]
