"""Small experiments, a way to compare their results, and a way to break into a study."""

import specsim
from specsim.study.execution.runner import Watcher


def small(**changes):
    channels = {"type": "bernoulli", "idle": [0.6, 0.5, 0.4]}
    settings = {"seed": 3, "runs": 6, "budget": 30, "channels": channels}
    return settings | {"protocols": ["plain", "additive"]} | changes


def audit_of(runs):
    coalitions = {"coalitions": [["eavesdropper"], ["aggregator-1", "comparator"]]}
    return specsim.load(small(runs=runs, protocols=["additive"], audit=coalitions))


def repeatable(results):
    """The runs without the one column that differs between repeats."""
    return results.runs.drop(columns="cpu_s").to_csv()


class Interrupting(Watcher):
    def __init__(self, after, action):
        self.left, self.action = after, action

    def advance(self, runs):
        before, self.left = self.left, self.left - runs
        if before > 0 >= self.left:
            self.action()
