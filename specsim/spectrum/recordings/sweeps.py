"""The sweeps of a recording, whichever program wrote it."""

import tempfile
import weakref
from array import array
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from specsim.core.errors import InputError
from specsim.core.streams import Floats, Ints

_KEPT_IN_MEMORY = 1 << 20


class ArrayFile:
    """A temporary file of parsed arrays, so that a long recording need not fit in memory."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(_KEPT_IN_MEMORY)  # noqa: SIM115
        self._groups: list[tuple[int, int]] = []
        weakref.finalize(self, self._file.close)

    def append(self, *arrays: NDArray[Any]) -> None:
        self._groups.append((self._file.tell(), len(arrays)))
        try:
            for part in arrays:
                np.save(self._file, part)
        except OSError as error:
            folder = tempfile.gettempdir()
            raise InputError(f"{folder} has no room for the values; set TMPDIR") from error

    def read(self, step: int = 1) -> Iterator[list[NDArray[Any]]]:
        """With a `step` of -1, the last group comes first."""
        for place, count in self._groups[::step]:
            self._file.seek(place)
            yield [np.load(self._file) for _ in range(count)]

    __iter__ = read


Levels = NDArray[np.float32]
Values = TypeVar("Values")

MAX_BINS = 5_000_000
MAX_DECIBELS = 300.0
CHANNEL_NUMBERS = "channel"
_VALUES_PER_CHUNK = 1 << 18
_LINES_PER_CHUNK = 1 << 14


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
    arrays: ArrayFile
    notes: tuple[str, ...]
    averaged: bool = True
    """False if each value comes from a single FFT."""
    at_points: bool = False
    """True for levels at points on an axis in the file's own unit, and not in bins of a hop."""
    unit: str | None = None
    """The unit of those points, where it is known, or CHANNEL_NUMBERS."""
    linear: bool = False
    """True if the file says that its values are linear power."""

    def chunks(self) -> Iterator[SweepBlock]:
        return (SweepBlock(*arrays) for arrays in self.arrays)

    def turned(self) -> "Scan":
        """The same sweeps with the last one first."""
        sizes, arrays = np.array([len(hop.centres) for hop in self.hops]), ArrayFile()
        for sweeps, hops, values in self.arrays.read(-1):
            order = np.argsort(-np.repeat(np.arange(len(hops)), sizes[hops]), kind="stable")
            arrays.append(len(self.times) - 1 - sweeps[::-1], hops[::-1], values[order])
        return replace(self, times=self.times[::-1], arrays=arrays)

    def covered(self, low: Floats, high: Floats) -> Floats:
        """How many hertz of each span lie in some hop."""
        starts, ends = np.array(sorted((hop.low, hop.high) for hop in self.hops)).T
        ends = np.maximum.accumulate(ends)
        starts[1:] = np.maximum(starts[1:], ends[:-1])
        edges = np.column_stack([starts, ends]).ravel()
        so_far = np.repeat(np.cumsum(np.r_[0, ends - starts]), 2)[1:-1]
        return np.asarray(np.interp(high, edges, so_far) - np.interp(low, edges, so_far))


class SweepCollector(Generic[Values]):
    """Gathers a reader's lines into chunks of whole sweeps."""

    def __init__(self, convert: Callable[[list[Values]], Floats]) -> None:
        """`convert` gives the values of many lines, end to end."""
        self.convert, self.times = convert, array("d")
        self.hops: list[Hop] = []
        self._hop_by_axis: dict[bytes, int] = {}
        self.arrays = ArrayFile()
        self._values: list[Values] = []
        self._lines: list[int] = []
        """The sweep, the hop and the number of values of each line, end to end."""
        self._dead_hops = self._size = self._bins = 0

    def hop_at(self, points: Floats) -> int:
        index = self._hop_by_axis.setdefault(points.tobytes(), len(self.hops))
        if index == len(self.hops):
            self._bins = check_bins(self._bins + len(points))
            steps = np.diff(np.unique(points))
            self.hops.append(Hop.around(points, float(np.median(steps)) if len(steps) else 0))
        return index

    def begin_sweep(self, time: float) -> None:
        if self._size > _VALUES_PER_CHUNK or len(self._values) > _LINES_PER_CHUNK:
            self.flush()
        self.times.append(time)

    def add(self, hop: int, values: Values, count: int) -> None:
        self._values.append(values)
        self._lines += len(self.times) - 1, hop, count
        self._size += count

    def flush(self) -> None:
        if self._values:
            sweeps, hops, counts = np.array(self._lines).reshape(-1, 3).T
            with np.errstate(over="ignore"):
                levels = self.convert(self._values).astype(np.float32)
            # A lone -inf is zero power, but a hop that is mostly -inf measured nothing.
            if (zero := levels == -np.inf).any():
                dead = 2 * np.add.reduceat(zero, counts.cumsum() - counts, dtype=np.int64) > counts
                levels[np.repeat(dead, counts)] = np.nan
                self._dead_hops += int(dead.sum())
            self.arrays.append(sweeps, hops, levels)
        self._values, self._lines, self._size = [], [], 0

    def scan(self) -> Scan:
        self.flush()
        dead = f"Hops that are mostly -inf, and so measured nothing: {self._dead_hops:,}."
        return Scan(self.hops, np.asarray(self.times), self.arrays, (dead,) * (self._dead_hops > 0))


def check_bins(count: int) -> int:
    if count > MAX_BINS:
        raise InputError(f"it is over the limit of {MAX_BINS:,} different bins; use wider ones")
    return count
