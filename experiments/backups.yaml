description: >-
  How often three algorithms find the best channel, the best three and the best eight.

  A run is correct only if every channel that it chooses is among the best. Raise `runs` for narrower
  intervals.
runs: 1000
budget: 12_000
channels: {type: bernoulli, idle: [15 x 0.5..0.15]}
protocols: [local]
sweep:
  choose: [1, 3, 8]
  algorithm: [accepts-and-rejects, successive-rejects, uniform]
