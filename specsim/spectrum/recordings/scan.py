"""A parsed recording, whichever program wrote it."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from array import array
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from typing import Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from specsim.core.errors import InputError
from specsim.core.streams import Floats, Ints
from specsim.spectrum.recordings.spool import Spool

Levels = NDArray[np.float32]
Values = TypeVar("Values")

MAX_BINS = 5_000_000
_VALUES_A_CHUNK = 1 << 18
_LINES_A_CHUNK = 1 << 14
_DAY = 86_400
_EPOCH = date(2020, 1, 1).toordinal()  # near at hand, so that floats keep the microseconds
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
    spool: Spool
    notes: tuple[str, ...]
    averaged: bool = True
    """False if each value comes from a single FFT."""

    def chunks(self) -> Iterator[SweepBlock]:
        return (SweepBlock(*arrays) for arrays in self.spool)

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
        self.spool = Spool()
        self.problems = Problems()
        self._waiting: list[tuple[int, int, Values]] = []
        self._size = 0
        self._bins = 0

    @abstractmethod
    def convert(self, values: list[Values]) -> Floats:
        """The values of many lines, end to end."""

    @abstractmethod
    def read(self, number: int, line: str) -> None:
        """Take in a line of the file."""

    @abstractmethod
    def finish(self) -> Scan: ...

    def begin_sweep(self, time: float) -> None:
        if self._size > _VALUES_A_CHUNK or len(self._waiting) > _LINES_A_CHUNK:
            self.flush()
        self.times.append(time)

    def add(self, hop: int, values: Values, count: int) -> None:
        self._waiting.append((len(self.times) - 1, hop, values))
        self._size += count

    def count_bins(self, new: int) -> None:
        self._bins += new
        if self._bins > MAX_BINS:
            raise InputError(f"over the limit of {MAX_BINS:,} different bins; record wider ones")

    def flush(self) -> None:
        if self._waiting:
            sweeps, hops, values = zip(*self._waiting, strict=True)
            with np.errstate(over="ignore"):
                levels = self.convert(list(values)).astype(np.float32)
            self.spool.append(np.array(sweeps), np.array(hops), levels)
        self._waiting, self._size = [], 0


class Problems:
    """Lines that were skipped, by cause. Only the first few are remembered."""

    def __init__(self) -> None:
        self._lines: dict[str, list[int]] = {}
        self._counts: Counter[str] = Counter()

    def add(self, cause: str, line: int, count: int = 1) -> None:
        self._counts[cause] += count
        lines = self._lines.setdefault(cause, [])
        if len(lines) < 5:
            lines.append(line)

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
        return f"line{'s' * (count > 1)} {', '.join(map(str, lines))}{more}"


class TimestampParser:
    """Seconds from a recorder's dates and times. Only differences matter.

    So 01/02/2024 needs no guess: a date that is not written year first counts as the next day
    when it changes.
    """

    def __init__(self) -> None:
        self._date = ""
        self._day = 0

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
        return self._day * _DAY + hour * 3600 + int(minutes) * 60 + float(seconds or 0)


def level(text: str) -> float:
    """A power value. Whatever is no number, such as the `-1.#J` of Windows builds, is unknown."""
    try:
        return float(text)
    except ValueError:
        return float("nan")
