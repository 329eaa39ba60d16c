description: >-
  Throughput against link delay, when primary users come and go so that a slow choice is out of date.

  Every channel is idle half of the time, so a selection helps only by finding one that is idle now. For the
  same reason every choice counts as `correct`, so look at `throughput` instead.
runs: 15
budget: 60
channels: {type: markov, count: 6, mean_idle: 3s, mean_busy: 3s}
topology: {type: mesh}
use: {for: 1min, reselect_every: 1s}
protocols: [plain, additive]
sweep:
  topology.link.delay: [1ms, 10ms, 30ms, 100ms, 300ms]
