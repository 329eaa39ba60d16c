from specsim.experiment import load

SMALL = {
    "channels": {"type": "bernoulli", "idle": [0.8, 0.6, 0.7]},
    "budget": 300,
    "protocols": ["plain", "threshold"],
}

CAMPUS = """\
name: campus
seed: 1
runs: 100
budget: 2000
algorithm: successive-rejects
channels:
  type: bernoulli
  idle: [0.8, 0.6, 0.7, 0.7]
sensing: {slot: 10ms}
topology:
  type: mesh
  link: {delay: 20ms, jitter: 5ms, loss: 0.01, rate: 1Mbit/s}
outages:
  - {node: aggregator-3, from: 2s, until: 5s}
  - {node: "aggregator-*", mtbf: 60s, mttr: 5s}
patience: 30s
protocols:
  - plain
  - additive
  - {type: threshold, aggregators: 10, threshold: 6, label: 6-of-10}
sweep:
  budget: [500, 2000]
  topology.link.delay: [1ms, 50ms]
"""


def small(*overrides, **settings):
    return load(SMALL | settings, overrides)


def first(experiment):
    return experiment.points[0].scenario


def values(experiment):
    return [tuple(point.values.values()) for point in experiment.points]


def run_keys(experiment):
    return [point.key(each) for point in experiment.points for each in point.scenario.methods]
