"""The fast network, for nodes that are one plain link apart.

A message's time in its sender's queue, its delay and its fate can all be worked out when it is
sent. So an attempt costs one SimPy event, an acknowledgement none, and a retry timer is set only
when it will ring.
"""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from math import inf
from typing import Any

import numpy as np
from simpy.events import NORMAL

from specsim.core.streams import Floats, one_by_one
from specsim.network.capture import Fate, PacketCapture
from specsim.network.delivery.base import Network, NetworkContext
from specsim.network.node import Body, Message, Node


@dataclass(frozen=True)
class PlainLink:
    """A message takes `delay`, and up to `jitter` more, after it has left at `rate` bit/s."""

    delay: float = 0.0
    jitter: float = 0.0
    loss: float = 0.0
    rate: float = inf

    def flights(self, generator: np.random.Generator, extra: float = 0.0) -> Iterator[float]:
        """One time of flight after another; infinite for what is lost."""

        def draw(count: int) -> Floats:
            times = extra + self.delay + self.jitter * generator.random(count)
            if self.loss:
                times[generator.random(count) < self.loss] = inf
            return times

        return one_by_one(draw)


@dataclass(frozen=True, slots=True)
class _Lane:
    """One direction between two groups of nodes."""

    seconds_per_byte: float
    longest_flight: float
    round_trip: float
    flights: Iterator[float]
    acknowledgements: Iterator[float]


class _Port(dict[str, tuple[Node, _Lane]]):
    """The way from one group of nodes to each target, found on first use."""

    def __init__(self, find: Callable[[str], tuple[Node, _Lane]]) -> None:
        self._find = find

    def __missing__(self, target: str) -> tuple[Node, _Lane]:
        self[target] = self._find(target)
        return self[target]


class MeshPacket(Message):
    """One attempt. It has what SimPy needs of an event, so that it can be scheduled as it is."""

    __slots__ = ("arrives_at", "callbacks", "lane")

    _ok = True
    arrives_at: float
    callbacks: list[Callable[[Any], None]]
    lane: _Lane


class MeshNetwork(Network):
    """`link(source, target)` must be the same for all nodes of one `group`."""

    def __init__(
        self,
        wiring: NetworkContext,
        header: int,
        link: Callable[[str, str], PlainLink],
        group: Callable[[str], Hashable],
    ) -> None:
        super().__init__(wiring, header)
        self._env = wiring.clock.env
        self._streams = wiring.streams
        self._link = link
        self._lanes: dict[tuple[str, str], _Lane] = {}
        first_of_group: dict[Hashable, str] = {}
        self._first = {name: first_of_group.setdefault(group(name), name) for name in self.nodes}
        ports = {first: _Port(partial(self._way, first)) for first in first_of_group.values()}
        self._ports = {node: ports[self._first[name]] for name, node in self.nodes.items()}
        self._free_at = dict.fromkeys(self.nodes.values(), -inf)
        self._held: dict[Node, list[MeshPacket]] = {}
        # All messages share these callback lists, so emptying them silences what is in flight.
        self._on_arrival: list[Callable[[Any], None]] = [self._arrive]
        self._on_loss: list[Callable[[Any], None]] = [self._lose]

    def transmit(self, source: Node, targets: Sequence[str], bodies: Sequence[Body]) -> None:
        size = bodies[0].size + self.header
        port, env, outbox, tap = self._ports[source], self._env, source.outbox, self.capture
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
            message.attempt, message.delivered, message.acknowledged_at = 0, False, inf
            message.record = tap.open(message, left_at) if tap else None
            message.left_at = left_at = left_at + size * lane.seconds_per_byte
            flight = next(lane.flights)
            if flight < inf:
                message.callbacks = on_arrival
            else:
                message.callbacks, flight = self._on_loss, lane.longest_flight
            delay = left_at - now + flight
            message.arrives_at = now + delay
            schedule(message, NORMAL, delay)
            outbox.append(message)
        self._free_at[source] = source.transmitting_until = left_at
        source.messages += len(targets)
        source.bytes += size * len(targets)

    def give_up(self, node: Node) -> None:
        if self._free_at[node] > self._env.now:
            self._withdraw(node)

    def went_down(self, node: Node) -> None:
        self._held[node] = self._withdraw(node)

    def came_back(self, node: Node, down_since: float) -> None:
        for message in self._held.pop(node):
            self._send_again(message, message.attempt)
        for sent in node.outbox:
            if down_since <= sent.acknowledged_at < self._env.now:
                sent.acknowledged_at = inf
                assert isinstance(sent, MeshPacket)
                self._retry_later(sent)

    def stop(self) -> None:
        super().stop()
        self._on_arrival.clear()
        self._on_loss.clear()

    def _arrive(self, message: MeshPacket) -> None:
        target = message.target
        if not target.up:
            self._lose(message, "receiver down")
            return
        now = message.arrives_at
        target.bytes += self.header
        message.acknowledged_at = acknowledged_at = now + next(message.lane.acknowledgements)
        if acknowledged_at == inf:
            self._retry_later(message)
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
        self._retry_later(message)

    def _retry_later(self, message: MeshPacket) -> None:
        source = message.source
        if message.epoch == source.epoch:
            due = message.left_at + self.timeout(message.lane.round_trip, message.attempt)
            retry = partial(self._retry, message)
            source.after(max(0.0, due - self._env.now), retry)

    def _retry(self, message: MeshPacket) -> None:
        message.source.outbox.remove(message)
        self._send_again(message, message.attempt + 1)

    def _send_again(self, earlier: MeshPacket, attempt: int) -> None:
        source = earlier.source
        transmitting_until = source.transmitting_until
        self.transmit(source, (earlier.target.name,), (earlier.body,))
        message = source.outbox[-1]
        message.attempt, message.delivered = attempt, earlier.delivered
        if message.record:
            message.record.attempt = attempt
        if attempt:
            source.messages -= 1
            source.retransmissions += 1
            source.transmitting_until = transmitting_until

    def _withdraw(self, node: Node) -> list[MeshPacket]:
        """Take back the attempts that have not left the node yet."""
        now, unsent = self._env.now, []
        while node.outbox and node.outbox[-1].left_at > now:
            message = node.outbox.pop()
            assert isinstance(message, MeshPacket)
            message.callbacks = []
            self._count(message, -1)
            if self.capture:
                self.capture.forget(message.record)
            unsent.append(message)
        self._free_at[node] = now
        node.transmitting_until = min(node.transmitting_until, now)
        return unsent[::-1]

    def _record_arrival(self, tap: PacketCapture, message: MeshPacket) -> None:
        now = self._env.now
        record = tap.arrived(message.record, message.delivered, self.header)
        if message.acknowledged_at == inf:
            tap.settle(record, "lost")
            return
        source = message.source
        self._env.timeout(message.acknowledged_at - now).callbacks.append(
            lambda _: tap.settle(record, "delivered" if source.up else "receiver down")
        )

    def _way(self, source: str, target: str) -> tuple[Node, _Lane]:
        ends = source, self._first[target]
        if ends not in self._lanes:
            out, back = self._link(*ends), self._link(*reversed(ends))
            acknowledging = 8 * self.header / back.rate
            self._lanes[ends] = _Lane(
                seconds_per_byte=8 / out.rate,
                longest_flight=out.delay + out.jitter,
                round_trip=out.delay + out.jitter + acknowledging + back.delay + back.jitter,
                flights=out.flights(self._streams.generator("flights", *ends)),
                acknowledgements=back.flights(
                    self._streams.generator("acknowledgements", *ends), acknowledging
                ),
            )
        return self.nodes[target], self._lanes[ends]
