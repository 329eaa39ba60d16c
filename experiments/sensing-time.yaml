description: >-
  Longer readings hear weak transmitters and choose a better channel, but leave less time to transmit on it.

  Each run places the radios and the primary users anew. A reading takes 1,000 samples for each millisecond.
runs: 100
budget: 600
channels:
  type: bernoulli
  idle: [0.2, 0.9, 0.3, 0.1, 0.4, 0.25]
space:
  area: [2km, 2km]
  transmitters: {power: 30dBm}
  path_loss: {exponent: 3.5, at_1m: 40dB}
  shadowing: 4dB
  noise: -104dBm
sensing:
  detector: {type: energy, sample_rate: 1MHz, false_alarm: 10%}
use: {for: 20s}
protocols: [plain, threshold]
sweep:
  sensing.slot: [100us, 300us, 1ms, 3ms, 10ms, 30ms, 100ms]
