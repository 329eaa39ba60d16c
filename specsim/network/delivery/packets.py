"""Delivery in which every attempt and every acknowledgement is a packet of its own."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from functools import cache
from typing import Any, Generic, TypeVar

from specsim.network.capture import Fate, Transmission
from specsim.network.delivery.base import Network, NetworkContext
from specsim.network.message import Body, Message
from specsim.network.node import Node

_MOST_PEERS_TRIED = 64


class Attempt:
    """A message or its acknowledgement, sent once. To a transport it is a `Packet`."""

    __slots__ = ("_network", "is_ack", "message", "record", "size", "source", "target")

    def __init__(self, network: PacketNetwork[Any], message: Message, is_ack: bool) -> None:
        self._network = network
        self.message = message
        self.is_ack = is_ack
        self.record: Transmission | None = None
        if is_ack:
            self.source, self.target = message.target.name, message.source.name
            self.size = network.header
        else:
            self.source, self.target = message.source.name, message.target.name
            self.size = message.size

    def deliver(self) -> None:
        self._network.arrive(self)

    def drop(self) -> None:
        self._network.lose(self, "lost")


Moved = TypeVar("Moved", bound=Attempt)


class PacketNetwork(Network, Generic[Moved]):
    """Counts, acknowledges and parts. A subclass moves the packets and times the retries."""

    def __init__(self, wiring: NetworkContext, header: int, packet: type[Moved]) -> None:
        super().__init__(wiring, header)
        self._env = wiring.clock.env
        self._packet = packet
        self.barriers: list[tuple[frozenset[str], bool]] = []
        """For each partition, the nodes inside, and whether messages can still come in."""
        self._stopped = False

    @abstractmethod
    def _launch(self, packet: Moved) -> None:
        """Send an attempt, and see that the message is retried unless it is acknowledged."""

    @abstractmethod
    def _hand_over(self, packet: Moved) -> None:
        """Send a packet once."""

    def transmit(self, source: Node, targets: Sequence[str], bodies: Sequence[Body]) -> None:
        size = bodies[0].size + self.header
        for name, body in zip(targets, bodies, strict=True):
            message = Message(source, self.nodes[name], body, size)
            source.outbox.append(message)
            self._attempt(message)

    def stop(self) -> None:
        self._stopped = True
        super().stop()

    def arrive(self, packet: Attempt) -> None:
        if self._stopped:
            return
        message, now = packet.message, self._env.now
        receiver = message.source if packet.is_ack else message.target
        if self.barriers and self._barred(packet.source, packet.target):
            self.lose(packet, "lost")
        elif not receiver.up:
            self.lose(packet, "receiver down")
        elif packet.is_ack:
            if self.capture:
                self.capture.settle(packet.record, "delivered")
            if now < message.acknowledged_at:
                message.acknowledged_at = now
        else:
            answer = self._packet(self, message, True)
            receiver.bytes += self.header
            if self.capture:
                answer.record = self.capture.arrived(packet.record, message.delivered, self.header)
            self._hand_over(answer)
            receiver.accept(message, now)

    def lose(self, packet: Attempt, fate: Fate) -> None:
        if self.capture:
            self.capture.settle(packet.record, fate)

    def reaches(self, source: str, target: str) -> bool:
        return not self._barred(source, target)

    def cut_off(self) -> list[str]:
        """Of the two ends of a message that has no way to go, the one with less company."""
        peers = list(self.nodes)[:: len(self.nodes) // _MOST_PEERS_TRIED + 1]

        @cache
        def company(node: str) -> int:
            return sum(self.reaches(node, peer) + self.reaches(peer, node) for peer in peers)

        waiting = {
            (node.name, message.target.name)
            for node in self.nodes.values()
            for message in node.outbox
            if node.up and message.target.up and not message.delivered
        }
        isolated: set[str] = set()
        for ends in waiting:
            if not self.reaches(*ends):
                least = min(map(company, ends))
                isolated.update(end for end in ends if company(end) == least)
        return [name for name in self.nodes if name in isolated]

    def _attempt(self, message: Message) -> None:
        if self._stopped:
            return
        packet = self._packet(self, message, False)
        message.left_at = self._env.now
        self._count(message, 1)
        if self.capture:
            packet.record = self.capture.open(message, message.left_at)
        self._launch(packet)

    def _retry(self, message: Message) -> None:
        message.attempt += 1
        self._attempt(message)

    def _barred(self, source: str, target: str) -> bool:
        return any(
            (source in inside) != (target in inside) and (source in inside or not one_way)
            for inside, one_way in self.barriers
        )
