"""The sweeps of a recording and their times, whichever program wrote it."""

import re
import tempfile
import weakref
from abc import ABC, abstractmethod
from array import array
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from specsim.core.errors import InputError
from specsim.core.streams import Floats, Ints
from specsim.core.text import printable
from specsim.core.units import format_seconds
from specsim.spectrum.model import DEFAULT_SLOT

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

    def __iter__(self) -> Iterator[list[NDArray[Any]]]:
        for place, count in self._groups:
            self._file.seek(place)
            yield [np.load(self._file) for _ in range(count)]


Levels = NDArray[np.float32]
Values = TypeVar("Values")

MAX_BINS = 5_000_000
MAX_DECIBELS = 300.0
CHANNEL_NUMBERS = "channel"
_VALUES_PER_CHUNK = 1 << 18
_LINES_PER_CHUNK = 1 << 14
DAY = 86_400
SPREADSHEET_DAYS = (40_000, 50_000)  # counted from 1900: the years 2009 to 2036
_EPOCH = date(2020, 1, 1).toordinal()  # near at hand, so that floats keep the microseconds
_STAMP = re.compile(r"(.{,40}?)[ T]?(?<![\d:])(\d\d?:\d\d.*)")
_CLOCK = re.compile(r"(\d\d?):(\d\d)(?::(\d\d(?:\.\d+)?))?\s*(?:([ap])\.?m\.?)?", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Hop:
    """One tuning of the receiver."""

    low: float
    high: float
    step: float
    centres: Floats
    """The frequency of each value on its lines; NaN for a value that is to be ignored."""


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
    """True for the four layouts, which give points in a unit of their own, and no hops."""
    unit: str | None = None
    """The unit of those points, where it is known, or CHANNEL_NUMBERS."""
    linear: bool = False
    """True if the file says that its values are linear power."""

    def chunks(self) -> Iterator[SweepBlock]:
        return (SweepBlock(*arrays) for arrays in self.arrays)

    def covered(self, low: Floats, high: Floats) -> Floats:
        """How many hertz of each span lie in some hop."""
        starts, ends = np.array(sorted((hop.low, hop.high) for hop in self.hops)).T
        ends = np.maximum.accumulate(ends)
        starts[1:] = np.maximum(starts[1:], ends[:-1])
        edges = np.column_stack([starts, ends]).ravel()
        so_far = np.repeat(np.cumsum(np.r_[0, ends - starts]), 2)[1:-1]
        return np.asarray(np.interp(high, edges, so_far) - np.interp(low, edges, so_far))


class SweepCollector(ABC, Generic[Values]):
    """Gathers a reader's lines into chunks of whole sweeps."""

    def __init__(self) -> None:
        self.times = array("d")
        self.arrays = ArrayFile()
        self.skipped = SkippedLines()
        self._waiting: list[tuple[int, int, Values, int]] = []
        self._dead_hops = 0
        self._size = 0
        self._bins = 0

    @abstractmethod
    def convert(self, values: list[Values]) -> Floats:
        """The values of many lines, end to end."""

    @abstractmethod
    def finish(self) -> Scan: ...

    def begin_sweep(self, time: float) -> None:
        if self._size > _VALUES_PER_CHUNK or len(self._waiting) > _LINES_PER_CHUNK:
            self.flush()
        self.times.append(time)

    def add(self, hop: int, values: Values, count: int) -> None:
        self._waiting.append((len(self.times) - 1, hop, values, count))
        self._size += count

    def count_bins(self, new: int, pending: int = 0) -> None:
        """`pending` bins may yet turn out to be known ones."""
        self._bins += new
        if max(self._bins, pending) > MAX_BINS:
            raise InputError(f"it is over the limit of {MAX_BINS:,} different bins; use wider ones")

    def flush(self) -> None:
        if self._waiting:
            sweeps, hops, values, counts = zip(*self._waiting, strict=True)
            with np.errstate(over="ignore"):
                levels = self.convert(list(values)).astype(np.float32)
            self._blank_dead_hops(levels, np.array(counts))
            self.arrays.append(np.array(sweeps), np.array(hops), levels)
        self._waiting, self._size = [], 0

    def _blank_dead_hops(self, levels: Levels, counts: Ints) -> None:
        """A lone -inf is zero power, but a hop that is mostly -inf measured nothing."""
        if (zero := levels == -np.inf).any():
            dead = 2 * np.add.reduceat(zero, counts.cumsum() - counts, dtype=np.int64) > counts
            levels[np.repeat(dead, counts)] = np.nan
            self._dead_hops += int(dead.sum())

    def scan(self, hops: list[Hop]) -> Scan:
        self.flush()
        notes = self.skipped.notes()
        if self._dead_hops:
            notes += (f"Hops that are mostly -inf, and so measured nothing: {self._dead_hops:,}.",)
        return Scan(hops, np.asarray(self.times), self.arrays, notes)


class SkippedLines:
    """Lines that were skipped, by cause. Only the first few are remembered."""

    def __init__(self) -> None:
        self.file = ""
        """The name of the file being read, if there are several."""
        self._lines: dict[str, list[tuple[str, int]]] = {}
        self._counts: Counter[str] = Counter()

    def add(self, cause: str, line: int, count: int = 1) -> None:
        self._counts[cause] += count
        lines = self._lines.setdefault(cause, [])
        if len(lines) < 5:
            lines.append((self.file, line))

    @property
    def total(self) -> int:
        return self._counts.total()

    def notes(self) -> tuple[str, ...]:
        return tuple(
            f"Skipped {self._where(cause)}: {cause}." for cause, _ in self._counts.most_common()
        )

    def _where(self, cause: str) -> str:
        lines, count = sorted(self._lines[cause]), self._counts[cause]
        more = f" and {count - len(lines):,} more" if count > len(lines) else ""
        places = (f"{line} of {printable(file)}" if file else str(line) for file, line in lines)
        return f"line{'s' * (count > 1)} {', '.join(places)}{more}"


class TimestampParser:
    """Seconds from a recorder's dates and times. Only differences matter.

    So 01/02/2024 needs no guess: a date that is not written year first counts as the next day
    when it changes.
    """

    def __init__(self) -> None:
        self._date = ""
        self._day = 0

    def stamp(self, text: str) -> float:
        """For a clock time that has its date, if any, before it in the same text."""
        found = _STAMP.match(text)
        return self.seconds(found[1], found[2].replace(",", ".")) if found else float("nan")

    def seconds(self, day: str, time: str) -> float:
        clock = _CLOCK.match(time.strip())
        if clock is None:
            return float("nan")
        if day != self._date:
            self._date = day
            try:
                self._day = date.fromisoformat(day.strip().replace("/", "-")).toordinal() - _EPOCH
            except ValueError:
                self._day += 1
        hours, minutes, seconds, half = clock.groups()
        hour = int(hours) % 12 + 12 * (half in "pP") if half else int(hours)
        return self._day * DAY + hour * 3600 + int(minutes) * 60 + float(seconds or 0)


def level(text: str) -> float:
    """A power value. Whatever is no number, such as the `-1.#J` of Windows builds, is unknown."""
    try:
        return float(text)
    except ValueError:
        return float("nan")


_PAUSE = 10  # intervals


class Timing(NamedTuple):
    elapsed: Floats
    """The seconds from the first sweep to each. It never falls."""
    interval: float
    notes: list[str]


def timing(times: Floats) -> Timing:
    steps = np.diff(times)
    steps.round(6, out=steps)
    interval = round(mean_step(steps), 6)
    if not interval:
        assumed = format_seconds(DEFAULT_SLOT)
        note = f"The file gives no interval between sweeps, so {assumed} is assumed."
        return Timing(np.arange(len(times), dtype=np.float64) * DEFAULT_SLOT, DEFAULT_SLOT, [note])
    notes = []
    if back := np.count_nonzero(steps < 0):
        notes.append(f"Times the recorder's clock went back: {back:,}. The file's order is kept.")
    if pauses := np.count_nonzero(steps > max(_PAUSE * interval, 1)):
        longest = format_seconds(np.nanmax(steps))
        notes.append(f"Pauses in the recording: {pauses:,}, of up to {longest}. A run skips them.")
    steps[~(steps >= 0)] = interval
    elapsed = np.zeros(len(times))
    np.cumsum(steps, out=elapsed[1:])
    return Timing(elapsed.round(6, out=elapsed), interval, notes)


def in_days(times: Floats) -> bool:
    """Whether bare numbers count a spreadsheet's days: as seconds, they would rise too slowly."""
    first, last = SPREADSHEET_DAYS
    return first < times[0] < last and 0 < mean_step(np.diff(times)) < 1e-3


def mean_step(steps: Floats) -> float:
    """The slope of time against the number of the sweep, within the unbroken stretches.

    Coarse stamps make the median step a multiple of their tick: 1 s for sweeps 0.6 s apart.
    """
    if not (steps > 0).any():
        return 0
    usual = float(np.median(steps[steps > 0]))
    unbroken = (steps >= 0) & (steps <= 1.5 * usual + min(usual, 1))
    edges = np.flatnonzero(np.diff(unbroken, prepend=False, append=False))
    lengths = edges[1::2] - edges[::2]
    # A least-squares slope is the mean step, with the weight k (n + 1 - k) on step k of n.
    k = np.arange(1.0, lengths.sum() + 1) - np.repeat(lengths.cumsum() - lengths, lengths)
    slope = float(np.average(steps[unbroken], weights=k * (np.repeat(lengths, lengths) + 1 - k)))
    median = float(np.median(steps[steps >= 0], overwrite_input=True))
    if abs(slope - median) <= 0.01 * median:
        return median
    # No more figures than the stamps can tell.
    rounded = (float(f"{slope:.{figures}g}") for figures in range(1, 7))
    return next((it for it in rounded if abs(it - slope) < usual / 2 / len(k)), slope)
