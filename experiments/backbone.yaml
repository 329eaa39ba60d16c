description: >-
  Near and far aggregators on SNDlib's European backbone, while links fail (needs the extra `topologies`).
seed: 1
runs: 30
budget: 1000
channels:
  type: bernoulli
  idle: [0.55, 0.7, 0.4, 0.8, 0.65, 0.3]
sensing: {slot: 1ms}
topology:
  type: topohub
  name: sndlib/nobel-eu
  link: {delay: 0.2ms, rate: 1Gbit/s}
  place:
    client: Berlin
    comparator: Frankfurt
    "user-*": [Berlin, Hamburg, Prague]
    "aggregator-*": [Munich, Amsterdam, Warsaw, Vienna, Copenhagen]
outages:
  - {link: ["*", "*"], availability: 95%, mttr: 2s}
protocols:
  - plain
  - additive
  - {type: threshold, aggregators: 5, threshold: 3, label: 3-of-5}
sweep:
  topology.place.aggregator-*:
    - {label: near, value: [Munich, Amsterdam, Warsaw, Vienna, Copenhagen]}
    - {label: far, value: [Madrid, Athens, Dublin, Stockholm, Rome]}
