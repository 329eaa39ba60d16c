"""How much work an experiment means, estimated without running it."""

from dataclasses import dataclass

from specsim.experiment import Experiment
from specsim.study.kinds import kind_of


@dataclass
class Workload:
    runs: int = 0
    messages: int = 0
    """Without faults or repeats."""
    seconds: float = 0.0
    """On one core."""


def workload(experiment: Experiment) -> Workload:
    total, runs, kind = Workload(), experiment.runs.most, kind_of(experiment)
    for point in experiment.points:
        for method in point.scenario.methods:
            total.runs += runs
            total.messages += runs * kind.messages(point.scenario, method)
            total.seconds += runs * kind.seconds(point.scenario, method)
    return total
