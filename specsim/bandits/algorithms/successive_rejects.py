"""Successive Rejects (Audibert, Bubeck and Munos, 2010) rejects one channel in each phase."""

from math import lcm

from specsim.bandits.algorithms.base import BudgetError, Round, divide_up


def successive_rejects(channels: int, budget: int) -> list[Round]:
    """After phase j, ceil((B - K) / (L (K + 1 - j))) readings, where L = 1/2 + ... + 1/K + 1/2."""
    if budget <= channels:
        raise BudgetError(channels + 1)
    # L is held as a ratio of integers: floats are wrong where the quotient is whole.
    denominator = lcm(*range(2, channels + 1))
    numerator = denominator // 2 + sum(denominator // i for i in range(2, channels + 1))
    spare_over_l = divide_up((budget - channels) * denominator, numerator)
    rounds, taken = [], 0
    for active in range(channels, 1, -1):
        in_all = divide_up(spare_over_l, active)
        rounds.append(Round(in_all - taken, keep=active - 1))
        taken = in_all
    return rounds
