"""Successive Accepts and Rejects (Bubeck, Wang and Viswanathan, 2013) finds several channels."""

from collections.abc import Sequence
from functools import lru_cache

from specsim.bandits.algorithms.base import Algorithm, Bounds, Problem, Progress, Round, merged
from specsim.bandits.algorithms.rules import Decision, Rule
from specsim.bandits.algorithms.successive_rejects import phases


class AcceptOrReject(Rule):
    """Accept the top channel or reject the last, whichever is further from the boundary."""

    keep: int
    """It is applied again and again, until this many channels are active."""

    def decide(self, sums: Sequence[int], wanted: int) -> Decision:
        top, last = 0, len(sums) - 1
        while last - top >= self.keep and top < wanted <= last:
            if sums[top] - sums[wanted] > sums[wanted - 1] - sums[last]:
                top += 1
            else:
                last -= 1
        return Decision(len(sums) - 1 - last, top)


class AcceptsAndRejects(Algorithm):
    """The phases of Successive Rejects, each of which accepts or rejects the clearest channel."""

    def rounds(self, problem: Problem, progress: Progress) -> Sequence[Round]:
        return _phases(problem)

    def bounds(self, problem: Problem) -> Bounds:
        own = _phases(problem)
        return Bounds(len(own), sum(phase.readings for phase in own))


@lru_cache(maxsize=64)
def _phases(problem: Problem) -> Sequence[Round]:
    largest = problem.largest_budget(lambda budget: phases(problem.channels, budget, 1))
    single = phases(problem.channels, largest, 1)
    own = merged(single) if problem.merge_phases else single
    return tuple(Round(phase.readings, AcceptOrReject(keep=phase.keep)) for phase in own)
