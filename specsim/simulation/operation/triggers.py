"""When a network selects again."""

from math import exp, inf

import simpy

from specsim.network.timers import Timer
from specsim.simulation.operation.band import Band


class Triggers:
    """Times are the world's. Scheduled selections keep their times, whatever is triggered."""

    def __init__(self, band: Band, first: float) -> None:
        self._use, self._world, self._slot, self._first = band.use, band.world, band.slot, first
        self._clock = band.world.new_clock()
        self._last, self._last_triggered = first, -inf
        self._vacated = False
        """Whether the client has had to leave its channel since the last selection began."""
        self._waiting: simpy.Event | None = None
        self._timer: Timer | None = None
        self._throughput, self._at, self._through = 1.0, inf, 0.0

    def next_selection(self) -> simpy.Event:
        """Call it after each selection. The event's value is the trigger, or "" at the end."""
        use, due = self._use, inf
        self._waiting = self._world.env.event()
        if period := use.reselect_every:
            periods = int((self._last - self._first) / period + 1e-9) + 1
            due = max(self._world.elapsed, self._first + periods * period)
        self._fire_at(*((due, "schedule") if due < use.duration else (use.duration, "")))
        return self._waiting

    def note_frame(self, slot: int, slots_through: float, vacated: bool, stranded: bool) -> None:
        use, trigger = self._use, ""
        now, through = slot * self._slot, slots_through * self._slot
        if use.reselect_below:
            if (passed := now - self._at) > 0:
                recent, weight = (through - self._through) / passed, 2 * passed / use.reselect_gap
                self._throughput = recent + (self._throughput - recent) * exp(-weight)
            self._at, self._through = now, through
            trigger = "throughput" if self._throughput < use.reselect_below else ""
        self._vacated |= vacated
        if use.reselect_on and (stranded if use.reselect_on == "no-backup" else self._vacated):
            trigger = use.reselect_on
        if (
            trigger
            and self._waiting
            and self._last_triggered + use.reselect_gap <= now < use.duration
        ):
            self._last_triggered = now
            self._fire_at(now, trigger)

    def _fire_at(self, time: float, trigger: str) -> None:
        """It replaces whatever was due."""

        def fire() -> None:
            assert self._waiting is not None
            self._waiting.succeed(trigger)
            self._waiting, self._last, self._vacated = None, time, False

        if self._timer:
            self._timer.cancel()
        self._timer = self._clock.at(self._clock.origin + time, fire)
