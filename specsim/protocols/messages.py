"""What roles send one another. A size is the bytes of the fields, without the header.

Rounds, labels, channels and counts of channels take 2 bytes, other counts 4, a flag 1 and a sum
or a share 8. The count of senders needs only 3, and leaves its fourth byte to `team` and `leads`.
What only a choice of several channels needs is left out when there is one.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

from specsim.bandits.algorithms import Rule
from specsim.crypto.field import ELEMENT_BYTES


@dataclass(slots=True)
class Order:
    """To a user: take this many readings, and report under this label."""

    round: int
    label: int
    readings: int
    afresh: bool
    active: bool
    senders: int
    """How many reports the round has. A user with several channels makes one for each."""
    team: int = 1
    """How many users report under this label."""
    leads: bool = True
    """Whether this user is the first of them."""

    @property
    def size(self) -> int:
        return 2 + 2 + 4 + 1 + 1 + 4


@dataclass(slots=True)
class Orders:
    """To a user, where users have several channels: its order for each, by channel."""

    round: int
    turns: int
    """How many channels the busiest user has. All users take that long, and then report."""
    orders: Mapping[int, Order]

    @property
    def size(self) -> int:
        return 2 + 2 + sum(2 + order.size for order in self.orders.values())


@dataclass(slots=True)
class Present:
    """From a user to the client, which does not see the shares: the user has reported."""

    round: int

    size: ClassVar[int] = 2


@dataclass(slots=True)
class Sum:
    """From a user, in the clear."""

    round: int
    label: int
    value: int

    size: ClassVar[int] = 2 + 2 + ELEMENT_BYTES


@dataclass(slots=True)
class Share:
    """From a user to an aggregator."""

    round: int
    label: int
    senders: int
    value: int
    team: int = 1

    size: ClassVar[int] = 2 + 2 + 4 + ELEMENT_BYTES


@dataclass(slots=True)
class Notice:
    """From the client to the comparator. `tie_order[label]` ranks equal sums."""

    round: int
    tie_order: Sequence[int]
    active: int
    rule: Rule
    wanted: int

    @property
    def size(self) -> int:
        return 2 + 2 * len(self.tie_order) + 2 + self.rule.size + 2 * (self.wanted > 1)


@dataclass(slots=True)
class Batch:
    """From an aggregator to the comparator: shares by ascending label, without their senders."""

    round: int
    labels: Sequence[int]
    shares: Sequence[int]

    @property
    def size(self) -> int:
        return 2 + (2 + ELEMENT_BYTES) * len(self.labels)


@dataclass(slots=True)
class Verdict:
    """From the comparator: what to reject, lowest first, what it lacked, and who lied to it."""

    round: int
    rejected: Sequence[int]
    missing: Sequence[int] = ()
    liars: Sequence[int] = ()
    accepted: Sequence[int] = ()
    """Highest first."""

    @property
    def size(self) -> int:
        lists = [self.rejected, self.missing, *([self.accepted] if self.accepted else [])]
        return 2 + sum(2 + 2 * len(labels) for labels in lists) + len(self.liars)


@dataclass(slots=True)
class Complaint:
    """From the comparator: shares rebuilt something that is no sum."""

    round: int

    size: ClassVar[int] = 2


@dataclass(slots=True)
class Request:
    """From the client to a server."""

    budget: int

    round: ClassVar[int] = 0
    size: ClassVar[int] = 4


@dataclass(slots=True)
class Result:
    """From a server to the client."""

    round: int
    channels: Sequence[int]

    @property
    def size(self) -> int:
        return 2 + 2 * len(self.channels)


@dataclass(slots=True)
class Ciphertext:
    """From a user to a server, which cannot read it."""

    round: int
    label: int
    ciphertext: bytes

    @property
    def size(self) -> int:
        return 2 + 2 + len(self.ciphertext)


@dataclass(slots=True)
class Lineup:
    """From a server to the comparator: ciphertexts in tie order. The verdict names positions."""

    round: int
    rule: Rule
    wanted: int
    ciphertext: Sequence[bytes]

    @property
    def size(self) -> int:
        return 2 + self.rule.size + 2 * (self.wanted > 1) + sum(map(len, self.ciphertext))
