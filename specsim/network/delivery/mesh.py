"""The fast network, for nodes that are one plain link apart.

A message's time in its sender's queue, its delay and its fate can all be worked out when it is
sent. So an attempt costs one SimPy event, an acknowledgement none, and a retry timer is set only
when it will expire.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from math import inf
from operator import attrgetter
from typing import Any

from simpy.events import NORMAL

from specsim.core.streams import Floats, one_by_one
from specsim.network.capture import Fate, PacketCapture, Transmission
from specsim.network.delivery.base import Network, NetworkContext
from specsim.network.delivery.retry import RoundTrip
from specsim.network.links import PlainLink
from specsim.network.node import Body, Message, Node
from specsim.network.timers import BareEvent

_MOST_UNCOUNTED = 2000


@dataclass(frozen=True, slots=True)
class _Lane:
    """One direction between two groups of nodes."""

    seconds_per_byte: float
    max_delay: float
    round_trip: float
    delays: Iterator[float]
    acknowledgements: Iterator[float]
    draws: tuple[Callable[[int], Floats], Callable[[int], Floats]]
    """What those two come from. The compiled engine draws from these instead."""


class _Targets(dict[str, tuple[Node, _Lane]]):
    """Each target of one group of nodes, and the lane to it, found on first use."""

    def __init__(self, find: Callable[[str], tuple[Node, _Lane]]) -> None:
        self._find = find

    def __missing__(self, target: str) -> tuple[Node, _Lane]:
        self[target] = self._find(target)
        return self[target]


class MeshPacket(Message, BareEvent):
    """One attempt, which is also the event of its arrival."""

    __slots__ = ("answered", "arrives_at", "callbacks", "lane", "record")

    answered: bool
    """Whether it reached a node that was up, which then sent an acknowledgement."""
    arrives_at: float
    callbacks: list[Callable[[Any], None]] | None
    """Empty if it was withdrawn. SimPy sets None when it has arrived or been lost."""
    lane: _Lane
    record: Transmission | None


class _Meter:
    """Counts the bytes on the air in batches, which is cheaper than at each arrival.

    A frame is heard if its receiver is up when it ends. So `count` must be called whenever a node
    goes down or comes back, before `down` changes.
    """

    def __init__(self, header: int) -> None:
        self.down: set[str] = set()
        self.bytes: Counter[tuple[str, str, bool]] = Counter()
        """By sender, receiver, and whether the receiver was up."""
        self._header = header
        self._attempts: list[MeshPacket] = []
        self._answered: list[MeshPacket] = []
        self._frames: Counter[tuple[Node, Node, int]] = Counter()
        self._acknowledgements: Counter[tuple[Node, Node]] = Counter()
        self._room = _MOST_UNCOUNTED

    def add(self, attempts: Sequence[Any], now: float) -> None:
        self._attempts += attempts
        if len(self._attempts) > self._room:
            self._collect(now)

    def count(self, now: float) -> None:
        """Bring `bytes` up to date. An infinite `now` takes in what is still in flight."""
        self._collect(now)
        for (source, target, size), times in self._frames.items():
            self.bytes[source.name, target.name, target.name not in self.down] += size * times
        for (source, target), times in self._acknowledgements.items():
            heard = source.name not in self.down
            self.bytes[target.name, source.name, heard] += self._header * times
        self._frames.clear()
        self._acknowledgements.clear()

    def _collect(self, now: float) -> None:
        """Let go of the frames that have ended. A lost acknowledgement ends when it is sent."""
        ended = [each for each in self._attempts if each.callbacks is None]
        self._attempts = [each for each in self._attempts if each.callbacks]
        if now == inf:
            ended, self._attempts = ended + self._attempts, []
        self._frames.update(map(attrgetter("source", "target", "size"), ended))
        answered = self._answered + [each for each in ended if each.answered]
        self._answered = [each for each in answered if now <= each.acknowledged_at < inf]
        over = [each for each in answered if not now <= each.acknowledged_at < inf]
        self._acknowledgements.update(map(attrgetter("source", "target"), over))
        self._room = 2 * len(self._attempts) + _MOST_UNCOUNTED


class MeshNetwork(Network):
    """`link(source, target)` must be the same for all nodes of one `group`."""

    def __init__(
        self,
        context: NetworkContext,
        header: int,
        link: Callable[[str, str], PlainLink],
        group: Callable[[str], Hashable],
    ) -> None:
        super().__init__(context, header)
        self._streams = context.streams
        self._link = link
        self._lanes: dict[tuple[str, str], _Lane] = {}
        firsts: dict[Hashable, str] = {}
        self.first_of_group = {name: firsts.setdefault(group(name), name) for name in self.nodes}
        ports = {first: _Targets(partial(self.find_lane, first)) for first in firsts.values()}
        self._senders = {
            node: (ports[self.first_of_group[node.name]], outbox)
            for node, outbox in self.outboxes.items()
        }
        self._free_at = dict.fromkeys(self.nodes.values(), -inf)
        self._held: dict[Node, list[MeshPacket]] = {}
        # All messages share these callback lists, so emptying them silences what is in flight.
        self._on_arrival: list[Callable[[Any], None]] = [self._arrive]
        self._on_loss: list[Callable[[Any], None]] = [self._lose]
        self._meter = _Meter(header) if self.airtime else None

    def transmit(self, source: Node, targets: Sequence[str], bodies: Sequence[Body]) -> None:
        size = bodies[0].size + self.header
        (port, outbox), env, capture = self._senders[source], self._env, self.capture
        schedule: Callable[..., None] = env.schedule
        blank, on_arrival, epoch, now = object.__new__, self._on_arrival, source.epoch, env.now
        left_at = self._free_at[source]
        if left_at < now:
            left_at = now
        for name, body in zip(targets, bodies):  # noqa: B905 (`strict` makes the call slower)
            target, lane = port[name]
            # Filled in here, since calling a constructor would slow a whole run measurably.
            message = blank(MeshPacket)
            message.source, message.target, message.lane = source, target, lane
            message.body, message.size, message.epoch = body, size, epoch
            message.attempt, message.acknowledged_at = 0, inf
            message.delivered = message.answered = False
            message.record = capture.open(message, left_at) if capture else None
            message.left_at = left_at = left_at + size * lane.seconds_per_byte
            flight = next(lane.delays)
            if flight < inf:
                message.callbacks = on_arrival
            else:
                message.callbacks, flight = self._on_loss, lane.max_delay
            delay = left_at - now + flight
            message.arrives_at = now + delay
            schedule(message, NORMAL, delay)
            outbox.append(message)
        self._free_at[source] = source.transmitting_until = left_at
        source.messages += len(targets)
        source.bytes += size * len(targets)
        if self._meter:
            self._meter.add(outbox[len(outbox) - len(targets) :], now)

    def give_up(self, node: Node) -> None:
        if self._free_at[node] > self._env.now:
            self._withdraw(node)

    def went_down(self, node: Node) -> None:
        self._held[node] = self._withdraw(node)
        if self._meter:
            self._meter.count(self._env.now)
            self._meter.down.add(node.name)

    def came_back(self, node: Node, down_since: float) -> None:
        if self._meter:
            self._meter.count(self._env.now)
            self._meter.down.remove(node.name)
        for message in self._held.pop(node):
            self._send_again(message, message.attempt)
        for sent in self.outboxes[node]:
            if down_since <= sent.acknowledged_at < self._env.now:
                sent.acknowledged_at = inf
                assert isinstance(sent, MeshPacket)
                self._after_loss(sent, sent.lane.round_trip)

    def stop(self) -> None:
        super().stop()
        if meter := self._meter:
            self._meter = None
            meter.count(inf)
            self.add_airtime(meter.bytes)
        self._on_arrival.clear()
        self._on_loss.clear()

    def add_airtime(self, sent: Mapping[tuple[str, str, bool], int]) -> None:
        """From the bytes by sender, receiver, and whether the receiver was up, in any order."""
        assert self.airtime is not None
        for (source, target, heard), size in sorted(sent.items()):
            _, lane = self.find_lane(self.first_of_group[source], target)
            self.airtime.add(source, target, size * lane.seconds_per_byte, heard)

    def _arrive(self, message: MeshPacket) -> None:
        target = message.target
        if not target.up:
            self._lose(message, "receiver down")
            return
        now, message.answered = message.arrives_at, True
        target.bytes += self.header
        message.acknowledged_at = acknowledged_at = now + next(message.lane.acknowledgements)
        if acknowledged_at == inf:
            self._after_loss(message, message.lane.round_trip)
        if self.capture:
            self._record_arrival(self.capture, message)
        if message.epoch == target.epoch and not message.delivered:  # `accept`'s usual case
            message.delivered, target.heard_at = True, now
            target.on_message(message.source.name, message.body)
        else:
            target.accept(message, now)

    def _lose(self, message: MeshPacket, fate: Fate = "lost") -> None:
        if self.capture:
            self.capture.settle(message.record, fate)
        self._after_loss(message, message.lane.round_trip)

    def _retry(self, message: Message) -> None:
        self.outboxes[message.source].remove(message)
        self._send_again(message, message.attempt + 1)

    def _send_again(self, earlier: Message, attempt: int) -> None:
        source = earlier.source
        transmitting_until = source.transmitting_until
        self.transmit(source, (earlier.target.name,), (earlier.body,))
        message = self.outboxes[source][-1]
        assert isinstance(message, MeshPacket)
        message.attempt, message.delivered = attempt, earlier.delivered
        if message.record:
            message.record.attempt = attempt
        if attempt:
            source.messages -= 1
            source.retransmissions += 1
            source.transmitting_until = transmitting_until

    def _withdraw(self, node: Node) -> list[MeshPacket]:
        """Take back the attempts that have not left the node yet."""
        now, outbox, unsent = self._env.now, self.outboxes[node], []
        while outbox and outbox[-1].left_at > now:
            message = outbox.pop()
            assert isinstance(message, MeshPacket)
            self._count(message, -1)
            message.callbacks, message.size = [], 0  # so that the meter counts none of it
            if self.capture:
                self.capture.forget(message.record)
            unsent.append(message)
        self._free_at[node] = now
        node.transmitting_until = min(node.transmitting_until, now)
        return unsent[::-1]

    def _record_arrival(self, capture: PacketCapture, message: MeshPacket) -> None:
        now = self._env.now
        record = capture.arrived(message.record, message.delivered, self.header)
        if message.acknowledged_at == inf:
            capture.settle(record, "lost")
            return
        source = message.source
        self._env.timeout(message.acknowledged_at - now).callbacks.append(
            lambda _: capture.settle(record, "delivered" if source.up else "receiver down")
        )

    def find_lane(self, source: str, target: str) -> tuple[Node, _Lane]:
        """The target's node, and the lane to it. `source` is the first of its group."""
        ends = source, self.first_of_group[target]
        if ends not in self._lanes:
            out, back = self._link(*ends), self._link(*reversed(ends))
            acknowledging = 8 * self.header / back.rate
            flights = out.flights(self._streams.generator("flights", *ends))
            answers = back.flights(
                self._streams.generator("acknowledgements", *ends), acknowledging
            )
            self._lanes[ends] = _Lane(
                seconds_per_byte=8 / out.rate,
                max_delay=out.delay + out.jitter,
                round_trip=RoundTrip.one_hop(out, back, self.header),
                delays=one_by_one(flights),
                acknowledgements=one_by_one(answers),
                draws=(flights, answers),
            )
        return self.nodes[target], self._lanes[ends]
