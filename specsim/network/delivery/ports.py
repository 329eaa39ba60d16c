"""The sending ends of a chart's links, and the packets that pass through them."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import repeat
from math import inf
from typing import Any

from specsim.core.streams import Streams
from specsim.network.delivery.packets import Attempt
from specsim.network.topology.chart import Pair
from specsim.network.topology.links import Link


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
