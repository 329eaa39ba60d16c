"""An algorithm yields rounds: read every active channel, then decide by a rule."""

from abc import ABC, abstractmethod
from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, ClassVar, NamedTuple

from specsim.bandits.algorithms.rules import Rule, keep_top
from specsim.core.errors import InputError
from specsim.core.registry import Registry
from specsim.core.settings import Kind


class Round(NamedTuple):
    readings: int
    """New readings of each active channel."""
    keep: int | Any
    """How many channels stay, or else the `Rule` that decides it."""
    afresh: bool = False
    """Whether sums start again from zero."""

    @property
    def rule(self) -> Rule:
        return self.keep if isinstance(self.keep, Rule) else keep_top(self.keep)


class Problem(NamedTuple):
    """What an algorithm is asked to do."""

    channels: int
    budget: int
    """Readings in all. The users of a channel read together, and that counts once."""
    choose: int = 1
    tolerance: float = 0.0
    users_per_channel: int = 1
    """How many users' readings each sum holds. Unequal teams' sums are scaled to this many."""
    merge_phases: bool = True
    shared: tuple[int, Sequence[int]] | None = None
    """The budget of all users, of which `budget` is sure. By default, a channel has one user."""

    @property
    def users(self) -> tuple[int, Sequence[int]]:
        """The readings of all users, and for each number of active channels the most readers."""
        return self.shared or (self.budget, range(self.channels + 1))

    def among(self, total: int, teams: Iterable[int]) -> "Problem":
        """For teams of these sizes, in the worst case that the largest are those that stay.

        Rounds never depend on which teams really stayed, because their length would give that away.
        """
        sensors = tuple(accumulate(sorted(teams, reverse=True), initial=0))
        # No round has fewer than two channels.
        return self._replace(budget=2 * total // sensors[2], shared=(total, sensors))

    def largest_budget(self, schedule: Callable[[int], Iterable[Round]]) -> int:
        """The budget for which to make `schedule`, so that its worst case is just paid for."""
        total, sensors = self.users

        def costs_too_much(budget: int) -> bool:
            left, active = total, self.channels
            try:
                for round_ in schedule(budget):
                    left, active = left - round_.readings * sensors[active], round_.keep
            except InputError:  # too small for the algorithm
                return False
            return left < 0

        larger = range(self.budget + 1, total * self.channels // sensors[-1] + 1)
        return self.budget + bisect_left(larger, True, key=costs_too_much)


@dataclass
class Progress:
    """All that an algorithm learns from the decisions. It is updated after each round."""

    active: int
    """How many channels are neither rejected nor accepted."""
    wanted: int
    """How many of those are still to be chosen."""
    left: int
    """What is left of the budget, however it is spent."""
    affordable: int
    """The most readings of each active channel that the next round can take."""


class Bounds(NamedTuple):
    """The most that a run can take."""

    rounds: int
    readings: int
    """Of any one channel."""


class Algorithm(Kind, ABC):
    """How the budget is spent. It runs at the client, and so never sees a sum."""

    states_confidence: ClassVar[bool] = False
    """Whether a choice that its own rule settles is right with a stated probability.

    That takes independent readings of 0 or 1, without noise.
    """

    @abstractmethod
    def rounds(self, problem: Problem, progress: Progress) -> Iterable[Round]:
        """Yield rounds until the choice is settled. With no rule in them, they are fixed."""

    def bounds(self, problem: Problem) -> Bounds:
        """For an algorithm with rules. By default, any round may read two channels once."""
        return Bounds(problem.budget // 2 + problem.channels, problem.budget // 2)


ALGORITHMS = Registry("specsim.algorithms", "selection algorithm", Algorithm)  # type: ignore[type-abstract]


class BudgetError(InputError):
    """The budget leaves the first round no reading."""

    def __init__(self, least: int) -> None:
        super().__init__(f"the budget must be at least {least}")
        self.least = least


def merged(phases: Iterable[Round]) -> list[Round]:
    """A phase that changes no sum is folded into the round before it."""
    rounds: list[Round] = []
    for phase in phases:
        if phase.readings or phase.afresh:
            rounds.append(phase)
        else:
            rounds[-1] = rounds[-1]._replace(keep=phase.keep)
    return rounds
