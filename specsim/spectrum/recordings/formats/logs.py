"""The rows of a log into sweeps, by their times and whatever their order."""

from array import array

import numpy as np

from specsim.core.errors import InputError
from specsim.core.streams import Floats, Ints
from specsim.spectrum.recordings.formats.source import DataFile
from specsim.spectrum.recordings.sweeps import Hop, Scan, Spool, SweepBlock, check_bins, spacing

_MOST_JITTER = 1e-3  # of the frequency
_ROWS_PER_BLOCK, _ROWS_THAT_TELL = 1 << 14, 100_000


def refuse_packets(file: DataFile, sign: str) -> None:
    """A log of received packets has no rows for idle moments, so it gives no idle fractions."""
    if file.keys.layout != "long":
        raise InputError(
            f"{file.path}: {sign}, as in a log of received packets, which has no rows for idle "
            "moments. Only if the receiver also logged when nothing came, set `layout` to long"
        )


def in_sweeps(log: list["array[float]"], file: DataFile) -> Scan:
    """From the frequency, level and time of each row. It empties `log`, to free the memory."""
    times, levels, given = (np.asarray(log.pop()) for _ in range(3))
    if untimed := np.isnan(times).any():
        times[:] = np.arange(len(times))
    if (times[1:] < times[:-1]).any():
        order = np.lexsort((given, times, _clock_runs(steady(given)[1], times)))
        for column in (given, levels, times):
            column[:] = column[order]
    if (back := times[1:] < times[:-1]).any():
        file.note(f"Times the clock went back: {back.sum():,}. The file's order is kept.")
        times[1:] = times[0] + np.where(back, np.diff(times).max(), np.diff(times)).cumsum()
    points, hops = steady(given)
    if check_bins(len(points)) < len(np.unique(given)):
        file.note(f"The frequencies jitter, and are read as {len(points):,} steady ones.")
    seldom = max(len(hops), 40) < 2 * len(points) and _share(np.diff(points)) < 0.4
    if seldom and (np.diff(given) < 0).sum() > 2:
        raise InputError(f"{file.path}: its frequencies go round but never repeat; round them")
    del given
    steps = np.diff(np.unique(times[:_ROWS_THAT_TELL]))
    if len(hops) > 50 and max(_share(steps), _share(_returns(hops))) < 0.4:
        refuse_packets(file, "its rows come at irregular times and in no order")
    blocks, stamps = Spool[SweepBlock](), array("d")
    for part in _stretches(hops):
        sweeps, own = _sweeps(hops[part], times[part])
        if len(sweeps) < 0.75 * (len(own) - 1) * (count := len(np.unique(hops[part]))):
            refuse_packets(file, "some frequencies have far fewer rows than others")
        order, ends = np.argsort(sweeps, kind="stable"), np.bincount(sweeps).cumsum()
        for rows in filter(len, np.split(order, ends[:: 1 + _ROWS_PER_BLOCK // count])):
            first = np.int64(len(stamps))
            blocks.append(SweepBlock(first + sweeps[rows], hops[part][rows], levels[part][rows]))
        stamps.extend(own * np.nan if untimed else own)
    step = spacing(points)
    return Scan([Hop.around(it, step) for it in points[:, None]], np.array(stamps), blocks, ())


def _clock_runs(hops: Ints, times: Floats) -> Ints:
    """For each row, how often the clock had been set back. Rows that are only out of order get 0.

    Such a clock goes over the same times again, in every frequency and for about as many rows.
    """
    runs: Ints = np.zeros(len(times), np.int32)
    rows_of = _rows_of(hops)
    steps = np.diff(np.sort(own := times[max(rows_of, key=len)]))
    if steps.all() and _share(steps) > _share(np.diff(own)):
        return runs  # the rows fill each other's gaps
    begins = np.flatnonzero(np.diff(own, prepend=np.inf) < 0)
    lengths = np.diff(begins, append=len(own))
    firsts, lasts = own[begins], own[begins + lengths - 1]
    if len(begins) > len(own) / 4 or (lasts[1:] < firsts[:-1]).any():
        return runs
    # Runs that all span the same times may also come from sorting by level, unless they are whole.
    missing = 1 + lengths / 4 * ((lasts - firsts).sum() < 1.7 * np.ptp(own))
    for rows in rows_of:
        runs[rows[1:]] = (np.diff(times[rows]) < 0).cumsum()
        counts = np.bincount(runs[rows])
        if len(counts) != len(lengths) or (abs(counts - lengths) > missing).any():
            return np.zeros_like(runs)
    return runs


def steady(frequencies: Floats) -> tuple[Floats, Ints]:
    """The frequencies that were meant, and which of them each row has."""
    points, counts = np.unique(frequencies, return_counts=True)
    which = points.searchsorted(frequencies).astype(np.min_scalar_type(len(points)))
    gaps, returns = np.diff(points), _returns(which)
    # Those that were meant come round regularly and equally often, or lie on a grid.
    tests = [counts, returns] if len(returns) > min(len(which), _ROWS_THAT_TELL) / 3 else [gaps]
    if not len(gaps) or min(map(_share, tests)) > 0.7:
        return points, which
    sizes = np.append(np.sort(gaps), np.inf)
    for jitter in sizes[:-1][sizes[1:] > 3 * sizes[:-1]]:
        begins = np.append(True, gaps > jitter)
        low, high, cluster = points[begins], points[np.roll(begins, -1)], begins.cumsum() - 1
        rows = np.bincount(cluster, counts)
        if (high - low <= _MOST_JITTER * low).all() and np.median(rows) > max(rows.max() / 2, 1):
            digits = -round(np.log10((high - low).max()))
            return ((low + high) / 2).round(digits).clip(low, high), cluster[which]
    return points, which


def _share(values: Floats | Ints) -> float:
    """How many of the values are regular, in that they are near their median."""
    return float(np.mean(abs(values / np.median(values) - 1) <= 0.25)) if len(values) else 1.0


def _returns(hops: Ints) -> Ints:
    """After how many rows a frequency comes again."""
    return np.concatenate(list(map(np.diff, _rows_of(hops[:_ROWS_THAT_TELL]))))


def _stretches(hops: Ints) -> list[slice]:
    """The parts of a log that share no frequency, as when channels are measured in turn."""
    firsts, lasts, counts = np.array(sorted((it[0], it[-1], len(it)) for it in _rows_of(hops))).T
    begins = (firsts[1:] > np.maximum.accumulate(lasts[:-1])) & (counts[:-1] > 1)
    edges = [0, *firsts[1:][begins & (np.median(counts) > 1)], len(hops)]
    return list(map(slice, edges, edges[1:]))


def _rows_of(hops: Ints) -> list[Ints]:
    """For each frequency that occurs, its rows."""
    order = np.argsort(hops, kind="stable")
    return np.split(order.astype(np.int32), np.flatnonzero(np.diff(hops[order])) + 1)


def _sweeps(hops: Ints, times: Floats) -> tuple[Ints, Floats]:
    """The sweep of each row, and the time of each sweep, for rows in order of time.

    Sample k of a frequency is in sweep k. If it has fewer, their times say which sweeps it missed.
    """
    counts = np.array(list(map(len, rows_of := _rows_of(hops))))
    ticks, most = np.append(True, times[1:] > times[:-1]), counts.max()
    few = ticks.sum() <= min(1.5 * most, most + 2 if np.ptp(counts) < 2 else np.inf)
    if few and all(np.diff(times[rows]).all() for rows in rows_of):
        return ticks.cumsum(dtype=np.int32) - 1, times[ticks]  # one stamp for a whole sweep
    starts = times[min((rows for rows in rows_of if len(rows) == most), key=lambda rows: rows[0])]
    sweeps: Ints = np.empty(len(hops), np.int32)
    for rows in rows_of:
        latest = starts[np.maximum(starts.searchsorted(times[rows], "right") - 1, 0)]
        missed = np.maximum.accumulate(starts.searchsorted(latest) - np.arange(len(rows)))
        sweeps[rows] = np.arange(len(rows)) + missed.clip(0, most - len(rows))
    return sweeps, starts
