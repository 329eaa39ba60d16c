description: >-
  How often a run finishes as aggregators become less available, for five protocols that need m of N
  aggregators.
seed: 1
runs: 100
budget: 200
channels:
  type: bernoulli
  idle: [0.8, 0.6, 0.4, 0.2]
outages:
  # With this probability, an aggregator is up for the whole run. So the number that are up is binomial.
  - {node: "aggregator-*", availability: 90%}
patience: 2s
protocols:
  - {type: additive, aggregators: 2, label: 2-of-2}
  - {type: threshold, aggregators: 3, threshold: 2, label: 2-of-3}
  - {type: threshold, aggregators: 5, threshold: 3, label: 3-of-5}
  - {type: threshold, aggregators: 10, threshold: 6, label: 6-of-10}
  - {type: threshold, aggregators: 10, threshold: 3, label: 3-of-10}
sweep:
  outages.0.availability: [30%, 50%, 70%, 80%, 90%, 99%]
figures: [availability]
