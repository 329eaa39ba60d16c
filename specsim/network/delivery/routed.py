"""The general network, which carries packets hop by hop through the queues of a chart's links."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property, partial
from itertools import islice, repeat
from math import inf
from typing import Any

from simpy.events import NORMAL

from specsim.core.streams import Streams, one_by_one
from specsim.network.airtime import Airtime, Allowance
from specsim.network.capture import Fate
from specsim.network.chart import Chart, Pair
from specsim.network.delivery.base import Attempt, NetworkContext, PacketNetwork
from specsim.network.delivery.duty_cycle import DutyCycle
from specsim.network.delivery.retry import RETRIES_WITHIN_PATIENCE, RoundTrip
from specsim.network.delivery.routing import Routes
from specsim.network.links import DutyLimit, Link
from specsim.network.node import Message, Node
from specsim.network.timers import BareEvent


class RoutedPacket(Attempt, BareEvent):
    """A packet under way. It is also the event of its next step."""

    __slots__ = ("callbacks", "goal", "hops", "port", "site", "withdrawn")

    callbacks: list[Callable[[Any], None]]
    site: str
    goal: str
    hops: int
    port: Port
    withdrawn: bool


@dataclass(slots=True, eq=False)
class Transmitter:
    """Sends one packet at a time, in order of arrival: for a link, a node or a whole medium."""

    waiting: deque[RoutedPacket] = field(default_factory=deque)
    sending: RoutedPacket | None = None
    sent_at: float = -inf
    """When the packet that is being sent will have left."""

    def holds_first_attempts(self) -> bool:
        return any(
            packet and not (packet.withdrawn or packet.is_ack or packet.message.attempt)
            for packet in (self.sending, *self.waiting)
        )


@dataclass(slots=True, eq=False)
class Port:
    """One direction of a link."""

    ends: Pair
    transmitter: Transmitter
    acks_queue: bool
    seconds_per_byte: float
    limit: float
    mtu: int | None
    delays: Iterator[float]
    losses: Iterator[bool] | None
    duty_limit: DutyLimit | None
    held: int = 0


class Ports(dict[Pair, Port]):
    """Each is opened on first use. With `one_radio`, all of a node's links share a transmitter."""

    def __init__(self, link: Callable[[str, str], Link], streams: Streams, one_radio: bool) -> None:
        self.transmitters: dict[object, Transmitter] = defaultdict(Transmitter)
        self._link = link
        self._streams = streams
        self._one_radio = one_radio
        self._draws: dict[object, tuple[Iterator[float], Iterator[bool] | None]] = {}

    def __missing__(self, ends: Pair) -> Port:
        link = self._link(*ends)
        owner = link.medium or (ends[:1] if self._one_radio else ends)
        delays, losses = self._draws_of(link, ends)
        self[ends] = Port(
            ends=ends,
            transmitter=self.transmitters[owner],
            acks_queue=bool(link.medium or link.duty_limit) or not self._one_radio,
            seconds_per_byte=8 / (link.rate or inf),
            limit=link.queue or inf,
            mtu=link.mtu,
            delays=delays,
            losses=losses,
            duty_limit=link.duty_limit,
        )
        return self[ends]

    def _draws_of(self, link: Link, ends: Pair) -> tuple[Iterator[float], Iterator[bool] | None]:
        """Links that are alike share their generators, unless bursts give each a memory."""
        key = ends if link.bursts else link
        if (draws := self._draws.get(key)) is None:
            delays: Iterator[float] = repeat(link.delay or 0.0)
            losses = None
            if link.jitter:
                delays = link.delays(self._streams.generator("flights", *ends))
            if link.loss or link.bursts:
                losses = link.losses(self._streams.generator("losses", *ends))
            draws = self._draws[key] = delays, losses
        return draws


