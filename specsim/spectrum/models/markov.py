"""Primary users that come and go in continuous time, without memory."""

from dataclasses import replace
from typing import Annotated

from specsim.core.units import TIME, PositiveSeconds, Seconds
from specsim.spectrum.model import Spectrum
from specsim.spectrum.models.holding_times import Exponential
from specsim.spectrum.models.renewal import renewal_spectrum
from specsim.spectrum.models.synthetic import SyntheticModel, each
from specsim.spectrum.per_channel import OneOrMany, groups


class Markov(SyntheticModel):
    """Idle and busy by turns, each for an exponential time."""

    mean_idle: Annotated[OneOrMany[Seconds], groups(TIME)]
    """The mean idle time: one value, a list, or by name. 0 is always busy."""
    mean_busy: Annotated[OneOrMany[Seconds], groups(TIME)]
    """The mean busy time: one value, a list, or by name. 0 is always idle."""
    interval: PositiveSeconds | None = None
    """The default slot. A fitted model has that of its data."""

    def load(self) -> Spectrum:
        settings = {"mean_idle": self.mean_idle, "mean_busy": self.mean_busy}
        names = self.channel_names(settings)
        idle, busy = (
            [Exponential(mean=mean) for mean in each(key, means, names)]
            for key, means in settings.items()
        )
        return replace(renewal_spectrum(names, idle, busy), slot=self.interval)
