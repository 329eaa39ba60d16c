"""A selector hands out the rounds of one selection. Whoever follows a run has its own."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from typing import NoReturn

import numpy as np

from specsim.bandits.algorithms.base import Algorithm, Bounds, Problem, Progress, Round, merged
from specsim.bandits.algorithms.rules import AlgorithmError, Rule, blame
from specsim.core.errors import InputError

_MOST_IDLE_ROUNDS = 100
_WHOLE = int, np.integer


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
        self._budget = budget = problem.budget
        self._left, self._sensors = problem.users
        self._count = self._readings = self._idle_rounds = 0
        affordable = self._left // self._sensors[problem.channels]
        self._progress = Progress(problem.channels, problem.choose, budget, affordable)
        try:
            self.bounds = Bounds(*map(int, algorithm.bounds(problem)))
            self._rounds = iter(algorithm.rounds(problem, self._progress))
        except Exception as error:
            blame(self._culprit, error)

    def next_round(self, active: int, wanted: int) -> Round:
        progress, sensors = self._progress, self._sensors
        if active < progress.active:
            self._idle_rounds = -1
        progress.active, progress.wanted = active, wanted
        progress.left = 2 * self._left // sensors[2]  # no round has fewer than two channels
        progress.affordable = self._left // sensors[active]
        self._count += 1
        try:
            yielded = next(self._rounds, None)
        except Exception as error:
            blame(self._culprit, error)
        round_ = self._well_formed(yielded, active, wanted)
        self._charge(round_.readings, active)
        return round_

    def _well_formed(self, yielded: object, active: int, wanted: int) -> Round:
        if yielded is None:
            self._refuse(
                f"ended with {active} channels left, and {wanted} wanted; "
                "end it with Round(0, keep=progress.wanted)"
            )
        if not isinstance(yielded, Round):
            self._refuse(f"yielded {yielded!r}, which is not a Round")
        readings, keep, afresh = yielded
        if not (isinstance(readings, _WHOLE) and readings >= 0):
            self._refuse(f"asks for {readings!r} readings; give a whole number, 0 or more")
        if not isinstance(keep, Rule):
            if not (isinstance(keep, _WHOLE) and keep >= wanted):
                self._refuse(f"keeps {keep!r} channels; give a Rule, or {wanted} or more")
            keep = int(keep)
        elif type(readings) is int and type(afresh) is bool:
            return yielded
        return Round(int(readings), keep, bool(afresh))

    def _charge(self, readings: int, active: int) -> None:
        self._left -= readings * self._sensors[active]
        self._readings += readings
        self._idle_rounds = 0 if readings else self._idle_rounds + 1
        if not self._readings:
            self._refuse("starts with no reading; raise `budget`")
        if self._left < 0:
            self._refuse(
                f"exceeds the budget: it asks for {readings:,} readings of {active} channels, "
                f"and {self._progress.left:,} of {self._budget:,} are left"
            )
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
    given, sensors = problem.users

    def is_enough(total: int) -> bool:
        try:
            fixed_schedule(algorithm, problem.among(total, np.diff(sensors).tolist()))
        except InputError:
            return False
        return True

    sure = (least * sensors[2] + 1) // 2
    return bisect_left(range(sure), True, min(given, sure), key=is_enough)


def _foreseen(algorithm: Algorithm, problem: Problem) -> tuple[Round, ...]:
    selector, active, rounds = AdaptiveSelector(algorithm, problem), problem.channels, []
    while active > problem.choose:
        round_ = selector.next_round(active, problem.choose)
        if isinstance(round_.keep, Rule):
            return ()
        active = min(active, round_.keep)
        rounds.append(round_._replace(keep=active))
    return tuple(merged(rounds) if problem.merge_phases else rounds)
