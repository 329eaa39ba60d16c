"""A table of time by channel, as people publish them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from specsim.core.errors import InputError
from specsim.core.text import printable
from specsim.spectrum.recordings.sweeps import ArrayFile, Levels
from specsim.spectrum.recordings.tables.cells import (
    cell_value,
    is_value,
    split_at_decimal_commas,
    table_rows,
)
from specsim.spectrum.recordings.tables.heading import (
    SAMPLE_ROWS,
    TIMED_ROWS,
    Heading,
    are_channel_numbers,
)
from specsim.spectrum.recordings.text import Row, cached_per_file

NOT_BINARY = "is neither 0 nor 1; for signal levels, set `values` to `power`"
_CELLS_PER_CHUNK = 1 << 14


@dataclass(frozen=True, eq=False)
class ParsedTable:
    titles: list[str] | None
    """The header of the channels' columns, if there is one."""
    columns: int
    rows: int
    interval: float | None
    """The seconds between rows, if the table gives them."""
    arrays: Iterable[Sequence[Levels]]
    notes: tuple[str, ...]

    def blocks(self, part: range) -> Iterator[Levels]:
        first = 0
        for (block,) in self.arrays:
            yield block[max(part.start - first, 0) : max(part.stop - first, 0)]
            first += len(block)


@cached_per_file
def read_table(
    path: Path, *, binary: bool, header: bool | None, encoding: str | None = None
) -> ParsedTable:
    rows = table_rows(path, encoding)
    sample = list(islice(rows, SAMPLE_ROWS))
    heading = Heading.of(sample, binary=binary, header=header)
    if not heading.body:
        raise InputError(
            f"{path}: there are no rows of values in it; write bare numbers, like 0,1 or -80,-65"
        )
    _refuse_values_as_header(path, heading, sample)
    first = heading.body[0]
    # Two bare columns of positive whole numbers are taken as they stand.
    suspect = first is not sample[0] or not first.cells[0].isdigit()
    if suspect and not (binary or heading.titles) and split_at_decimal_commas(heading.body):
        raise InputError(
            f"{path}:{first.line}: the rows may hold one number with a decimal comma, or two "
            "numbers; write decimal points, or give each of the two columns a title"
        )
    axes = heading.axes(binary=binary)
    try:
        columns = heading.channels(axes)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    reader = _Cells(path, heading, columns, binary)
    body = (row for row in chain(heading.body, rows) if header or row.cells != heading.titles)
    arrays, count = ArrayFile(), 0
    times: dict[int, list[str]] = {axis: [] for axis in axes}
    while chunk := list(islice(body, max(1, _CELLS_PER_CHUNK // len(columns)))):
        arrays.append(reader.values(chunk))
        for axis, cells in times.items():
            timed = chunk[: TIMED_ROWS - len(cells)]
            cells.extend("".join(row.cells[axis : axis + 1]) for row in timed)
        count += len(chunk)
    notes = [] if heading.titles else ["No header was found, so the first row is read as values."]
    notes += heading.skipped(axes)
    titles = heading.titles and [heading.titles[column] for column in columns]
    return ParsedTable(titles, len(columns), count, heading.interval(times), arrays, tuple(notes))


def _refuse_values_as_header(path: Path, heading: Heading, sample: list[Row]) -> None:
    """A first row of values with a mistyped time would displace the header above it."""
    for above, row in pairwise(sample):
        if row.cells is heading.titles and len(above.cells) == len(row.cells) > 1:
            numbers = row.cells[1:]
            if all(map(is_value, numbers)) and not are_channel_numbers(numbers):
                problem = f"'{printable(row.cells[0][:40])}' is no value, in a row of values"
                raise InputError(f"{path}:{row.line}: {problem}; correct it, or remove the row")


def not_binary(values: NDArray[Any]) -> NDArray[np.bool_]:
    wrong: NDArray[np.bool_] = (values != 0) & (values != 1) & ~np.isnan(values)
    return wrong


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
        if self.binary and (wrong := not_binary(values)).any():
            place = int(wrong.argmax())
            raise self._error(rows, place, f"'{cells[place]}' {NOT_BINARY}")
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
