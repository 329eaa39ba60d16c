"""The sweeps of a recording, whichever program wrote it."""

import pickle
import tempfile
import weakref
from array import array
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from specsim.core.errors import InputError
from specsim.core.streams import Floats, Ints

Levels = NDArray[np.float32]
Values = TypeVar("Values")

MAX_BINS = 5_000_000
MAX_DECIBELS = 300.0
CHANNEL_NUMBERS = "channel"
_VALUES_PER_CHUNK = 1 << 17
_LINE_COST = 16  # values
_KEPT_IN_MEMORY = 1 << 20


@contextmanager
def scratch_space() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        folder = tempfile.gettempdir()
        raise InputError(f"{folder} has no room for the values; set TMPDIR") from error


class Spool(Generic[Values]):
    """A list of blocks in a temporary file, so that a long recording need not fit in memory."""

    def __init__(self, blocks: Iterable[Values] = ()) -> None:
        self._file = tempfile.SpooledTemporaryFile(_KEPT_IN_MEMORY)  # noqa: SIM115
        self.places: list[int] = []
        weakref.finalize(self, self._file.close)
        for block in blocks:
            self.append(block)

    def append(self, block: Values) -> None:
        self.places.append(self._file.tell())
        with scratch_space():
            pickle.dump(block, self._file)

    def __iter__(self) -> Iterator[Values]:
        for place in self.places:
            self._file.seek(place)
            yield pickle.load(self._file)  # the file has no name, and is ours alone


@dataclass(frozen=True, eq=False)
class Hop:
    """One tuning of the receiver."""

    low: float
    high: float
    step: float
    centres: Floats
    """The frequency of each value on its lines; NaN for a value that is to be ignored."""

    @classmethod
    def around(cls, points: Floats, step: float) -> "Hop":
        return cls(points.min() - step / 2, points.max() + step / 2, step, points)


class SweepBlock(NamedTuple):
    """Whole sweeps: the sweep and the hop of each line, and all their values end to end."""

    sweeps: Ints
    hops: Ints
    values: Levels


@dataclass(frozen=True, eq=False)
class Scan:
    hops: list[Hop]
    times: Floats
    """The recorder's clock at each sweep, in seconds; NaN where it gave none."""
    blocks: Spool[SweepBlock]
    notes: tuple[str, ...]
    averaged: bool = True
    """False if each value comes from a single FFT."""
    at_points: bool = False
    """True for levels at points on an axis in the file's own unit, and not in bins of a hop."""
    unit: str | None = None
    """The unit of those points, where it is known, or CHANNEL_NUMBERS."""
    linear: bool = False
    """True if the file says that its values are linear power."""

    def turned(self) -> "Scan":
        """The same sweeps with the last one first."""
        sizes, blocks = np.array([len(hop.centres) for hop in self.hops]), Spool[SweepBlock]()
        for sweeps, hops, values in self.blocks:
            order = np.argsort(-np.repeat(np.arange(len(hops)), sizes[hops]), kind="stable")
            blocks.append(SweepBlock(len(self.times) - 1 - sweeps[::-1], hops[::-1], values[order]))
        blocks.places.reverse()
        return replace(self, times=self.times[::-1], blocks=blocks)

    def covered(self, low: Floats, high: Floats) -> Floats:
        """How many hertz of each span lie in some hop."""
        starts, ends = np.array(sorted((hop.low, hop.high) for hop in self.hops)).T
        ends = np.maximum.accumulate(ends)
        starts[1:] = np.maximum(starts[1:], ends[:-1])
        edges = np.column_stack([starts, ends]).ravel()
        so_far = np.repeat(np.cumsum(np.r_[0, ends - starts]), 2)[1:-1]
        return np.asarray(np.interp(high, edges, so_far) - np.interp(low, edges, so_far))


def single(values: ArrayLike) -> Levels:
    """In single precision, in which a value beyond its range is infinite."""
    with np.errstate(over="ignore"):
        return np.asarray(values, np.float32)


def spacing(points: Floats) -> float:
    return float(np.median(steps)) if len(steps := np.diff(np.unique(points))) else 0.0


def gathered(
    lines: Iterable[tuple[float | None, int, int, Values]],
    convert: Callable[[list[Values]], Floats],
) -> Scan:
    """A scan whose `hops` the caller fills. `convert` gives the values of many lines, end to end.

    A line is a time if it begins a sweep, its hop, the number of its values, and those values.
    """
    times, blocks, dead_hops = array("d"), Spool[SweepBlock](), 0

    def chunks() -> Iterator[list[Any]]:
        chunk, size = list[Any](), 0
        for time, hop, count, values in lines:
            if time is not None:
                if size > _VALUES_PER_CHUNK:
                    yield chunk
                    chunk, size = [], 0
                times.append(time)
            chunk += len(times) - 1, hop, count, values
            size += count + _LINE_COST
        yield chunk

    for chunk in filter(None, chunks()):
        sweeps, hops, counts = (np.array(chunk[field::4]) for field in range(3))
        levels = single(convert(chunk[3::4]))
        # A lone -inf is zero power, but a hop that is mostly -inf measured nothing.
        dead = 2 * np.add.reduceat(levels == -np.inf, counts.cumsum() - counts, dtype=int) > counts
        levels[np.repeat(dead, counts)] = np.nan
        dead_hops += int(dead.sum())
        blocks.append(SweepBlock(sweeps, hops, levels))
    note = f"Hops that are mostly -inf, and so measured nothing: {dead_hops:,}."
    return Scan([], np.asarray(times), blocks, (note,) * (dead_hops > 0))


def check_bins(count: int) -> int:
    if count > MAX_BINS:
        raise InputError(f"it is over the limit of {MAX_BINS:,} different bins; use wider ones")
    return count
