"""The cycle of a client with frames: read, transmit, vacate, and try a backup."""

from collections.abc import Callable, Generator, Iterator, Sequence
from math import ceil, floor
from typing import NamedTuple

from specsim.experiment.features.use import Use
from specsim.simulation.operation.transceiver import Transceiver


class Timing(NamedTuple):
    """In slots, except that `confirm` and `check` count readings."""

    frame: int
    confirm: int
    retune: int
    check: int
    closing: int
    non_occupancy: int

    @classmethod
    def of(cls, use: Use, slot: float, retune: float) -> "Timing":
        def slots(seconds: float, each: int = 1) -> int:
            return ceil(round(seconds / slot / each, 6))

        frame, rules = round((use.frame or 0) / slot), use.rules
        check, closing = slots(rules.availability_check, frame), slots(rules.closing_time)
        return cls(frame, use.confirm, slots(retune), check, closing, slots(rules.non_occupancy))


class Bars:
    """The channels that `non_occupancy` keeps out of use."""

    def __init__(self, channels: int, slots: int) -> None:
        self.all_barred = 0
        """In how many slots every channel was."""
        self._channels, self._slots = channels, slots
        self._until: dict[int, int] = {}

    def add(self, channel: int, now: int, until: int) -> None:
        barred = self.at(now)
        barred[channel] = until
        if len(barred) == self._channels:
            self.all_barred += max(0, min(*barred.values(), self._slots) - now)

    def at(self, now: int) -> dict[int, int]:
        """All bars last equally long, so the oldest ends first."""
        barred = self._until
        while barred and barred[oldest := next(iter(barred))] <= now:
            del barred[oldest]
        return barred


class Client:
    """Time is counted in slots. `cycle` yields each slot at whose start it wants to go on."""

    def __init__(
        self,
        radio: Transceiver,
        timing: Timing,
        bars: Bars,
        luck: Callable[[], float] | None = None,
        report: Callable[[int, bool, bool], None] | None = None,
    ) -> None:
        """With `luck` it is sticky. After each frame it calls `report(now, vacated, stranded)`."""
        self.radio, self.bars = radio, bars
        self._timing, self._luck, self._report = timing, luck, report
        self._selected: Sequence[int] = ()
        self._channel: int | None = None
        self._tuned: int | None = None
        self._tuned_at = 0
        self._checked = 0
        self._transmitting = False

    def take(self, selected: Sequence[int], now: int) -> bool:
        """It returns whether its channel changes, which ends the frame and the `cycle`."""
        self._selected, own = selected, self._channel
        keeps = self._luck is not None and own in selected and own not in self.bars.at(now)
        first = own if keeps else next(self._backups(None, now), None)
        if first != own:
            self._move_to(first, now)
        return first != own

    def cycle(self, now: int) -> Generator[int, None, None]:
        radio, report, luck = self.radio, self._report, self._luck
        frame, confirm, _, check, _, non_occupancy = self._timing
        start = max(now, self._tuned_at)
        while True:
            yield start + 1
            if radio.finish_burst() and luck and luck() < 0.5:
                start = self._step_aside(start)
                yield start + 1
            own, now = self._channel, start + 1
            if own is None or (non_occupancy and own in self.bars.at(start)):
                idle = False
            elif not (idle := radio.reads_idle(own, start)):
                if confirm > 1 or non_occupancy:
                    idle, now = yield from self._confirm(now)
                else:
                    self._checked = 0
            if vacated := not idle:
                idle, start, now = yield from self._vacate(start, now)
            if idle and self._checked < check:
                self._checked += 1
            elif idle and self._channel is not None:
                radio.transmit(self._channel, now, start + frame)
                self._transmitting = True
            if report:
                report(now, vacated, not idle)
            start = start + frame if start + frame > now else now

    def _confirm(self, now: int) -> Generator[int, None, tuple[bool, int]]:
        """After one busy reading. It returns whether a further one was idle, and the time."""
        channel, readings = self._channel, self._timing.confirm
        assert channel is not None
        for slot in range(now, now + readings - 1):
            yield slot + 1
            if self.radio.reads_idle(channel, slot):
                return True, slot + 1
        now, self._checked = now + readings - 1, 0
        if self._timing.non_occupancy:
            self.bars.add(channel, now, now + self._timing.non_occupancy)
        return False, now

    def _vacate(self, start: int, now: int) -> Generator[int, None, tuple[bool, int, int]]:
        """It returns whether a backup is idle, the start of the last frame, and the time."""
        radio, timing = self.radio, self._timing
        if self._transmitting and self._channel is not None:
            radio.note_verdict(self._channel, now)
            if timing.closing:
                radio.transmit(self._channel, now, now + timing.closing)
                yield (now := now + timing.closing)
            self._fall_silent(now)
        selected = self._selected
        for backup in self._backups(self._channel, now):
            start = self._move_to(backup, now)
            yield (now := start + 1)
            idle = radio.reads_idle(backup, start)
            if not idle and timing.non_occupancy:  # one reading passes it over, but cannot bar it
                idle, now = yield from self._confirm(now)
            if idle or self._selected is not selected:
                return idle, start, now
        return False, start, now

    def _step_aside(self, now: int) -> int:
        if (other := next(self._backups(self._channel, now), None)) is not None:
            return self._move_to(other, now)
        return now

    def _backups(self, own: int | None, now: int) -> Iterator[int]:
        """The other channels that it may use: in order, or shuffled if it is sticky."""
        selected, barred, luck = self._selected, self.bars.at(now), self._luck
        swapped: dict[int, int] = {}  # a Fisher-Yates shuffle that pays only for what is drawn
        for first in range(count := len(selected)):
            place = first + floor(luck() * (count - first)) if luck else first
            channel, swapped[place] = selected[swapped.get(place, place)], swapped.get(first, first)
            if channel != own and channel not in barred:
                yield channel

    def _move_to(self, channel: int | None, now: int) -> int:
        """It returns the first slot that it can read there."""
        if self._transmitting:
            self._fall_silent(now)
        self._channel, self._checked = channel, 0
        if channel is not None and channel != self._tuned:
            self._tuned_at = now if self._tuned is None else now + self._timing.retune
            self._tuned = channel
        return now if now > self._tuned_at else self._tuned_at

    def _fall_silent(self, now: int) -> None:
        self.radio.stop(now)
        self._transmitting = False
