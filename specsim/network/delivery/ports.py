"""The parts of a routed network: packets, the queues of links, and the duty cycles of sites."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import islice, repeat
from math import inf
from sys import maxsize

from specsim.core.streams import Streams
from specsim.network.airtime import Allowance
from specsim.network.chart import Chart, Pair
from specsim.network.delivery.base import QueuedPacket
from specsim.network.delivery.retry import RoundTrip
from specsim.network.delivery.routing import Routes
from specsim.network.links import DutyLimit, Link
from specsim.network.node import Node
from specsim.network.timers import Clock, Timer

_WITHIN_A_SITE = Link()
_NO_LIMIT = DutyLimit(1.0, 0.0)

Arrival = tuple[float, int, int, "RoutedPacket"]
Draws = tuple[Iterator[float], Iterator[bool] | None, deque[Arrival]]


class RoutedPacket(QueuedPacket):
    """An attempt, which turns into its acknowledgement."""

    __slots__ = ("damaged", "frame", "goal", "hops", "is_ack", "port", "seconds", "withdrawn")

    is_ack: bool
    frame: int
    """The bytes on the air."""
    goal: str
    hops: int
    """How many sites have relayed it."""
    port: Port
    seconds: float
    """How long its port takes to send it."""
    damaged: bool
    withdrawn: bool

    @property
    def ends(self) -> tuple[Node, Node]:
        return (self.target, self.source) if self.is_ack else (self.source, self.target)


@dataclass(slots=True, eq=False)
class Transmitter:
    """Sends one packet at a time, in order of arrival: for a link, a node or a whole medium."""

    waiting: deque[RoutedPacket] = field(default_factory=deque)
    sending: RoutedPacket | None = None


@dataclass(slots=True, eq=False)
class Port:
    """One direction of a link."""

    here: str
    there: str
    transmitter: Transmitter
    duty_cycle: DutyCycle | None
    duty_limit: DutyLimit
    seconds_per_byte: float
    queues_messages: bool
    queues_acks: bool
    sure_answer: bool
    """Whether nothing can queue, delay at random or lose an acknowledgement on its way back."""
    room: int | None
    """How many more packets it can hold, if there is a limit."""
    mtu: int
    delays: Iterator[float]
    losses: Iterator[bool] | None
    flying: deque[Arrival]
    """The arrivals to come on all links that are alike. Only the first is in SimPy's heap, which
    stays short and quick. Where packets overtake, they are all in the heap and none is here."""
    overtaking: bool
    """Fates are drawn in the order of arrival, so early only where none overtakes another."""

    def free_a_place(self) -> None:
        if self.room is not None:
            self.room += 1

    def loses(self, size: int) -> bool:
        """A packet of several frames is lost if any of them is."""
        assert self.losses is not None
        if size <= self.mtu:
            return next(self.losses)
        return sum(islice(self.losses, -(-size // self.mtu))) > 0


class Ports:
    """The ports of a chart, each opened on first use, and the ways through them."""

    def __init__(
        self,
        chart: Chart,
        link: Callable[[str, str], Link],
        streams: Streams,
        duty_cycle: Callable[[str], DutyCycle],
    ) -> None:
        self._link = cache(link)
        self.routes = Routes(chart, self._link)
        self.ways: dict[str, dict[str, Port]] = {}
        """By goal and site, the ports that have been used since the routes last changed."""
        self.transmitters: dict[object, Transmitter] = defaultdict(Transmitter)
        self.duty_cycles: dict[str, DutyCycle] = {}
        self.round_trip = cache(self._round_trip)
        self._intact_routes = cache(partial(Routes, chart, self._link))
        self._port = cache(self._open)
        self._meshed = chart.links is None
        self._streams = streams
        self._new_duty_cycle = duty_cycle
        self._draws: dict[object, Draws] = {}

    def find(self, site: str, goal: str) -> Port | None:
        following = site if site == goal else self.routes.next_hop(site, goal)
        if following is None:
            return None
        port = self.ways.setdefault(goal, {})[site] = self._port(site, following)
        return port

    def _open(self, here: str, there: str) -> Port:
        """In a mesh, all of a node's links share a transmitter, which acknowledgements skip."""
        link = _WITHIN_A_SITE if here == there else self._link(here, there)
        owner = link.medium or ((here,) if self._meshed else (here, there))
        duty_limit, takes_time = link.duty_limit, link.rate is not None
        if duty_limit and here not in self.duty_cycles:
            self.duty_cycles[here] = self._new_duty_cycle(here)
        queues_acks = takes_time and bool(link.medium or duty_limit or not self._meshed)
        overtaking = bool(link.jitter) or (takes_time and not queues_acks)
        return Port(
            here,
            there,
            self.transmitters[owner],
            self.duty_cycles[here] if duty_limit else None,
            duty_limit or _NO_LIMIT,
            8 / link.plain.rate,
            takes_time,
            queues_acks,
            self._meshed and _is_sure(self._link(there, here)),
            link.queue,
            link.mtu or maxsize,
            *self._draws_of(link, (here, there), overtaking),
            overtaking,
        )

    def _draws_of(self, link: Link, ends: Pair, overtaking: bool) -> Draws:
        """Links that are alike share their generators, unless bursts give each a memory."""
        key, generator = ends if link.bursts else link, self._streams.generator
        if key not in self._draws:
            delay = repeat(link.delay or 0.0)
            self._draws[key] = (
                link.delays(generator("flights", *ends)) if link.jitter else delay,
                link.losses(generator("losses", *ends)) if link.loss or link.bursts else None,
                deque(maxlen=0 if overtaking else None),
            )
        return self._draws[key]

    def _round_trip(self, site: str, goal: str) -> RoundTrip:
        """With everything up, and nothing queued."""
        out = [self._link(*hop).plain for hop in self._intact_routes().path(site, goal)]
        back = [self._link(*hop).plain for hop in self._intact_routes().path(goal, site)]
        return RoundTrip.over(out, back)


