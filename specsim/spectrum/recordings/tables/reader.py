"""A table of time by channel, as people publish them."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import numpy as np

from specsim.core.errors import InputError
from specsim.core.limits import MAX_CHANNELS
from specsim.core.text import printable
from specsim.spectrum.per_channel import check_count
from specsim.spectrum.recordings.advice import UnclearError
from specsim.spectrum.recordings.cells import (
    Row,
    content,
    numbers,
    split_at_decimal_commas,
    split_rows,
    words,
)
from specsim.spectrum.recordings.sheet import AXES, RowTimes, Sheet, is_binary
from specsim.spectrum.recordings.sweeps import MAX_DECIBELS, ArrayFile, Levels
from specsim.spectrum.recordings.text import cached_per_file, errors_at, read_lines
from specsim.spectrum.recordings.times import (
    DAY,
    UNIX_TIMES,
    Clock,
    in_days,
    mean_step,
    run_backwards,
)

TIMED_ROWS = 20_000  # so that stamps in whole seconds tick often, even at 1,000 rows a second
_CELLS_PER_CHUNK = 1 << 14
_MAX_CELLS = MAX_CHANNELS + 100  # with room for columns of times and remarks


@dataclass(frozen=True, eq=False)
class ParsedTable:
    titles: list[str] | None
    """The names of the channels' columns, if there are any."""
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


class Columns:
    """Which columns of a sheet, from a file or from memory, hold the values of channels."""

    def __init__(self, sheet: Sheet, aside: Iterable[int] = ()) -> None:
        self._sheet, self.aside = sheet, set(aside)
        self._stems = Counter((it, *words(sheet.title(n))[:1]) for n, it in enumerate(sheet.roles))
        distinct = len({row.cells[0] for row in sheet.body}) == len(sheet.body)
        by_row = distinct and sheet.width > 2 and sheet.has_a_series()
        self._turned = by_row and self._lists_channels(0)
        """True if each row is a channel, which its first cell names."""
        self.aside |= {0} if self._turned else set()
        for column in (it for it in range(sheet.width) if it not in self.aside):
            if self._lists_channels(column):
                problem = f"the column '{printable(sheet.label(column))}' seems to list channels."
                raise UnclearError(problem, [{"type": "recording"}])
            if self._is_aside(column, leading=len(self.aside) == column < sheet.width - 1):
                self.aside.add(column)
        self.kept = [column for column in range(sheet.width) if column not in self.aside]
        if not self.kept:
            raise InputError("it has only columns of times or indices")
        check_count(len(self.kept))
        lowest = [sheet.column(column).min(initial=np.inf) for column in self.kept]
        if min(lowest) < 0 and (odd := [it for it in lowest if MAX_DECIBELS < it < np.inf]):
            label = printable(sheet.label(self.kept[lowest.index(odd[0])]))
            problem = f"{label} holds numbers such as {odd[0]:g}, which are no levels; remove it."
            raise UnclearError(problem, [{"type": "recording"}])

    def _lists_channels(self, column: int) -> bool:
        sheet, role = self._sheet, self._sheet.roles[column]
        if role not in AXES or re.search(r"(?i)(^|_)[a-z]$|^cent..$", sheet.title(column)):
            return False
        return sheet.roles.count(role) == 1 < sheet.width and not (sheet.column(column) < 0).any()

    def _is_aside(self, column: int, *, leading: bool) -> bool:
        """Whether it holds times, an index, positions or remarks."""
        sheet, values = self._sheet, self._sheet.column(column)
        role, title, steps = sheet.roles[column], sheet.title(column).lower(), np.diff(values)
        if sheet.contents[column] == "stamp" or role == "position":
            return True
        if sheet.contents[column] == "text":
            return sum(bool(row.cell(column)) for row in sheet.body) > 1 and not len(values)
        if role in ("time", "index") and self._stems[role, *words(title)[:1]] == 1:
            # Away from the front, `t` is as likely a channel. So are `slot_a` and `slot_b`.
            return leading or title.startswith(("time", "date", "index"))
        if len(values) > 3 and abs(values).min() > 1 and 0 < abs(steps).max() < 0.004:
            return True  # no level creeps along as a latitude does
        enough = len(values) >= (3 if is_binary(sheet.values[:, -1]) else 8)
        counts = enough and ((steps > 0).all() or ((steps < 0).all() and values[-1] >= 0))
        unix = len(values) and values[0] > UNIX_TIMES[0]
        return leading and bool(counts or unix or (sheet.titles and not title))

    def table(self, blocks: Iterable[Levels], rows: Sequence[Row]) -> ParsedTable:
        """From the values of the kept columns. Once those are read, `rows` has the first rows."""
        sheet, count, columns, arrays = self._sheet, 0, len(self.kept), ArrayFile()
        for block in blocks:
            arrays.append(block)
            count += len(block)
        titles = [sheet.title(column) for column in self.kept] if sheet.titles else None
        aside = sorted(self.aside)
        timed = [it for it in aside if sheet.roles[it] == "time"] or aside[:1]
        time = RowTimes(sheet, timed, Clock())
        times = np.array(list(map(time, rows)))
        if time.bare:
            times *= DAY if in_days(times) else np.nan
        skipped = ", ".join(map(sheet.label, aside))
        notes = [f"These columns are no channels, and are skipped: {skipped}."] if aside else []
        if self._turned:
            times = np.array(list(map(Clock().stamp, titles or ())))
            prefix = "ch" * (sheet.roles[0] == "channel")
            titles = [prefix * row.cells[0].isdecimal() + row.cells[0] for row in rows]
            cells, arrays = np.vstack([it for (it,) in arrays]).T, ArrayFile()
            arrays.append(cells)
            check_count(count)
            count, columns = cells.shape
            notes = ["Each row is read as a channel, and each column as a moment."]
        if run_backwards(times):
            times, stored, arrays = times[::-1], arrays, ArrayFile()
            for (block,) in stored.read(-1):
                arrays.append(block[::-1])
            notes.append("The newest row comes first, so the table is read from its end.")
        interval = float(f"{mean_step(np.diff(times)):.6g}") or None
        return ParsedTable(titles, columns, count, interval, arrays, tuple(notes))


