"""Uniform sampling spends the whole budget evenly, in one round."""

from collections.abc import Iterator

from specsim.bandits.algorithms.base import Algorithm, BudgetError, Problem, Progress, Round


class Uniform(Algorithm):
    """One round, with the same number of readings of every channel."""

    def rounds(self, problem: Problem, progress: Progress) -> Iterator[Round]:
        if problem.budget < problem.channels:
            raise BudgetError(problem.channels)
        yield Round(problem.budget // problem.channels, keep=problem.choose)
