"""How a host model carries specsim's messages over a network of its own."""

from typing import Protocol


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
