"""An algorithm is a list of rounds: read every active channel, then keep the highest sums."""

from typing import NamedTuple

from specsim.core.errors import InputError


class Round(NamedTuple):
    readings: int
    """New readings of each active channel."""
    keep: int
    """How many channels stay."""
    afresh: bool = False
    """Whether sums start again from zero."""


class BudgetError(InputError):
    """The budget leaves the first round no reading."""

    def __init__(self, least: int) -> None:
        super().__init__(f"the budget must be at least {least}")
        self.least = least


def divide_up(dividend: int, divisor: int) -> int:
    return -(-dividend // divisor)
