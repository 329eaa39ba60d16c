description: >-
  The fewest bytes that find the right channel over a mobile network, whose aggregators are
  sometimes down. Answer it with `specsim design design-cellular`.
seed: 1
budget: 2000
channels:
  type: bernoulli
  idle: [0.55, 0.7, 0.4, 0.8, 0.65, 0.3]
sensing: {slot: 5ms}
topology: cellular
outages:
  - {node: aggregator-*, availability: 97%}
patience: 3s
deadline: 2s
design:
  success: 95%
  private_against: {aggregators: 2}
  minimize: bytes
  max_runs: 2000
