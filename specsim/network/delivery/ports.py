"""The parts of a routed network: packets, the queues of links, and the duty cycles of sites."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import islice, repeat
from math import inf
from typing import Any

from specsim.core.streams import Streams
from specsim.network.airtime import Allowance
from specsim.network.chart import Pair
from specsim.network.delivery.base import Attempt
from specsim.network.links import DutyLimit, Link
from specsim.network.timers import BareEvent, Clock, Timer

_WITHIN_A_SITE = Link()

IsLost = Callable[[int], bool]
"""Draws whether a packet of so many bytes is lost."""
Draws = tuple[Iterator[float], IsLost | None, IsLost | None]


class RoutedPacket(Attempt, BareEvent):
    """An attempt, which turns into its acknowledgement. It is also the event of its next step."""

    __slots__ = ("callbacks", "damaged", "due", "hops", "port", "seconds", "way", "withdrawn")

    callbacks: list[Callable[[Any], None]]
    due: float
    """When its next step comes."""
    way: Way
    hops: int
    port: Port
    seconds: float
    """How long its port takes to send it."""
    damaged: bool
    withdrawn: bool


@dataclass(slots=True, eq=False)
class Transmitter:
    """Sends one packet at a time, in order of arrival: for a link, a node or a whole medium."""

    waiting: deque[RoutedPacket] = field(default_factory=deque)
    sending: RoutedPacket | None = None

    def holds_first_attempts(self) -> bool:
        return any(
            packet and not (packet.withdrawn or packet.is_ack or packet.message.attempt)
            for packet in (self.sending, *self.waiting)
        )


@dataclass(slots=True, eq=False)
class Port:
    """One direction of a link."""

    here: str
    there: str
    transmitter: Transmitter
    duty_cycle: DutyCycle | None
    seconds_per_byte: float
    acks_queue: bool
    limit: float
    delays: Iterator[float]
    lost_on_leaving: IsLost | None
    """Fates are drawn in the order of arrival, so early only where none overtakes another."""
    lost_on_arrival: IsLost | None
    duty_limit: DutyLimit | None
    held: int = 0


class Way(dict[str, Port | None]):
    """The port by which each site sends towards `goal`, if it has one, found on first use."""

    __slots__ = ("_find", "goal")

    def __init__(self, goal: str, find: Callable[[str, str], Port | None]) -> None:
        self.goal = goal
        self._find = find

    def __missing__(self, site: str) -> Port | None:
        port = self[site] = self._find(site, self.goal)
        return port


class Ports(dict[Pair, Port]):
    """Each is opened on first use. With `one_radio`, all of a node's links share a transmitter."""

    def __init__(
        self,
        link: Callable[[str, str], Link],
        streams: Streams,
        one_radio: bool,
        duty_cycle: Callable[[str], DutyCycle],
    ) -> None:
        self.transmitters: dict[object, Transmitter] = defaultdict(Transmitter)
        self._link = link
        self._streams = streams
        self._one_radio = one_radio
        self._duty_cycle = duty_cycle
        self._draws: dict[object, Draws] = {}

    def __missing__(self, ends: Pair) -> Port:
        link = _WITHIN_A_SITE if ends[0] == ends[1] else self._link(*ends)
        owner, duty_limit = link.medium or (ends[:1] if self._one_radio else ends), link.duty_limit
        acks_queue = bool(link.medium or duty_limit) or not self._one_radio
        delays, lost_on_leaving, lost_on_arrival = self._draws_of(link, ends, acks_queue)
        self[ends] = Port(
            here=ends[0],
            there=ends[1],
            transmitter=self.transmitters[owner],
            duty_cycle=self._duty_cycle(ends[0]) if duty_limit else None,
            seconds_per_byte=8 / (link.rate or inf),
            acks_queue=acks_queue,
            limit=link.queue or inf,
            delays=delays,
            lost_on_leaving=lost_on_leaving,
            lost_on_arrival=lost_on_arrival,
            duty_limit=duty_limit,
        )
        return self[ends]

    def _draws_of(self, link: Link, ends: Pair, acks_queue: bool) -> Draws:
        """Links that are alike share their generators, unless bursts give each a memory."""
        key = ends if link.bursts else link
        if (draws := self._draws.get(key)) is None:
            delays: Iterator[float] = repeat(link.delay or 0.0)
            is_lost = None
            if link.jitter:
                delays = link.delays(self._streams.generator("flights", *ends))
            if link.loss or link.bursts:
                is_lost = _by_frames(
                    link.losses(self._streams.generator("losses", *ends)), link.mtu
                )
            overtaking = link.jitter or (link.rate and not acks_queue)
            draws = (delays, None, is_lost) if overtaking else (delays, is_lost, None)
            self._draws[key] = draws
        return draws


def _by_frames(losses: Iterator[bool], mtu: int | None) -> IsLost:
    def is_lost(size: int) -> bool:
        return sum(islice(losses, -(-size // mtu))) > 0 if mtu and size > mtu else next(losses)

    return is_lost


@dataclass(slots=True, eq=False)
class DutyCycle:
    """Holds back one site's packets, on all its limited links, and releases one at a time.

    They wait here and not at the transmitter, so that a silent site leaves a medium to the others.
    `awaited` tells the packets whose wait is no stall.
    """

    allowance: Allowance
    clock: Clock
    release: Callable[[RoutedPacket, float], None]
    awaited: Callable[[RoutedPacket], bool]
    _waiting: deque[RoutedPacket] = field(default_factory=deque)
    _released: bool = False
    """Whether a packet is with the transmitter."""
    _plan: Timer | None = None
    """The release of the first waiting packet."""
    _held_until: float = -inf

    @property
    def free_at(self) -> float:
        """The earliest moment at which the site may transmit."""
        return self._plan.when if self._plan else max(self.clock.now, self.allowance.silent_until)

    def hold(self, packet: RoutedPacket, now: float) -> None:
        self._waiting.append(packet)
        if not self._released:
            self.plan_release(now)

    def refuse(self, packet: RoutedPacket) -> None:
        """The queue is full, so the packet's sender waits for the end of the silence instead."""
        if self.awaited(packet):
            self._held_until = self.free_at

    def spend(self, port: Port, airtime: float, now: float) -> None:
        """The packet that was released has gone, after so many seconds on the air."""
        assert port.duty_limit
        self.allowance.spend(now, airtime, port.duty_limit)
        self._released = False
        if self._waiting:
            self.plan_release(now)

    def held_until(self) -> float:
        """The last moment, past or planned, at which an awaited packet is held back."""
        return self.free_at if any(map(self.awaited, self._waiting)) else self._held_until

    def plan_release(self, now: float) -> None:
        """A plan is replaced only by an earlier one, as when the first packet is withdrawn."""
        plan = self._plan
        if self._released or not self._waiting or (plan and plan.when <= now):
            return
        packet = self._waiting[0]
        assert packet.port.duty_limit
        airtime = 0.0 if packet.withdrawn else packet.seconds
        due = self.allowance.earliest(now, airtime, packet.port.duty_limit)
        if plan:
            if plan.when <= due:
                return
            plan.cancel()
        self._plan = self.clock.at(due, self._release_next)

    def _release_next(self) -> None:
        packet, self._released, self._plan = self._waiting.popleft(), True, None
        now = self.clock.env.now
        if self.awaited(packet):
            self._held_until = now
        self.release(packet, now)
