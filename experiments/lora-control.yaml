description: >-
  What secret sharing costs when all nodes take turns on one narrow LoRa control channel.
seed: 1
runs: 30
budget: 2000
channels:
  type: bernoulli
  idle: [0.55, 0.7, 0.4, 0.8, 0.65, 0.3, 0.5, 0.6]
topology: lora
patience: 2min
protocols:
  - plain
  - additive
  - {type: threshold, aggregators: 3, threshold: 2, label: 2-of-3}
  - {type: threshold, aggregators: 10, threshold: 6, label: 6-of-10}
sweep:
  algorithm: [successive-rejects, sequential-halving]
