"""Each channel is idle with its own probability, independently in every slot."""

from pathlib import Path
from typing import Annotated

import numpy as np

from specsim.core.errors import SettingError
from specsim.core.streams import Floats, Ints
from specsim.core.units import FRACTION, Probability
from specsim.spectrum.model import IidSpectrum, Spectrum
from specsim.spectrum.models.synthetic import SyntheticModel
from specsim.spectrum.per_channel import OneOrMany, groups
from specsim.spectrum.plans import plan_channels
from specsim.spectrum.recordings.text import Encoding


class Bernoulli(SyntheticModel):
    """Each channel is idle with its own probability, independently in every slot."""

    idle: Annotated[OneOrMany[Probability], groups(FRACTION)] | None = None
    """The idle fractions, as a list or by name."""
    rest: Probability | None = None
    """The idle fraction of the channels of `count` or `plan` that `idle` leaves out."""
    file: Path | None = None
    """A CSV file of channel,idle, or the output of `iw survey dump`, in place of `idle`."""
    encoding: Encoding | None = None
    """The encoding of the file's text, such as utf-16 or cp1252. The default is UTF-8."""

    def load(self) -> Spectrum:
        key, fractions, notes = "idle", self.idle, tuple[str, ...]()
        if (self.file is None) == (fractions is None):
            raise SettingError("give either `idle` or `file`, as in `idle: [0.8, 0.6]`", key)
        if self.file:
            from specsim.spectrum.recordings.tables.means import read_means, surveyed_means

            surveyed = surveyed_means(self.file, self.encoding, plan_channels(self.plan))
            key = "file"
            fractions, notes = surveyed or read_means(self.file, self.encoding, fractions=True)
        named, (means,) = self.per_channel({key: fractions}, self.rest)
        return BernoulliSpectrum(**named, means=np.array(means), notes=notes)


class BernoulliSpectrum(IidSpectrum):
    def sums(self, generator: np.random.Generator, counts: Ints) -> Ints:
        return generator.binomial(counts[:, None], self.means)

    def quantile(self, channel: int, fractions: Floats) -> Ints:
        idle: Ints = (fractions < self.means[channel]).astype(np.int64)
        return idle
