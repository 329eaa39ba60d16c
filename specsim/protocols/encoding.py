"""What a field element means in a round of secret sharing: a sum or a dummy, above its pads."""

from collections.abc import Sequence
from dataclasses import dataclass

from specsim.crypto.field import PRIME
from specsim.protocols.context import Plan
from specsim.protocols.messages import Order

LARGEST_SUM = 2**59
COVER = 2**60
"""What a rejected channel shares in place of a sum, so that its silence does not show."""


@dataclass(frozen=True)
class Encoding:
    plan: Plan
    pad_bits: int
    """The lowest bits of an element hold a pad for each user of its label. 0 means no pads."""
    seats: int
    """How many labels a team has. For a median, each of its users has one."""
    limit: int
    """An element further from zero than this is no sum."""

    def speaks_for_team(self, order: Order) -> bool:
        """One user of each team does, when the simulator must know what its verdict said."""
        return not (order.seat or order.label % self.seats)

    def encode(self, order: Order, total: int, pad: int) -> int:
        """One user's part of a label's element. The parts add up to the whole."""
        if not order.active:
            return pad if order.seat else COVER + pad
        # Users apply the weight, so that the comparator is not told the size of a label's team.
        weight = 1 if self.plan.median else self.plan.weight(order.team)
        return (total * weight << self.pad_bits) + pad

    def decode(self, element: int) -> tuple[int | None, int]:
        """The sum, `COVER` for a dummy or None for anything else, and the pads."""
        if element >= PRIME - self.limit:
            element -= PRIME
        value, pads = divmod(element, 1 << self.pad_bits)
        if element <= self.limit:
            return value, pads
        return COVER if element - pads == COVER else None, pads

    def median(self, values: Sequence[int | None]) -> int | None:
        """What a team's values come to. Most of them say whether it is out.

        Among sums, anything else counts as the highest sum, which a liar could have sent anyway.
        """
        if 2 * values.count(COVER) > len(values):
            return COVER
        sums = [value for value in values if value is not None and value != COVER]
        if 2 * len(sums) <= len(values):
            return None
        return self.plan.fuse(sums + [LARGEST_SUM] * (len(values) - len(sums)))
