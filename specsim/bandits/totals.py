"""The plain algorithm, with all the sums in one place."""

from collections.abc import Sequence

import numpy as np

from specsim.bandits.algorithms.rules import Rule, keep_top, named_as_accepted
from specsim.core.streams import Ints, RoundTable, Streams


def permutations(streams: Streams, purpose: str, rounds: int, channels: int) -> RoundTable:
    """For each round, a random rank for every channel."""

    def draw(generator: np.random.Generator, block: range) -> Ints:
        ranks = np.arange(channels)[None].repeat(len(block), 0)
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

    def decide(self, keep: int | Rule, tie_order: Ints, wanted: int) -> tuple[list[int], list[int]]:
        """As `Rule.apply`, but on arrays. The channels that it names are no longer active."""
        order = np.lexsort((tie_order[self.active], self.sums))
        ranked, sums = self.active[order], self.sums[order]
        count = len(order)
        if isinstance(keep, int) and keep > wanted and count > wanted:  # the usual round
            rejected = count - keep if count > keep else 0
            self.active, self.sums = ranked[rejected:], sums[rejected:]
            return ranked[:rejected].tolist(), []
        rule = keep_top(keep) if isinstance(keep, int) else keep
        rejected, top = rule.checked(sums.tolist()[::-1], wanted)
        labels = ranked.tolist()
        accepted = named_as_accepted(labels, top, wanted)
        staying = slice(rejected, count - len(accepted))
        self.active, self.sums = ranked[staying], sums[staying]
        return labels[:rejected], accepted
