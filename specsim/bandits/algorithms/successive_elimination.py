"""Successive Elimination (Even-Dar, Mannor and Mansour, 2006) stops when it is confident.

Its bounds come from the KL divergence. Real channels are idle nearly always or nearly never, and
there Hoeffding's bounds are far too wide.
"""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import takewhile
from math import log, nan
from typing import Annotated

from pydantic import Field

from specsim.bandits.algorithms.base import (
    Algorithm,
    Bounds,
    BudgetError,
    Problem,
    Progress,
    Round,
    divide_up,
)
from specsim.bandits.algorithms.rules import Decision, Rule
from specsim.core.units import Probability

_FIRST_READINGS = 16
_BISECTIONS = 40
_CLEAR = 1e-9  # far more than any rounding


class Eliminate(Rule):
    """A channel leaves when its confidence interval is clear of the boundary of the choice."""

    readings: int
    """How many readings each sum holds."""
    radius: float
    """The KL divergence from a channel's mean to either of its bounds."""
    tolerance: float

    def decide(self, sums: Sequence[int], wanted: int) -> Decision:
        last_in, first_out = self._lower(sums[wanted - 1]), self._upper(sums[wanted])
        if last_in + self.tolerance >= first_out:
            return Decision(accepted=wanted)
        staying = bisect_left(
            sums, True, wanted, key=lambda own: self._upper(own, last_in) < last_in
        )
        sure = bisect_left(
            sums, True, 0, wanted - 1, key=lambda own: self._lower(own, first_out) <= first_out
        )
        return Decision(rejected=len(sums) - staying, accepted=sure)

    def _lower(self, total: int, versus: float = nan) -> float:
        return 1 - self._upper(self.readings - total, 1 - versus)

    def _upper(self, total: int, versus: float = nan) -> float:
        """With `versus`, the search ends once it is known on which side of that the bound lies."""
        mean = min(max(total / self.readings, 0.0), 1.0)  # wrong shares can give any sum
        inside, outside, busy, radius = mean, 1.0, 1 - mean, self.radius
        below, above = versus - _CLEAR, versus + _CLEAR
        for _ in range(_BISECTIONS):
            middle = (inside + outside) / 2
            if outside < below or inside > above or middle == 1:
                break
            # The KL divergence of two Bernoulli distributions.
            if (mean and mean * log(mean / middle)) + busy * log(busy / (1 - middle)) < radius:
                inside = middle
            else:
                outside = middle
        return outside


class SuccessiveElimination(Algorithm):
    """Rounds that go on until the choice is right with a given probability, or the budget ends."""

    states_confidence = True

    confidence: Annotated[Probability, Field(gt=0, lt=1)] = 0.95
    """The least probability that a run is not both confident and wrong."""

    def rounds(self, problem: Problem, progress: Progress) -> Iterator[Round]:
        if not progress.affordable:
            raise BudgetError(problem.channels)
        taken = 0
        for number, slots in enumerate(_slots_by_round(), 1):
            if slots - taken > progress.affordable:
                break
            level = log(problem.channels * number * (number + 1) / (1 - self.confidence))
            # The users of a channel hear the same slot, so only slots narrow the bounds.
            readings = slots * problem.users_per_channel
            rule = Eliminate(readings=readings, radius=level / slots, tolerance=problem.tolerance)
            yield Round(slots - taken, rule)
            taken = slots
        yield Round(progress.affordable, keep=progress.wanted)

    def bounds(self, problem: Problem) -> Bounds:
        most = problem.budget // 2
        whole_rounds = takewhile(lambda slots: slots <= most, _slots_by_round())
        return Bounds(len(list(whole_rounds)) + 1, most)


def _slots_by_round() -> Iterator[int]:
    """The readings of an active channel so far, after each round."""
    slots = _FIRST_READINGS
    while True:
        yield slots
        slots = divide_up(3 * slots, 2)
