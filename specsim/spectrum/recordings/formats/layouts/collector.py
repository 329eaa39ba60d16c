"""Gathers the sweeps of files in any of the layouts. Frequencies stay in the files' own unit."""

import math
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import IO

import numpy as np

from specsim.core.errors import InputError, SettingError
from specsim.core.streams import Floats
from specsim.core.text import printable
from specsim.core.units import TIME
from specsim.spectrum.recordings.formats.layouts.arrangement import (
    Arrangement,
    LayoutKeys,
    NoLayoutError,
    arrange,
    words,
)
from specsim.spectrum.recordings.formats.layouts.cells import file_rows, number, numbers
from specsim.spectrum.recordings.sweeps import (
    DAY,
    SPREADSHEET_DAYS,
    Hop,
    Scan,
    SweepCollector,
    TimestampParser,
    in_days,
    mean_step,
)
from specsim.spectrum.recordings.text import CutShortError, Row

_SAMPLE_ROWS, _SAMPLE_CELLS = 300, 50_000
_VALUES_PER_BLOCK = 1 << 18
_PACKET_WORDS = {"type", "mac", "ssid", "bssid", "packet", "payload", "crc", "addr", "address"}
_PACKETS = (
    "warning: this may be a log of received packets. Such a log has no rows for idle moments, so "
    "it cannot give idle fractions."
)
_UNEVEN = (
    "warning: many sweeps lack some frequencies, since a sweep ends when a frequency comes again. "
    "Sort the rows by time, and keep one row of one receiver for each frequency in each sweep."
)
_NO_POINT = "it holds no frequency with a level"
_WRONG_COUNT = "the number of values differs from that of the other rows"


