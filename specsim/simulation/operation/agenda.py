"""Runs the clients' cycles in the world's time."""

from collections.abc import Iterator
from heapq import heappop, heappush
from itertools import count

import simpy

from specsim.simulation.world import World

# In slots. Rounding must not decide whether a step or an event at the same time comes first.
_EARLY = 1e-4


class Agenda:
    """A cycle yields each slot at whose start it wants to go on. Close one to withdraw it.

    All steps that come before the environment's next event are taken at once, so a step may run
    ahead of `env.now`, but never of anything that could affect it.
    """

    def __init__(self, world: World, slot: float, slots: int) -> None:
        self._world, self._slot, self._slots = world, slot, slots
        self._due: dict[int, list[tuple[int, Iterator[int]]]] = {}
        self._queue: list[int] = []
        """A heap of the slots that are due. It does not grow with the cycles that share them."""
        self._serials = count()
        self._alarm: simpy.Event | None = None

    @property
    def slot(self) -> int:
        """That of the step which is being taken."""
        return self._queue[0]

    def add(self, cycle: Iterator[int]) -> None:
        if (slot := next(cycle)) not in self._due:
            heappush(self._queue, slot)
        self._due.setdefault(slot, []).append((next(self._serials), cycle))
        self._sleep()

    def _sleep(self) -> None:
        delay = (self.slot - _EARLY) * self._slot - self._world.elapsed
        self._alarm = self._world.env.timeout(max(delay, 0))
        self._alarm.callbacks.append(self._wake)

    def _wake(self, alarm: simpy.Event) -> None:
        if alarm is not self._alarm:
            return
        due, next_event, origin = self._due, self._world.env.peek, self._world.origin
        queue, length, slots, woken_for = self._queue, self._slot, self._slots, self.slot
        while queue:
            slot = queue[0]
            if slot > woken_for and origin + (slot - _EARLY) * length >= next_event():
                self._sleep()
                return
            (steps := due.pop(slot)).sort()
            for step in steps:
                if (slot := next(step[1], slots)) >= slots:
                    continue
                if slot in due:
                    due[slot].append(step)
                else:
                    due[slot] = [step]
                    heappush(queue, slot)
            heappop(queue)
