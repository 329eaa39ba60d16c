"""Primary users that follow the time of day, as cellular traffic does."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from specsim.core.streams import Floats, Ints, SeekableRng, Streams
from specsim.core.units import FRACTION, TIME, PositiveSeconds, Probability, Seconds
from specsim.spectrum.model import Activity, OnGrid, Spectrum, middles
from specsim.spectrum.models.synthetic import SyntheticModel
from specsim.spectrum.per_channel import OneOrMany, groups

_DAY = 86_400.0
_STEPS = 1440

TimeOfDay = Annotated[Seconds, Field(le=_DAY)]


class Daily(SyntheticModel):
    """The chance of being busy rises in a Gaussian curve at each peak. Slots are independent."""

    base: Annotated[OneOrMany[Probability], groups(FRACTION)]
    """The busy fraction far from any peak: one value, a list, or by name."""
    rise: Annotated[OneOrMany[Probability], groups(FRACTION)]
    """What a peak adds to it."""
    peaks: Annotated[tuple[TimeOfDay, ...], Field(min_length=1, max_length=24)] = (43_200, 68_400)
    """The times of day of the peaks. The default is 12h and 19h."""
    width: Annotated[PositiveSeconds, Field(ge=600, le=_DAY)] = 14_400
    """How far from a peak its rise has fallen to 1/e."""
    shift: Annotated[OneOrMany[TimeOfDay], groups(TIME)] = 0.0
    """How much later a channel's peaks come."""
    starts_at: TimeOfDay = 0
    """The time of day at which a run starts."""

    def load(self) -> Spectrum:
        named, given = self.per_channel({"base": self.base, "rise": self.rise, "shift": self.shift})
        base, rise, shift = np.array(given)
        profile = self._peak_profile()
        means = [
            1 - _busy(low, up, profile[:-1]).mean() for low, up in zip(base, rise, strict=True)
        ]
        capped = (base + rise * profile.max() > 1).any()
        return _DailySpectrum(
            **named,
            means=np.array(means),
            drifts=bool(np.ptp(rise) or np.ptp(shift) or capped),
            base=base,
            rise=rise,
            clock=self.starts_at - shift,
            profile=profile,
        )

    def _peak_profile(self) -> Floats:
        """The sum of the peaks' curves at each minute of the day, including both midnights."""
        peaks = np.add.outer(self.peaks, _DAY * np.arange(-5, 6)).ravel()
        distances = np.subtract.outer(np.linspace(0, _DAY, _STEPS + 1), peaks)
        profile: Floats = np.exp(-((distances / self.width) ** 2)).sum(axis=1)
        return profile


def _busy(base: float, rise: float, profile: Floats) -> Floats:
    return np.minimum(base + rise * profile, 1)


@dataclass(frozen=True, eq=False, kw_only=True)
class _DailySpectrum(Spectrum):
    base: Floats
    rise: Floats
    clock: Floats
    profile: Floats

    def unfold(self, streams: Streams) -> Activity:
        rng = SeekableRng(streams.lasting, "slots")

        def read(channel: int, first: int, slot: float, count: int) -> Ints:
            busy = self.busy_probability(channel, middles(first * slot, slot, count))
            return (rng.seek(channel, first).random(count) >= busy).astype(np.int64)

        return OnGrid(self, read)

    def means_over(self, times: Floats) -> Floats:
        busy = [self.busy_probability(channel, times) for channel in range(len(self.names))]
        return 1 - np.column_stack(busy)

    def busy_probability(self, channel: int, times: Floats) -> Floats:
        minutes = (times + self.clock[channel]) % _DAY * (_STEPS / _DAY)
        profile = np.interp(minutes, np.arange(_STEPS + 1), self.profile)
        return _busy(self.base[channel], self.rise[channel], profile)
