"""How far the means of measured channels can be trusted, when successive sweeps are correlated."""

from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from specsim.core.streams import Floats, Ints, Streams
from specsim.spectrum.recordings.occupancy import few_sweeps

Readings = NDArray[np.int8] | NDArray[np.int16]
"""By sweep, receiver and channel. A negative reading is a gap."""

_Z = NormalDist().inv_cdf(0.975)
_MAX_BATCHES = 256
_DRAWS = 4000
_CELLS_PER_CHUNK = 1 << 14
_FEW_PERIODS = 5
_FEW_SWEEPS, _MANY_SWEEPS = 400, 600


@dataclass(frozen=True)
class Batches:
    """Readings added up over stretches of whole sweeps, so that a long file takes little memory."""

    sums: Floats
    counts: NDArray[np.int32]
    """The readings that were not gaps. Like `sums`, it is by batch and channel."""
    variance: Floats
    """The variance of one reading of each channel."""
    readings: Readings

    @classmethod
    def of(cls, readings: Readings) -> "Batches":
        sweeps, receivers, channels = readings.shape
        batches = min(sweeps, _MAX_BATCHES)
        sums, counts = np.zeros((batches, channels)), np.zeros((batches, channels), np.int32)
        squares = np.zeros(channels)
        edges = np.arange(1, batches) * sweeps // batches * receivers
        for batch, part in enumerate(np.split(readings.reshape(-1, channels), edges)):
            known = np.maximum(part, 0)
            sums[batch], counts[batch] = known.sum(axis=0), np.greater_equal(part, 0).sum(axis=0)
            squares += np.einsum("ij,ij->j", known, known, dtype=np.float64)
        measured = np.maximum(counts.sum(axis=0), 1)
        variance = squares / measured - (sums.sum(axis=0) / measured) ** 2
        return cls(sums, counts, variance, readings)

    @property
    def receivers(self) -> int:
        return int(self.readings.shape[1])

    @cached_property
    def measured(self) -> Ints:
        return np.asarray(np.maximum(self.counts.sum(axis=0, dtype=np.int64), 1))

    @cached_property
    def means(self) -> Floats:
        return np.asarray(self.sums.sum(axis=0) / self.measured)

    @cached_property
    def correlation(self) -> tuple[Floats, Floats]:
        """The sweeps that are worth one independent reading, and the degrees of freedom of that."""
        parts = [
            _variance_of_total(self.sums[:, it] - self.means[it] * self.counts[:, it])
            for it in _chunks(len(self.means), len(self.sums))
        ]
        of_total, degrees = np.concatenate(parts, axis=1)
        if_independent = self.variance * self.measured * self.receivers
        times = np.divide(of_total, if_independent, out=of_total * 0, where=if_independent > 0)
        return np.maximum(times, 1), degrees

    @cached_property
    def effective_sweeps(self) -> Floats:
        """For each channel, how many independent sweeps would give as steady a mean.

        A channel that seldom or never changes cannot show how long its periods last, so it is
        taken to be at least as slow as the median of the channels that do change, and its n
        sweeps to be worth at most 3 sqrt(n). That factor was found by simulation.
        """
        idle, sweeps = self.means, self.measured / self.receivers
        times, degrees = self.correlation
        # What correlation adds is itself an estimate: Student's quantile, to first order.
        times = 1 + (times - 1) * (1 + (_Z**2 + 1) / (2 * degrees))
        changing = self.variance > 0
        least = np.maximum(np.sqrt(sweeps) / 3, np.median(times[changing]) if changing.any() else 1)
        seldom = sweeps / times * np.minimum(idle, 1 - idle) < _FEW_PERIODS
        times = np.where(seldom, np.maximum(times, least), times)
        return np.asarray(np.maximum(sweeps / times, 1))

    def idle_interval(self) -> tuple[Floats, Floats]:
        """Wilson's 95% interval on the effective sweeps, for readings of 0 and 1."""
        idle, effective = self.means, self.effective_sweeps
        centre = (idle * effective + _Z**2 / 2) / (effective + _Z**2)
        half = _Z * np.sqrt(effective * idle * (1 - idle) + _Z**2 / 4) / (effective + _Z**2)
        return np.where(idle > 0, centre - half, 0), np.where(idle < 1, centre + half, 1)

    def chance_of_best(self, headroom: "Batches | None" = None) -> Floats:
        """How often each channel leads when all are drawn from their posteriors.

        An idle fraction has a Beta posterior. With `headroom`, it is multiplied by the mean margin
        of the idle sweeps, whose posterior is Student's.
        """
        laws = 1 + np.array([self.means, 1 - self.means]) * self.effective_sweeps
        # One posterior fades into the other, so that a further sweep makes no jump.
        if short := np.interp(len(self.readings), (_FEW_SWEEPS, _MANY_SWEEPS), (1, 0)):
            laws *= (few_sweeps.posterior(self.readings) / laws) ** short
        idle, busy = laws
        margin, error, degrees = self._idle_margin(headroom) if headroom else [idle * 0] * 3
        generator = Streams(0, 0).generator("posterior")
        wins = np.zeros(len(idle))
        for chunk in _chunks(_DRAWS, len(wins)):
            shape = chunk.stop - chunk.start, len(wins)
            drawn = generator.beta(idle, busy, shape)
            if headroom:
                drawn *= margin + error * generator.standard_t(degrees, shape)
            wins += np.bincount(drawn.argmax(axis=1), minlength=len(wins))
        # Channels with the same evidence get the same chance, whatever the luck of the draws.
        _, alike = np.unique([idle, busy, margin, error], axis=1, return_inverse=True)
        alike = alike.ravel()
        return np.asarray((np.bincount(alike, wins) / np.bincount(alike))[alike] / _DRAWS)

    def _idle_margin(self, headroom: "Batches") -> tuple[Floats, Floats, Floats]:
        """The mean headroom of the idle sweeps, its standard error and its degrees of freedom."""
        idle = np.where(self.means > 0, self.means, 1)
        squares = (headroom.variance + headroom.means**2) / idle
        variance = np.maximum(squares - (headroom.means / idle) ** 2, 0)
        margins = Batches(headroom.sums, self.sums.astype(np.int32), variance, headroom.readings)
        effective = margins.measured / self.receivers / margins.correlation[0]
        degrees = np.maximum(effective - 1, 1)
        return margins.means, np.sqrt(variance / degrees), degrees


def _variance_of_total(deviations: Floats) -> tuple[Floats, Floats]:
    """For each column, the variance and its degrees of freedom.

    This is Geyer's initial positive sequence: autocovariances are added up in pairs of lags for
    as long as the pairs stay positive.
    """
    rows = len(deviations)
    power = np.abs(np.fft.rfft(deviations, 2 * rows, axis=0)) ** 2
    by_lag = np.fft.irfft(power, axis=0)[: rows + rows % 2]
    pairs = by_lag[::2] + by_lag[1::2]
    kept = np.logical_and.accumulate(pairs > 1e-9 * by_lag[0])
    total = 2 * (pairs * kept).sum(axis=0) - by_lag[0]
    degrees = rows / np.maximum(4 * kept.sum(axis=0) - 1, 1)
    # Deviations from the sample's own mean make each of the lags that were added too small.
    return total * (1 + 1 / degrees), degrees


def _chunks(length: int, cells_each: int) -> list[slice]:
    step = max(1, _CELLS_PER_CHUNK // cells_each)
    return [slice(first, min(first + step, length)) for first in range(0, length, step)]
