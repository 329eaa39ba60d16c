description: >-
  One user cannot hear its primary user, so the busiest channel looks best until several users sense each
  channel.

  user-1 senses ch1 from behind a wall. The total budget stays the same as the number of users grows.
runs: 100
budget: 1200
channels:
  type: bernoulli
  idle: [0.1, 0.7, 0.5, 0.4]
sensing:
  detector:
    type: energy
    samples: 1000
    false_alarm: 10%
    snr: {"user-*": -8dB, user-1: -28dB}
use: {for: 1min}
protocols: [plain, threshold]
sweep:
  users_per_channel: [1, 2, 3]
