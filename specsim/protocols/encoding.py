"""What a field element means in a round of secret sharing: a sum or a dummy, above its pads."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from math import ceil

from numpy.random import Generator

from specsim.bandits.noise import Noise
from specsim.core.errors import SettingError
from specsim.crypto.field import PRIME
from specsim.protocols.context import Plan
from specsim.protocols.messages import Order

LARGEST_SUM = 2**59
COVER = 2**60
"""What a rejected channel shares in place of a sum, so that its silence does not show."""
_MOST_LABELS = 2**16
_LEAST_LIMIT = 2**40
"""Room for a model that understates its readings. One random element in a million is this small."""


@dataclass(frozen=True)
class Encoding:
    plan: Plan
    pad_bits: int
    """The lowest bits of an element hold a pad for each user of its label. 0 means no pads."""
    seats: int
    """How many labels a team has. For a median, each of its users has one."""
    limit: int
    """An element further from zero than this is no sum."""

    def seating(
        self,
        teams: Sequence[Sequence[str]],
        channel_of_label: Sequence[int],
        shuffler: Callable[[], Generator],
    ) -> Iterator[tuple[int, str, int, int, int]]:
        """Each channel in order and each of its users, with the `label`, `team` and `seat`."""
        labels = sorted((channel, label) for label, channel in enumerate(channel_of_label))
        if self.seats == 1:
            for channel, label in labels:
                for seat, user in enumerate(teams[channel]):
                    yield channel, user, label, len(teams[channel]), seat
            return
        shuffled = shuffler().permutation
        for channel, label in labels:
            for place, user in zip(shuffled(self.seats).tolist(), teams[channel], strict=True):
                yield channel, user, label * self.seats + place, 1, 0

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


def encoding_for(plan: Plan, noise: Noise | None, padded: bool) -> Encoding:
    """It has pads if they are wanted, and the field has room for them below the sums."""
    seats = plan.users_per_channel if plan.median else 1
    pad_bits = plan.users_per_channel // seats
    (low, high), (rounds, readings) = plan.reading_range, plan.bounds
    largest = plan.scale * (high * readings + (noise.bound(high - low) * rounds if noise else 0))
    # A client cannot check a padded verdict, so the comparator checks the sums closely.
    limit = ceil(largest + 1) << pad_bits
    if padded and limit <= LARGEST_SUM:
        return Encoding(plan, pad_bits, seats, max(limit, _LEAST_LIMIT))
    return Encoding(plan, 0, seats, LARGEST_SUM)


def check_median(plan: Plan, protocol: str) -> None:
    refusal = f"{protocol} cannot take a median"
    reason = "since the comparator would know a channel by the size of its team"
    if plan.continues:
        advice = "set on_silent_user to drop, or fusion to mean"
        raise SettingError(f"{refusal} of the users that are left, {reason}; {advice}")
    if len(plan.assignment.team_sizes) > 1:
        advice = "give each channel the same number of users, or set fusion to mean"
        raise SettingError(f"{refusal} of unequal teams, {reason}; {advice}")
    if plan.assignment.sensors > _MOST_LABELS:
        raise SettingError(f"{refusal} of over {_MOST_LABELS:,} sums; use fewer users")
