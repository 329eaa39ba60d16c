description: >-
  A radar returns to a channel, and the client vacates it under Europe's rules for 5 GHz.

  The radars are synthetic. A channel must read idle for a minute before it is used, and is barred for half an
  hour after a detection. With one reading to a verdict, false alarms bar every channel.
runs: 10
budget: 600
choose: 2
channels: {type: markov, plan: wifi-5, count: 6, mean_idle: 30min, mean_busy: 5min}
sensing:
  slot: 10ms
  detector: {type: fixed, detection: 0.95, false_alarm: 0.01}
use: {for: 1h, regulation: dfs-etsi, reselect_on: no-backup, confirm: 4}
protocols: [{type: threshold, aggregators: 3, threshold: 2}]
