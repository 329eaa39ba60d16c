"""From the bins of a recording to the power of its channels, and the noise floor."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from specsim.core.errors import InputError
from specsim.core.streams import Floats, Ints
from specsim.spectrum.plans import Channel
from specsim.spectrum.recordings.advice import UnclearError
from specsim.spectrum.recordings.occupancy.grid import IDLE, classify
from specsim.spectrum.recordings.sweeps import CHANNEL_NUMBERS, MAX_DECIBELS, Levels, Scan

_CELLS_PER_BLOCK = 1 << 19
# In hertz. A bin on a channel's edge belongs to the upper one, whatever the rounding.
_EDGE_TOLERANCE = 0.01
_BUCKETS_PER_DECIBEL = 1000


class PowerBlock(NamedTuple):
    """Some sweeps (rows) of every channel (columns)."""

    sweeps: Ints
    decibels: Levels
    """The mean power of the known bins; NaN where there is none."""
    unknown: Ints
    """How many bins held no number."""

    def within(self, part: range) -> "PowerBlock":
        rows = slice(*self.sweeps.searchsorted((part.start, part.stop)))
        return PowerBlock(self.sweeps[rows], self.decibels[rows], self.unknown[rows])

    def levels(self, threshold: float) -> Levels:
        """A channel with an unknown bin is a gap, unless its other bins make it busy."""
        unsure = (self.unknown > 0) & (classify(self.decibels, threshold) == IDLE)
        return np.where(unsure, np.nan, self.decibels)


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


def channel_powers(scan: Scan, channels: list[Channel], *, linear: bool) -> Iterator[PowerBlock]:
    """The linear mean of the bins whose centres lie in each channel, in sweeps that reach any.

    Channels may overlap, so bins are first added up in the segments between all channel edges.
    """
    edges, bounds = np.unique(_edges(scan, channels).ravel(), return_inverse=True)
    centres = np.concatenate([hop.centres for hop in scan.hops])
    segment = edges.searchsorted(centres + _EDGE_TOLERANCE)  # NaN sorts past every channel
    distinct, frequency = np.unique(centres, return_inverse=True)
    overlaps = np.count_nonzero(distinct >= 0) < np.count_nonzero(centres >= 0)
    width = len(edges) + 1
    for first, rows, bins, values in _bins(scan, max(1, _CELLS_PER_BLOCK // width)):
        power = _power(values, linear=linear)
        known, cells = np.isfinite(power), rows * width + segment[bins]
        weights = known.astype(np.float64)
        if overlaps:
            # Hops that meet at a frequency in one sweep share the weight of one bin.
            where = rows * len(centres) + frequency[bins]
            _, same, times = np.unique(where, return_inverse=True, return_counts=True)
            weights /= times[same]
        terms = np.where(known, power, 0) * weights, weights, ~known
        sums = (np.bincount(cells, it, (rows[-1] + 1) * width).reshape(-1, width) for it in terms)
        total, measured, unknown = (np.add.reduceat(it, bounds + 1, axis=1)[:, ::2] for it in sums)
        reached = np.flatnonzero((measured + unknown).any(axis=1))
        with np.errstate(divide="ignore", invalid="ignore"):
            decibels = (10 * np.log10(total / measured)).astype(np.float32)
        counts = unknown.astype(np.min_scalar_type(int(unknown.max())))
        yield PowerBlock(first + reached, decibels[reached], counts[reached])


def _bins(scan: Scan, height: int) -> Iterator[tuple[int, Ints, Ints, Levels]]:
    """Up to `height` sweeps at a time: the first one, and the row, bin and value of each level."""
    hop_sizes = np.array([len(hop.centres) for hop in scan.hops])
    hop_ends = hop_sizes.cumsum()
    for sweeps, hops, values in scan.blocks:
        sizes = hop_sizes[hops]
        bins = np.repeat(hop_ends[hops] - sizes.cumsum(), sizes) + np.arange(len(values))
        rows = np.repeat(sweeps, sizes)
        for first in range(sweeps[0], sweeps[-1] + 1, height):
            part = slice(*rows.searchsorted((first, first + height)))
            if part.start < part.stop:
                yield first, rows[part] - first, bins[part], values[part]


def _power(values: Levels, *, linear: bool) -> Floats:
    if linear and (values < 0).any():
        raise InputError("it holds negative values, which are decibels; leave `linear` out")
    if not linear and ((values > MAX_DECIBELS) & (values < np.inf)).any():
        problem = f"it holds values over {MAX_DECIBELS:g}, which are no decibels."
        raise UnclearError(problem, [{"linear": True}])
    wide = values.astype(np.float64)
    return wide if linear else np.exp(wide * (np.log(10) / 10))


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
