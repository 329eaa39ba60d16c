"""When a network selects again."""

from math import exp, inf

import simpy

from specsim.experiment.features.use import Use
from specsim.simulation.world import World


class Triggers:
    """Times are the world's. Scheduled selections keep their times, whatever is triggered."""

    def __init__(self, use: Use, world: World, first: float) -> None:
        self._use, self._world, self._first = use, world, first
        self._clock = world.new_clock()
        self._last = first
        self._waiting: simpy.Event | None = None
        self._throughput, self._at, self._through = 1.0, inf, 0.0

    def next_selection(self) -> simpy.Event:
        """Call it after each selection. The event's value is the trigger, or "" at the end."""
        use, now = self._use, self._world.elapsed
        self._waiting = waiting = self._world.env.event()
        due = inf
        if period := use.reselect_every:
            periods = int((self._last - self._first) / period + 1e-9) + 1
            due = max(now, self._first + periods * period)
        trigger, due = ("schedule", due) if due < use.duration else ("", use.duration)
        self._clock.at(self._clock.origin + due, lambda: self._fire(waiting, trigger, due))
        return waiting

    def note_frame(self, now: float, through: float, vacated: bool, stranded: bool) -> None:
        """`through` is the time for which the client has got through so far."""
        use, trigger = self._use, ""
        if use.reselect_below:
            if (passed := now - self._at) > 0:
                recent, weight = (through - self._through) / passed, 2 * passed / use.reselect_gap
                self._throughput = recent + (self._throughput - recent) * exp(-weight)
            self._at, self._through = now, through
            trigger = "throughput" if self._throughput < use.reselect_below else ""
        if use.reselect_on and (stranded if use.reselect_on == "no-backup" else vacated):
            trigger = use.reselect_on
        if trigger and self._waiting and self._last + use.reselect_gap <= now < use.duration:
            self._fire(self._waiting, trigger, now)

    def _fire(self, waiting: simpy.Event, trigger: str, now: float) -> None:
        if waiting is self._waiting:
            self._waiting, self._last = None, now
            waiting.succeed(trigger)
