description: >-
  Who learns what under each protocol, on eight synthetic channels (run it with `specsim audit privacy`).
seed: 1
runs: 50
budget: 400
channels:
  type: bernoulli
  idle: [0.8, 0.75, 0.7, 0.6, 0.55, 0.5, 0.4, 0.3]
protocols:
  - plain
  - additive
  - threshold
  - {type: threshold, cover_traffic: false, label: no-cover}
  - packed
  - {type: packed, secrets_per_block: 3, label: packed-3}
  - blind
  - centralized
  - ring
