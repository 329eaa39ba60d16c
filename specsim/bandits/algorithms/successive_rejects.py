"""Successive Rejects (Audibert, Bubeck and Munos, 2010) rejects one channel in each phase."""

from functools import lru_cache
from math import lcm

from specsim.bandits.algorithms.base import Algorithm, BudgetError, Problem, Progress, Round


class SuccessiveRejects(Algorithm):
    """Phases that get longer, each of which rejects the lowest channel."""

    def rounds(self, problem: Problem, progress: Progress) -> tuple[Round, ...]:
        return phases(problem.channels, problem.budget, problem.choose)


@lru_cache(maxsize=64)
def phases(channels: int, budget: int, choose: int) -> tuple[Round, ...]:
    """After phase j, each active channel has ceil((B - K) / (L (K + 1 - j))) readings.

    To choose m channels, L = m / (m + 1) + 1 / (m + 1) + ... + 1 / K.
    """
    if budget <= channels:
        raise BudgetError(channels + 1)
    # L is held as a ratio of integers: floats are wrong where the quotient is whole.
    actives = range(channels, choose, -1)
    denominator = lcm(*actives)
    numerator = denominator // (choose + 1) * choose + sum(denominator // i for i in actives)
    spare_over_l = _divide_up((budget - channels) * denominator, numerator)
    rounds, taken = [], 0
    for active in actives:
        in_all = _divide_up(spare_over_l, active)
        rounds.append(Round(in_all - taken, keep=active - 1))
        taken = in_all
    return tuple(rounds)


def _divide_up(dividend: int, divisor: int) -> int:
    return -(-dividend // divisor)
