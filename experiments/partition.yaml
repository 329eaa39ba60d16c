description: >-
  Which protocols go on, wait or fail when one of three buildings is cut off with its aggregators.
seed: 1
runs: 50
budget: 1000
channels:
  type: bernoulli
  idle: [0.55, 0.7, 0.4, 0.8, 0.65, 0.3]
topology:
  type: graph
  sites: [north, south, annex]
  link: {delay: 5ms, jitter: 1ms, rate: 10Mbit/s}
  links: [[north, south], [south, annex], [annex, north]]
  place:
    client: north
    comparator: south
    "user-*": [north, south]
    "aggregator-*": [annex, north, south]
outages:
  - {partition: annex, from: 1s, until: 10s}
patience: 30s
protocols:
  - plain
  - additive
  - {type: threshold, aggregators: 6, threshold: 4, label: 4-of-6}
  - {type: threshold, aggregators: 6, threshold: 5, label: 5-of-6}
sweep:
  outages.0.until: [1s, 10s, 60s]
