"""Channels that switch from one model to another at set times."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from specsim.core.errors import SettingError, listing, under
from specsim.core.settings import Settings
from specsim.core.streams import Floats, Ints, Streams
from specsim.core.units import PositiveSeconds
from specsim.spectrum.model import (
    CHANNEL_MODELS,
    Activity,
    ChannelModel,
    Spectrum,
    slots_before_few,
)


class Change(Settings):
    at: PositiveSeconds
    """When, counted from the start of the run."""
    to: Annotated[ChannelModel, CHANNEL_MODELS]
    """The channels from then on, under the same names."""


class Changing(ChannelModel):
    """One model at the start, and others from set times on."""

    start: Annotated[ChannelModel, CHANNEL_MODELS]
    """The channels at the start."""
    changes: Annotated[list[Change], Field(min_length=1)]
    """The changes, in order of time."""

    def load(self) -> Spectrum:
        with under("start"):
            segments = [self.start.load()]
        times = [0.0]
        for index, change in enumerate(self.changes):
            if change.at <= times[-1]:
                message = "this change is not later than the one before it; put them in order"
                raise SettingError(message, "changes", index, "at")
            with under("changes", index, "to"):
                segment = change.to.load()
            if (segment.names, segment.receivers) != (segments[0].names, segments[0].receivers):
                message = f"use the channels and receivers of `start`: {listing(segments[0].names)}"
                raise SettingError(message, "changes", index, "to")
            segments.append(segment)
            times.append(change.at)
        notes = [note for segment in segments for note in segment.notes]
        notes.append("A choice is scored by the model that is in force when it is made.")
        return _ChangingSpectrum(
            names=segments[0].names,
            bands=next((segment.bands for segment in segments if segment.bands), None),
            means=segments[-1].means,
            binary=all(segment.binary for segment in segments),
            span=_span(segments),
            largest=max(segment.largest for segment in segments),
            slot=min((segment.slot for segment in segments if segment.slot), default=None),
            length=min(_repeats(segments, times), default=None),
            receivers=segments[0].receivers,
            notes=tuple(dict.fromkeys(notes)),
            drifts=True,
            segments=segments,
            times=np.array([*times, np.inf]),
        )


def _repeats(segments: list[Spectrum], times: list[float]) -> Iterator[float]:
    """When each segment that is in force for longer than its data starts to repeat it."""
    for segment, start, end in zip(segments, times, [*times[1:], np.inf], strict=True):
        if segment.length and start + segment.length < end:
            yield start + segment.length


def _span(segments: list[Spectrum]) -> int:
    """The widest range of a channel's readings, over all segments."""
    middle = np.array([np.full_like(s.means, 0.5) if s.binary else s.means for s in segments])
    reach = np.array([[segment.span / 2] for segment in segments])
    return int(np.ceil((middle + reach).max(axis=0) - (middle - reach).min(axis=0)).max())


@dataclass(frozen=True, eq=False, kw_only=True)
class _ChangingSpectrum(Spectrum):
    segments: list[Spectrum]
    times: Floats

    def unfold(self, streams: Streams) -> Activity:
        return _ChangingActivity(self, streams)

    def means_over(self, times: Floats) -> Floats:
        in_force = np.searchsorted(self.times, times, side="right") - 1
        means = np.empty((len(times), len(self.names)))
        for index in np.unique(in_force).tolist():
            during = in_force == index
            means[during] = self.segments[index].means_over(times[during])
        return means

    def check_slot(self, slot: float) -> None:
        for segment in self.segments:
            segment.check_slot(slot)


class _ChangingActivity(Activity):
    """All segments use the same streams, so a channel that does not change continues unbroken."""

    def __init__(self, spectrum: _ChangingSpectrum, streams: Streams) -> None:
        super().__init__(spectrum)
        self._times: list[float] = spectrum.times.tolist()
        self._segments = [segment.unfold(streams) for segment in spectrum.segments]

    def readings(
        self, channel: int, start: float, slot: float, count: int, receiver: int = 0
    ) -> Ints:
        parts = [
            segment.readings(channel, begin, slot, size, receiver)
            for segment, begin, size in self._parts(start, slot, count)
        ]
        return np.concatenate([np.empty(0, np.int64), *parts])

    def total(self, channel: int, start: float, slot: float, count: int, receiver: int = 0) -> int:
        parts = self._parts(start, slot, count)
        return sum(
            segment.total(channel, begin, slot, size, receiver) for segment, begin, size in parts
        )

    def _parts(
        self, start: float, slot: float, count: int
    ) -> Iterator[tuple[Activity, float, int]]:
        index, first = bisect_right(self._times, start) - 1, 0
        while first < count:
            [end] = slots_before_few([self._times[index + 1]], start, slot, count)
            if end > first:
                yield self._segments[index], start + first * slot, end - first
            index, first = index + 1, end
