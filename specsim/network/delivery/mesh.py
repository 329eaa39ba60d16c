"""The fast network, for nodes that are one plain link apart.

A message's time in its sender's queue, its delay and its fate can all be worked out when it is
sent. So an attempt costs one SimPy event, an acknowledgement none, and a retry timer is set only
when it will expire.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from heapq import heappush
from math import inf

from simpy.events import NORMAL

from specsim.core.streams import Floats, one_by_one
from specsim.network.capture import Fate, PacketCapture
from specsim.network.delivery.base import NetworkContext, QueuedNetwork, QueuedPacket, blank
from specsim.network.delivery.retry import RoundTrip
from specsim.network.links import PlainLink
from specsim.network.node import Body, Node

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


class MeshPacket(QueuedPacket):
    __slots__ = ("lane",)

    lane: _Lane


class MeshNetwork(QueuedNetwork[MeshPacket]):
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
        known: dict[str, dict[str, tuple[Node, _Lane]]] = {first: {} for first in firsts.values()}
        self._targets = {node: known[self.first_of_group[node.name]] for node in self.outboxes}
        """For each sender, the targets that its group has used, and the lanes to them."""
        self._free_at = dict.fromkeys(self.nodes.values(), -inf)
        self._on_arrival, self._on_loss = self._step(self._arrive), self._step(self._lose)
        self._on_answer = self._step(self._record_answer)
        self._aired: dict[tuple[str, str, bool], int] = defaultdict(int)
        """With `energy`, bytes by sender, receiver, and whether it was up when the frame ended."""
        self._answered: list[MeshPacket] = []
        """The attempts whose acknowledgements are not yet in `_aired`."""
        self._room = _MOST_UNCOUNTED

    def transmit(
        self,
        source: Node,
        targets: Sequence[str],
        bodies: Sequence[Body],
        attempt: int = 0,
        delivered: bool = False,
    ) -> None:
        size, now, epoch = bodies[0].size + self.header, self._env.now, source.epoch
        known, outbox, capture = self._targets[source], self.outboxes[source], self.capture
        left_at, index = self._free_at[source], 0
        if left_at < now:
            left_at = now
        for name in targets:
            if name not in known:
                known[name] = self.nodes[name], self.find_lane(source.name, name)
            packet = blank(MeshPacket)
            packet.target, packet.lane = _, lane = known[name]
            packet.source, packet.body, packet.size = source, bodies[index], size
            packet.epoch, packet.attempt, packet.delivered = epoch, attempt, delivered
            packet.acknowledged_at, packet._ok = inf, True
            packet.record = None if capture is None else capture.open(packet, left_at)
            packet.left_at = left_at = left_at + size * lane.seconds_per_byte
            flight = next(lane.delays)
            if flight < inf:
                packet.callbacks = self._on_arrival
            else:
                packet.callbacks, flight = self._on_loss, lane.max_delay
            packet.due = due = now + (left_at - now + flight)
            heappush(self._events, (due, NORMAL, next(self._serials), packet))
            outbox[packet] = packet
            index += 1
        self._free_at[source] = left_at
        self._count(packet, index)
        if not attempt:
            source.transmitting_until = left_at

    def went_down(self, node: Node) -> None:
        self._count_answers(self._env.now, changed=node)
        super().went_down(node)

    def came_back(self, node: Node, down_since: float) -> None:
        self._count_answers(self._env.now, changed=node)
        super().came_back(node, down_since)
        for sent in self.outboxes[node].values():
            if down_since <= sent.acknowledged_at < self._env.now:
                sent.acknowledged_at = inf
                self._after_loss(sent, sent.lane.round_trip)

    def stop(self) -> None:
        """What is still in flight has been on the air."""
        super().stop()
        if self.airtime:
            for *_, event in self._events:
                if event.callbacks is self._on_arrival or event.callbacks is self._on_loss:
                    self._count_frame(event)
            self._count_answers(inf)
            self.add_airtime(self._aired)

    def add_airtime(self, sent: Mapping[tuple[str, str, bool], int]) -> None:
        """From the bytes by sender, receiver, and whether the receiver was up, in any order."""
        assert self.airtime is not None
        for (source, target, heard), size in sorted(sent.items()):
            seconds = size * self.find_lane(source, target).seconds_per_byte
            self.airtime.add(source, target, seconds, heard)

    def _arrive(self, packet: MeshPacket) -> None:
        target, now = packet.target, packet.due
        if not target.up:
            self._lose(packet, "receiver down")
            return
        target.bytes += self.header
        packet.acknowledged_at = acknowledged_at = now + next(packet.lane.acknowledgements)
        if acknowledged_at == inf:
            self._after_loss(packet, packet.lane.round_trip)
        if self.capture is not None:
            self._record_arrival(self.capture, packet)
        if self.airtime is not None:
            self._count_frame(packet)
            self._answered.append(packet)
            if len(self._answered) > self._room:
                self._count_answers(now)
        if packet.epoch == target.epoch and not packet.delivered:  # `accept`'s usual case
            packet.delivered, target.heard_at = True, now
            target.on_message(packet.source.name, packet.body)
        else:
            target.accept(packet, now)

    def _lose(self, packet: MeshPacket, fate: Fate = "lost") -> None:
        if self.capture:
            self.capture.settle(packet.record, fate)
        if self.airtime:
            self._count_frame(packet)
        self._after_loss(packet, packet.lane.round_trip)

    def _is_sending(self, node: Node) -> bool:
        return self._free_at[node] > self._env.now

    def _withdraw(self, node: Node) -> Sequence[MeshPacket]:
        now, outbox, unsent = self._env.now, self.outboxes[node], []
        if self._free_at[node] <= now:
            return ()
        while outbox and next(reversed(outbox)).left_at > now:
            unsent.append(outbox.popitem()[1])
        self._free_at[node] = now
        node.transmitting_until = min(node.transmitting_until, now)
        return unsent[::-1]

    def _count_frame(self, packet: MeshPacket) -> None:
        self._aired[packet.source.name, packet.target.name, packet.target.up] += packet.size

    def _count_answers(self, before: float, changed: Node | None = None) -> None:
        """Those that have ended, before a node `changed`. One that is lost ends at once."""
        answered, self._answered = self._answered, []
        for packet in answered:
            if before <= packet.acknowledged_at < inf:
                self._answered.append(packet)
            else:
                heard = packet.source.up != (packet.source is changed)
                self._aired[packet.target.name, packet.source.name, heard] += self.header
        self._room = 2 * len(self._answered) + _MOST_UNCOUNTED

    def _record_arrival(self, capture: PacketCapture, packet: MeshPacket) -> None:
        """Only for a capture is an acknowledgement an event."""
        now = packet.due
        packet.record = capture.arrived(packet.record, packet.delivered, self.header)
        if packet.acknowledged_at == inf:
            capture.settle(packet.record, "lost")
        else:
            packet.callbacks, due = self._on_answer, now + (packet.acknowledged_at - now)
            heappush(self._events, (due, NORMAL, next(self._serials), packet))

    def _record_answer(self, packet: MeshPacket) -> None:
        assert self.capture is not None
        self.capture.settle(packet.record, "delivered" if packet.source.up else "receiver down")

    def find_lane(self, source: str, target: str) -> _Lane:
        ends = self.first_of_group[source], self.first_of_group[target]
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
        return self._lanes[ends]
