"""A duty cycle: after each transmission, its sender stays silent for a multiple of its airtime."""

from collections import deque
from collections.abc import Callable
from math import inf
from typing import Generic

from specsim.network.delivery.base import NetworkContext, PacketType


class DutyCycle(Generic[PacketType]):
    """Holds back one site's packets, on all its limited links, and releases one at a time.

    They wait here and not at the transmitter, so that a silent site leaves a medium to the others.
    `awaited` tells the packets whose wait is no stall.
    """

    def __init__(
        self,
        site: str,
        context: NetworkContext,
        release: Callable[[PacketType], None],
        awaited: Callable[[PacketType], bool],
    ) -> None:
        self._site = site
        self._clock = context.clock
        self._silences = context.silent_until
        self._release = release
        self._awaited = awaited
        self._waiting: deque[PacketType] = deque()
        self._busy = False
        self._held_until = -inf

    @property
    def free_at(self) -> float:
        """The earliest moment at which the site may transmit."""
        return max(self._clock.now, self._silences.get(self._site, -inf))

    def hold(self, packet: PacketType) -> None:
        self._waiting.append(packet)
        if not self._busy:
            self._plan_release()

    def refuse(self, packet: PacketType) -> None:
        """The queue is full, so the packet's sender waits for the end of the silence instead."""
        if self._awaited(packet):
            self._held_until = self.free_at

    def rest(self, seconds: float) -> None:
        """The packet that was released has gone. Stay silent for this long."""
        self._silences[self._site] = self._clock.now + seconds
        self._plan_release()

    def held_until(self) -> float:
        """The last moment, past or planned, at which an awaited packet is held back."""
        return self.free_at if any(map(self._awaited, self._waiting)) else self._held_until

    def _plan_release(self) -> None:
        self._busy = bool(self._waiting)
        if self._busy:
            self._clock.at(self.free_at, self._release_next)

    def _release_next(self) -> None:
        packet = self._waiting.popleft()
        if self._awaited(packet):
            self._held_until = self._clock.now
        self._release(packet)
