"""Alarms that can be cancelled, which SimPy's timers cannot."""

from collections.abc import Callable
from heapq import heappop, heappush
from itertools import count
from math import inf, ulp

import simpy

_SHORTEST_NAP = 0.05


class Timer:
    """`ring` is None once it has rung or been cancelled."""

    __slots__ = ("ring", "when")

    def __init__(self, when: float, ring: Callable[[], object]) -> None:
        self.when = when
        self.ring: Callable[[], object] | None = ring

    def cancel(self) -> None:
        self.ring = None


class Clock:
    """All the alarms of one selection, behind a single SimPy timer.

    That timer never sleeps for more than an eighth of the time that has passed, so what `stop`
    leaves in a host's environment is short, however far off the alarms were.

    Times are the environment's. `origin` is the one from which the experiment counts.
    """

    def __init__(self, env: simpy.Environment, origin: float | None = None) -> None:
        self.env = env
        self.started: float = env.now
        self.origin: float = env.now if origin is None else origin
        self._alarms: list[tuple[float, int, Timer]] = []
        self._serials = count()
        self._timer: simpy.Event | None = None
        self._wakes_at = inf
        self._stopped = False

    @property
    def now(self) -> float:
        return self.env.now

    @property
    def elapsed(self) -> float:
        return self.env.now - self.origin

    def at(self, when: float, ring: Callable[[], object]) -> Timer:
        alarm = Timer(when, ring)
        heappush(self._alarms, (when, next(self._serials), alarm))
        if when < self._wakes_at and not self._stopped:
            self._sleep_towards(when)
        return alarm

    def after(self, delay: float, ring: Callable[[], object]) -> Timer:
        return self.at(self.env.now + delay, ring)

    def stop(self) -> None:
        self._stopped = True
        self._timer = None
        self._alarms.clear()

    def _sleep_towards(self, when: float) -> None:
        now = self.env.now
        if when > now + _SHORTEST_NAP:
            when = min(when, now + max(_SHORTEST_NAP, ulp(now), (now - self.started) / 8))
        self._wakes_at = when
        self._timer = simpy.Timeout(self.env, when - now if when > now else 0)
        self._timer.callbacks.append(self._wake)

    def _wake(self, timer: simpy.Event) -> None:
        if timer is not self._timer:
            return
        alarms = self._alarms
        while alarms and not self._stopped:
            when, _, alarm = alarms[0]
            ring = alarm.ring
            if ring is not None and when > self._wakes_at:
                self._sleep_towards(when)
                return
            heappop(alarms)
            if ring is not None:
                alarm.ring = None
                ring()
        self._wakes_at = inf
