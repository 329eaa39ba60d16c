"""One-time pads, with which a verdict passes through the client without being read.

A user shares a fresh random bit with its sum. The comparator answers *stays* XOR that bit, and the
client hands the answer on in the next order. So only the user learns that it is out.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from operator import attrgetter, ne

from specsim.network.names import number_of
from specsim.protocols.context import Context
from specsim.protocols.encoding import Encoding
from specsim.protocols.messages import Notice, Order, Orders, PaddedVerdict, Verdict

_fields_of = attrgetter(*Order.layout)


@dataclass(slots=True)
class Standing:
    """What a user knows of one of its channels, since its last order."""

    round: int = -1
    active: bool = True
    pad: int = 0


class UserPads:
    """A user alone knows which of its channels are still active."""

    def __init__(self, context: Context, name: str, encoding: Encoding) -> None:
        channels = context.plan.assignment.channels_of[number_of(name) - 1]
        self.standing = {channel: Standing() for channel in channels}
        self.by_label: dict[int, int] = {}
        """What to add to each element of this report."""
        self._encoding = encoding
        self._generator = context.streams.generator("pads", name)
        self._words: list[int] = []
        self._note_pad = context.listener.note_pad

    def open(self, body: Order | Orders, epoch: int) -> Order | Orders:
        """Read the last verdict, and draw new pads. `active` is then the truth."""
        self.by_label.clear()
        if isinstance(body, Order):
            return self._open(next(iter(self.standing)), body, epoch)
        orders = {channel: self._open(channel, own, epoch) for channel, own in body.orders.items()}
        return Orders(body.round, body.turns, orders)

    def _open(self, channel: int, order: Order, epoch: int) -> Order:
        own = self.standing[channel]
        active = order.active and self.stays(own, order)
        # The first user pads the empty seats too, or they would show how large its team is.
        empty = 0 if order.seat else self._encoding.pad_bits - order.team
        others, pad = divmod(self.draw(1 + empty), 2)
        own.round, own.active, own.pad = order.round, active, pad
        self.by_label[order.label] = pad << order.seat | others << order.team
        if self._encoding.speaks_for_team(order):
            self._note_pad(channel, bytes([pad]), epoch)
        if active != order.active:
            order = Order(*_fields_of(order))  # far quicker than `replace`
            order.active = active
        return order

    def stays(self, last: Standing, order: Order) -> bool:
        if order.round == last.round:  # a second report
            return last.active
        # A user that missed a whole round is out, since no round ends without an active one.
        return last.active and order.round == last.round + 1 and order.bit != last.pad

    def draw(self, bits: int) -> int:
        if bits > 32:
            return int(self._generator.integers(1 << bits))
        if not self._words:  # many cost hardly more than one
            self._words = self._generator.integers(1 << 32, size=32).tolist()[::-1]
        return self._words.pop() >> 32 - bits


class ComparatorPads:
    """The comparator splits the pads off the sums, and hides its verdict under them."""

    def __init__(self, context: Context, name: str, encoding: Encoding) -> None:
        self._encoding = encoding
        self._generator = context.streams.generator("pads", name)

    def hide(
        self, verdict: Verdict, notice: Notice, active: Collection[int], pads: Mapping[int, int]
    ) -> Verdict | PaddedVerdict:
        """`active` has the teams that were compared. Without pads, only their ranking is hidden."""
        width, seats, teams = self._encoding.pad_bits, self._encoding.seats, len(notice.tie_order)
        if not width:
            return replace(verdict, rejected=sorted(verdict.rejected))
        missing, accepted = verdict.missing, verdict.accepted
        staying = set(active).difference(verdict.rejected, accepted)
        if len(staying) + len(accepted) <= notice.wanted:
            # The client must read the choice, but not who left now and who left before.
            others = set(range(teams)).difference(staying, accepted, missing)
            return replace(verdict, rejected=sorted(others))
        bits = 0
        for label in range(teams * seats):
            # A label that was not reconstructed is out, and its bits must not stand out.
            pad = pads[label] if label in pads else int(self._generator.integers(1 << width))
            stays = (1 << width) - 1 if label // seats in staying else 0
            bits |= (stays ^ pad) << label * width
        packed = bits.to_bytes(-(-teams * seats * width // 8), "little")
        return PaddedVerdict(verdict.round, len(staying), packed, missing, verdict.liars, accepted)


class ClientPads:
    """The client hands each user its bit, which tells the client nothing."""

    def __init__(self, context: Context, encoding: Encoding) -> None:
        self._encoding = encoding
        self._note_verdicts = context.listener.note_verdicts
        self._orders: Mapping[tuple[int, str], Order] = {}
        self._bits: dict[tuple[int, str], bool] = {}

    def hand_on(self, orders: Mapping[tuple[int, str], Order]) -> None:
        """Put the last verdict into these orders, which are by channel and user."""
        self._orders = orders
        if self._bits:
            for key, order in orders.items():
                order.bit = self._bits[key]

    def take(self, verdict: PaddedVerdict, heard: Collection[int], accepted: list[int]) -> None:
        """Keep each user's bit. The simulator, which has the pads, learns of those `heard`."""
        encoding, noted = self._encoding, {}
        for key, order in self._orders.items():
            byte, place = divmod(order.label * encoding.pad_bits + order.seat, 8)
            self._bits[key] = bit = bool(verdict.bits[byte] >> place & 1)
            if key[0] in heard and encoding.speaks_for_team(order):
                noted[key[0]] = bytes([bit])
        self._note_verdicts(noted, ne, accepted)
