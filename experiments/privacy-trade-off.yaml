description: >-
  The errors that noise causes, compared with the time and bytes that secret sharing costs, on six synthetic
  channels.

  The channels are those of experiment 4 in Audibert, Bubeck and Munos (COLT 2010).
channels:
  type: bernoulli
  idle: [0.5, 0.42, 0.4, 0.4, 0.35, 0.35]
budget: 600
runs: 1000
protocols:
  - plain
  - {type: plain, label: noisy, noise: {epsilon: 1}}
  - additive
  - threshold
sweep:
  protocols.noisy.noise.epsilon: [0.03, 0.1, 0.3, 1, 3, 10]
figures: [trade-off]
