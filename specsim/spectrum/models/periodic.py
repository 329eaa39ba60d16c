"""Primary users that return at a fixed period, as a turning radar beam does."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from specsim.core.errors import SettingError
from specsim.core.streams import Floats, Ints, Streams
from specsim.core.units import TIME, PositiveSeconds, Seconds
from specsim.spectrum.model import Activity, Formula, Spectrum, middles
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
        offset = np.where(np.isnan(self.offset), drawn, self.offset)

        def read(channel: int, start: float, slot: float, count: int) -> Ints:
            phase = middles(start - offset[channel], slot, count) % self.period[channel]
            return np.asarray(phase >= self.busy[channel], np.int64)

        return Formula(self, read)
