"""From the bins of a recording to the power of its channels, and the noise floor."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from specsim.core.errors import InputError
from specsim.core.streams import Floats, Ints
from specsim.spectrum.plans import Channel
from specsim.spectrum.recordings.advice import UnclearError
from specsim.spectrum.recordings.sweeps import (
    CHANNEL_NUMBERS,
    MAX_DECIBELS,
    ArrayFile,
    Levels,
    Scan,
    SweepBlock,
)

_CELLS_PER_BLOCK = 1 << 19
# In hertz. A bin on a channel's edge belongs to the upper one, whatever the rounding.
_EDGE_TOLERANCE = 0.01
_BUCKETS_PER_DECIBEL = 1000


class PowerBlock(NamedTuple):
    """Some sweeps (rows) of every channel (columns)."""

    sweeps: Ints
    decibels: Levels
    """The mean power of the known bins; NaN where there is none."""
    unknown: Floats
    """How many bins held no number."""


def _edges(scan: Scan, channels: list[Channel]) -> Floats:
    """A level that was logged for one channel says nothing of the channels that overlap it."""
    edges = np.array([(channel.low, channel.high) for channel in channels])
    if scan.unit == CHANNEL_NUMBERS:
        return np.asarray(edges.mean(axis=1, keepdims=True) + np.array([-0.5, 0.5]))
    return edges


def bins_in(scan: Scan, channels: list[Channel]) -> Ints:
    """For each channel, how many different frequencies of the recording lie in it."""
    centres = np.unique(np.concatenate([hop.centres for hop in scan.hops])) + _EDGE_TOLERANCE
    low, high = _edges(scan, channels).T
    return np.array(centres.searchsorted(high) - centres.searchsorted(low))


class ChannelPowers:
    """A channel's power in a sweep is the linear mean of the bins whose centres lie in it.

    Channels may overlap, so bins are first added up in the segments between all channel edges.
    """

    def __init__(self, scan: Scan, channels: list[Channel], *, linear: bool) -> None:
        self._scan = scan
        self._linear = linear
        bounds = _edges(scan, channels).ravel()
        edges = np.unique(bounds)
        self._bounds = edges.searchsorted(bounds) + 1
        self._segments = len(edges) + 1
        centres = np.concatenate([hop.centres for hop in scan.hops])
        # NaN sorts last, past every channel.
        self._segment = edges.searchsorted(centres + _EDGE_TOLERANCE)
        self._sizes = np.array([len(hop.centres) for hop in scan.hops])
        self._first_bin = self._sizes.cumsum() - self._sizes
        distinct, self._frequency = np.unique(centres, return_inverse=True)
        self._overlaps = np.count_nonzero(distinct >= 0) < np.count_nonzero(centres >= 0)

    def __iter__(self) -> Iterator[PowerBlock]:
        """The sweeps that reached any of the channels."""
        height = max(1, _CELLS_PER_BLOCK // self._segments)
        for sweeps, hops, values in self._scan.chunks():
            places = np.concatenate([[0], self._sizes[hops].cumsum()])
            for sweep in range(sweeps[0], sweeps[-1] + 1, height):
                first, end = sweeps.searchsorted((sweep, sweep + height))
                if first < end:
                    part = values[places[first] : places[end]]
                    yield self._block(SweepBlock(sweeps[first:end], hops[first:end], part))

    def _block(self, chunk: SweepBlock) -> PowerBlock:
        sizes = self._sizes[chunk.hops]
        bins = np.repeat(self._first_bin[chunk.hops] - (sizes.cumsum() - sizes), sizes)
        bins += np.arange(len(bins))
        rows = chunk.sweeps - chunk.sweeps[0]
        cells = np.repeat(rows * self._segments, sizes) + self._segment[bins]

        def by_channel(weights: Floats) -> Floats:
            sums = np.bincount(cells, weights, (rows[-1] + 1) * self._segments)
            return np.add.reduceat(sums.reshape(-1, self._segments), self._bounds, axis=1)[:, ::2]

        power = self._power(chunk.values)
        known = np.isfinite(power)
        weights = known.astype(np.float64)
        if self._overlaps:
            # Hops that meet at a frequency in one sweep share the weight of one bin.
            where = np.repeat(rows, sizes) * len(self._frequency) + self._frequency[bins]
            _, same, times = np.unique(where, return_inverse=True, return_counts=True)
            weights /= times[same]
        measured, unknown = by_channel(weights), by_channel(1.0 - known)
        with np.errstate(divide="ignore", invalid="ignore"):
            decibels = 10 * np.log10(by_channel(np.where(known, power, 0) * weights) / measured)
        reached = np.flatnonzero((measured + unknown).any(axis=1))
        return PowerBlock(
            chunk.sweeps[0] + reached, decibels[reached].astype(np.float32), unknown[reached]
        )

    def _power(self, values: Levels) -> Floats:
        if self._linear and (values < 0).any():
            raise InputError("it holds negative values, which are decibels; leave `linear` out")
        if not self._linear and ((values > MAX_DECIBELS) & (values < np.inf)).any():
            problem = f"it holds values over {MAX_DECIBELS:g}, which are no decibels."
            raise UnclearError(problem, [{"linear": True}])
        wide = values.astype(np.float64)
        return wide if self._linear else np.exp(wide * (np.log(10) / 10))


class StoredPowers:
    """Powers that are worked out once, for the noise floor, the states and the headroom."""

    def __init__(self, powers: ChannelPowers) -> None:
        self._arrays = ArrayFile()
        for sweeps, decibels, unknown in powers:
            smallest = np.min_scalar_type(int(unknown.max(initial=0)))
            self._arrays.append(sweeps, decibels, unknown.astype(smallest))

    def __iter__(self) -> Iterator[PowerBlock]:
        return (PowerBlock(*arrays) for arrays in self._arrays)


def noise_floor(powers: Iterable[PowerBlock]) -> float | None:
    """The linear mean of the lowest fifth of the channel powers, in dB. Zero power is left out.

    Powers are pooled in buckets of 0.001 dB, so that none has to be kept.
    """
    buckets = int(2 * MAX_DECIBELS * _BUCKETS_PER_DECIBEL) + 1
    counts = np.zeros(buckets, np.int64)
    for block in powers:
        finite = block.decibels[np.isfinite(block.decibels)].astype(np.float64)
        places = (finite.clip(-MAX_DECIBELS, MAX_DECIBELS) + MAX_DECIBELS) * _BUCKETS_PER_DECIBEL
        np.add.at(counts, places.round().astype(np.int64), 1)
    used = np.flatnonzero(counts)
    if not len(used):
        return None
    fifth = max(counts.sum() // 5, 1)
    taken = np.diff(np.minimum(counts[used].cumsum(), fifth), prepend=0)
    linear = 10 ** ((used / _BUCKETS_PER_DECIBEL - MAX_DECIBELS) / 10)
    return float(10 * np.log10(np.average(linear, weights=taken)))