def table_rows(path: Path, encoding: str | None) -> Iterator[Row]:
    """A row that is too wide is refused before the next is split."""
    for row in split_rows(read_lines(path, encoding), path):
        if len(row.cells) > _MAX_CELLS:
            raise InputError(
                f"{path}:{row.line}: the row has {len(row.cells):,} cells, "
                f"which is over the limit of {MAX_CHANNELS:,} channels; use fewer"
            )
        yield row


@cached_per_file
def read_table(
    path: Path, *, binary: bool, header: bool | None, encoding: str | None = None
) -> ParsedTable:
    sheet = Sheet.of(table_rows(path, encoding), header)
    if not sheet.body:
        raise InputError(
            f"{path}: there are no rows of values in it; write bare numbers, like 0,1 or -80,-65"
        )
    # Two bare columns of positive whole numbers are taken as they stand.
    suspect = sheet.above or not sheet.body[0].cells[0].isdigit()
    if suspect and not (binary or sheet.titles) and split_at_decimal_commas(sheet.body):
        raise InputError(
            f"{path}:{sheet.body[0].line}: the rows may hold one number with a decimal comma, or "
            "two numbers; write decimal points, or give each of the two columns a title"
        )
    with errors_at("file", path):
        columns = Columns(sheet)
    first: list[Row] = []

    def blocks() -> Iterator[Levels]:
        rows, end = sheet.rows(path), max(columns.aside, default=-1) + 1
        while chunk := list(islice(rows, max(1, _CELLS_PER_CHUNK // len(columns.kept)))):
            timed = chunk[: TIMED_ROWS - len(first)] if end else []
            first.extend(Row(row.line, row.cells[:end]) for row in timed)
            yield _values(path, sheet, chunk, columns.kept, binary=binary)

    table = columns.table(blocks(), first)
    bare = [] if sheet.titles else ["No header was found, so the first row is read as values."]
    return replace(table, notes=(*bare, *table.notes))


def wrong_cell(place: str, cell: str) -> InputError:
    problem = "is not a number; leave a cell empty where nothing was measured"
    if content(cell) == "number":
        problem = "is neither 0 nor 1; for signal levels, set `values` to `power`"
    return InputError(printable(f"{place}: '{cell[:40]}' {problem}"))


def _values(path: Path, sheet: Sheet, rows: list[Row], kept: list[int], *, binary: bool) -> Levels:
    """A cell that is empty, or missing from a short row, is a gap."""
    width = sheet.width
    for row in rows:
        if len(row.cells) > width:
            problem = f"the row has {len(row.cells)} cells in a table of {width} columns"
            raise InputError(f"{path}:{row.line}: {problem}; remove what does not belong")
        row.cells.extend([""] * (width - len(row.cells)))
    cells = [row.cells[column] for row in rows for column in kept]
    values = numbers(cells)
    for place in np.flatnonzero(~np.isin(values, (0, 1)) if binary else np.isnan(values)):
        if content(cells[place]) != "gap":
            row, column = rows[place // len(kept)], kept[place % len(kept)]
            raise wrong_cell(f"{path}:{row.line}: {sheet.label(column)}", cells[place])
    with np.errstate(over="ignore"):
        return values.astype(np.float32).reshape(len(rows), -1)
