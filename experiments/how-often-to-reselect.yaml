description: >-
  How often to select again, under plain and secure selection.

  A channel stays idle for about a minute, so a choice goes out of date. Selecting more often keeps it fresh, but
  costs traffic, and each change of channel costs 3 s of retuning.
runs: 10
budget: 160
channels: {type: markov, count: 8, mean_idle: 60s, mean_busy: 120s}
sensing: {slot: 20ms, retune: 3s}
topology: cellular
use: {for: 10min, sense_every: 1s}
protocols: [plain, {type: threshold, aggregators: 3, threshold: 2}]
sweep:
  use.reselect_every: [5s, 10s, 30s, 2min]