def _is_sure(link: Link) -> bool:
    return not (link.medium or link.duty_cycle or link.jitter or link.loss or link.bursts)


@dataclass(slots=True, eq=False)
class DutyCycle:
    """Holds back one site's packets, on all its limited links, and releases one at a time.

    They wait here and not at the transmitter, so that a silent site leaves a medium to the others.
    `awaited` tells the packets whose wait is no stall.
    """

    allowance: Allowance
    clock: Clock
    start: Callable[[Transmitter, float], None]
    awaited: Callable[[RoutedPacket], bool]
    _packets: deque[RoutedPacket] = field(default_factory=deque)
    _plan: Timer | None = None
    """The release of the first packet. Without one, that packet is with its transmitter."""
    _held_until: float = -inf

    @property
    def free_at(self) -> float:
        """The earliest moment at which the site may transmit."""
        return self._plan.when if self._plan else max(self.clock.now, self.allowance.silent_until)

    def hold(self, packet: RoutedPacket, now: float) -> None:
        self._packets.append(packet)
        if len(self._packets) == 1:
            self._plan_release(now)

    def refuse(self, packet: RoutedPacket) -> float:
        """The queue is full. No place comes free while the site is silent, so it says how long."""
        if self.awaited(packet):
            self._held_until = self.free_at
        return self.free_at

    def spend(self, airtime: float, now: float, hurry: bool = False) -> bool:
        """The packet that was released has gone, after so many seconds on the air.

        With `hurry`, True says that the caller is to `release` the next, which saves a timer.
        """
        self.allowance.spend(now, airtime, self._packets.popleft().port.duty_limit)
        return self._plan_release(now, hurry) if self._packets else False

    def held_until(self) -> float:
        """The last moment, past or planned, at which an awaited packet is held back."""
        waiting = islice(self._packets, 0 if self._plan else 1, None)
        return self.free_at if any(map(self.awaited, waiting)) else self._held_until

    def hasten(self, now: float) -> None:
        """A packet has been withdrawn, and if it is the first, its release may come sooner."""
        if self._plan:
            self._plan_release(now)

    def _plan_release(self, now: float, hurry: bool = False) -> bool:
        packet = self._packets[0]
        airtime = 0.0 if packet.withdrawn else packet.seconds
        due = self.allowance.earliest(now, airtime, packet.port.duty_limit)
        if hurry and due == now and self.clock.is_quiet(now):
            return True
        if self._plan is None or due < self._plan.when:
            if self._plan:
                self._plan.cancel()
            self._plan = self.clock.at(due, self.release)
        return False

    def release(self) -> None:
        packet, self._plan = self._packets[0], None
        if not packet.is_ack and self.awaited(packet):
            self._held_until = self.clock.env.now
        transmitter = packet.port.transmitter
        transmitter.waiting.append(packet)
        if transmitter.sending is None:
            self.start(transmitter, self.clock.env.now)
