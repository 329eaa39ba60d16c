"""Measured channels as idle, busy or unknown at each moment, and what that shows of them."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from specsim.core.errors import InputError, SettingError, listing
from specsim.core.streams import Floats, Ints
from specsim.spectrum.evidence import STEPS_PER_DECIBEL, Evidence, Waterfall
from specsim.spectrum.model import Spectrum
from specsim.spectrum.plans import Channel
from specsim.spectrum.recordings.occupancy.replay import MeasuredSpectrum, without_gaps
from specsim.spectrum.recordings.occupancy.uncertainty import Batches, Readings
from specsim.spectrum.recordings.sweeps import Levels, single

States = NDArray[np.int8]

BUSY, IDLE, GAP = 0, 1, -1
MAX_STATES = 150_000_000
_STORED_SWEEPS, _STORED_CELLS = 600, 60_000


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
    levels: Callable[[], Iterable[Levels]] = tuple
    """With a `threshold`, gives the powers in the shape of `states`, in blocks. NaN is a gap."""
    remeasure: Callable[[list[Channel]], Iterable[Levels]] | None = None
    """Gives the powers of other channels by sweep, where the file has finer bins."""
    narrowest: float = 0.0
    """The least width, in hertz, for which `remeasure` gives a steady power."""

    @cached_property
    def measured(self) -> Ints:
        """For each channel, the sweeps that measured it, over all receivers."""
        return np.asarray(self._batches.counts.sum(axis=0, dtype=np.int64))

    @property
    def idle(self) -> Floats:
        """For each channel, the fraction of those sweeps in which it was idle."""
        return self._batches.means

    @property
    def best(self) -> list[str]:
        """The most idle channels, with the most headroom first."""
        tied = np.flatnonzero(self.idle == self.idle.max()).tolist()
        return [self.names[channel] for channel in self.evidence.quietest_first(tied)]

    @cached_property
    def evidence(self) -> Evidence:
        return self._evidence()

    @cached_property
    def _batches(self) -> Batches:
        return Batches.of(self.states)

    def _evidence(self, headroom: Batches | None = None) -> Evidence:
        low, high = self._batches.idle_interval()
        several = len(self.states) > 1
        margins = sum(np.nansum(block, axis=(0, 1)) for block in self._margins())
        return Evidence(
            sweeps=len(self.states),
            idle=self.idle.tolist(),
            idle_low=low.tolist(),
            idle_high=high.tolist(),
            p_best=self._batches.chance_of_best(headroom).tolist() if several else None,
            headroom=None if self.threshold is None else (margins / self.measured).tolist(),
            unit=self.unit,
            low_hz=[band.low for band in self.bands] if self.bands else None,
            high_hz=[band.high for band in self.bands] if self.bands else None,
        )

    def waterfall(self, most_sweeps: int) -> Waterfall:
        sweeps, receivers, _ = self.states.shape
        every = math.ceil(sweeps / most_sweeps)
        states = self.states[::every, 0]
        kept, passed = [], 0
        for block in self.levels():
            kept.append(block[-passed % every :: every, 0].copy())
            passed += len(block)
        return Waterfall(
            cells=np.vstack(kept or [np.where(states == GAP, np.nan, states)], dtype="f4"),
            threshold=self.threshold,
            unit=self.unit,
            every=every,
            begins=self.begins,
            length=sweeps * self.interval,
            receivers=receivers,
        )

    def _margins(self) -> Iterator[Floats]:
        """Below the threshold. No power at all is a fault of the receiver, and earns none."""
        for levels in self.levels():
            margins = np.subtract(self.threshold or 0, levels, dtype=np.float64)
            yield np.where((margins < 0) | (margins == np.inf), 0, margins)

    @cached_property
    def no_overlap(self) -> str | None:
        """A message, if some channel was last measured before another was first."""
        first, last = np.zeros((2, len(self.names)), np.int64)
        fraction = self.measured / self.states[:, :, 0].size
        # A channel seen once or twice in a file that is otherwise whole shows a damaged file.
        informative = (self.measured > 2) | (fraction.mean() < 2 / 3)
        for channel in np.flatnonzero(informative & (fraction > 0) & (fraction < 1)):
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

    def spectrum(self, *, headroom: bool = False) -> Spectrum:
        """For a run, in which a reading is 1 for idle and 0 for busy, or else the `headroom`.

        A run is scored by the readings that it replays; the evidence rests on those measured.
        """
        if self.no_overlap:
            raise SettingError(self.no_overlap, "file")
        measured = self._headroom() if headroom else self.states
        readings, largest = without_gaps(measured), max(int(measured.max()), 1)
        batches = self._batches if readings is self.states else Batches.of(readings)
        note = (
            f"A reading is the headroom below the threshold in steps of 0.1{self.unit and ' dB'}, "
            "and 0 when the channel is busy. Means and regret are in those steps too."
        )
        stored = min(_STORED_SWEEPS, math.ceil(_STORED_CELLS / len(self.names)))
        return MeasuredSpectrum(
            names=self.names,
            bands=self.bands,
            means=batches.means,
            binary=not headroom,
            span=largest,
            largest=largest,
            slot=self.interval,
            length=len(readings) * self.interval,
            receivers=readings.shape[1],
            notes=self.all_notes + (note,) * headroom,
            evidence=self._evidence(Batches.of(measured)) if headroom else self.evidence,
            waterfall=self.waterfall(stored),
            readings=readings,
            interval=self.interval,
            correlation_time=batches.correlation[0],
        )

    def _headroom(self) -> Readings:
        if self.threshold is None:
            raise InputError("a table of 0 and 1 has no levels for `sensing.reward: headroom`")
        most, unit = np.iinfo(np.int16).max, self.unit and " dB"

        def steps(margins: Floats) -> Readings:
            if ((found := (margins * STEPS_PER_DECIBEL).round()) > most).any():
                limit = f"{most // STEPS_PER_DECIBEL:,}{unit}"
                raise InputError(f"the headroom is over the limit of {limit}; give levels in dB")
            return np.nan_to_num(found, nan=GAP).astype(np.int16)

        readings = filled(np.empty(self.states.shape, np.int16), map(steps, self._margins()))
        if readings.max() < 1:
            raise InputError(f"no level is 0.1{unit} below the threshold, so none has headroom")
        return readings

    @property
    def all_notes(self) -> tuple[str, ...]:
        """The reader's notes, and what stands out in the states."""
        notes = list(self.notes)
        if gaps := self.states.size - int(self.measured.sum()):
            notes.append(
                f"Gaps, where a sweep missed a channel: {gaps:,} of {self.states.size:,} readings. "
                "In a run, they are filled from the sweeps that measured the channel."
            )
        if self.threshold is not None and self.idle.max() == 0:
            notes.append("warning: every channel is always busy; raise the threshold.")
        if self.threshold is not None and self.idle.min() == 1:
            notes.append("warning: every channel is always idle; the threshold may be too high.")
        return tuple(notes)

    def without_unmeasured(self, never: Iterable[str] = ()) -> Self:
        """Leaves out the channels that few sweeps measured. `never` names those left out before."""
        measured, most = self.measured, int(self.measured.max())
        if not most:
            raise InputError("none of the channels was measured in it")
        in_turn = 2 * most < self.states[:, :, 0].size and self.no_overlap
        least = 1 if in_turn else most / 2
        never = [*never, *compress(self.names, measured == 0)]
        seldom = np.flatnonzero((measured > 0) & (measured < least))
        notes = list(self.notes)
        if never:
            notes.append(f"These channels were never measured, and are left out: {listing(never)}.")
        if len(seldom):
            names = listing(f"{self.names[index]} ({measured[index]:,})" for index in seldom)
            notes.append(
                f"These channels were measured in under half as many sweeps as others ({most:,}), "
                f"and are left out: {names}."
            )
        kept = np.flatnonzero(measured >= least)
        if len(kept) == len(self.names):
            return replace(self, notes=tuple(notes)) if never else self
        levels = self.levels
        return replace(
            self,
            names=tuple(self.names[index] for index in kept),
            states=self.states.take(kept, axis=2),
            notes=tuple(notes),
            bands=self.bands and [self.bands[index] for index in kept],
            levels=lambda: (block[..., kept] for block in levels()),
        )


def empty_states(sweeps: int, receivers: int, channels: int) -> States:
    if sweeps * receivers * channels > MAX_STATES:
        raise InputError(
            f"{sweeps:,} sweeps of {receivers * channels:,} channels are over the limit of "
            f"{MAX_STATES:,} readings; take fewer channels, or a part with `from` and `until`"
        )
    return np.empty((sweeps, receivers, channels), np.int8)


def filled(states: NDArray[Any], blocks: Iterable[Readings]) -> NDArray[Any]:
    """Without the sweeps at the end that the blocks do not reach."""
    end = 0
    for block in blocks:
        states[end : (end := end + len(block))] = block
    if not end:
        raise InputError("none of the channels was measured in this part of it")
    return states[:end]


def classify(levels: Levels, threshold: float) -> States:
    """Busy above the threshold, which is rounded as the levels were so that equal stays equal."""
    return np.where(np.isnan(levels), np.int8(GAP), levels <= single(threshold))
