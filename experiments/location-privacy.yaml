description: >-
  How closely a coalition can locate the radios from their sums (run it with `specsim audit location-privacy`).

  Each of 12 radios takes 300 readings on each of its 4 synthetic channels. Each run places the radios and the
  primary users anew, and a transmitter is heard to about 900 m. Many radios cannot hear their primary
  users, so the choice itself is seldom right.
seed: 1
runs: 50
budget: 14400
algorithm: uniform
users: 12
channels:
  type: bernoulli
  idle: [0.2, 0.3, 0.4, 0.5, 0.6, 0.25, 0.35, 0.45, 0.55, 0.65, 0.3, 0.7,
         0.5, 0.6, 0.2, 0.3, 0.4, 0.55, 0.65, 0.25, 0.35, 0.45, 0.6, 0.3,
         0.4, 0.5, 0.6, 0.2, 0.3, 0.45, 0.55, 0.65, 0.25, 0.35, 0.4, 0.5,
         0.6, 0.2, 0.3, 0.4, 0.5, 0.65, 0.25, 0.35, 0.45, 0.55, 0.5, 0.4]
space:
  area: [2km, 2km]
  transmitters: {power: 30dBm}
  path_loss: {exponent: 3.5, at_1m: 40dB}
  shadowing: 4dB
  noise: -104dBm
sensing:
  detector: {type: energy, samples: 200, false_alarm: 10%}
protocols: [plain, threshold, blind]
audit:
  coalitions:
    - [client]
    - [comparator]
    - [comparator, aggregator-1]
    - [eavesdropper, aggregator-1, aggregator-2]
    - [client, eavesdropper, aggregator-1, aggregator-2]
