description: >-
  Running time on mean rewards from files, which are synthetic unless you give your own (Figs. 3 and 4 of
  Sasi, Cohen and Günlü).
# To use the paper's three data sets, make their files as docs/background/paper.md describes, and add
#   --set 'channels.file=[jester-small.csv, jester-large.csv, movielens.csv]'
runs: 10
budget: 100_000
merge_phases: false
topology: ideal
cpu: epyc
protocols:
  - local
  - plain
  - ring
  - centralized
  - {type: packed, cover_traffic: false}
  - {type: threshold, cover_traffic: false, hide_rejections: false}
  - {type: additive, cover_traffic: false, hide_rejections: false}
sweep:
  channels:
    - {label: Bernoulli, value: {type: bernoulli}}
    - {label: uniform, value: {type: uniform, scale: 100_000, spread: 100}}
  channels.file: ["bundled:experiments/synthetic-means.csv"]
figures: [running-time]
