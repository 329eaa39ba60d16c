"""What roles send one another. What only a choice of several channels needs may be left out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, ClassVar

from specsim.bandits.algorithms import Rule
from specsim.protocols.fields import Bits, Element, Flag, Int64, MessageBody, UInt8, UInt16, UInt32

Bit = Annotated[bool, Bits(1)]
Senders = Annotated[int, Bits(24)]
Wanted = Annotated[int, Bits(16, unless=1)]
Labels = Annotated[Sequence[UInt16], Bits(16)]


@dataclass(slots=True)
class Order(MessageBody):
    """To a user: take this many readings, and report under this label."""

    round: UInt16
    label: UInt16
    readings: UInt32
    afresh: Flag
    active: Bit
    """False if the sender knows that the channel is out."""
    senders: Senders
    """How many reports the round has. A user with several channels makes one for each."""
    team: Annotated[int, Bits(7)] = 1
    """How many users report under this label."""
    seat: Annotated[int, Bits(7)] = 0
    """This user's place among them."""
    bit: Bit = True
    """The user's bit of the last verdict, if that was padded."""


@dataclass(slots=True)
class Orders(MessageBody):
    """To a user, where users have several channels: its order for each, by channel."""

    round: UInt16
    turns: UInt16
    """How many channels the busiest user has. All users take that long, and then report."""
    orders: Mapping[UInt16, Order]


@dataclass(slots=True)
class Present(MessageBody):
    """From a user to the client, which does not see the shares: the user has reported."""

    round: UInt16


@dataclass(slots=True)
class Sum(MessageBody):
    """From a user, in the clear."""

    round: UInt16
    label: UInt16
    value: Int64


@dataclass(slots=True)
class Share(MessageBody):
    """From a user to an aggregator."""

    round: UInt16
    label: UInt16
    senders: Senders
    value: Element
    team: UInt8 = 1


@dataclass(slots=True)
class Notice(MessageBody):
    """From the client to the comparator. `tie_order[label]` ranks equal sums."""

    round: UInt16
    tie_order: Sequence[UInt16]
    active: UInt16
    rule: Rule
    wanted: Wanted


@dataclass(slots=True)
class Batch(MessageBody):
    """From an aggregator to the comparator: shares by ascending label, without their senders."""

    round: UInt16
    labels: Sequence[UInt16]
    shares: Sequence[Element]


@dataclass(slots=True)
class Verdict(MessageBody):
    """From the comparator: what to reject, what it lacked, and who lied to it."""

    round: UInt16
    rejected: Labels
    """Lowest first, or by label if the rejections are hidden."""
    missing: Labels = ()
    liars: Sequence[UInt8] = ()
    accepted: Annotated[Sequence[UInt16], Bits(16, unless=0)] = ()
    """Highest first."""


@dataclass(slots=True)
class PaddedVerdict(MessageBody):
    """A verdict of which each user can read its own bit, and the client only how many stay."""

    round: UInt16
    staying: UInt16
    bits: bytes
    """*Stays* XOR pad, by label and seat, from the lowest bit of the first byte."""
    missing: Labels = ()
    liars: Sequence[UInt8] = ()
    accepted: Annotated[Sequence[UInt16], Bits(16, unless=0)] = ()


@dataclass(slots=True)
class Complaint(MessageBody):
    """From the comparator: shares rebuilt something that is no sum."""

    round: UInt16


@dataclass(slots=True)
class Request(MessageBody):
    """From the client to a server."""

    budget: UInt32

    round: ClassVar[int] = 0


@dataclass(slots=True)
class Result(MessageBody):
    """From a server to the client."""

    round: UInt16
    channels: Sequence[UInt16]


@dataclass(slots=True)
class Ciphertext(MessageBody):
    """From a user to a server, which cannot read it."""

    round: UInt16
    label: UInt16
    ciphertext: bytes


@dataclass(slots=True)
class Lineup(MessageBody):
    """From a server to the comparator: ciphertexts in tie order. The verdict names positions."""

    round: UInt16
    rule: Rule
    wanted: Wanted
    ciphertext: Sequence[bytes]
