description: >-
  Three networks share a band, each with its own private selections.

  They hear one another, start at different times and keep to their channels. To share a recorded band, add
  `--set channels=synthetic-scan`, or give your own recording.
runs: 10
budget: 400
choose: 3
channels: {type: markov, count: 8, mean_idle: 100s, mean_busy: 45s}
sensing: {slot: 50ms, retune: 100ms}
use:
  for: 10min
  sense_every: 1s
  reselect_every: 1min
  coexistence: {networks: 3}
protocols: [plain, {type: threshold, aggregators: 3, threshold: 2}]
