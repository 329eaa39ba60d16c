"""Sequential Halving (Karnin, Koren and Somekh, 2013) keeps the better half in each round."""

from collections.abc import Iterator
from math import ceil

from specsim.bandits.algorithms.base import Algorithm, BudgetError, Problem, Progress, Round


class SequentialHalving(Algorithm):
    """Rounds with equal parts of the budget, after each of which the better half stays."""

    def rounds(self, problem: Problem, progress: Progress) -> Iterator[Round]:
        count = (ceil(problem.channels / problem.choose) - 1).bit_length()
        if problem.budget < problem.channels * count:
            raise BudgetError(problem.channels * count)
        for _ in range(count):
            keep = max(problem.choose, ceil(progress.active / 2))
            yield Round(problem.budget // (progress.active * count), keep, afresh=True)
