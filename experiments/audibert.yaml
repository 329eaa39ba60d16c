description: >-
  The error rate of three algorithms against the budget, on the seven instances of Audibert, Bubeck and
  Munos.

  The instances are from "Best arm identification in multi-armed bandits" (COLT 2010), section 7. That paper
  uses budgets of 2000, 2000, 2000, 600, 4000 and 6000 for the first six, and both 6000 and 12000 for the
  last.
runs: 400
channels: {type: bernoulli}
protocols: [local]
sweep:
  channels.idle:
    - {label: instance 1, value: [0.5, 19 x 0.4]}
    - {label: instance 2, value: [0.5, 5 x 0.42, 14 x 0.38]}
    - {label: instance 3, value: [0.5, 0.3631, 0.449347, 0.48125839]}
    - {label: instance 4, value: [0.5, 0.42, 2 x 0.4, 2 x 0.35]}
    - {label: instance 5, value: [0.5, 14 x 0.45..0.125]}
    - {label: instance 6, value: [0.5, 0.48, 18 x 0.37]}
    - {label: instance 7, value: [0.5, 5 x 0.45, 14 x 0.43, 10 x 0.38]}
  algorithm: [successive-rejects, sequential-halving, uniform]
  budget: [600, 2000, 4000, 6000, 12_000, 30_000, 100_000]
figures: [error-bound]
