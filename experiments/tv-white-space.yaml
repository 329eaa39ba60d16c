description: >-
  Synthetic TV white space: how weak can the stations be before an energy detector misses the free channel?

  TV stations fill 18 of the 23 channels. Wireless microphones use four of the others part of the time. In a
  6 MHz channel, 6000 samples take 1 ms, and 60,000 samples take the whole slot. If the noise is known only
  to within 0.1 dB, no number of samples finds a station below the SNR wall, at -13.4 dB.
runs: 100
budget: 2000
channels:
  type: bernoulli
  plan: tv-us
  idle: {ch17: 0.5, ch21: 0.7, ch26: 1, ch30: 0.6, ch35: 0.3}
  rest: 0
sensing:
  slot: 10ms
  detector: {type: energy, false_alarm: 10%}
topology: cellular
use: {for: 1min}
protocols: [additive]
sweep:
  sensing.detector.snr: [-32dB, -28dB, -24dB, -20dB, -16dB, -14dB, -12dB]
  sensing.detector.samples: [6000, 60_000]
  sensing.detector.noise_uncertainty: [0dB, 0.1dB]
