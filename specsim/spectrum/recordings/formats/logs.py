"""The rows of a log into sweeps, by their times and whatever their order."""

from array import array
from itertools import pairwise

import numpy as np

from specsim.core.streams import Floats, Ints
from specsim.spectrum.recordings.formats.source import DataFile
from specsim.spectrum.recordings.sweeps import ArrayFile, Hop, Scan, check_bins

PACKETS = (
    "warning: this may be a log of received packets. Such a log has no rows for idle moments, so "
    "it cannot give idle fractions."
)
_MOST_JITTER = 1e-4  # of the frequency


def in_sweeps(rows: Floats, file: DataFile) -> Scan:
    """From the frequency, level and time of each row. The last may belong to the first sweep."""
    given, levels, times = rows.T
    if untimed := np.isnan(times).any():
        times[:] = np.arange(len(times))
    if (back := (steps := np.diff(times)) < 0).any() and _was_set_back(given, times, file):
        file.note(f"Times the clock went back: {back.sum():,}. The file's order is kept.")
        times[1:] = times[0] + np.where(back, steps.max(), steps).cumsum()
    elif back.any():
        given, levels, times = rows[np.lexsort((given, times))].T
    points, hops = steady(given)
    check_bins(len(points))
    if (given != points[hops]).any():
        file.note(f"The frequencies jitter, and are read as {len(points):,} steady ones.")
    arrays, stamps = ArrayFile(), array("d")
    for part in _stretches(hops):
        sweeps, own = _sweeps(hops[part], times[part])
        order = np.argsort(sweeps, kind="stable")
        arrays.append(sweeps[order] + len(stamps), hops[part][order], levels[part][order])
        stamps.extend(own * np.nan if untimed else own)
        if len(sweeps) < 0.75 * (len(own) - 1) * len(np.unique(hops[part])):
            file.note(PACKETS)
    step = float(np.median(np.diff(points))) if len(points) > 1 else 0.0
    return Scan([Hop.around(it, step) for it in points[:, None]], np.array(stamps), arrays, ())


def _was_set_back(frequencies: Floats, times: Floats, file: DataFile) -> bool:
    """Whether the log is runs of whole sweeps, each of which goes over times of the one before."""
    edges = [0, *np.flatnonzero(np.diff(times) < 0) + 1, len(times)]
    points = max(len(np.unique(frequencies)), 2)
    for before, after in pairwise(map(slice, edges, edges[1:])):
        counts = np.unique(frequencies[before], return_counts=True)[1]
        whole = len(counts) == points and np.ptp(counts) < 2 and (counts[0] > 1 or file.paths[1:])
        if not whole or times[after][-1] < times[before][0]:
            return False
    return True


def steady(frequencies: Floats) -> tuple[Floats, Ints]:
    """The frequencies that were meant, and which of them each row has."""
    points, which, counts = np.unique(frequencies, return_inverse=True, return_counts=True)
    gaps, order = np.diff(points), np.argsort(which, kind="stable")
    returns = np.diff(order)[np.diff(which[order]) == 0]
    # Those that were meant come round regularly and equally often, or lie on a grid.
    tests = [counts, returns] if len(returns) > len(points) / 2 else [gaps]
    if not len(gaps) or all(np.mean(abs(it / np.median(it) - 1) <= 0.25) > 0.7 for it in tests):
        return points, which
    sizes = np.append(np.sort(gaps), np.inf)
    for jitter in sizes[:-1][sizes[1:] > 3 * sizes[:-1]]:
        begins = np.append(True, gaps > jitter)
        low, high, cluster = points[begins], points[np.roll(begins, -1)], begins.cumsum() - 1
        rows = np.bincount(cluster, counts)
        if (high - low <= _MOST_JITTER * low).all() and np.median(rows) > max(rows.max() / 2, 1):
            digits = -int(np.ceil(np.log10((high - low).max())))
            return ((low + high) / 2).round(digits).clip(low, high), cluster[which]
    return points, which


def _stretches(hops: Ints) -> list[slice]:
    """The parts of a log that share no frequency, as when channels are measured in turn."""
    rows, counts = np.arange(len(hops)), np.bincount(hops)
    last = np.zeros(len(counts), np.int64)
    np.maximum.at(last, hops, rows)
    closed = (np.maximum.accumulate(last[hops]) == rows) & (counts[hops] > 1)
    edges = np.unique([0, *np.flatnonzero(closed & (np.median(counts) > 1)) + 1, len(hops)])
    return list(map(slice, edges, edges[1:]))


def _sweeps(hops: Ints, times: Floats) -> tuple[Ints, Floats]:
    """The sweep of each row, and the time of each sweep, for rows in order of time.

    Sample k of a frequency is in sweep k. If it has fewer, their times say which sweeps it missed.
    """
    order = np.argsort(hops, kind="stable")
    _, firsts, counts = np.unique(hops[order], return_index=True, return_counts=True)
    stamps, most = np.unique(times), counts.max()
    repeated = ((np.diff(times[order]) == 0) & (np.diff(hops[order]) == 0)).any()
    if not repeated and len(stamps) <= min(1.5 * most, most + 2 if np.ptp(counts) < 2 else np.inf):
        return stamps.searchsorted(times), stamps  # each sweep has one stamp for all its rows
    starts = times[hops == hops[order[firsts[counts == most]].min()]]
    sweeps = np.empty(len(hops), np.int64)
    sweeps[order] = np.arange(len(hops)) - np.repeat(firsts, counts)
    for first, count in zip(firsts[counts < most], counts[counts < most], strict=True):
        rows = order[first : first + count]
        latest = starts[np.maximum(starts.searchsorted(times[rows], "right") - 1, 0)]
        missed = np.maximum.accumulate(starts.searchsorted(latest) - sweeps[rows])
        sweeps[rows] += missed.clip(0, most - count)
    return sweeps, starts
