"""Whole-number rewards, uniform round each channel's mean."""

import math
from decimal import Decimal
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field

from specsim.core.errors import SettingError
from specsim.core.streams import Floats, Ints
from specsim.core.units import Number, Whole
from specsim.spectrum.model import IidSpectrum, Spectrum
from specsim.spectrum.models.synthetic import SyntheticModel
from specsim.spectrum.per_channel import OneOrMany, groups
from specsim.spectrum.recordings.text import Encoding

_LARGEST = 2**53  # up to here a float holds every whole number


class Uniform(SyntheticModel):
    """Rewards are whole numbers, uniform from mean - spread to mean + spread."""

    mean: Annotated[OneOrMany[Number], groups()] | None = None
    """The means, as a list or by name."""
    rest: Number | None = None
    """The mean of the channels of `count` or `plan` that `mean` leaves out."""
    file: Path | None = None
    """A CSV file of channel,mean in place of `mean`."""
    encoding: Encoding | None = None
    """The encoding of the file's text, such as utf-16 or cp1252. The default is UTF-8."""
    scale: Annotated[Number, Field(gt=0)] | None = None
    """Every mean is multiplied by this and rounded down."""
    spread: Whole = 100
    """How far a reward can lie from its mean."""

    def load(self) -> Spectrum:
        key, given = "mean", self.mean
        if (self.file is None) == (given is None):
            raise SettingError("give either `mean` or `file`, as in `mean: [800, 600]`", key)
        if self.file:
            from specsim.spectrum.recordings.tables.means import read_means

            key, given = "file", read_means(self.file, self.encoding, fractions=False).by_name
        named, (exact,) = self.per_channel({key: given}, self.rest)
        means = [self._whole(key, mean) for mean in exact]
        largest = max(map(abs, means)) + self.spread
        if largest > _LARGEST:
            raise SettingError("rewards can exceed the limit of 2^53; use smaller ones", key)
        return _UniformSpectrum(
            **named,
            means=np.array(means, np.float64),
            binary=False,
            span=2 * self.spread,
            largest=largest,
        )

    def _whole(self, key: str, mean: float) -> int:
        if self.scale is None and not mean.is_integer():
            raise SettingError(f"{mean} is not a whole number; add a `scale`, such as 100000", key)
        # In decimal, since 0.29 * 100 is just under 29 in floats.
        return math.floor(Decimal(str(mean)) * Decimal(str(self.scale or 1)))


class _UniformSpectrum(IidSpectrum):
    def sums(self, generator: np.random.Generator, counts: Ints) -> Ints:
        lowest = self.means.astype(np.int64) - self.span // 2
        by_channel = np.repeat(counts[:, None], len(lowest), axis=1)
        return by_channel * lowest + _uniform_sums(generator, by_channel, self.span + 1)

    def quantile(self, channel: int, fractions: Floats) -> Ints:
        lowest = int(self.means[channel]) - self.span // 2
        return lowest + (fractions * (self.span + 1)).astype(np.int64)


def _uniform_sums(generator: np.random.Generator, counts: Ints, values: int) -> Ints:
    """Exact sums of `counts` draws from range(values), in time that does not grow with the counts.

    An even range is a fair bit and a range half as long. An odd one is its top value, or even.
    """
    sums = np.zeros_like(counts)
    weight = 1
    while values > 1:
        if values % 2:
            at_top = generator.binomial(counts, 1 / values)
            sums += weight * (values - 1) * at_top
            counts = counts - at_top
        sums += weight * generator.binomial(counts, 0.5)
        values //= 2
        weight *= 2
    return sums
