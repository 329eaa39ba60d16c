description: >-
  The median withstands a minority of lying radios, in the clear and under secret sharing, where the mean does not.

  Five radios sense each of four synthetic channels. Some of those on ch1 always report it idle.
seed: 1
runs: 200
budget: 4000
channels:
  type: bernoulli
  idle: [0.55, 0.7, 0.5, 0.4]
sensing:
  detector: {type: fixed, detection: 90%, false_alarm: 10%}
users_per_channel: 5
liars:
  - {node: "user-[1-5]", count: 1, reports: idle}
protocols:
  - plain
  - {type: threshold, aggregators: 3, threshold: 2}
sweep:
  fusion: [mean, median]
  liars.0.count: [0, 1, 2, 3]
