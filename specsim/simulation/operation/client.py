"""The cycle of a client with frames: read, transmit, vacate, and try a backup."""

from collections.abc import Callable, Generator, Iterator, Sequence
from math import ceil, floor

from specsim.core.streams import one_by_one
from specsim.simulation.operation.band import Band, Tally
from specsim.simulation.operation.transceiver import Transceiver
from specsim.simulation.world import SecondaryNetwork

Report = Callable[[int, float, bool, bool], None]
"""After each frame it is told the slot, the slots that have got through so far, whether the client
had to leave its channel, and whether it found no other."""


class Client:
    """A network's `client`, or the `hopping` one beside it. Time is counted in slots."""

    def __init__(
        self, band: Band, secondary: SecondaryNetwork, who: str, report: Report | None = None
    ) -> None:
        use, rules = band.use, band.use.rules
        luck = one_by_one(secondary.streams.generator("frames", who).random)
        sticky = who == "hopping" or (use.coexistence and use.coexistence.pick == "sticky")
        self._band, self._who, self._report = band, who, report
        self._radio = Transceiver(band, secondary, who, luck)
        self._luck = luck if sticky else None
        self._retune = band.in_slots(secondary.scenario.sensing.retune)
        self._closing = band.in_slots(rules.closing_time)
        self._non_occupancy = band.in_slots(rules.non_occupancy)
        self._cycle: Generator[int, None, None] | None = None
        self._selected: Sequence[int] = ()
        self._barred_until: dict[int, int] = {}
        self._channel: int | None = None
        self._tuned: int | None = None
        self._tuned_at = self._checked = 0
        self._transmitting = False

    def take(self, selected: Sequence[int]) -> None:
        """It has these channels from now on. A change of its own channel ends the frame."""
        if (now := self._band.now) == self._band.slots:
            return
        self._selected, own = selected, self._channel
        keeps = self._luck is not None and own in selected and own not in self.barred(now)
        first = own if keeps else next(self._backups(None, now), None)
        if first != own or self._cycle is None:
            if self._cycle:
                self._cycle.close()
            self._fall_silent(now)
            self._cycle = self._frames(self._move_to(first, now))
            self._band.run(self._cycle)

    def finish(self) -> dict[str, Tally]:
        self._radio.stop(self._band.slots)
        return {self._who: self._radio.tally}

    def barred(self, now: int) -> dict[int, int]:
        """The channels that `non_occupancy` keeps out of use. The oldest bar ends first."""
        barred = self._barred_until
        while barred and barred[oldest := next(iter(barred))] <= now:
            del barred[oldest]
        return barred

    def _frames(self, start: int) -> Generator[int, None, None]:
        """It yields each slot at whose start it wants to go on."""
        radio, report, luck, band = self._radio, self._report, self._luck, self._band
        frame, confirm = band.frame, band.use.confirm
        retune, non_occupancy = self._retune, self._non_occupancy
        check = ceil(band.in_slots(band.use.rules.availability_check) / frame)
        while True:
            yield start + 1
            if radio.finish_burst() and luck and next(luck) < 0.5:
                start = self._step_aside(start)
                yield start + 1
            own, now = self._channel, start + 1
            if own is None or (non_occupancy and own in self.barred(start)):
                idle = False
            elif not (idle := radio.reads_idle(own, start)):
                if confirm > 1 or non_occupancy:
                    idle, now = yield from self._confirm(own, now)
                else:
                    self._checked = 0
            if vacated := not idle:
                if self._transmitting and own is not None:
                    now = yield from self._vacate(own, now)
                selected = self._selected
                for backup in self._backups(own, now):
                    self._channel = backup  # without retuning, that is all there is to a move
                    start = self._move_to(backup, now) if retune else now
                    yield (now := start + 1)
                    idle = radio.reads_idle(backup, start)
                    if non_occupancy and not idle:  # one reading passes it over, but cannot bar it
                        idle, now = yield from self._confirm(backup, now)
                    if idle or self._selected is not selected:
                        break
            if idle and self._checked < check:
                self._checked += 1
            elif idle and self._channel is not None:
                radio.transmit(self._channel, now, start + frame)
                self._transmitting = True
            if report:
                report(now, radio.tally.through, vacated, not idle)
            start = start + frame if start + frame > now else now

    def _confirm(self, channel: int, now: int) -> Generator[int, None, tuple[bool, int]]:
        """After one busy reading. It returns whether a further one was idle, and the time."""
        further = range(now, now + self._band.use.confirm - 1)
        for slot in further:
            yield slot + 1
            if self._radio.reads_idle(channel, slot):
                return True, slot + 1
        now, self._checked = further.stop, 0
        if self._non_occupancy:
            barred = self.barred(now)
            barred[channel] = now + self._non_occupancy
            if len(barred) == self._band.world.activity.channels:
                until = min(*barred.values(), self._band.slots)
                self._radio.tally.all_barred += max(0, until - now)
        return False, now

    def _vacate(self, channel: int, now: int) -> Generator[int, None, int]:
        """It returns the time at which it has fallen silent."""
        self._radio.note_verdict(channel, now)
        if self._closing:
            self._radio.transmit(channel, now, now + self._closing)
            yield (now := now + self._closing)
        self._fall_silent(now)
        return now

    def _step_aside(self, now: int) -> int:
        if (other := next(self._backups(self._channel, now), None)) is None:
            return now
        self._fall_silent(now)
        return self._move_to(other, now)

    def _backups(self, own: int | None, now: int) -> Iterator[int]:
        """The other channels that it may use: in order, or shuffled if it is sticky."""
        left, barred, luck = [*self._selected], self._barred_until and self.barred(now), self._luck
        first, count = 0, len(left)
        while first < count:  # a Fisher-Yates shuffle that draws only as far as it is needed
            place = first + floor(next(luck) * (count - first)) if luck else first
            channel, left[place] = left[place], left[first]
            first += 1
            if channel != own and channel not in barred:
                yield channel

    def _move_to(self, channel: int | None, now: int) -> int:
        """It returns the first slot that it can read there."""
        self._channel, self._checked = channel, 0
        if channel is not None and channel != self._tuned:
            self._tuned_at = now if self._tuned is None else now + self._retune
            self._tuned = channel
        return now if now > self._tuned_at else self._tuned_at

    def _fall_silent(self, now: int) -> None:
        if self._transmitting:
            self._radio.stop(now)
            self._transmitting = False
