"""A client's radio. It reads and transmits, and the simulator counts what comes of that."""

from collections.abc import Iterator, Sequence
from math import inf

from specsim.simulation.operation.air import BUSY, IDLE, Burst, Lane
from specsim.simulation.operation.band import Band, Tally
from specsim.simulation.world import SecondaryNetwork


class Transceiver:
    def __init__(
        self, band: Band, secondary: SecondaryNetwork, who: str, luck: Iterator[float]
    ) -> None:
        self.tally, rules = Tally(), band.use.rules
        self._air, self._slots, self._hears = band.air[who], band.slots, band.hears
        self._network, self._luck = secondary.streams.network, luck
        detection, false_alarm = (rates.tolist() for rates in secondary.client_rates())
        errs = not rules.heartbeat and (min(detection) < 1 or max(false_alarm) > 0)
        self._alarms: Sequence[list[float]] | None = (detection, false_alarm) if errs else None
        """The chance of reading busy, by the true state and the channel."""
        self._move_time = round(rules.move_time / band.slot, 6) if rules.move_time else inf
        self._on_burst = band.follower.bursts_of(who, self._network)
        self._lane: Lane | None = None
        """Where it last transmitted."""
        self._burst: Burst | None = None
        self._sent_until = 0
        self._disturbs_since: int | None = None
        """The first colliding slot, if the last burst ended over a primary user."""

    def reads_idle(self, channel: int, slot: int) -> bool:
        lane = self._air[channel]
        if self._hears and lane.since <= slot < lane.until:
            state = BUSY
        else:
            state = lane.primary.is_idle(slot)
        if self._alarms is None:
            return state == IDLE
        return next(self._luck) >= self._alarms[state][channel]

    def transmit(self, channel: int, start: int, end: int) -> None:
        if end > self._slots:
            end = self._slots
        if start < end:
            lane = self._air[channel]
            if lane is not self._lane:
                self.tally.handoffs += self._lane is not None
                self._lane = lane
            self._burst = lane.add(self._network, start, end)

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
            self._on_burst(lane.primary.channel, burst.start, burst.end, lane.score)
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
