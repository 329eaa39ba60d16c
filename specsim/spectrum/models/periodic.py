"""Primary users that return at a fixed period, as a turning radar beam does."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from specsim.core.errors import SettingError
from specsim.core.streams import Floats, Ints, Streams
from specsim.core.units import TIME, PositiveSeconds, Seconds
from specsim.spectrum.model import SLOTS_PER_CHUNK, Activity, Spectrum, middles
from specsim.spectrum.models.synthetic import SyntheticModel
from specsim.spectrum.per_channel import OneOrMany, groups


class Periodic(SyntheticModel):
    """Busy for a fixed time in every period."""

    period: Annotated[OneOrMany[PositiveSeconds], groups(TIME)]
    """The time from one burst to the next: one value, a list, or by name."""
    busy: Annotated[OneOrMany[Seconds], groups(TIME)]
    """The length of a burst."""
    offset: Annotated[OneOrMany[Seconds], groups(TIME)] | None = None
    """When a burst starts. By default it is drawn for each run and channel."""

    def load(self) -> Spectrum:
        settings = {"period": self.period, "busy": self.busy, "offset": self.offset}
        named, times = self.per_channel(settings)
        period, busy, offset = np.array(times, float)
        if (busy > period).any():
            name = named["names"][(busy > period).argmax()]
            raise SettingError(f"{name} is busy for longer than its period; shorten it", "busy")
        means = 1 - busy / period
        return _PeriodicSpectrum(**named, means=means, period=period, busy=busy, offset=offset)


@dataclass(frozen=True, eq=False, kw_only=True)
class _PeriodicSpectrum(Spectrum):
    period: Floats
    busy: Floats
    offset: Floats
    """NaN where it is drawn for each run."""

    def unfold(self, streams: Streams) -> Activity:
        drawn = streams.lasting.generator("phases").uniform(0, self.period)
        return _Bursts(self, np.where(np.isnan(self.offset), drawn, self.offset))


class _Bursts(Activity):
    def __init__(self, spectrum: _PeriodicSpectrum, offset: Floats) -> None:
        super().__init__(spectrum)
        self._period, self._busy, self._offset = spectrum.period, spectrum.busy, offset

    def readings(
        self, channel: int | Ints, start: float | Floats, slot: float, count: int, receiver: int = 0
    ) -> Ints:
        """Columns of channels and starts give a row for each."""
        phase = middles(start - self._offset[channel], slot, count) % self._period[channel]
        return np.asarray(phase >= self._busy[channel], np.int64)

    def totals(
        self, channels: Ints, start: float | Floats, slot: float, count: int, receiver: int = 0
    ) -> Ints:
        if len(channels) * count > SLOTS_PER_CHUNK:
            return super().totals(channels, start, slot, count)
        rows = self.readings(channels[:, None], np.reshape(start, (-1, 1)), slot, count)
        return np.asarray(rows.sum(axis=1))