class Router:
    """Moves packets from queue to queue, and reports their fates to the network."""

    def __init__(
        self,
        context: NetworkContext,
        chart: Chart,
        link: Callable[[str, str], Link],
        network: RoutedNetwork,
    ) -> None:
        self._link = cache(link)
        self.routes = Routes(chart, self._link)
        self._down = self.routes.down
        self._chart = chart
        self._network = network
        self._context = context
        self._airtime = context.airtime
        self._duty_cycles: dict[str, DutyCycle[RoutedPacket]] = {}
        self._clock = context.clock
        self._env = context.clock.env
        self._schedule: Callable[..., None] = self._env.schedule
        self._ports = Ports(self._link, context.streams, one_radio=chart.links is None)
        self._ways: dict[Pair, Port] = {}
        self.round_trip = cache(self._find_round_trip)
        self._first_sent_at = -inf
        # Links that keep changing could pass a packet to and fro for ever.
        self._max_hops = 2 * len(chart.sites)
        # All packets share these callback lists, so emptying them silences what is in flight.
        self._on_sent: list[Callable[[Any], None]] = [self._sent]
        self._on_hop: list[Callable[[Any], None]] = [self._end_hop]
        self._on_local: list[Callable[[Any], None]] = [network.arrive]
        self._stopped = False

    def start(self, packet: RoutedPacket) -> None:
        place = self._chart.place
        packet.site, packet.goal = place[packet.source], place[packet.target]
        packet.hops, packet.withdrawn = 0, False
        if packet.site == packet.goal:
            self._propagate(packet, 0.0, self._on_local)
        else:
            self._forward(packet)

    def withdraw(self, packets: list[RoutedPacket]) -> None:
        """Take packets out of their first queues, even in mid-transmission."""
        for packet in packets:
            packet.withdrawn = True
            packet.port.held -= 1
        for packet in packets:
            port, transmitter = packet.port, packet.port.transmitter
            if transmitter.sending is packet:
                unsent = transmitter.sent_at - self._env.now
                self._spend(port, max(0.0, packet.size * port.seconds_per_byte - unsent))
                if not self._stopped:
                    self._send_next(transmitter)
            elif port.duty_limit:
                self._duty_cycle(port).plan_release()

    def switch(self, parts: Iterable[str | Pair], up: bool) -> None:
        self.routes.switch(parts, up)
        self._ways = {}

    def busy_until(self) -> float:
        """Until when, at least, senders and relays are sending first attempts."""
        senders = self._ports.transmitters.values()
        ahead = (sender.sent_at for sender in senders if sender.holds_first_attempts())
        return max(ahead, default=self._first_sent_at)

    def held_until(self) -> float:
        return max((each.held_until() for each in self._duty_cycles.values()), default=-inf)

    def stop(self) -> None:
        self._stopped = True
        for callbacks in (self._on_sent, self._on_hop, self._on_local):
            callbacks.clear()

    @cached_property
    def _intact_routes(self) -> Routes:
        return Routes(self._chart, self._link)

    def _forward(self, packet: RoutedPacket) -> None:
        port = self._ways.get((packet.site, packet.goal)) or self._way(packet.site, packet.goal)
        if port is None or packet.hops > self._max_hops:
            self._drop(packet)
            return
        packet.port = port
        if not port.seconds_per_byte or (packet.is_ack and not port.acks_queue):
            if self._airtime:
                self._add_airtime(self._airtime, packet)
            flight = packet.size * port.seconds_per_byte + next(port.delays)
            self._propagate(packet, flight, self._on_hop)
        elif port.held >= port.limit:
            self._overflow(packet)
        else:
            port.held += 1
            if port.duty_limit:
                self._duty_cycle(port).hold(packet)
            elif port.transmitter.sending is None:
                self._send(packet, port)
            else:
                port.transmitter.waiting.append(packet)

    def _overflow(self, packet: RoutedPacket) -> None:
        """No place comes free while the site is silent, so no retry comes sooner."""
        room_at = -inf
        if packet.port.duty_limit:
            duty_cycle = self._duty_cycle(packet.port)
            duty_cycle.refuse(packet)
            room_at = duty_cycle.free_at
        self._network.overflowed(packet, room_at)

    def _duty_cycle(self, port: Port) -> DutyCycle[RoutedPacket]:
        site = port.ends[0]
        if site not in self._duty_cycles:
            allowance = self._context.allowances.setdefault(site, Allowance())
            self._duty_cycles[site] = DutyCycle(
                allowance, self._clock, self._needs, self._release, self._network.is_awaited
            )
        return self._duty_cycles[site]

    @staticmethod
    def _needs(packet: RoutedPacket) -> tuple[float, DutyLimit]:
        port = packet.port
        assert port.duty_limit
        return 0.0 if packet.withdrawn else packet.size * port.seconds_per_byte, port.duty_limit

    def _release(self, packet: RoutedPacket) -> None:
        transmitter = packet.port.transmitter
        transmitter.waiting.append(packet)
        if transmitter.sending is None and not self._stopped:
            self._send_next(transmitter)

    def _spend(self, port: Port, airtime: float) -> None:
        if port.duty_limit:
            self._duty_cycle(port).spend(airtime, port.duty_limit)

    def _add_airtime(self, airtime: Airtime, packet: RoutedPacket) -> None:
        """The first and the last hop are the nodes' own, even if they stand on a site."""
        here, there = packet.port.ends
        sender = here if packet.hops else packet.source
        receiver = packet.target if there == packet.goal else there
        node = self._network.nodes.get(receiver)
        up = there not in self._down and (node is None or node.up)
        airtime.add(sender, receiver, packet.size * packet.port.seconds_per_byte, up)

    def _send(self, packet: RoutedPacket, port: Port) -> None:
        seconds, transmitter = packet.size * port.seconds_per_byte, port.transmitter
        transmitter.sending, transmitter.sent_at = packet, self._env.now + seconds
        if packet.record and not packet.hops:
            packet.record.sent = self._clock.elapsed
        packet.callbacks = self._on_sent
        self._schedule(packet, NORMAL, seconds)

    def _send_next(self, transmitter: Transmitter) -> None:
        transmitter.sending, down, diverted = None, self._down, []
        while transmitter.waiting and transmitter.sending is None:
            packet = transmitter.waiting.popleft()
            port = packet.port
            if packet.withdrawn:
                self._spend(port, 0.0)
            elif down and (port.ends in down or packet.site in down):
                port.held -= 1
                self._spend(port, 0.0)
                diverted.append(packet)
            else:
                self._send(packet, port)
        for packet in diverted:
            self._forward(packet)

    def _sent(self, packet: RoutedPacket) -> None:
        if packet.withdrawn:
            return
        port = packet.port
        port.held -= 1
        if port.duty_limit:
            self._spend(port, packet.size * port.seconds_per_byte)
        if packet.site in self._down:
            self._drop(packet)
        else:
            if self._airtime:
                self._add_airtime(self._airtime, packet)
            self._propagate(packet, next(port.delays), self._on_hop)
        if port.transmitter.waiting:
            self._send_next(port.transmitter)
        else:
            port.transmitter.sending = None

    def _propagate(
        self, packet: RoutedPacket, seconds: float, then: list[Callable[[Any], None]]
    ) -> None:
        if not packet.is_ack:
            if not packet.hops:
                self._network.left(packet)
            if not packet.message.attempt:
                self._first_sent_at = self._env.now
        packet.hops += 1
        packet.callbacks = then
        self._schedule(packet, NORMAL, seconds)

    def _end_hop(self, packet: RoutedPacket) -> None:
        port, damaged = packet.port, 0
        if port.losses is not None:
            frames = -(-packet.size // port.mtu) if port.mtu else 1
            damaged = sum(islice(port.losses, frames or 1))
        packet.site = port.ends[1]
        if damaged or (self._down and port.ends in self._down):
            packet.drop()
        elif packet.site == packet.goal:
            self._network.arrive(packet)
        else:
            if packet.record and packet.site not in self._down:
                packet.record.relays += (packet.site,)
            self._forward(packet)

    def _drop(self, packet: RoutedPacket) -> None:
        if not (packet.hops or packet.is_ack):
            self._network.left(packet)
        packet.drop()

    def _way(self, site: str, goal: str) -> Port | None:
        following = self.routes.next_hop(site, goal)
        if following is None:
            return None
        port = self._ways[site, goal] = self._ports[site, following]
        return port

    def _find_round_trip(self, site: str, goal: str) -> RoundTrip:
        """With everything up, and nothing queued."""
        out = [self._link(*hop).plain for hop in self._intact_routes.path(site, goal)]
        back = [self._link(*hop).plain for hop in self._intact_routes.path(goal, site)]
        return RoundTrip.over(out, back)


class RoutedNetwork(PacketNetwork[RoutedPacket]):
    """A retry timer is set only when a packet is lost.

    That models a sender whose timeout has adapted to the queues:
    one that never expires while the message or its acknowledgement is still under way.
    """

    def __init__(
        self, context: NetworkContext, header: int, chart: Chart, link: Callable[[str, str], Link]
    ) -> None:
        super().__init__(context, header, RoutedPacket)
        self.chart: Chart = chart
        self._router = Router(context, chart, link, self)
        self._unsent: dict[str, dict[RoutedPacket, None]] = {name: {} for name in self.nodes}
        self._on_return: dict[Node, list[Callable[[], None]]] = {}
        self._scatter = one_by_one(context.streams.generator("backoff").random)

    def left(self, packet: RoutedPacket) -> None:
        """The attempt has left its sender's queue."""
        packet.message.left_at = self._env.now
        del self._unsent[packet.source][packet]

    def is_awaited(self, packet: RoutedPacket) -> bool:
        """Whether it may still bring news. Retries that cannot must not keep a run alive."""
        message = packet.message
        if packet.withdrawn or packet.is_ack or message.delivered:
            return False
        if message.attempt > RETRIES_WITHIN_PATIENCE:
            return False
        can_arrive = message.target.up and self.reaches(packet.source, packet.target)
        return can_arrive or not message.attempt

    def overflowed(self, packet: RoutedPacket, room_at: float) -> None:
        """These retries are spread out, or the same packets would meet at the same queue again."""
        if packet in self._unsent[packet.source]:
            self.left(packet)
        super().lose(packet, "lost")
        self._retry_later(packet.message, 1 + next(self._scatter), room_at)

    def lose(self, packet: Attempt, fate: Fate) -> None:
        super().lose(packet, fate)
        message = packet.message
        if packet.is_ack and fate == "receiver down":
            self._on_return[message.source].append(partial(self._retry_later, message))
        else:
            self._retry_later(message)

    def switch(self, parts: Iterable[str | Pair], up: bool) -> None:
        self._router.switch(parts, up)

    def give_up(self, node: Node) -> None:
        if self._unsent[node.name]:
            self._withdraw(node)

    def went_down(self, node: Node) -> None:
        self._on_return[node] = [partial(self._attempt, held) for held in self._withdraw(node)]
        if self.chart.place[node.name] == node.name:
            self.switch([node.name], up=False)

    def came_back(self, node: Node, down_since: float) -> None:
        if self.chart.place[node.name] == node.name:
            self.switch([node.name], up=True)
        for resume in self._on_return.pop(node):
            resume()

    def busy_until(self) -> float:
        return max(super().busy_until(), self._router.busy_until(), self.held_until())

    def held_until(self) -> float:
        return self._router.held_until()

    def reaches(self, source: str, target: str) -> bool:
        here, there = self.chart.place[source], self.chart.place[target]
        linked = here == there or self._router.routes.next_hop(here, there) is not None
        return linked and super().reaches(source, target)

    def stop(self) -> None:
        self._router.stop()
        super().stop()

    def _launch(self, packet: RoutedPacket) -> None:
        self._unsent[packet.source][packet] = None
        self._router.start(packet)

    def _hand_over(self, packet: RoutedPacket) -> None:
        self._router.start(packet)

    def _retry_later(
        self, message: Message, stretch: float = 1.0, not_before: float = -inf
    ) -> None:
        if not self._stopped:
            ends = self.chart.place[message.source.name], self.chart.place[message.target.name]
            round_trip = self._router.round_trip(*ends).seconds(message.size, self.header)
            self._after_loss(message, round_trip, stretch, not_before)

    def _withdraw(self, node: Node) -> list[Message]:
        """Take back the attempts that have not left the node yet."""
        unsent, self._unsent[node.name] = self._unsent[node.name], {}
        for packet in unsent:
            self._count(packet.message, -1)
            if self.capture:
                self.capture.forget(packet.record)
        self._router.withdraw(list(unsent))
        return [packet.message for packet in unsent]
