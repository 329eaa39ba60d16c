"""Timers that can be cancelled, which SimPy's cannot, and events that cost less than SimPy's."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from heapq import heappop, heappush
from itertools import count
from math import inf, ulp
from typing import Any

import simpy
from simpy.events import NORMAL

MIN_SLEEP = 0.05


class BareEvent:
    """An object with `callbacks` that can be passed to `env.schedule` as it is.

    A packet is its own event, because a `simpy.Timeout` for each would slow every run. This is
    the only use of SimPy's private `_ok`, and the reason why its version has an upper bound.
    """

    __slots__ = ()

    _ok = True


class _Alarm(BareEvent):
    __slots__ = ("callbacks",)

    callbacks: Sequence[Callable[[Any], None]]


@dataclass(slots=True, eq=False)
class Timer:
    """`callback` is None once the timer has expired or been cancelled."""

    when: float
    callback: Callable[[], object] | None

    def cancel(self) -> None:
        self.callback = None


class Clock:
    """Timers that stop together, such as those of one selection.

    They share one SimPy event. It never sleeps for more than an eighth of the time that has
    passed, so what `stop` leaves in a host's environment is short.

    Times are the environment's. `origin` is the one from which the experiment counts.
    """

    def __init__(self, env: simpy.Environment, origin: float | None = None) -> None:
        self.env = env
        self.started: float = env.now
        self.origin: float = env.now if origin is None else origin
        self._timers: list[tuple[float, int, Timer]] = []
        self._serials = count()
        self._alarm = _Alarm()
        self._on_alarm = [self._wake]
        self._wakes_at = inf
        self._stopped = False

    @property
    def now(self) -> float:
        return self.env.now

    @property
    def elapsed(self) -> float:
        return self.now - self.origin

    def at(self, when: float, callback: Callable[[], object]) -> Timer:
        timer = Timer(when, callback)
        heappush(self._timers, (when, next(self._serials), timer))
        if when < self._wakes_at and not self._stopped:
            self._sleep_towards(when)
        return timer

    def after(self, delay: float, callback: Callable[[], object]) -> Timer:
        return self.at(self.now + delay, callback)

    def until(self, elapsed: float) -> simpy.Event:
        """An event for a process to wait for. `elapsed` counts from `origin`."""
        due = self.env.event()
        self.at(self.origin + elapsed, due.succeed)
        return due

    def stop(self) -> None:
        self._stopped = True
        self._alarm.callbacks = ()
        self._timers.clear()

    def _sleep_towards(self, when: float) -> None:
        now = self.env.now
        if when > now + MIN_SLEEP and when > now + (eighth := (now - self.started) / 8):
            when = min(when, now + max(MIN_SLEEP, ulp(now), eighth))
        self._wakes_at = when
        self._alarm.callbacks = ()
        self._alarm = alarm = _Alarm()
        alarm.callbacks = self._on_alarm
        self.env.schedule(alarm, NORMAL, when - now if when > now else 0)  # type: ignore[arg-type]

    def _wake(self, _: _Alarm) -> None:
        timers = self._timers
        while timers and not self._stopped:
            when, _, timer = timers[0]
            callback = timer.callback
            if callback is not None and when > self._wakes_at:
                self._sleep_towards(when)
                return
            heappop(timers)
            if callback is not None:
                timer.callback = None
                callback()
        self._wakes_at = inf
