"""Holds a site's packets back until its duty cycle allows them."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from math import inf
from typing import Generic

from specsim.network.airtime import Allowance
from specsim.network.delivery.base import PacketType
from specsim.network.links import DutyLimit
from specsim.network.timers import Clock, Timer


@dataclass(eq=False)
class DutyCycle(Generic[PacketType]):
    """Holds back one site's packets, on all its limited links, and releases one at a time.

    They wait here and not at the transmitter, so that a silent site leaves a medium to the others.
    `needs` gives a packet's airtime and limit, and `awaited` tells those whose wait is no stall.
    """

    allowance: Allowance
    clock: Clock
    needs: Callable[[PacketType], tuple[float, DutyLimit]]
    release: Callable[[PacketType], None]
    awaited: Callable[[PacketType], bool]
    _waiting: deque[PacketType] = field(default_factory=deque)
    _released: bool = False
    """Whether a packet is with the transmitter."""
    _plan: Timer | None = None
    """The release of the first waiting packet."""
    _held_until: float = -inf

    @property
    def free_at(self) -> float:
        """The earliest moment at which the site may transmit."""
        return self._plan.when if self._plan else max(self.clock.now, self.allowance.silent_until)

    def hold(self, packet: PacketType) -> None:
        self._waiting.append(packet)
        self.plan_release()

    def refuse(self, packet: PacketType) -> None:
        """The queue is full, so the packet's sender waits for the end of the silence instead."""
        if self.awaited(packet):
            self._held_until = self.free_at

    def spend(self, airtime: float, limit: DutyLimit) -> None:
        """The packet that was released has gone, after so many seconds on the air."""
        self.allowance.spend(self.clock.now, airtime, limit)
        self._released = False
        self.plan_release()

    def held_until(self) -> float:
        """The last moment, past or planned, at which an awaited packet is held back."""
        return self.free_at if any(map(self.awaited, self._waiting)) else self._held_until

    def plan_release(self) -> None:
        """A plan is replaced only by an earlier one, as when the first packet is withdrawn."""
        if self._released or not self._waiting:
            return
        due = self.allowance.earliest(self.clock.now, *self.needs(self._waiting[0]))
        if self._plan:
            if self._plan.when <= due:
                return
            self._plan.cancel()
        self._plan = self.clock.at(due, self._release_next)

    def _release_next(self) -> None:
        packet, self._released, self._plan = self._waiting.popleft(), True, None
        if self.awaited(packet):
            self._held_until = self.clock.now
        self.release(packet)
