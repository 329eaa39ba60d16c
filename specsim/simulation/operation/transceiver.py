"""A client's radio. It reads and transmits, and the simulator counts what comes of that."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import inf
from typing import NamedTuple

from specsim.simulation.operation.air import BUSY, IDLE, Air, Burst, Lane

Score = Callable[[int, int], Sequence[float]]
"""Of the slots from one to another, how many got through, collided and clashed."""
OnBurst = Callable[[int, int, int, Score], None]
"""It is told the channel, the first slot and the end of a burst that is over, and its score."""


class Errors(NamedTuple):
    """Those of a detector."""

    luck: Callable[[], float]
    alarms: tuple[list[float], list[float]]
    """The chance of reading busy, by the true state and the channel."""


@dataclass(slots=True)
class Tally:
    """What a client did. Times are in slots."""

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


class Transceiver:
    def __init__(
        self,
        air: Air,
        network: int,
        slots: int,
        errors: Errors | None = None,
        hears: bool = False,
        move_time: float = inf,
        on_burst: OnBurst | None = None,
    ) -> None:
        self.tally = Tally()
        self._air, self._network, self._slots = air, network, slots
        self._errors, self._hears, self._move_time = errors, hears, move_time
        self._on_burst = on_burst
        self._lane: Lane | None = None
        """Where it last transmitted."""
        self._burst: Burst | None = None
        self._sent_until = 0
        self._disturbs_since: int | None = None
        """The first colliding slot, if the last burst ended over a primary user."""

    def reads_idle(self, channel: int, slot: int) -> bool:
        lane = self._air[channel]
        heard = self._hears and lane.since <= slot < lane.until
        state = BUSY if heard else lane.primary.is_idle(slot)
        if self._errors is None:
            return state == IDLE
        return self._errors.luck() >= self._errors.alarms[state][channel]

    def transmit(self, channel: int, start: int, end: int) -> None:
        if end > self._slots:
            end = self._slots
        if start < end:
            lane = self._air[channel]
            if lane is not self._lane:
                self.tally.handoffs += self._lane is not None
                self._lane = lane
            self._burst = Burst(self._network, start, end)
            lane.add(self._burst)

    def finish_burst(self) -> bool:
        """Count the last burst, which is over. It returns whether that clashed."""
        burst, lane, tally = self._burst, self._lane, self.tally
        if burst is None or lane is None:
            return False
        through, collided, clashed = lane.score(burst.start, burst.end)
        tally.through += through
        tally.clashed += clashed
        if collided or self._disturbs_since is not None:
            tally.collided += collided
            self._follow_primary(lane, burst)
        self._burst, self._sent_until = None, burst.end
        if self._on_burst and burst.start < burst.end:
            self._on_burst(lane.channel, burst.start, burst.end, lane.score)
        return clashed > 0

    def note_verdict(self, channel: int, now: int) -> None:
        """The reading that has just ended stops a transmission."""
        self.tally.vacates += 1
        if self._air[channel].primary.is_idle(now - 1):
            self.tally.false_vacates += 1
        elif self._disturbs_since is None:
            self._disturbs_since = now

    def stop(self, now: int) -> None:
        """Fall silent, in the middle of a burst if need be."""
        if self._burst and self._lane and now < self._burst.end:
            self._lane.cut(self._burst, now)
        self.finish_burst()
        self._end_disturbance(self._sent_until)

    def _follow_primary(self, lane: Lane, burst: Burst) -> None:
        """A return is timed if it lasts into a reading, whether or not the client notices it."""
        if self._disturbs_since is not None:
            first = max(self._sent_until, self._disturbs_since)
            stays = lane.primary.states(first, burst.end).find(IDLE)
            if stays < 0:
                return
            if stays:
                self._end_disturbance(first + stays if first + stays > burst.start else first)
            self._disturbs_since = None
        states = lane.primary.states(burst.start, burst.end)
        if states and states[-1] == BUSY:
            self._disturbs_since = burst.start + states.rfind(IDLE) + 1

    def _end_disturbance(self, end: int) -> None:
        if self._disturbs_since is not None:
            tally, lasted = self.tally, max(0, end - self._disturbs_since)
            tally.returns += 1
            tally.vacating += lasted
            tally.slowest = max(tally.slowest, lasted)
            tally.late += lasted > self._move_time
            self._disturbs_since = None
