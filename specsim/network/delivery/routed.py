"""The general network, which carries packets hop by hop through the queues of a chart's links."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property, partial
from itertools import islice, repeat
from math import inf
from typing import Any, Protocol

from simpy.events import NORMAL

from specsim.core.streams import Streams, one_by_one
from specsim.network.capture import Fate
from specsim.network.chart import Chart, Pair
from specsim.network.delivery.base import Attempt, NetworkContext, PacketNetwork
from specsim.network.delivery.routing import Routes
from specsim.network.links import Link
from specsim.network.node import Message, Node


class RoutedPacket(Attempt):
    """A packet under way. It has what SimPy needs of an event, and is scheduled for every step."""

    __slots__ = ("callbacks", "goal", "hops", "port", "site", "withdrawn")

    _ok = True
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
            journey and not (journey.withdrawn or journey.is_ack or journey.message.attempt)
            for journey in (self.sending, *self.waiting)
        )


@dataclass(slots=True, eq=False)
class Port:
    """One direction of a link."""

    ends: Pair
    transmitter: Transmitter
    answers_queue: bool
    seconds_per_byte: float
    limit: float
    mtu: int | None
    flights: Iterator[float]
    losses: Iterator[bool] | None
    held: int = 0


class Ports(dict[Pair, Port]):
    """Each is opened on first use. With `one_radio`, all of a node's links share a transmitter."""

    def __init__(self, link: Callable[[str, str], Link], streams: Streams, one_radio: bool) -> None:
        self.transmitters: dict[object, Transmitter] = {}
        self._link = link
        self._streams = streams
        self._one_radio = one_radio
        self._draws: dict[object, tuple[Iterator[float], Iterator[bool] | None]] = {}

    def __missing__(self, ends: Pair) -> Port:
        link = self._link(*ends)
        owner = link.medium or (ends[:1] if self._one_radio else ends)
        if owner not in self.transmitters:
            self.transmitters[owner] = Transmitter()
        flights, losses = self._draws_of(link, ends)
        self[ends] = Port(
            ends=ends,
            transmitter=self.transmitters[owner],
            answers_queue=bool(link.medium) or not self._one_radio,
            seconds_per_byte=8 / (link.rate or inf),
            limit=link.queue or inf,
            mtu=link.mtu,
            flights=flights,
            losses=losses,
        )
        return self[ends]

    def _draws_of(self, link: Link, ends: Pair) -> tuple[Iterator[float], Iterator[bool] | None]:
        """Links that are alike share their generators, unless bursts give each a memory."""
        key = ends if link.bursts else link
        if (draws := self._draws.get(key)) is None:
            flights: Iterator[float] = repeat(link.delay or 0.0)
            losses = None
            if link.jitter:
                flights = link.flights(self._streams.generator("flights", *ends))
            if link.loss or link.bursts:
                losses = link.losses(self._streams.generator("losses", *ends))
            draws = self._draws[key] = flights, losses
        return draws


class Dispatcher(Protocol):
    """What the router tells the network above it, beside losses."""

    def left(self, journey: RoutedPacket) -> None: ...

    def overflowed(self, journey: RoutedPacket) -> None: ...

    def arrive(self, packet: Attempt) -> None: ...


