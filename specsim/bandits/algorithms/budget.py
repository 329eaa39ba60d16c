"""What rounds cost in the worst case, in which the largest teams are those that stay.

Rounds never depend on which teams really stayed, because their length would give that away.
"""

from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import NamedTuple, Self


class Budget(NamedTuple):
    total: int
    """The most readings that all users take together."""
    sensors: Sequence[int]
    """For each number of active channels, the most users that can be reading them."""

    @classmethod
    def of_teams(cls, total: int, sizes: Iterable[int]) -> Self:
        return cls(total, tuple(accumulate(sorted(sizes, reverse=True), initial=0)))

    def team_readings(self, active: int = 2) -> int:
        """How many readings of a whole team it pays for, while so many channels are active.

        No round has fewer than two, so the default holds however the readings are spent.
        """
        return self.total * active // self.sensors[active]
