"""Primary users whose idle and busy times follow named distributions."""

from specsim.spectrum.model import Spectrum
from specsim.spectrum.models.holding_times import AnyHoldingTime
from specsim.spectrum.models.renewal import renewal_spectrum
from specsim.spectrum.models.synthetic import SyntheticModel, each
from specsim.spectrum.per_channel import OneOrMany


class OnOff(SyntheticModel):
    """Idle and busy by turns, with heavy-tailed or other holding times."""

    idle: OneOrMany[AnyHoldingTime]
    """The distribution of idle times: one for all, a list, or by name."""
    busy: OneOrMany[AnyHoldingTime]
    """The distribution of busy times: one for all, a list, or by name."""

    def load(self) -> Spectrum:
        names = self.channel_names({"idle": self.idle, "busy": self.busy})
        idle: list[AnyHoldingTime] = each("idle", self.idle, names)
        busy: list[AnyHoldingTime] = each("busy", self.busy, names)
        return renewal_spectrum(names, idle, busy)
