"""The test that a winner must pass, on runs that played no part in choosing it.

A search may put up several candidates in turn. Attempt k has a seed of its own, fixes its number of
runs beforehand, and passes a design that misses the target with a chance of at most
2.5% / (k (k + 1)). These chances add up to less than 2.5%, that of the lower end of a 95% interval.
"""

from dataclasses import dataclass
from math import ceil, sqrt
from statistics import NormalDist

from specsim.experiment.config.question import Question

MOST_ATTEMPTS = 6
_RISK = 0.025
_POWER = NormalDist().inv_cdf(0.9)
_SEED_STEP = 1_000_003  # far from the seeds that a user will try next


def lower_limit(hits: float, runs: int, risk: float) -> float:
    """Clopper and Pearson's exact limit, which exceeds the true rate with at most this chance."""
    from scipy.special import betaincinv

    return float(betaincinv(hits, runs - hits + 1, risk)) if hits else 0.0


def upper_limit(hits: float, runs: int, risk: float) -> float:
    return 1 - lower_limit(runs - hits, runs, risk)


@dataclass(frozen=True)
class Confirmation:
    question: Question
    number: int
    """It counts from 1."""

    @property
    def risk(self) -> float:
        return _RISK / (self.number * (self.number + 1))

    def seed(self, of_search: int) -> int:
        return (of_search + self.number * _SEED_STEP) % 2**63

    @property
    def bar(self) -> float:
        """The lowest success that is likelier than not to pass, with the most runs allowed."""
        target = self.question.success
        return target + (self._z + 0.25) * _spread(target) / sqrt(self.question.most_runs)

    def runs(self, hits: float, trials: int) -> int:
        """Enough to pass nine times in ten, if the search flattered the candidate a little."""
        target, seen = self.question.success, (hits + 1) / (trials + 2)
        rate = max(seen - _spread(seen) / sqrt(trials), self.bar)
        enough = ((self._z * _spread(target) + _POWER * _spread(rate)) / (rate - target)) ** 2
        return min(100 * ceil(enough / 100), self.question.most_runs)

    def lower_limit(self, hits: int, runs: int) -> float:
        return lower_limit(hits, runs, self.risk)

    def passes(self, hits: int, runs: int) -> bool:
        return self.lower_limit(hits, runs) >= self.question.success

    @property
    def _z(self) -> float:
        return NormalDist().inv_cdf(1 - self.risk)


def _spread(rate: float) -> float:
    return sqrt(rate * (1 - rate))
