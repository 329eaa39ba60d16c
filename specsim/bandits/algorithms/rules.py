"""A rule turns a round's sums into a decision. It is public, and travels to whoever compares."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import cache
from operator import index
from traceback import extract_tb
from typing import NamedTuple, NoReturn

import numpy as np

from specsim.core.errors import InputError
from specsim.core.settings import Settings


class AlgorithmError(InputError):
    """An algorithm or its rule did what none may do."""


def blame(culprit: str, error: Exception) -> NoReturn:
    """Turn a crash in a user's code into a message with its place."""
    if isinstance(error, InputError):
        raise error
    frames = extract_tb(error.__traceback__)[1:]  # past the function that caught it
    place = f" ({frames[0].filename}, line {frames[0].lineno})" if frames else ""
    raise AlgorithmError(f"{culprit} raised {type(error).__name__}: {error}{place}") from error


class Decision(NamedTuple):
    """How many channels leave a round. The others stay active."""

    rejected: int = 0
    """Those with the lowest sums."""
    accepted: int = 0
    """Those with the highest sums, which are chosen and need no more readings."""


class Rule(Settings, ABC):
    """Its fields are all that it knows besides the sums."""

    @abstractmethod
    def decide(self, sums: Sequence[int], wanted: int) -> Decision:
        """`sums` has the highest first, and more of them than the `wanted` still to be chosen."""

    @property
    def size(self) -> int:
        """Its bytes in a message: one to name it, and 8 for each number in its fields."""
        return 1 + 8 * sum(int(np.size(value)) for _, value in self)

    def checked(self, sums: Sequence[int], wanted: int) -> tuple[int, int]:
        """How many are rejected and accepted. That is all of them once the answer is settled."""
        spare = len(sums) - wanted
        if spare <= 0:  # the others were dropped
            return 0, len(sums)
        try:
            decision = self.decide(sums, wanted)
        except Exception as error:
            blame(self._culprit, error)
        try:
            rejected, accepted = index(decision.rejected), index(decision.accepted)
        except (AttributeError, TypeError):
            raise AlgorithmError(
                f"{self._culprit} returned {decision!r}; return a Decision with whole numbers, "
                "such as Decision(rejected=1)"
            ) from None
        if not (0 <= rejected <= spare and 0 <= accepted <= wanted):
            raise AlgorithmError(
                f"{self._culprit} rejected {rejected} and accepted {accepted} of {len(sums)} "
                f"channels, with {wanted} wanted; it may reject 0 to {spare}, "
                f"and accept 0 to {wanted}"
            )
        settled = rejected == spare or accepted == wanted
        return (spare, wanted) if settled else (rejected, accepted)

    @property
    def _culprit(self) -> str:
        return f"the rule {type(self).__name__}"

    def apply(
        self, sums: Mapping[int, int], tie_order: Sequence[int], wanted: int
    ) -> tuple[list[int], list[int]]:
        """The labels that are rejected, lowest first, and those accepted, highest first."""
        labels = ranked(sums, tie_order)
        rejected, accepted = self.checked([sums[label] for label in reversed(labels)], wanted)
        return labels[:rejected], named_as_accepted(labels, accepted, wanted)


class KeepTop(Rule):
    """Keep this many of the highest sums. It is the only rule of a fixed schedule."""

    count: int

    def decide(self, sums: Sequence[int], wanted: int) -> Decision:
        return Decision(rejected=max(0, len(sums) - self.count))

    @property
    def size(self) -> int:
        return 2


@cache
def keep_top(count: int) -> KeepTop:
    return KeepTop(count=count)


def ranked(sums: Mapping[int, int], tie_order: Sequence[int]) -> list[int]:
    """The labels by ascending (sum, tie order)."""
    labels = sorted(sums, key=tie_order.__getitem__)
    labels.sort(key=sums.__getitem__)
    return labels


def named_as_accepted(ascending: list[int], accepted: int, wanted: int) -> list[int]:
    """A last channel that is wanted is never named, since it is the only one left."""
    return ascending[::-1][:accepted] if wanted > 1 else []
