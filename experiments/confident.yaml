description: >-
  How many readings it takes to be 95% sure of the choice, for channels that are far apart, tied and close.

  The budget is only a cap. Without a tolerance, a run on tied channels would use all of it.
runs: 1000
budget: 1_000_000
algorithm: {type: successive-elimination, confidence: 95%}
channels: {type: bernoulli}
protocols: [local]
sweep:
  channels.idle, tolerance:
    - [{label: far apart, value: [0.8, 0.7, 0.65, 0.55, 0.4, 0.3]}, 0]
    - [{label: tied, value: [1, 1, 1, 0.6, 0.1, 0]}, 1%]
    - [{label: close, value: [0.9, 0.899, 0.5]}, 2%]
