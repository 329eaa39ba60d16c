description: >-
  What secret sharing gains over local noise at the same epsilon, as teams grow, on six synthetic channels.

  Each radio adds all the noise that its own readings need, or else only its part of one draw for the team. The
  radios take the same number of slots, however many there are.
seed: 1
runs: 400
channels:
  type: bernoulli
  idle: [0.5, 0.42, 0.4, 0.4, 0.35, 0.35]
protocols:
  - {type: plain, label: local noise, noise: {epsilon: 0.1}}
  - {type: additive, label: shared noise, noise: {epsilon: 0.1, shared: true}}
sweep:
  users_per_channel, budget: [[1, 600], [2, 1200], [4, 2400], [8, 4800], [16, 9600]]
