"""Primary users that return at a fixed period, as a turning radar beam does."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from specsim.core.errors import SettingError
from specsim.core.streams import Floats, Ints, Streams
from specsim.core.units import TIME, PositiveSeconds, Seconds
from specsim.spectrum.model import Activity, Spectrum, middles
from specsim.spectrum.models.synthetic import SyntheticModel, per_channel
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
        given = {"period": self.period, "busy": self.busy, "offset": self.offset}
        settings = {key: times for key, times in given.items() if times is not None}
        names = self.channel_names(settings)
        times = {key: np.array(per_channel(key, values, names)) for key, values in settings.items()}
        period, busy = times["period"], times["busy"]
        if (busy > period).any():
            name = names[(busy > period).argmax()]
            raise SettingError(f"{name} is busy for longer than its period; shorten it", "busy")
        return _PeriodicSpectrum(
            names=names,
            bands=self.bands(names),
            means=1 - busy / period,
            period=period,
            busy=busy,
            offset=times.get("offset"),
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class _PeriodicSpectrum(Spectrum):
    period: Floats
    busy: Floats
    offset: Floats | None

    def unfold(self, streams: Streams) -> Activity:
        drawn = streams.lasting.generator("phases").uniform(0, self.period)
        return _PeriodicActivity(self, drawn if self.offset is None else self.offset)


class _PeriodicActivity(Activity):
    def __init__(self, spectrum: _PeriodicSpectrum, offset: Floats) -> None:
        super().__init__(spectrum)
        self._spectrum = spectrum
        self._offset = offset

    def readings(
        self, channel: int, start: float, slot: float, count: int, receiver: int = 0
    ) -> Ints:
        phase = middles(start - self._offset[channel], slot, count) % self._spectrum.period[channel]
        idle: Ints = (phase >= self._spectrum.busy[channel]).astype(np.int64)
        return idle
