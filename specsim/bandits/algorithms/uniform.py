"""Uniform sampling spends the whole budget evenly, in one round."""

from specsim.bandits.algorithms.base import BudgetError, Round


def uniform(channels: int, budget: int) -> list[Round]:
    if budget < channels:
        raise BudgetError(channels)
    return [Round(budget // channels, keep=1)]
