"""Sequential Halving (Karnin, Koren and Somekh, 2013) keeps the better half in each round."""

from specsim.bandits.algorithms.base import BudgetError, Round, divide_up


def sequential_halving(channels: int, budget: int) -> list[Round]:
    count = (channels - 1).bit_length()
    if budget < channels * count:
        raise BudgetError(channels * count)
    rounds, active = [], channels
    while active > 1:
        rounds.append(Round(budget // (active * count), divide_up(active, 2), afresh=True))
        active = rounds[-1].keep
    return rounds
