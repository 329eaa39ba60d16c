"""Timers that can be cancelled, which SimPy's cannot, and events that cost less than SimPy's."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from heapq import heappop, heappush
from itertools import count
from math import inf, ulp
from typing import Any

import simpy
from simpy.events import NORMAL, EventPriority

MIN_SLEEP = 0.05

Alarm = tuple[float, EventPriority, int, Any]


class BareEvent:
    """An object that goes into SimPy's heap as it is. Its `callbacks` hold exactly one.

    A packet is its own event, because a `simpy.Timeout` for each would slow every run. SimPy's
    private names, which but for `_ok` stay in this file, are why its version has an upper bound.
    """

    __slots__ = ()

    callbacks: Any
    _ok = True


def run_until(env: simpy.Environment, until: simpy.Event) -> Any:
    """As `env.run(until)`, with less work for each bare event."""
    events: list[Any] = env._queue
    while True:  # Python 3.11 optimises no other `while` loop in a function that is called once
        if events and isinstance(event := events[0][3], BareEvent):
            env._now = heappop(events)[0]
            event.callbacks[0](event)
        else:
            env.step()
            if until.processed:
                return until.value


def ignore(*_: object) -> None:
    pass


def agenda(env: simpy.Environment) -> tuple[list[Any], Iterator[int]]:
    """SimPy's heap of (time, priority, serial, event), and the serials that order equal times."""
    return env._queue, env._eid


@dataclass(slots=True, eq=False)
class Timer:
    """`callback` is None once the timer has expired or been cancelled."""

    when: float
    callback: Callable[[], object] | None

    def cancel(self) -> None:
        self.callback = None


class Clock(BareEvent):
    """Timers that stop together, such as those of one selection.

    They share one SimPy event, which is the clock itself. It never sleeps for more than an eighth
    of the time that has passed, so what `stop` leaves in a host's environment is short.

    Times are the environment's. `origin` is the one from which the experiment counts.
    """

    def __init__(self, env: simpy.Environment, origin: float | None = None) -> None:
        self.env = env
        self.started: float = env.now
        self.origin: float = env.now if origin is None else origin
        self._timers: list[tuple[float, int, Timer]] = []
        self._serials = count()
        self.callbacks = self._on_alarm = [self._wake]
        self._alarm: Alarm | None = None
        self._set: list[Alarm] = []
        """The alarms in SimPy's heap, latest first. All but `_alarm` have been replaced."""
        self._wakes_at = inf
        self._stopped = False

    @property
    def now(self) -> float:
        return self.env.now

    @property
    def elapsed(self) -> float:
        return self.env.now - self.origin

    def at(self, when: float, callback: Callable[[], object]) -> Timer:
        timer = Timer(when, callback)
        heappush(self._timers, (when, next(self._serials), timer))
        if when < self._wakes_at:
            self._sleep_towards(when, self.env._now)
        return timer

    def after(self, delay: float, callback: Callable[[], object]) -> Timer:
        return self.at(self.now + delay, callback)

    def until(self, elapsed: float) -> simpy.Event:
        """An event for a process to wait for. `elapsed` counts from `origin`."""
        due = simpy.Event(self.env)
        self.at(self.origin + elapsed, due.succeed)
        return due

    def is_quiet(self, now: float) -> bool:
        """Whether a timer that was set for now would expire straight after the present event."""
        events = self.env._queue
        return self._wakes_at > now and not (events and events[0][0] <= now)

    def skip_timer(self, now: float) -> None:
        """Go on as after such a timer, whose work the present event has done as its last."""
        self._wakes_at = now
        self._expire_timers(now)

    def stop(self) -> None:
        self._stopped = True
        self._alarm, self._wakes_at = None, -inf
        self._timers.clear()

    def _sleep_towards(self, when: float, now: float) -> None:
        eighth = (now - self.started) / 8
        longest = now + (eighth if eighth > MIN_SLEEP else MIN_SLEEP)
        if when > longest:
            when = longest if longest > now else min(when, now + ulp(now))
        self._wakes_at = when
        due = now + (when - now) if when > now else now  # as SimPy rounds a delay
        alarm: Alarm = due, NORMAL, next(self.env._eid), self
        self._alarm = alarm
        # An earlier alarm will pass the wait on, so putting one off costs no event.
        if not self._set or due < self._set[-1][0]:
            self._set.append(alarm)
            heappush(self.env._queue, alarm)

    def _wake(self, _event: "Clock") -> None:
        self.callbacks, alarm = self._on_alarm, self._alarm
        if (rung := self._set.pop()) is alarm:
            self._expire_timers(rung[0])
        elif alarm and (not self._set or alarm < self._set[-1]):
            self._set.append(alarm)
            heappush(self.env._queue, alarm)

    def _expire_timers(self, now: float) -> None:
        self._alarm = None
        timers = self._timers
        while timers:
            when, _, timer = timers[0]
            callback = timer.callback
            if callback is not None and when > self._wakes_at:
                self._sleep_towards(when, now)
                return
            heappop(timers)
            if callback is not None:
                timer.callback = None
                callback()
                if self._stopped:
                    return
        self._wakes_at = inf
