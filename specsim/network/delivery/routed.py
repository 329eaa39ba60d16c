"""The general network, which carries packets hop by hop through the queues of a chart's links."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from heapq import heappush
from math import inf

from simpy.events import NORMAL

from specsim.core.streams import one_by_one
from specsim.network.airtime import Airtime, Allowance
from specsim.network.capture import Fate
from specsim.network.chart import Chart, Pair
from specsim.network.delivery.base import NetworkContext, QueuedNetwork, blank
from specsim.network.delivery.ports import DutyCycle, Port, Ports, RoutedPacket, Transmitter
from specsim.network.delivery.retry import RETRIES_WITHIN_PATIENCE
from specsim.network.links import Link
from specsim.network.node import Body, Node


class RoutedNetwork(QueuedNetwork[RoutedPacket]):
    """A hop takes two events: the packet has been sent, and it has reached the other end."""

    def __init__(
        self, context: NetworkContext, header: int, chart: Chart, link: Callable[[str, str], Link]
    ) -> None:
        super().__init__(context, header)
        self.chart: Chart = chart
        self._place = chart.place

        def duty_cycle(site: str) -> DutyCycle:
            allowance = context.allowances.setdefault(site, Allowance())
            return DutyCycle(allowance, self.clock, self._send_next, self._is_awaited)

        self._ports = Ports(chart, link, context.streams, duty_cycle)
        self._ways, self._down = self._ports.ways, self._ports.routes.down
        self._broken = False
        """Whether anything is down. It is quicker to ask than `_down`."""
        self._unheard: dict[Node, list[RoutedPacket]] = defaultdict(list)
        """The acknowledgements that came while a node was down."""
        self._scatter = one_by_one(context.streams.generator("backoff").random)
        self._watchful = bool(not context.steady or self.capture or self.airtime)
        """Whether an arrival can be refused, or is seen or metered."""
        # Links that keep changing could pass a packet to and fro for ever.
        self._max_hops = 2 * len(chart.sites)
        self._on_sent, self._on_hop = self._step(self._sent), self._step(self._end_hop)

    def transmit(
        self,
        source: Node,
        targets: Sequence[str],
        bodies: Sequence[Body],
        attempt: int = 0,
        delivered: bool = False,
    ) -> None:
        if self._stopped:
            return
        size, now, place = bodies[0].size + self.header, self._env.now, self._place
        outbox, site, index = self.outboxes[source], place[source.name], 0
        for name in targets:
            packet = blank(RoutedPacket)
            packet.source, packet.target, packet.body = source, self.nodes[name], bodies[index]
            packet.size = packet.frame = size
            packet.epoch, packet.attempt, packet.delivered = source.epoch, attempt, delivered
            packet.goal, packet.hops, packet.left_at = place[name], 0, inf
            packet.is_ack = packet.withdrawn = packet.damaged = False
            packet._ok = True
            packet.record = None if self.capture is None else self.capture.open(packet, now)
            outbox[packet] = packet
            self._forward(packet, site, now)
            index += 1
        self._count(packet, index)

    def switch(self, parts: Iterable[str | Pair], up: bool) -> None:
        self._ports.routes.switch(parts, up)
        self._ways.clear()
        self._broken = bool(self._down)

    def went_down(self, node: Node) -> None:
        super().went_down(node)
        if self._place[node.name] == node.name:
            self.switch([node.name], up=False)

    def came_back(self, node: Node, down_since: float) -> None:
        if self._place[node.name] == node.name:
            self.switch([node.name], up=True)
        super().came_back(node, down_since)
        for packet in self._unheard.pop(node, ()):
            self._retry_later(packet)

    def busy_until(self) -> float:
        """Senders and relays make progress for as long as they have first attempts to send."""
        ahead = (
            each.sending.due
            for each in self._ports.transmitters.values()
            if each.sending and any(map(_is_first_attempt, (each.sending, *each.waiting)))
        )
        return max(super().busy_until(), self.held_until(), *ahead)

    def held_until(self) -> float:
        return max((each.held_until() for each in self._ports.duty_cycles.values()), default=-inf)

    def reaches(self, source: str, target: str) -> bool:
        here, there = self._place[source], self._place[target]
        linked = here == there or self._ports.routes.next_hop(here, there) is not None
        return linked and super().reaches(source, target)

    def _forward(self, packet: RoutedPacket, site: str, now: float) -> None:
        """Send it on from a site that it has reached, or at which it starts."""
        try:
            port: Port | None = self._ways[packet.goal][site]
        except KeyError:
            port = self._ports.find(site, packet.goal)
        if port is None:
            self._lose(packet, "lost")
            return
        packet.port = port
        packet.seconds = packet.frame * port.seconds_per_byte
        if not port.queues_acks and (packet.is_ack or not port.queues_messages):
            self._depart(packet, port, now, packet.seconds)
            return
        if port.room is not None:
            if not port.room:
                self._overflow(packet)
                return
            port.room -= 1
        if port.duty_cycle is not None:
            port.duty_cycle.hold(packet, now)
        elif port.transmitter.sending is None:
            self._send(packet, port.transmitter, now)
        else:
            port.transmitter.waiting.append(packet)

    def _send(self, packet: RoutedPacket, transmitter: Transmitter, now: float) -> None:
        transmitter.sending = packet
        if packet.record is not None and not packet.hops:
            packet.record.sent = self.clock.elapsed
        packet.due = due = now + packet.seconds
        packet.callbacks = self._on_sent
        heappush(self._events, (due, NORMAL, next(self._serials), packet))

    def _sent(self, packet: RoutedPacket) -> None:
        port, now = packet.port, packet.due
        transmitter, duty_cycle = port.transmitter, port.duty_cycle
        waiting = transmitter.waiting
        calm = not (self._broken or (waiting and waiting[0].withdrawn))
        if port.room is not None:
            port.room += 1
        hurried = duty_cycle is not None and duty_cycle.spend(packet.seconds, now, calm)
        if calm or port.here not in self._down:
            self._depart(packet, port, now, 0.0)
        else:
            self._lose(packet, "lost")
        if not calm:
            self._send_next(transmitter, now)
        elif waiting:
            self._send(waiting.popleft(), transmitter, now)
        else:
            transmitter.sending = None
        if hurried and duty_cycle:
            duty_cycle.release()
            self.clock.skip_timer(now)

    def _send_next(self, transmitter: Transmitter, now: float) -> None:
        """Skip what was withdrawn, and find another way for what waits for a link that is down."""
        transmitter.sending, down, diverted = None, self._down, []
        while transmitter.waiting and not self._stopped:
            packet = transmitter.waiting.popleft()
            port = packet.port
            cut = down and (port.here in down or (port.here, port.there) in down)
            if not (packet.withdrawn or cut):
                self._send(packet, transmitter, now)
                break
            if port.duty_cycle:
                port.duty_cycle.spend(0.0, now)
            if not packet.withdrawn:
                port.free_a_place()
                diverted.append(packet)
        for packet in diverted:
            self._forward(packet, packet.port.here, now)

    def _depart(self, packet: RoutedPacket, port: Port, now: float, unsent: float) -> None:
        """It goes on the air. `unsent` is the time that it takes if it has skipped the queue."""
        if self.airtime is not None:
            self._add_airtime(self.airtime, packet)
        due = now + (unsent + next(port.delays))
        if port.losses is not None:  # Where packets overtake, `_end_hop` has yet to draw its fate.
            packet.damaged = port.overtaking or port.loses(packet.frame)
        if not packet.is_ack:
            if not packet.hops:
                packet.left_at = now
            if not packet.attempt:
                self.progress_at = now
        elif port.there == packet.goal and not (self._watchful or packet.damaged):
            return  # It is sure to arrive, and only its loss would change anything.
        packet.due = due
        packet.callbacks = self._on_hop
        event = due, NORMAL, next(self._serials), packet
        if not port.flying:
            heappush(self._events, event)
        port.flying.append(event)

    def _end_hop(self, packet: RoutedPacket) -> None:
        port = packet.port
        site, flying = port.there, port.flying
        if flying:
            flying.popleft()
            if flying:
                heappush(self._events, flying[0])
        elif packet.damaged:
            packet.damaged = port.loses(packet.frame)
        if packet.damaged or (self._broken and (port.here, site) in self._down):
            self._lose(packet, "lost")
        elif site != packet.goal:
            if packet.record is not None and site not in self._down:
                packet.record.relays += (site,)
            packet.hops += 1
            if packet.hops > self._max_hops:
                self._lose(packet, "lost")
            else:
                self._forward(packet, site, packet.due)
        elif (self._held or self.barriers) and (fate := self._refusal(*packet.ends)):
            self._lose(packet, fate)
        elif packet.is_ack:
            if self.capture:
                self.capture.settle(packet.record, "delivered")
        else:
            target, now = packet.target, packet.due
            target.bytes += self.header
            if self.capture is not None:
                packet.record = self.capture.arrived(packet.record, packet.delivered, self.header)
            if self._watchful or not port.sure_answer:
                packet.is_ack, packet.frame = True, self.header
                packet.goal, packet.hops = self._place[packet.source.name], 0
                self._forward(packet, site, now)
            target.accept(packet, now)

    def _overflow(self, packet: RoutedPacket) -> None:
        """These retries are spread out, or the same packets would meet at the same queue again."""
        duty_cycle = packet.port.duty_cycle
        room_at = duty_cycle.refuse(packet) if duty_cycle else -inf
        self._lose(packet, "lost", 1 + next(self._scatter), room_at)

    def _lose(
        self, packet: RoutedPacket, fate: Fate, stretch: float = 1.0, not_before: float = -inf
    ) -> None:
        if packet.left_at == inf:  # An attempt that is lost at its sender has left all the same.
            packet.left_at = self._env.now
        if self.capture:
            self.capture.settle(packet.record, fate)
        if packet.is_ack and fate == "receiver down":
            self._unheard[packet.source].append(packet)
        else:
            self._retry_later(packet, stretch, not_before)

    def _retry_later(
        self, packet: RoutedPacket, stretch: float = 1.0, not_before: float = -inf
    ) -> None:
        if not self._stopped:
            ends = self._place[packet.source.name], self._place[packet.target.name]
            path = self._ports.round_trip(*ends)
            self._after_loss(packet, path.seconds(packet.size, self.header), stretch, not_before)

    def _unsent(self, node: Node) -> list[RoutedPacket]:
        return [packet for packet in self.outboxes[node].values() if packet.left_at == inf]

    def _is_sending(self, node: Node) -> bool:
        limits = (packet.port.duty_cycle for packet in self._unsent(node))
        return any(limit is None or limit.free_at <= self._env.now for limit in limits)

    def _withdraw(self, node: Node) -> list[RoutedPacket]:
        """Even in mid-transmission. A queue drops a withdrawn packet when its turn comes."""
        unsent, now = self._unsent(node), self._env.now
        for packet in unsent:
            del self.outboxes[node][packet]
            packet.withdrawn = True
            packet.port.free_a_place()
        for packet in unsent:
            port, transmitter = packet.port, packet.port.transmitter
            if transmitter.sending is packet:
                if port.duty_cycle:
                    port.duty_cycle.spend(max(0.0, packet.seconds - (packet.due - now)), now)
                self._send_next(transmitter, now)
            elif port.duty_cycle:
                port.duty_cycle.hasten(now)
        return unsent

    def _is_awaited(self, packet: RoutedPacket) -> bool:
        """Whether it may still bring news. Retries that cannot must not keep a run alive."""
        if packet.withdrawn or packet.is_ack or packet.delivered or packet.source.hopeless:
            return False
        if not packet.attempt:
            return True
        can_arrive = packet.target.up and self.reaches(packet.source.name, packet.target.name)
        return can_arrive and packet.attempt <= RETRIES_WITHIN_PATIENCE

    def _add_airtime(self, airtime: Airtime, packet: RoutedPacket) -> None:
        """The first and the last hop are the nodes' own, even if they stand on a site."""
        (first, last), there = packet.ends, packet.port.there
        sender = packet.port.here if packet.hops else first.name
        receiver = last.name if there == packet.goal else there
        node = self.nodes.get(receiver)
        up = there not in self._down and (node is None or node.up)
        airtime.add(sender, receiver, packet.seconds, up)


def _is_first_attempt(packet: RoutedPacket) -> bool:
    return not (packet.withdrawn or packet.is_ack or packet.attempt or packet.source.hopeless)
