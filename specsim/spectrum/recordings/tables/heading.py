"""Which row of a table is its header, and which columns hold time or an index."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from specsim.core.errors import InputError
from specsim.core.streams import Floats
from specsim.core.text import printable
from specsim.core.units import TIME
from specsim.spectrum.per_channel import check_count
from specsim.spectrum.recordings.sweeps import DAY, TimestampParser, in_days, level, mean_step
from specsim.spectrum.recordings.tables.cells import DATE_OR_TIME, is_value
from specsim.spectrum.recordings.text import Row

_AXIS = re.compile(
    r"#?\s*(?:(?:date.?)?time(?:.?stamp|.?slot)?|t|ts|date|elapsed|seconds|index|idx|id|row|slot"
    r"|sample|step|sweep|no\.?|unnamed: 0)(?:[\s_/(\[]+(?P<unit>[^\W\d_]+)[)\]]?)?|#|",
    re.IGNORECASE,
)
_LISTS = re.compile(
    r"#?\s*(?:cent(?:er|re).?)?(?:channel|chan|freq|frequency|f(?=[\s_(\[]+[kmg]?hz))"
    r"(?:[\s_/(\[]*(?:[kmg]?hz|id|no\.?|num|number)[)\]]?)?",
    re.IGNORECASE,
)

SAMPLE_ROWS = 100
TIMED_ROWS = 20_000  # so that stamps in whole seconds tick often, even at 1,000 rows a second


@dataclass(frozen=True)
class Heading:
    """What the first rows of a table show."""

    titles: list[str] | None
    body: list[Row]

    @classmethod
    def of(cls, sample: list[Row], *, binary: bool, header: bool | None) -> Self:
        """Drops titles above the header. `header` settles the role of a first row of numbers."""
        first = next((index for index, row in enumerate(sample) if _holds_values(row.cells)), None)
        if first is None:
            return cls(None, [])
        body = sample[first:]
        usual = Counter(len(row.cells) for row in body).most_common(1)[0][0]
        above = sample[first - 1].cells if first else []
        if first > 1 and _holds_units(above) and len(sample[first - 2].cells) >= len(above):
            above = sample[first - 2].cells
        if len(above) >= usual:
            return cls(above, body)
        if len(above) == usual - 1 > 1:  # R writes no title over its row names
            return cls(["", *above], body)
        if header or (header is None and _numbers_channels(body, binary=binary)):
            return cls(body[0].cells, body[1:])
        return cls(None, body)

    @property
    def width(self) -> int:
        return len(self.titles) if self.titles else max(len(row.cells) for row in self.body)

    def title(self, column: int) -> str:
        return (self.titles and self.titles[column]) or f"column {column + 1}"

    def axes(self, *, binary: bool) -> list[int]:
        """The columns that are no channel: time or an index, by title or content, and remarks."""
        axes: list[int] = []
        width, series = self.width, self._series()
        for column in range(width):
            title = self.titles[column] if self.titles else "untitled"
            named = _AXIS.fullmatch(title) and column not in series
            if len(axes) == column < width - 1:
                found = bool(named) or _is_clock(self._column(column), binary=binary)
            else:  # away from the front, `t` or `t_a` is as likely a channel
                found = bool(named) and title.lower().startswith(("time", "date", "index"))
            if found or _is_remarks(self._column(column)):
                axes.append(column)
        return axes

    def _series(self) -> set[int]:
        """Columns whose titles differ only in a last word, as `slot_a` and `slot_b` do."""
        stems: dict[str, list[int]] = {}
        for column, title in enumerate(self.titles or ()):
            named = _AXIS.fullmatch(title)
            if named and named["unit"] and not _is_clock(self._column(column), binary=True):
                stems.setdefault(title[: named.start("unit")].lower(), []).append(column)
        return {column for columns in stems.values() if len(columns) > 1 for column in columns}

    def channels(self, axes: list[int]) -> list[int]:
        """The columns that are left."""
        if self.width > 1 and (title := next(filter(_LISTS.fullmatch, self.titles or ()), None)):
            raise InputError(
                f"the column '{printable(title)}' seems to list channels; give each channel "
                "a column of its own, or read the file as a `recording`, without `values`"
            )
        columns = [column for column in range(self.width) if column not in axes]
        if not columns:
            raise InputError("it has only columns of times or indices")
        check_count(len(columns))
        return columns

    def skipped(self, axes: list[int]) -> list[str]:
        left_out = ", ".join(map(self.title, axes))
        note = f"These columns are read as time, an index or remarks, and skipped: {left_out}."
        return [note] if axes else []

    def interval(self, axes: Mapping[int, list[str]]) -> float | None:
        """The step of clock times, of a spreadsheet's days, or of a column such as `time_ms`."""
        for axis, cells in axes.items():
            named = _AXIS.fullmatch(self.title(axis))
            unit = named and TIME.units.get((named["unit"] or "").lower())
            counts = np.array(_numbers(cells))
            size = unit or (DAY if in_days(counts) else None)
            times = counts * float(size) if size else _clock_times(cells)
            if step := mean_step(np.diff(times)):
                return float(f"{step:.6g}")
        return None

    def _column(self, column: int) -> list[str]:
        return [row.cells[column] for row in self.body if column < len(row.cells)]


def _holds_values(cells: list[str]) -> bool:
    """A row with a mistyped value still does, so that it is reported and not taken for a title."""
    filled = [cell for cell in cells if cell]
    begins = is_value(cells[0]) and not (cells[0] and _AXIS.fullmatch(cells[0]))
    return begins and 2 * sum(map(is_value, filled)) >= len(filled)


def _holds_units(cells: list[str]) -> bool:
    return cells[-1].strip("[]()").lower() in ("db", "dbm", "dbfs")


def _numbers(cells: list[str]) -> list[float]:
    return [level(cell.replace(",", ".")) for cell in cells]


def _clock_times(cells: list[str]) -> Floats:
    return np.array(list(map(TimestampParser().stamp, cells)))


def _rises(numbers: list[float]) -> bool:
    return all(before < after for before, after in pairwise(numbers))


def are_channel_numbers(cells: list[str]) -> bool:
    numbers = _numbers(cells)
    return _rises(numbers) and numbers[0] >= 0 and numbers[-1] > 1


def _numbers_channels(rows: list[Row], *, binary: bool) -> bool:
    """Whether the first row holds channel numbers or frequencies: rising, and unlike the values."""
    first = _numbers([cell for cell in rows[0].cells if cell])
    if len(first) < 2 or not _rises(first):
        return False
    if binary:
        return first[-1] > 1
    below = [value for row in rows[1:] for value in _numbers(row.cells[1:])]
    return first[0] >= 0 and bool(below) and not any(value >= 0 for value in below)


def _is_remarks(cells: list[str]) -> bool:
    words = [cell for cell in cells if cell]
    return len(words) > 1 and all(cell[0].isalpha() and not is_value(cell) for cell in words)


def _is_clock(cells: list[str], *, binary: bool) -> bool:
    if cells and all(map(DATE_OR_TIME.match, cells)):
        return True
    return len(cells) >= (3 if binary else 8) and _rises(_numbers(cells))