class Router:
    def __init__(
        self,
        wiring: NetworkContext,
        chart: Chart,
        link: Callable[[str, str], Link],
        above: Dispatcher,
    ) -> None:
        self._link = cache(link)
        self.routes = Routes(chart, self._link)
        self._down = self.routes.down
        self._chart = chart
        self._above = above
        self._clock = wiring.clock
        self._env = wiring.clock.env
        self._schedule: Callable[..., None] = self._env.schedule
        self._ports = Ports(self._link, wiring.streams, one_radio=chart.links is None)
        self._ways: dict[Pair, Port] = {}
        self._round_trips: dict[Pair, tuple[float, float, float]] = {}
        self._first_sent_at = -inf
        # Links that keep changing could pass a packet to and fro for ever.
        self._most_hops = 2 * len(chart.sites)
        # All journeys share these callback lists, so emptying them silences what is in flight.
        self._on_sent: list[Callable[[Any], None]] = [self._sent]
        self._on_landing: list[Callable[[Any], None]] = [self._land]
        self._on_local: list[Callable[[Any], None]] = [above.arrive]
        self._stopped = False

    def start(self, journey: RoutedPacket) -> None:
        place = self._chart.place
        journey.site, journey.goal = place[journey.source], place[journey.target]
        journey.hops, journey.withdrawn = 0, False
        if journey.site == journey.goal:
            self._fly(journey, 0.0, self._on_local)
        else:
            self._forward(journey)

    def withdraw(self, journeys: list[RoutedPacket]) -> None:
        """Take packets out of their first queues, even in mid-transmission."""
        for journey in journeys:
            journey.withdrawn = True
            journey.port.held -= 1
        for journey in journeys:
            if journey.port.transmitter.sending is journey and not self._stopped:
                self._send_next(journey.port.transmitter)

    def switch(self, parts: Iterable[str | Pair], up: bool) -> None:
        self.routes.switch(parts, up)
        self._ways = {}

    def round_trip(self, source: str, target: str, size: int, answer_size: int) -> float:
        """From when a packet has left its sender, with everything up and nothing queued."""
        ends = self._chart.place[source], self._chart.place[target]
        if ends not in self._round_trips:
            out = [self._link(*hop).plain for hop in self._intact_routes.path(*ends)]
            back = [self._link(*hop).plain for hop in self._intact_routes.path(*ends[::-1])]
            self._round_trips[ends] = (
                sum(link.delay + link.jitter for link in out + back),
                sum(8 / link.rate for link in out[1:]),
                sum(8 / link.rate for link in back),
            )
        flights, out_a_byte, back_a_byte = self._round_trips[ends]
        return flights + size * out_a_byte + answer_size * back_a_byte

    def busy_until(self) -> float:
        """Until when, at least, senders and relays are sending first attempts."""
        senders = self._ports.transmitters.values()
        ahead = (sender.sent_at for sender in senders if sender.holds_first_attempts())
        return max(ahead, default=self._first_sent_at)

    def stop(self) -> None:
        self._stopped = True
        for callbacks in (self._on_sent, self._on_landing, self._on_local):
            callbacks.clear()

    @cached_property
    def _intact_routes(self) -> Routes:
        return Routes(self._chart, self._link)

    def _forward(self, journey: RoutedPacket) -> None:
        port = self._ways.get((journey.site, journey.goal)) or self._way(journey.site, journey.goal)
        if port is None or journey.hops > self._most_hops:
            self._drop(journey)
            return
        journey.port = port
        if not port.seconds_per_byte or (journey.is_ack and not port.answers_queue):
            flight = journey.size * port.seconds_per_byte + next(port.flights)
            self._fly(journey, flight, self._on_landing)
        elif port.held >= port.limit:
            self._above.overflowed(journey)
        else:
            port.held += 1
            if port.transmitter.sending is None:
                self._send(journey, port)
            else:
                port.transmitter.waiting.append(journey)

    def _send(self, journey: RoutedPacket, port: Port) -> None:
        seconds, transmitter = journey.size * port.seconds_per_byte, port.transmitter
        transmitter.sending, transmitter.sent_at = journey, self._env.now + seconds
        if journey.record and not journey.hops:
            journey.record.sent = self._clock.elapsed
        journey.callbacks = self._on_sent
        self._schedule(journey, NORMAL, seconds)

    def _send_next(self, transmitter: Transmitter) -> None:
        transmitter.sending, down, diverted = None, self._down, []
        while transmitter.waiting and transmitter.sending is None:
            journey = transmitter.waiting.popleft()
            if journey.withdrawn:
                continue
            port = journey.port
            if down and (port.ends in down or journey.site in down):
                port.held -= 1
                diverted.append(journey)
            else:
                self._send(journey, port)
        for journey in diverted:
            self._forward(journey)

    def _sent(self, journey: RoutedPacket) -> None:
        if journey.withdrawn:
            return
        port = journey.port
        port.held -= 1
        if journey.site in self._down:
            self._drop(journey)
        else:
            self._fly(journey, next(port.flights), self._on_landing)
        if port.transmitter.waiting:
            self._send_next(port.transmitter)
        else:
            port.transmitter.sending = None

    def _fly(
        self, journey: RoutedPacket, seconds: float, then: list[Callable[[Any], None]]
    ) -> None:
        if not journey.is_ack:
            if not journey.hops:
                self._above.left(journey)
            if not journey.message.attempt:
                self._first_sent_at = self._env.now
        journey.hops += 1
        journey.callbacks = then
        self._schedule(journey, NORMAL, seconds)

    def _land(self, journey: RoutedPacket) -> None:
        port, damaged = journey.port, 0
        if port.losses is not None:
            frames = -(-journey.size // port.mtu) if port.mtu else 1
            damaged = sum(islice(port.losses, frames or 1))
        journey.site = port.ends[1]
        if damaged or (self._down and port.ends in self._down):
            journey.drop()
        elif journey.site == journey.goal:
            self._above.arrive(journey)
        else:
            self._forward(journey)

    def _drop(self, journey: RoutedPacket) -> None:
        if not (journey.hops or journey.is_ack):
            self._above.left(journey)
        journey.drop()

    def _way(self, site: str, goal: str) -> Port | None:
        following = self.routes.next_hop(site, goal)
        if following is None:
            return None
        port = self._ways[site, goal] = self._ports[site, following]
        return port


class RoutedNetwork(PacketNetwork[RoutedPacket]):
    """A retry timer is set only when a packet is lost.

    That models a sender whose timeout has adapted to the queues:
    one that never rings while the message or its acknowledgement is still under way.
    """

    def __init__(
        self, wiring: NetworkContext, header: int, chart: Chart, link: Callable[[str, str], Link]
    ) -> None:
        super().__init__(wiring, header, RoutedPacket)
        self.chart = chart
        self.router = Router(wiring, chart, link, self)
        self._unsent: dict[str, dict[RoutedPacket, None]] = {name: {} for name in self.nodes}
        self._on_return: dict[Node, list[Callable[[], None]]] = {}
        self._scatter = one_by_one(wiring.streams.generator("backoff").random)

    def left(self, journey: RoutedPacket) -> None:
        """The attempt has left its sender's queue."""
        journey.message.left_at = self._env.now
        del self._unsent[journey.source][journey]

    def overflowed(self, journey: RoutedPacket) -> None:
        """These retries are spread out, or the same packets would meet at the same queue again."""
        if journey in self._unsent[journey.source]:
            self.left(journey)
        super().lose(journey, "lost")
        self._retry_later(journey.message, stretch=1 + next(self._scatter))

    def lose(self, packet: Attempt, fate: Fate) -> None:
        super().lose(packet, fate)
        message = packet.message
        if packet.is_ack and fate == "receiver down":
            self._on_return[message.source].append(partial(self._retry_later, message))
        else:
            self._retry_later(message)

    def give_up(self, node: Node) -> None:
        if self._unsent[node.name]:
            self._withdraw(node)

    def went_down(self, node: Node) -> None:
        self._on_return[node] = [partial(self._attempt, held) for held in self._withdraw(node)]
        if self.chart.place[node.name] == node.name:
            self.router.switch([node.name], up=False)

    def came_back(self, node: Node, down_since: float) -> None:
        if self.chart.place[node.name] == node.name:
            self.router.switch([node.name], up=True)
        for resume in self._on_return.pop(node):
            resume()

    def busy_until(self) -> float:
        return max(super().busy_until(), self.router.busy_until())

    def reaches(self, source: str, target: str) -> bool:
        here, there = self.chart.place[source], self.chart.place[target]
        linked = here == there or self.router.routes.next_hop(here, there) is not None
        return linked and super().reaches(source, target)

    def stop(self) -> None:
        self.router.stop()
        super().stop()

    def _launch(self, packet: RoutedPacket) -> None:
        self._unsent[packet.source][packet] = None
        self.router.start(packet)

    def _hand_over(self, packet: RoutedPacket) -> None:
        self.router.start(packet)

    def _retry_later(self, message: Message, stretch: float = 1.0) -> None:
        source = message.source
        if message.epoch == source.epoch and not self._stopped:
            ends = source.name, message.target.name
            round_trip = self.router.round_trip(*ends, message.size, self.header)
            due = message.left_at + stretch * self.timeout(round_trip, message.attempt)
            source.after(max(0.0, due - self.clock.now), partial(self._retry, message))

    def _withdraw(self, node: Node) -> list[Message]:
        """Take back the attempts that have not left the node yet."""
        unsent, self._unsent[node.name] = self._unsent[node.name], {}
        for packet in unsent:
            self._count(packet.message, -1)
            if self.capture:
                self.capture.forget(packet.record)
        self.router.withdraw(list(unsent))
        return [packet.message for packet in unsent]