class LayoutCollector(SweepCollector[Floats | float]):
    def __init__(self, keys: LayoutKeys, encoding: str | None) -> None:
        super().__init__()
        self._keys, self._encoding = keys, encoding
        self._first: Arrangement | None = None
        self._clock = TimestampParser()
        self._hop_by_axis: dict[bytes, int] = {}
        self._hop_by_point: dict[float, int] = {}
        self._notes: dict[str, None] = {}

    def read(self, path: Path) -> None:
        rows = self._until_cut(file_rows(path, self._encoding, self.skipped))
        sample = _sample(rows)
        try:
            found = arrange(sample, self._keys)
        except NoLayoutError:
            raise
        except InputError as error:
            raise SettingError(f"{path}: {error}", *(error.key or ["file"])) from error
        first = self._first = self._first or found
        if (found.layout, found.unit) != (first.layout, first.unit):
            raise InputError(f"{path}: its layout or unit differs from that of the first file")
        body = chain(found.body, rows)
        {
            "scan": self._read_scan,
            "long": self._read_long,
            "rows": self._read_rows,
            "columns": self._read_columns,
        }[found.layout](body, found)

    def _until_cut(self, rows: Iterator[Row]) -> Iterator[Row]:
        try:
            yield from rows
        except CutShortError:
            self._notes[CutShortError.note] = None

    def _points(
        self, rows: Iterable[Row], found: Arrangement
    ) -> Iterator[tuple[float, float, Row]]:
        last = max(found.frequency, found.level)
        for row in rows:
            cells = row.cells
            if len(cells) > last and 0 <= (frequency := number(cells[found.frequency])) < 1e15:
                yield frequency, number(cells[found.level]), row
            else:
                self.skipped.add(_NO_POINT, row.line)

    def _read_scan(self, rows: Iterable[Row], found: Arrangement) -> None:
        frequencies: list[float] = []
        levels: list[float] = []
        for frequency, level, _ in self._points(rows, found):
            if frequencies and frequencies[0] == frequency != frequencies[-1]:
                self._add_sweep(math.nan, self._hop(np.array(frequencies)), np.array(levels))
                frequencies, levels = [], []
                self._notes[
                    "warning: the frequencies start again within a file, and each pass is read as "
                    "a sweep. If the passes are traces such as max hold, keep only one."
                ] = None
            frequencies.append(frequency)
            levels.append(level)
            self.count_bins(0, pending=len(frequencies))
        if frequencies:
            self._add_sweep(math.nan, self._hop(np.array(frequencies)), np.array(levels))

    def _read_long(self, rows: Iterable[Row], found: Arrangement) -> None:
        in_sweep: set[float] = set()
        count, began = 0, len(self.times)
        seen: Counter[float] = Counter()
        for frequency, level, row in self._points(rows, found):
            if not in_sweep or frequency in in_sweep:
                self.begin_sweep(self._time(row, found))
                seen.update(in_sweep)
                in_sweep.clear()
            in_sweep.add(frequency)
            if (hop := self._hop_by_point.get(frequency)) is None:
                hop = self._hop_by_point[frequency] = len(self._hop_by_point)
                self.count_bins(1)
            self.add(hop, level, 1)
            count += 1
        if count < 0.75 * (len(self.times) - began - 1) * len(seen):
            self._notes[_UNEVEN] = self._notes[_PACKETS] = None
        elif _PACKET_WORDS.intersection(words(" ".join(found.titles))):
            self._notes[_PACKETS] = None

    def _read_rows(self, rows: Iterable[Row], found: Arrangement) -> None:
        header = numbers(found.titles[found.level :])
        end = found.level + np.count_nonzero(header >= 0)
        hop = self._hop(header[header >= 0])
        for row in rows:
            if row.cells == found.titles:
                self.skipped.add("it repeats the header", row.line)
            elif not end <= len(row.cells) <= len(found.titles):
                self.skipped.add(_WRONG_COUNT, row.line)
            elif np.isnan(levels := numbers(row.cells[found.level : end])).all():
                self.skipped.add(_NO_POINT, row.line)
            else:
                self._add_sweep(self._time(row, found), hop, levels)

    def _read_columns(self, rows: Iterable[Row], found: Arrangement) -> None:
        width = Counter(len(row.cells) for row in found.body).most_common(1)[0][0]
        frequencies: list[float] = []

        def by_frequency() -> Iterator[Floats]:
            for frequency, _, row in self._points(rows, found):
                if len(row.cells) != width:
                    self.skipped.add(_WRONG_COUNT, row.line)
                elif np.isnan(levels := numbers(row.cells[found.level :])).all():
                    self.skipped.add(_NO_POINT, row.line)
                else:
                    frequencies.append(frequency)
                    self.count_bins(0, pending=len(frequencies))
                    yield levels

        stamps, hop = found.titles[found.level :], None
        with tempfile.TemporaryFile() as scratch:
            for sweep, levels in enumerate(_transposed(by_frequency(), scratch)):
                hop = self._hop(np.array(frequencies)) if hop is None else hop
                self._add_sweep(self._clock.stamp("".join(stamps[sweep : sweep + 1])), hop, levels)

    def _add_sweep(self, time: float, hop: int, levels: Floats) -> None:
        self.begin_sweep(time)
        self.add(hop, levels, len(levels))

    def _hop(self, frequencies: Floats) -> int:
        if (axis := frequencies.tobytes()) not in self._hop_by_axis:
            self.count_bins(len(frequencies))
        return self._hop_by_axis.setdefault(axis, len(self._hop_by_axis))

    def _time(self, row: Row, found: Arrangement) -> float:
        """From a clock time, with any date and milliseconds beside it, or else from a number."""
        cells = {
            found.title(it) or str(it): row.cells[it] for it in found.times if it < len(row.cells)
        }
        counts = {title: it for title, cell in cells.items() if not math.isnan(it := number(cell))}
        clock = self._clock.stamp(" ".join(cells[it] for it in cells if it not in counts))
        if math.isnan(clock):
            return next((_seconds(count, title) for title, count in counts.items()), math.nan)
        # RF Explorer writes 475 ms as `.475`.
        extra = [count for title, count in counts.items() if "milliseconds" in words(title)]
        return clock + sum(count if count < 1 else count / 1000 for count in extra)

    def convert(self, values: list[Floats | float]) -> Floats:
        return np.array(values) if self._hop_by_point else np.concatenate(values)

    def finish(self) -> Scan:
        assert self._first
        if self._hop_by_point:
            points = np.array(list(self._hop_by_point))
            step = _step(points)
            hops = [_around(point, step) for point in points[:, None]]
        else:
            hops = [_around(axis, _step(axis)) for axis in map(np.frombuffer, self._hop_by_axis)]
        scan = self.scan(hops)
        if len(scan.times) and _has_bare_times(self._first):
            scan = _days_as_seconds(scan)
        notes = (printable(f"The layout is {self._first}."), *scan.notes, *self._notes)
        return replace(
            scan, notes=notes, at_points=True, unit=self._first.unit, linear=self._first.linear
        )


