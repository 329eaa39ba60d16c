# Found by specsim design: running this file repeats the fresh runs that measured it.
name: small-winner
description: 'The winner of small: additive (N=3) with uniform and a budget of 2.'
runs: 40
seed: 1000003
channels:
  type: bernoulli
  idle: [0.9, 0.2]
sensing:
  detector: {type: perfect}
budget: 2
algorithm: uniform
merge_phases: true
users_per_channel: 1
topology:
  type: mesh
  header: 48
  link: {delay: 0.002, jitter: 0.001, rate: 50000000.0}
  links: []
outages: []
liars: []
patience: 30.0
on_silent_user: fail
protocols:
- {type: additive, label: additive, aggregators: 3, cover_traffic: true, comparators: 1}
