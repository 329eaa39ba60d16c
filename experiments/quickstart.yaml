description: >-
  Secure and plain selection compared on six synthetic channels, while one aggregator goes down.
seed: 1
runs: 100
budget: 2000
channels:
  type: bernoulli
  idle: [0.55, 0.7, 0.4, 0.8, 0.65, 0.3]
topology:
  type: mesh
  link: {delay: 20ms, jitter: 5ms, loss: 1%, rate: 1Mbit/s}
outages:
  - {node: aggregator-2, from: 2s, until: 20s}
protocols:
  - plain
  - additive
  - threshold
