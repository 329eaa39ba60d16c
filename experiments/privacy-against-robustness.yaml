description: >-
  The median withstands a minority of lying radios, but it needs each radio's own sum, which secret sharing hides.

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
sweep:
  fusion, protocols:
    - [mean, {label: secret, value: [{type: threshold, aggregators: 3, threshold: 2}]}]
    - [median, {label: clear, value: [plain]}]
  liars.0.count: [0, 1, 2, 3]
