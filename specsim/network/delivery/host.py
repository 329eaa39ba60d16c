"""Acknowledged delivery over a host model's own network."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from math import inf
from typing import Protocol

from specsim.network.capture import Fate, Transmission
from specsim.network.delivery.base import Network, NetworkContext
from specsim.network.delivery.retry import retry_timeout
from specsim.network.node import Body, Message, Node


@dataclass(slots=True, eq=False)
class Packet:
    """One attempt to send a message, or to acknowledge one."""

    source: str
    """The sending node, such as `user-3`."""
    target: str
    """The receiving node."""
    size: int
    """Bytes, with the header."""
    deliver: Callable[[], None]
    """Call this at the simulated time at which the packet arrives."""
    drop: Callable[[], None]
    """Call this, if you like, to have the packet logged as lost. It is retried either way."""


class Transport(Protocol):
    """It may delay, reorder, repeat or lose packets. Many selections can share one."""

    def send(self, packet: Packet) -> None:
        """Start the packet on its way."""

    def round_trip(self, packet: Packet) -> float:
        """About how many seconds the packet and a short answer take, with no queueing."""


class HostNetwork(Network):
    """The transport need not say what it has queued or lost, and nothing can be taken back.

    So a sender's wait starts again whenever something new arrives anywhere: while a queue is
    draining, its own message may well be in it.
    """

    outboxes: Mapping[Node, dict[Message, None]]

    def __init__(self, context: NetworkContext, header: int, transport: Transport) -> None:
        super().__init__(context, header)
        self._transport = transport
        self._news_at = -inf

    def transmit(self, source: Node, targets: Sequence[str], bodies: Sequence[Body]) -> None:
        for name, body in zip(targets, bodies, strict=True):
            message = Message(source, self.nodes[name], body, body.size + self.header, source.epoch)
            self.outboxes[source][message] = None
            self._attempt(message)

    def give_up(self, node: Node) -> None:
        self.outboxes[node].clear()

    def _retry(self, message: Message) -> None:
        message.attempt += 1
        self._attempt(message)

    def _attempt(self, message: Message) -> None:
        if self._stopped:
            return
        self._count(message, 1)
        now = self._env.now
        record = self.capture.open(message, now) if self.capture else None
        packet = self._packet(message, record, is_ack=False)
        timeout = retry_timeout(self._transport.round_trip(packet), message.attempt, self._patience)
        message.source.after(timeout, partial(self._expire, message, timeout, now))
        self._hand_over(packet)

    def _packet(self, message: Message, record: Transmission | None, is_ack: bool) -> Packet:
        ends = (message.target, message.source) if is_ack else (message.source, message.target)

        def settle(fate: Fate) -> None:
            if self.capture:
                self.capture.settle(record, fate)

        def deliver() -> None:
            if self._stopped:
                return
            if fate := self._refusal(*ends):
                settle(fate)
            elif is_ack:
                settle("delivered")
                if message.acknowledged_at == inf:
                    message.acknowledged_at = self._news_at = self._env.now
            else:
                self._receive(message, record)

        size = self.header if is_ack else message.size
        return Packet(ends[0].name, ends[1].name, size, deliver, partial(settle, "lost"))

    def _receive(self, message: Message, record: Transmission | None) -> None:
        message.target.bytes += self.header
        if self.capture:
            record = self.capture.arrived(record, message.delivered, self.header)
        self._hand_over(self._packet(message, record, is_ack=True))
        if not message.delivered:
            self._news_at = self._env.now
            message.target.accept(message, self._news_at)

    def _hand_over(self, packet: Packet) -> None:
        """Send once the role has returned, since a transport may deliver at once."""
        self.clock.after(0.0, partial(self._transport.send, packet))

    def _expire(self, message: Message, timeout: float, since: float) -> None:
        if message.acknowledged_at < inf:
            return
        if self._news_at <= since:
            self._retry(message)
        else:
            left = max(0.0, self._news_at + timeout - self._env.now)
            message.source.after(left, partial(self._expire, message, timeout, self._news_at))
