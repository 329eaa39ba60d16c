description: >-
  Spare radios make the choice more reliable, but only if a channel can go on without a radio that is down.

  Twelve synthetic channels are sensed by 12, 24 or 36 radios, for the same number of slots.
seed: 1
runs: 400
algorithm: sequential-halving
channels:
  type: bernoulli
  idle: [0.9, 0.7, 0.65, 0.6, 0.55, 0.5, 0.45, 0.4, 0.35, 0.3, 0.25, 0.2]
outages:
  # With this probability, a radio is up for the whole run.
  - {node: "user-*", availability: 95%}
patience: 2s
protocols:
  - plain
  - {type: threshold, aggregators: 3, threshold: 2}
sweep:
  on_silent_user: [drop, continue]
  users, budget:
    - [12, 1200]
    - [24, 2400]
    - [36, 3600]
