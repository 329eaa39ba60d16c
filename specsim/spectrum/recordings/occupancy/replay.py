"""Measured channels in a run."""

from dataclasses import dataclass

import numpy as np

from specsim.core.streams import Floats, Ints, Streams
from specsim.spectrum.model import SLOTS_PER_CHUNK, Activity, Spectrum, middles, slot_chunks
from specsim.spectrum.recordings.occupancy.uncertainty import Readings

_CELLS_PER_CHUNK = 1 << 20
_HELD_SWEEPS, _HELD_FRACTION = 10, 0.01


def without_gaps(readings: Readings) -> Readings:
    """A gap holds the last measured reading, and a long one goes on with the measured sweeps.

    One reading that was held through a long gap would move the channel's mean.
    """
    if readings.min() >= 0:
        return readings
    filled, sweeps = readings.copy(), len(readings)
    longest = max(_HELD_SWEEPS, _HELD_FRACTION * sweeps)
    for channel in np.flatnonzero(readings.min(axis=(0, 1)) < 0):
        by_receiver = filled[:, :, channel].T
        counts = (by_receiver >= 0).sum(axis=1)
        seldom = 2 * counts < counts.max()
        for receiver in np.flatnonzero(~seldom):
            series = by_receiver[receiver]
            seen, gaps = np.flatnonzero(series >= 0), np.flatnonzero(series < 0)
            source = seen[seen.searchsorted(gaps) - 1]  # the replay wraps round, and so does -1
            stale = (gaps - source) % sweeps > longest
            source[stale] = np.resize(seen, stale.sum())
            series[gaps] = series[source]
        for receiver in np.flatnonzero(seldom):
            series = by_receiver[receiver]
            np.copyto(series, by_receiver[counts.argmax()], where=series < 0)
    return filled


@dataclass(frozen=True, eq=False, kw_only=True)
class MeasuredSpectrum(Spectrum):
    readings: Readings
    interval: float
    correlation_time: Floats
    """For each channel, the sweeps that are worth one independent reading."""

    def unfold(self, streams: Streams) -> Activity:
        return _MeasuredActivity(self, streams.lasting.generator("place"))

    def effective_readings(self, channel: int, slot: float, count: int) -> float:
        """No more than the sweeps that are read, and no more than the whole file is worth."""
        sweeps = count * slot / self.interval
        most = min(sweeps, len(self.readings) / float(self.correlation_time[channel]))
        return max(1.0, min(most, super().effective_readings(channel, slot, count)))


class _MeasuredActivity(Activity):
    """Replays the sweeps at even intervals from a seeded position, and wraps round at the end."""

    def __init__(self, spectrum: MeasuredSpectrum, generator: np.random.Generator) -> None:
        super().__init__(spectrum)
        self._spectrum, self._place = spectrum, int(generator.integers(len(spectrum.readings)))

    def _at(self, start: float | Floats, slot: float, count: int, *where: int | Ints) -> Readings:
        """`where` is the receiver, and any channels."""
        elapsed = (middles(start, slot, count) / self._spectrum.interval).astype(np.int64)
        readings = self._spectrum.readings
        return np.asarray(readings[(self._place + elapsed) % len(readings), *where])

    def readings(
        self, channel: int, start: float, slot: float, count: int, receiver: int = 0
    ) -> Ints:
        return self._at(start, slot, count, receiver, channel).astype(np.int64)

    def table(self, start: float, slot: float, count: int) -> Ints:
        return self._at(start, slot, count, 0).astype(np.int64)

    def totals(
        self, channels: Ints, start: float | Floats, slot: float, count: int, receiver: int = 0
    ) -> Ints:
        if isinstance(start, np.ndarray):
            if len(channels) * count > SLOTS_PER_CHUNK:
                return super().totals(channels, start, slot, count, receiver)
            found = self._at(start[:, None], slot, count, receiver, channels[:, None])
            return np.asarray(found.sum(axis=1, dtype=np.int64))
        totals = np.zeros(self.channels, np.int64)
        for begin, size in slot_chunks(start, slot, count, _CELLS_PER_CHUNK // self.channels):
            totals += self._at(begin, slot, size, receiver).sum(axis=0)
        return totals[channels]
