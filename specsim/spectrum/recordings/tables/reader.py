"""A table of time by channel, as people publish them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

import numpy as np

from specsim.core.errors import InputError
from specsim.core.text import printable
from specsim.spectrum.per_channel import check_count
from specsim.spectrum.recordings.sweeps import ArrayFile, Levels
from specsim.spectrum.recordings.tables.heading import Heading, cell_value
from specsim.spectrum.recordings.text import Row, cached_per_file, read_rows

_LISTS = re.compile(r"(?:channel|chan|freq|frequency)(?:[\s_(\[]+[kmg]?hz[)\]]?)?", re.IGNORECASE)
_SAMPLE_ROWS = 100
_CELLS_PER_CHUNK = 1 << 14


@dataclass(frozen=True, eq=False)
class ParsedTable:
    titles: list[str] | None
    """The header of the channels' columns, if there is one."""
    columns: int
    rows: int
    interval: float | None
    """The seconds between rows, if the table gives them."""
    arrays: ArrayFile
    notes: tuple[str, ...]

    def blocks(self, part: range) -> Iterator[Levels]:
        first = 0
        for (block,) in self.arrays:
            yield block[max(part.start - first, 0) : max(part.stop - first, 0)]
            first += len(block)


@cached_per_file
def read_table(path: Path, *, binary: bool, header: bool | None) -> ParsedTable:
    rows = read_rows(path)
    heading = Heading.of(list(islice(rows, _SAMPLE_ROWS)), binary=binary, header=header)
    if not heading.body:
        raise InputError(
            f"{path}: there are no rows of values in it; write them like 0,1 or -80,-65"
        )
    if heading.width > 1 and (title := next(filter(_LISTS.fullmatch, heading.titles or ()), None)):
        raise InputError(
            f"{path}: the column '{printable(title)}' seems to list channels; give each channel "
            "a column of its own, and each moment a row"
        )
    axes = heading.axes(binary=binary)
    columns = [column for column in range(heading.width) if column not in axes]
    if not columns:
        raise InputError(f"{path}: it has only columns of times or indices")
    check_count(len(columns))
    reader = _Cells(path, heading, columns, binary)
    body = (row for row in chain(heading.body, rows) if header or row.cells != heading.titles)
    arrays, count = ArrayFile(), 0
    while chunk := list(islice(body, max(1, _CELLS_PER_CHUNK // len(columns)))):
        arrays.append(reader.values(chunk))
        count += len(chunk)
    notes = [] if heading.titles else ["No header was found, so the first row is read as values."]
    if axes:
        left_out = ", ".join(map(heading.title, axes))
        notes.append(
            f"These columns are read as time, an index or remarks, and skipped: {left_out}."
        )
    titles = heading.titles and [heading.titles[column] for column in columns]
    return ParsedTable(titles, len(columns), count, heading.interval(axes), arrays, tuple(notes))


@dataclass
class _Cells:
    """Turns rows into numbers. A cell that is empty, or missing from a short row, is a gap."""

    path: Path
    heading: Heading
    columns: list[int]
    binary: bool

    def values(self, rows: list[Row]) -> Levels:
        width = self.heading.width
        padded = (row.cells if len(row.cells) == width else self._pad(row, width) for row in rows)
        cells = [row[column] for row in padded for column in self.columns]
        try:
            values = np.array(cells, np.float64)
        except ValueError:
            values = np.array([self._one(rows, place, cell) for place, cell in enumerate(cells)])
        wrong = (values != 0) & (values != 1) & ~np.isnan(values)
        if self.binary and wrong.any():
            place = int(wrong.argmax())
            advice = "is neither 0 nor 1; for signal levels, set `values` to `power`"
            raise self._error(rows, place, f"'{cells[place]}' {advice}")
        with np.errstate(over="ignore"):
            return values.astype(np.float32).reshape(len(rows), -1)

    def _pad(self, row: Row, width: int) -> list[str]:
        if len(row.cells) > width:
            message = f"the row has {len(row.cells)} cells in a table of {width} columns"
            raise InputError(f"{self.path}:{row.line}: {message}; remove what does not belong")
        return row.cells + [""] * (width - len(row.cells))

    def _one(self, rows: list[Row], place: int, cell: str) -> float:
        try:
            return cell_value(cell)
        except InputError as error:
            raise self._error(rows, place, str(error)) from error
        except ValueError as error:
            advice = "is not a number; leave a cell empty where nothing was measured"
            raise self._error(rows, place, f"'{cell[:40]}' {advice}") from error

    def _error(self, rows: list[Row], place: int, message: str) -> InputError:
        row, index = divmod(place, len(self.columns))
        title = self.heading.title(self.columns[index])
        return InputError(f"{self.path}:{rows[row].line}: {printable(f'{title}: {message}')}")
