"""Carries packets hop by hop, through the queues of a chart's links."""

from collections.abc import Callable, Iterable
from functools import cache, cached_property
from itertools import islice
from math import inf
from typing import Any, Protocol

from simpy.events import NORMAL

from specsim.network.delivery.base import NetworkContext
from specsim.network.delivery.packets import Attempt
from specsim.network.delivery.ports import Port, Ports, RoutedPacket, Transmitter
from specsim.network.delivery.routing import Routes
from specsim.network.topology.chart import Chart, Pair
from specsim.network.topology.links import Link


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