def _sample(rows: Iterator[Row]) -> list[Row]:
    sample, cells = [], 0
    for row in rows:
        sample.append(row)
        cells += len(row.cells)
        if len(sample) == _SAMPLE_ROWS or (cells > _SAMPLE_CELLS and len(sample) > 8):
            break
    return sample


def _step(frequencies: Floats) -> float:
    steps = np.diff(np.unique(frequencies))
    return float(np.median(steps)) if len(steps) else 0.0


def _around(frequencies: Floats, step: float) -> Hop:
    return Hop(frequencies.min() - step / 2, frequencies.max() + step / 2, step, frequencies)


def _has_bare_times(found: Arrangement) -> bool:
    """Whether the times are numbers whose title names no unit."""
    cells = found.body[0].cells
    columns = (it for it in found.times if it < len(cells) and not _time_unit(found.title(it)))
    return any(number(cells[column]) > 0 for column in columns)


def _days_as_seconds(scan: Scan) -> Scan:
    if in_days(scan.times):
        note = "The times are read as a spreadsheet's count of days."
        return replace(scan, times=scan.times * DAY, notes=(*scan.notes, note))
    first, last = SPREADSHEET_DAYS
    if first < scan.times[0] < last and 0 < mean_step(np.diff(scan.times)) < 0.05:
        note = (
            "warning: the times are read as seconds, but may be a spreadsheet's count of days. "
            "If they are, save them as dates with clock times."
        )
        return replace(scan, notes=(*scan.notes, note))
    return scan


def _time_unit(title: str) -> float | None:
    """The seconds in the unit of a title such as `time_ms`."""
    named = words(title.lower().replace("millis", "t ms ").replace("micros", "t us "))[1:]
    return next((float(TIME.units[word]) for word in named if word in TIME.units), None)


def _seconds(count: float, title: str) -> float:
    """Where the title names no unit, Unix times show theirs by their size."""
    if unit := _time_unit(title):
        return count * unit
    return count / next((size for size in (1e9, 1e6, 1e3) if count > 1e9 * size), 1)


def _transposed(rows: Iterator[Floats], scratch: IO[bytes]) -> Iterator[Floats]:
    """The columns of rows that need not fit in memory, by way of blocks in a scratch file."""
    blocks: list[tuple[int, int]] = []
    width = 0
    for first in rows:
        width = len(first)
        more = zip(range(_VALUES_PER_BLOCK // width), rows, strict=False)
        block = np.array([first, *(row for _, row in more)])
        blocks.append((scratch.tell(), len(block)))
        scratch.write(block.T.tobytes())
    size = np.dtype(np.float64).itemsize
    at_once = 1 + _VALUES_PER_BLOCK // max(1, sum(height for _, height in blocks))
    for start in range(0, width, at_once):
        parts = []
        for place, height in blocks:
            scratch.seek(place + start * height * size)
            data = scratch.read(min(at_once, width - start) * height * size)
            parts.append(np.frombuffer(data).reshape(-1, height))
        yield from np.hstack(parts)
