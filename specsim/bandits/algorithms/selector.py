"""A selector hands out the rounds of one selection. Whoever follows a run has its own."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from typing import NoReturn

from specsim.bandits.algorithms.base import (
    Algorithm,
    Bounds,
    Problem,
    Progress,
    Round,
    divide_up,
    merged,
)
from specsim.bandits.algorithms.budget import team_readings
from specsim.bandits.algorithms.rules import AlgorithmError, Rule, blame, is_whole
from specsim.core.errors import InputError

_MOST_IDLE_ROUNDS = 100


class Selector:
    """It follows a fixed schedule, whatever is decided."""

    def __init__(self, rounds: Sequence[Round]) -> None:
        self._rounds: Iterator[Round] = iter(rounds)

    def next_round(self, active: int, wanted: int) -> Round:
        """The next round, when `wanted` of the `active` channels are still to be chosen."""
        for round_ in self._rounds:
            return round_
        raise AlgorithmError(
            f"the protocol left {active} channels after the last round, with {wanted} wanted; "
            "it must keep no more than `round.keep`"
        )


class AdaptiveSelector(Selector):
    """It asks the algorithm for each round, and holds it to the budget and to its bounds."""

    def __init__(self, algorithm: Algorithm, problem: Problem) -> None:
        self._culprit = f"the algorithm '{algorithm.type}'"
        self._problem = problem
        self._active = problem.channels
        self._left, self._sensors = problem.users
        self._count = self._readings = self._idle_rounds = 0
        self._progress = Progress(0, 0, 0, 0)
        self._update_progress(problem.channels, problem.choose)
        try:
            self.bounds = Bounds(*map(int, algorithm.bounds(problem)))
            self._rounds = iter(algorithm.rounds(problem, self._progress))
        except Exception as error:
            blame(self._culprit, error)

    def next_round(self, active: int, wanted: int) -> Round:
        self._update_progress(active, wanted)
        self._count += 1
        try:
            yielded = next(self._rounds, None)
        except Exception as error:
            blame(self._culprit, error)
        if yielded is None:
            self._refuse(
                f"ended with {active} channels left, and {wanted} wanted; "
                "end it with Round(0, keep=progress.wanted)"
            )
        round_ = self._well_formed(yielded, wanted)
        self._charge(round_.readings, active)
        return round_

    def _update_progress(self, active: int, wanted: int) -> None:
        progress = self._progress
        progress.active, progress.wanted = active, wanted
        progress.left = team_readings(self._left, self._sensors)
        progress.affordable = self._left // self._sensors[active]

    def _well_formed(self, yielded: object, wanted: int) -> Round:
        if not isinstance(yielded, Round):
            self._refuse(f"yielded {yielded!r}, which is not a Round")
        readings: object = yielded.readings
        keep: object = yielded.keep
        if not (is_whole(readings) and readings >= 0):
            self._refuse(f"asks for {readings!r} readings; give a whole number, 0 or more")
        if not isinstance(keep, Rule):
            if not (is_whole(keep) and keep >= wanted):
                self._refuse(f"keeps {keep!r} channels; give a Rule, or {wanted} or more")
            keep = int(keep)
        elif type(readings) is int and type(yielded.afresh) is bool:
            return yielded
        return Round(int(readings), keep, bool(yielded.afresh))

    def _charge(self, readings: int, active: int) -> None:
        if not (readings or self._readings):
            self._refuse("starts with no reading; raise `budget`")
        cost = readings * self._sensors[active]
        if cost > self._left:
            self._refuse(
                f"exceeds the budget: it asks for {readings:,} readings of {active} channels, "
                f"and {self._progress.left:,} of {self._problem.budget:,} are left"
            )
        self._left -= cost
        self._readings += readings
        self._idle_rounds = 0 if readings or active < self._active else self._idle_rounds + 1
        self._active = active
        if self._idle_rounds > _MOST_IDLE_ROUNDS:
            self._refuse(f"does not end: {_MOST_IDLE_ROUNDS} rounds read and decided nothing")
        if self._count > self.bounds.rounds or self._readings > self.bounds.readings:
            self._refuse(f"exceeds its {self.bounds}; raise them in `bounds`")

    def _refuse(self, fault: str) -> NoReturn:
        raise AlgorithmError(f"in round {self._count:,}, {self._culprit} {fault}")


def fixed_schedule(algorithm: Algorithm, problem: Problem) -> tuple[Round, ...]:
    """All the rounds, if they can be known in advance. There are none if one has a rule."""

    def schedule(budget: int) -> tuple[Round, ...]:
        return _foreseen(algorithm, problem._replace(budget=budget, shared=None))

    rounds = schedule(problem.largest_budget(schedule))
    if not rounds:  # it will run on the budget that is sure, and may refuse it
        _foreseen(algorithm, problem)
    return rounds


def least_budget(algorithm: Algorithm, problem: Problem, least: int) -> int:
    """The users' budget that an algorithm needs, if it asks for `least` readings of whole teams."""

    def is_enough(total: int) -> bool:
        try:
            fixed_schedule(algorithm, problem.among(problem.users._replace(total=total)))
        except InputError:
            return False
        return True

    sure = divide_up(problem.users.cost(least, 2), 2)
    return bisect_left(range(sure), True, min(problem.users.total, sure), key=is_enough)


def _foreseen(algorithm: Algorithm, problem: Problem) -> tuple[Round, ...]:
    selector, active, rounds = AdaptiveSelector(algorithm, problem), problem.channels, []
    while active > problem.choose:
        round_ = selector.next_round(active, problem.choose)
        if isinstance(round_.keep, Rule):
            return ()
        active = min(active, round_.keep)
        rounds.append(round_._replace(keep=active))
    return tuple(merged(rounds) if problem.merge_phases else rounds)
