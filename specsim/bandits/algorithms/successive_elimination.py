"""Successive Elimination (Even-Dar, Mannor and Mansour, 2006) stops when it is confident.

Its bounds come from the KL divergence. Real channels are idle nearly always or nearly never, and
there Hoeffding's bounds are far too wide.
"""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import lru_cache
from math import log
from typing import Annotated

from pydantic import Field

from specsim.bandits.algorithms.base import Algorithm, Bounds, BudgetError, Problem, Progress, Round
from specsim.bandits.algorithms.rules import Decision, Rule
from specsim.core.units import Probability

_FIRST_READINGS = 16
_BISECTIONS = 40


class Eliminate(Rule):
    """A channel leaves when its confidence interval is clear of the boundary of the choice."""

    readings: int
    """How many readings each sum holds."""
    radius: float
    """The KL divergence from a channel's mean to either of its bounds."""
    tolerance: float

    def decide(self, sums: Sequence[int], wanted: int) -> Decision:
        last_in = 1 - self._upper(self.readings - sums[wanted - 1])
        if self._is_below(sums[wanted], last_in + self.tolerance):
            return Decision(accepted=wanted)
        staying = bisect_left(sums, True, wanted, key=lambda own: self._is_below(own, last_in))

        def is_in_doubt(own: int) -> bool:
            return not self._is_below(self.readings - own, 1 - self._upper(sums[wanted]))

        sure = bisect_left(sums, True, 0, wanted - 1, key=is_in_doubt)
        return Decision(rejected=len(sums) - staying, accepted=sure)

    def _upper(self, total: int) -> float:
        """The upper bound of a mean. That of the busy readings gives the lower one."""
        return _upper_bound(total / self.readings, self.radius)

    def _is_below(self, total: int, value: float) -> bool:
        return _is_beyond(value, total / self.readings, self.radius)


def _is_beyond(value: float, mean: float, radius: float) -> bool:
    """Whether the value lies above the mean's upper bound."""
    mean = min(max(mean, 0.0), 1.0)  # wrong shares can give any sum
    if not mean < value < 1:
        return value >= 1
    # The KL divergence of two Bernoulli distributions.
    idle, busy = mean and mean * log(mean / value), (1 - mean) * log((1 - mean) / (1 - value))
    return idle + busy >= radius


@lru_cache(maxsize=1 << 14)
def _upper_bound(mean: float, radius: float) -> float:
    inside, outside = min(max(mean, 0.0), 1.0), 1.0
    for _ in range(_BISECTIONS):
        middle = (inside + outside) / 2
        if _is_beyond(middle, mean, radius):
            outside = middle
        else:
            inside = middle
    return outside


class SuccessiveElimination(Algorithm):
    """Rounds that go on until the choice is right with a given probability, or the budget ends."""

    states_confidence = True

    confidence: Annotated[Probability, Field(gt=0, lt=1)] = 0.95
    """The least probability that a run is not both confident and wrong."""

    def rounds(self, problem: Problem, progress: Progress) -> Iterator[Round]:
        if not progress.affordable:
            raise BudgetError(problem.channels)
        for round_ in _whole_rounds(problem, self.confidence):
            if round_.readings > progress.affordable:
                break
            yield round_
        yield Round(progress.affordable, keep=progress.wanted)

    def bounds(self, problem: Problem) -> Bounds:
        return Bounds(len(_whole_rounds(problem, self.confidence)) + 1, problem.budget // 2)


@lru_cache(maxsize=64)
def _whole_rounds(problem: Problem, confidence: float) -> Sequence[Round]:
    """As many as the budget could pay for. Each adds half to a channel's readings so far."""
    rounds: list[Round] = []
    taken, slots = 0, _FIRST_READINGS
    while slots <= problem.budget // 2:
        number = len(rounds) + 1
        level = log(problem.channels * number * (number + 1) / (1 - confidence))
        # The users of a channel hear the same slot, so only slots narrow the bounds.
        readings = slots * problem.users_per_channel
        rule = Eliminate(readings=readings, radius=level / slots, tolerance=problem.tolerance)
        rounds.append(Round(slots - taken, rule))
        taken, slots = slots, slots + (slots + 1) // 2
    return rounds
