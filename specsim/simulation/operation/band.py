"""What the networks of an operation share. Time is counted in slots."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from heapq import heappop, heappush
from math import ceil

import simpy

from specsim.experiment.features.use import Use
from specsim.simulation.operation.air import Lane, PrimaryUser
from specsim.simulation.operation.follower import Follower
from specsim.simulation.world import World
from specsim.spectrum.model import grid_slot

# Rounding must not decide whether a step or an event at the same time comes first.
_EARLY = 1e-4


@dataclass(slots=True)
class Tally:
    """What a client did."""

    through: float = 0
    collided: float = 0
    clashed: float = 0
    handoffs: int = 0
    vacates: int = 0
    false_vacates: int = 0
    returns: int = 0
    """The returns of a primary user whose time to vacate was taken."""
    vacating: int = 0
    slowest: int = 0
    late: int = 0
    all_barred: int = 0
    """In how many slots the regulation barred every channel."""


class Band:
    def __init__(self, world: World, use: Use, slot: float, follower: Follower) -> None:
        self.world, self.use, self.slot, self.follower = world, use, slot, follower
        self.slots, self.frame = round(use.duration / slot), round((use.frame or 0) / slot)
        self.hears = bool(use.coexistence and use.coexistence.hear and use.networks > 1)
        self.selecting: dict[int, int] = {}
        """The slot in which each selection that is under way began, by network and oldest first."""
        self._longest_burst = self.frame + self.in_slots(use.rules.closing_time) + 2
        self._due: dict[int, list[Iterator[int]]] = {}
        self._queue: list[int] = []
        """A heap of the slots that are due. It does not grow with the cycles that share them."""
        self._alarm: simpy.Event | None = None

    @property
    def now(self) -> int:
        """The first slot whose middle is still to come."""
        return min(grid_slot(self.world.elapsed, self.slot), self.slots)

    def in_slots(self, seconds: float) -> int:
        return ceil(round(seconds / self.slot, 6))

    @cached_property
    def air(self) -> dict[str, list[Lane]]:
        """The lanes of the real clients, and of the hopping ones, which meet only one another."""
        activity, channels = self.world.activity, range(self.world.activity.channels)
        primaries = [PrimaryUser(activity, channel, self.slot, self.slots) for channel in channels]
        return {
            who: [Lane(primary, self._horizon) for primary in primaries]
            for who in ("client", "hopping")
        }

    def _horizon(self) -> int:
        """A slot about which nobody will ask any more. Users that hear ask when a round ends."""
        oldest = next(iter(self.selecting.values() if self.hears else ()), self._queue[0])
        return oldest - self._longest_burst

    def run(self, cycle: Iterator[int]) -> None:
        """A cycle yields each slot at whose start it wants to go on. Close it to withdraw it."""
        if (slot := next(cycle)) not in self._due:
            heappush(self._queue, slot)
        self._due.setdefault(slot, []).append(cycle)
        self._sleep()

    def _sleep(self) -> None:
        delay = (self._queue[0] - _EARLY) * self.slot - self.world.elapsed
        self._alarm = self.world.env.timeout(max(delay, 0))
        self._alarm.callbacks.append(self._wake)

    def _wake(self, alarm: simpy.Event) -> None:
        """Take all the steps that come before the environment's next event.

        So a step may run ahead of `env.now`, but never of anything that could affect it.
        """
        if alarm is not self._alarm:
            return
        due, next_event, origin = self._due, self.world.env.peek, self.world.origin
        queue, length, slots, woken_for = self._queue, self.slot, self.slots, self._queue[0]
        while queue:
            if (now := queue[0]) > woken_for and origin + (now - _EARLY) * length >= next_event():
                self._sleep()
                return
            for cycle in due.pop(now):
                if (slot := next(cycle, slots)) >= slots:
                    continue
                if slot in due:
                    due[slot].append(cycle)
                else:
                    due[slot] = [cycle]
                    heappush(queue, slot)
            heappop(queue)
