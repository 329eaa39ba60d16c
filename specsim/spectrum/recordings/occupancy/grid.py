"""Measured channels as idle, busy or unknown at each moment, and their replay in a run."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from specsim.core.errors import InputError, SettingError, listing
from specsim.core.streams import Floats, Ints, Streams
from specsim.spectrum.model import Activity, Spectrum, middles, slot_chunks
from specsim.spectrum.plans import Channel
from specsim.spectrum.recordings.sweeps import Levels

States = NDArray[np.int8]

BUSY, IDLE, GAP = 0, 1, -1
MAX_STATES = 150_000_000
_CELLS_PER_CHUNK = 1 << 20


@dataclass(frozen=True, eq=False, kw_only=True)
class OccupancyGrid:
    """What a recording or a table says of its channels."""

    names: tuple[str, ...]
    states: States
    """BUSY, IDLE or GAP, by sweep, receiver and channel."""
    interval: float
    """The seconds from one sweep to the next."""
    begins: float
    """The seconds from the start of the file to the first sweep kept."""
    notes: tuple[str, ...]
    bands: list[Channel] | None = None
    """The frequencies of each channel, where they are known."""
    threshold: float | None = None
    unit: str = "dB"
    """The unit of the threshold and the levels; empty where the file does not give it."""
    levels: Callable[[], Iterable[Levels]] | None = None
    """Gives the powers of the first receiver by sweep and channel, some sweeps at a time."""

    @cached_property
    def measured(self) -> Ints:
        """For each channel, the sweeps that measured it, over all receivers."""
        return count_state(self.states, IDLE) + count_state(self.states, BUSY)

    @cached_property
    def idle(self) -> Floats:
        """For each channel, the fraction of those sweeps in which it was idle."""
        return count_state(self.states, IDLE) / self.measured

    @property
    def best(self) -> list[str]:
        return [self.names[channel] for channel in np.flatnonzero(self.idle == self.idle.max())]

    @cached_property
    def no_overlap(self) -> str | None:
        """A message, if some channel was last measured before another was first."""
        first, last = np.zeros((2, len(self.names)), np.int64)
        fraction = self.measured / self.states[:, :, 0].size
        # A channel seen once or twice in a file that is otherwise whole shows a damaged file.
        informative = (fraction < 1) & ((self.measured > 2) | (fraction.mean() < 2 / 3))
        for channel in np.flatnonzero(informative):
            seen = (self.states[:, :, channel] != GAP).any(axis=1)
            first[channel], last[channel] = seen.argmax(), -seen[::-1].argmax()
        if first.max() < len(self.states) + last.min():
            return None
        early, late = self.names[last.argmin()], self.names[first.argmax()]
        return (
            f"the channels were measured one after another, not together ({early} ends before "
            f"{late} begins), so no moment has them all to choose from. Keep one part with `band`, "
            "or with `from` and `until`; or take the fractions that `specsim inspect --csv` prints "
            "as the `file` of `bernoulli` channels"
        )

    def spectrum(self) -> Spectrum:
        if self.no_overlap:
            raise SettingError(self.no_overlap, "file")
        return _MeasuredSpectrum(
            names=self.names,
            means=self.idle,
            slot=self.interval,
            length=len(self.states) * self.interval,
            receivers=self.states.shape[1],
            notes=self.all_notes,
            states=self.states,
            interval=self.interval,
        )

    @property
    def all_notes(self) -> tuple[str, ...]:
        """The reader's notes, and what stands out in the states."""
        notes = list(self.notes)
        if gaps := self.states.size - int(self.measured.sum()):
            notes.append(
                f"Gaps, where a sweep missed a channel: {gaps:,} of {self.states.size:,} readings. "
                "A user reads a gap as busy; idle fractions count the measured sweeps only."
            )
        if self.threshold is not None and self.idle.max() == 0:
            notes.append("warning: every channel is always busy; raise the threshold.")
        if self.threshold is not None and self.idle.min() == 1:
            notes.append("warning: every channel is always idle; the threshold may be too high.")
        return tuple(notes)


def count_state(states: States, state: int) -> Ints:
    """For each channel, how often it is in that state."""
    rows = max(1, _CELLS_PER_CHUNK // states[0].size)
    parts = (states[first : first + rows] for first in range(0, len(states), rows))
    return sum(((part == state).sum(axis=(0, 1)) for part in parts), np.zeros(1, np.int64))


def empty_states(sweeps: int, receivers: int, channels: int) -> States:
    if sweeps * receivers * channels > MAX_STATES:
        raise InputError(
            f"{sweeps:,} sweeps of {receivers * channels:,} channels are over the limit of "
            f"{MAX_STATES:,} readings; take fewer channels, or a part with `from` and `until`"
        )
    return np.empty((sweeps, receivers, channels), np.int8)


def classify(levels: Levels, threshold: float) -> States:
    """Busy above the threshold, which is rounded as the levels were so that equal stays equal."""
    with np.errstate(over="ignore"):
        idle = levels <= np.float32(threshold)
    return np.where(np.isnan(levels), GAP, idle).astype(np.int8)


def without_unmeasured(grid: OccupancyGrid, never: list[str]) -> OccupancyGrid:
    """Leaves out the channels that no sweep measured. `never` names those already left out."""
    kept = np.flatnonzero(grid.measured)
    if not len(kept):
        raise InputError("none of the channels was measured in it")
    if len(kept) < len(grid.names):
        never = never + [grid.names[index] for index in np.flatnonzero(grid.measured == 0)]
        levels = grid.levels
        grid = replace(
            grid,
            names=tuple(grid.names[index] for index in kept),
            states=grid.states.take(kept, axis=2),
            bands=grid.bands and [grid.bands[index] for index in kept],
            levels=levels and (lambda: (block[:, kept] for block in levels())),
        )
    if not never:
        return grid
    return replace(
        grid,
        notes=(
            *grid.notes,
            f"These channels were never measured, and are left out: {listing(never)}.",
        ),
    )


@dataclass(frozen=True, eq=False, kw_only=True)
class _MeasuredSpectrum(Spectrum):
    states: States
    interval: float

    def unfold(self, streams: Streams) -> Activity:
        return _MeasuredActivity(
            self, int(streams.lasting.generator("place").integers(len(self.states)))
        )


class _MeasuredActivity(Activity):
    """Replays the sweeps at even intervals from a seeded position, and wraps round at the end."""

    def __init__(self, spectrum: _MeasuredSpectrum, place: int) -> None:
        super().__init__(spectrum)
        self._states = spectrum.states
        self._interval = spectrum.interval
        self._place = place

    def _sweeps(self, start: float, slot: float, count: int) -> Ints:
        elapsed = (middles(start, slot, count) / self._interval).astype(np.int64)
        return (self._place + elapsed) % len(self._states)

    def readings(
        self, channel: int, start: float, slot: float, count: int, receiver: int = 0
    ) -> Ints:
        states: States = self._states[self._sweeps(start, slot, count), receiver, channel]
        return np.maximum(states, BUSY, dtype=np.int64)

    def table(self, start: float, slot: float, count: int) -> Ints:
        states: States = self._states[self._sweeps(start, slot, count), 0]
        return np.maximum(states, BUSY, dtype=np.int64)

    def totals(
        self, channels: Ints, start: float, slot: float, count: int, receiver: int = 0
    ) -> Ints:
        totals = np.zeros(self.channels, np.int64)
        for begin, size in slot_chunks(start, slot, count, _CELLS_PER_CHUNK // self.channels):
            totals += (self._states[self._sweeps(begin, slot, size), receiver] == IDLE).sum(axis=0)
        return totals[channels]
