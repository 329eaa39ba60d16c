"""The plain algorithm, with all the sums in one place."""

from collections.abc import Sequence

import numpy as np

from specsim.core.streams import Ints, RoundTable, Streams


def permutations(streams: Streams, purpose: str, rounds: int, channels: int) -> RoundTable:
    """For each round, a random rank for every channel."""

    def draw(generator: np.random.Generator, block: range) -> Ints:
        ranks = np.tile(np.arange(channels), (len(block), 1))
        return generator.permuted(ranks, axis=1, out=ranks)

    return RoundTable(streams, purpose, rounds, channels, draw)


class ArmTotals:
    """The active channels, and beside each its sum."""

    def __init__(self, channels: int) -> None:
        self.active: Ints = np.arange(channels)
        self.sums: Ints = np.zeros(channels, np.int64)

    def add(self, readings: Ints, afresh: bool) -> None:
        self.sums = readings if afresh else self.sums + readings

    def drop(self, channels: Sequence[int]) -> None:
        staying = ~np.isin(self.active, channels)
        self.active, self.sums = self.active[staying], self.sums[staying]

    def reject(self, keep: int, tie_order: Ints) -> list[int]:
        """Keep the highest sums. The others go, by ascending (sum, tie order)."""
        order = np.lexsort((tie_order[self.active], self.sums))
        leaving = max(0, len(order) - keep)
        ranked = self.active[order]
        self.active, self.sums = ranked[leaving:], self.sums[order[leaving:]]
        rejected: list[int] = ranked[:leaving].tolist()
        return rejected
