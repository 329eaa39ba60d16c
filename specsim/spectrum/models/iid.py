"""Channels whose readings are independent, so that a round's sums can be drawn in one go."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np

from specsim.core.streams import Floats, Ints, SeekableRng, Streams
from specsim.spectrum.model import Activity, Spectrum, grid_slot


class IidSpectrum(Spectrum):
    iid: ClassVar[bool] = True

    @abstractmethod
    def sums(self, generator: np.random.Generator, counts: Ints) -> Ints:
        """A row for each count: the sum of that many readings of each channel."""

    @abstractmethod
    def quantile(self, channel: int, shares: Floats) -> Ints:
        """The readings that uniform numbers in [0, 1) stand for."""

    def unfold(self, streams: Streams) -> Activity:
        return _IndependentSlots(self, streams)


class _IndependentSlots(Activity):
    def __init__(self, spectrum: IidSpectrum, streams: Streams) -> None:
        super().__init__(spectrum)
        self._spectrum = spectrum
        self._tape = SeekableRng(streams.lasting, "slots")

    def readings(
        self, channel: int, start: float, slot: float, count: int, receiver: int = 0
    ) -> Ints:
        shares = self._tape.seek(int(channel), grid_slot(start, slot)).random(count)
        return self._spectrum.quantile(channel, shares)
