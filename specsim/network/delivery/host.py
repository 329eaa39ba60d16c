"""Acknowledged delivery over a host model's own network."""

from functools import partial
from math import inf
from typing import Protocol

from specsim.network.capture import Transmission
from specsim.network.delivery.base import Attempt, NetworkContext, PacketNetwork
from specsim.network.delivery.retry import retry_timeout
from specsim.network.node import Message


class Packet(Protocol):
    """One attempt to send a message, or to acknowledge one."""

    @property
    def source(self) -> str:
        """The sending node, such as `user-3`."""

    @property
    def target(self) -> str:
        """The receiving node."""

    @property
    def size(self) -> int:
        """Bytes, with the header."""

    def deliver(self) -> None:
        """Call this at the simulated time at which the packet arrives."""

    def drop(self) -> None:
        """Call this, if you like, to have the packet logged as lost. It is retried either way."""


class Transport(Protocol):
    """It may delay, reorder, repeat or lose packets. Many selections can share one."""

    def send(self, packet: Packet) -> None:
        """Start the packet on its way."""

    def round_trip(self, packet: Packet) -> float:
        """About how many seconds the packet and a short answer take, with no queueing."""


class HostPacket(Attempt):
    """To a transport it is a `Packet`."""

    __slots__ = ("_network",)

    def __init__(
        self, network: "HostNetwork", message: Message, is_ack: bool, record: Transmission | None
    ) -> None:
        self._network = network
        self.message, self.is_ack, self.record = message, is_ack, record
        self.size = network.header if is_ack else message.size

    def deliver(self) -> None:
        self._network.arrive(self, self._network.clock.now)

    def drop(self) -> None:
        self._network.lose(self, "lost")


class HostNetwork(PacketNetwork[HostPacket]):
    """The transport need not say what it has queued or lost, and nothing can be taken back.

    So a sender's wait starts again whenever something new arrives anywhere: while a queue is
    draining, its own message may well be in it.
    """

    def __init__(self, context: NetworkContext, header: int, transport: Transport) -> None:
        super().__init__(context, header)
        self._transport = transport
        self._news_at = -inf

    def arrive(self, packet: HostPacket, now: float) -> None:
        if self._stopped:
            return
        message = packet.message
        before = message.delivered, message.acknowledged_at
        super().arrive(packet, now)
        if (message.delivered, message.acknowledged_at) != before:
            self._news_at = now

    def _launch(self, message: Message, record: Transmission | None, now: float) -> None:
        packet = HostPacket(self, message, False, record)
        round_trip = self._transport.round_trip(packet)
        timeout = retry_timeout(round_trip, message.attempt, self._patience)
        message.source.after(timeout, partial(self._expire, message, timeout, now))
        self._hand_over(packet)

    def _acknowledge(self, packet: HostPacket, record: Transmission | None, now: float) -> None:
        self._hand_over(HostPacket(self, packet.message, True, record))

    def _hand_over(self, packet: HostPacket) -> None:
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
