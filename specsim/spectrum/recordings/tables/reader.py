"""A table of time by channel, as people publish them."""

import re
from collections import Counter
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryFile
from typing import Literal

import numpy as np

from specsim.core.errors import InputError
from specsim.core.limits import MAX_CHANNELS
from specsim.core.text import printable
from specsim.spectrum.per_channel import check_count
from specsim.spectrum.recordings.advice import UnclearError
from specsim.spectrum.recordings.cells import Block, Row, Rows, content, is_one_column, numbers
from specsim.spectrum.recordings.formats.plain import may_be_axis
from specsim.spectrum.recordings.sheet import AXES, SAMPLE_ROWS, RowTimes, Sheet, is_binary, role
from specsim.spectrum.recordings.sweeps import MAX_DECIBELS, Levels, scratch_space, single
from specsim.spectrum.recordings.tables.memory import TableData
from specsim.spectrum.recordings.text import cached_per_file, errors_at, lines_in, read_text
from specsim.spectrum.recordings.times import DAY, Clock, in_days, in_unix, mean_step, run_backwards

TableLayout = Literal["rows", "columns"]
Index = Literal["doubtful", "other"]  # of a DataFrame: whether it may number channels

TIMED_ROWS = 20_000  # so that stamps in whole seconds tick often, even at 1,000 rows a second
_MAX_CELLS = MAX_CHANNELS + 100  # with room for columns of times and remarks


class Columns:
    """Which columns of a sheet, from a file or from memory, hold the values of channels."""

    def __init__(
        self, sheet: Sheet, layout: TableLayout | None = None, index: Index | None = None
    ) -> None:
        self._sheet, self._index = sheet, index
        self._stems = [re.split(r"[\W\d_]", sheet.title(it))[0] for it in range(sheet.width)]
        self._alike = Counter(zip(sheet.roles, self._stems, strict=True))
        distinct = len({row.cells[0] for row in sheet.body}) == len(sheet.body)
        series = sheet.width > 1 + bool(sheet.titles) and sheet.has_a_series()
        by_row = layout == "columns" or (distinct and series)
        named, unnamed = by_row and self._lists_channels(0), by_row and self._may_list_channels()
        if unnamed and not layout:
            problem = "its first column may hold times, or the frequency or channel of each row."
            turned = {"layout": "columns"} if sheet.width > 2 else {"type": "recording"}
            raise UnclearError(problem, [{"layout": "rows"}, turned])
        self.turned = layout == "columns" or (named and not layout)
        self.aside = {0} if index or named or unnamed else set()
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
        most = MAX_DECIBELS if sheet.titles or min(lowest) > -50 else 0
        if min(lowest) < 0 and (odd := [it for it in lowest if most < it < np.inf]):
            label = printable(sheet.label(self.kept[lowest.index(odd[0])]))
            problem = f"{label} holds numbers such as {odd[0]:g}, which are no levels; remove it."
            raise UnclearError(problem, [{"type": "recording"}])
        timed = [it for it in sorted(self.aside) if sheet.roles[it] == "time"]
        self._time = RowTimes(sheet, timed or sorted(self.aside)[:1], Clock())
        self._may_be_unix = bool(timed) or not (sheet.title(0) or sheet.roles[0])
        self._times: list[float] = []
        self._names: list[str] = []

    def _lists_channels(self, column: int) -> bool:
        sheet, kind = self._sheet, self._sheet.roles[column]
        if kind not in AXES or re.search(r"(?i)(^|_)[a-z]$|^cent..$", sheet.title(column)):
            return False
        return sheet.roles.count(kind) == 1 < sheet.width and not (sheet.column(column) < 0).any()

    def _may_list_channels(self) -> bool:
        """Whether the first column is an axis, and no title says which way round the table is."""
        sheet, values = self._sheet, self._sheet.column(0)
        first, second = numbers([sheet.title(1), sheet.title(2)])
        across = role(self._stems[1]) in AXES or second - first < first < 1e9
        if sheet.roles[0] or across or (sheet.width == 2 and is_binary(sheet.values[:, 1])):
            return False
        apart = len(values) >= 8 or not (sheet.values[:, 1:] >= values.min(initial=np.inf)).any()
        # Rows that are numbered from 0 or 1 are moments if they are many, or outnumber the titles.
        short = sheet.width > 2 and 1 < len(values) < (sheet.width if sheet.titles else SAMPLE_ROWS)
        counts = short and values[0] in (0, 1) and set(np.diff(values)) <= set(range(1, 10))
        if self._index == "doubtful" or (not self._index and counts and (apart or len(values) > 2)):
            return True
        return apart and may_be_axis(sheet, 0) and not in_days(values)

    def _is_aside(self, column: int, *, leading: bool) -> bool:
        """Whether it holds times, an index, positions or remarks."""
        sheet, values = self._sheet, self._sheet.column(column)
        kind, title, steps = sheet.roles[column], sheet.title(column).lower(), np.diff(values)
        if sheet.contents[column] == "stamp" or kind == "position":
            return True
        if sheet.contents[column] == "text":
            return sum(bool(row.cell(column)) for row in sheet.body) > 1 and not len(values)
        if kind in ("time", "index") and self._alike[kind, self._stems[column]] == 1:
            # Away from the front, `t` is as likely a channel. So are `slot_a` and `slot_b`.
            return leading or title.startswith(("time", "date", "index"))
        if len(values) > 3 and abs(values).min() > 1 and 0 < abs(steps).max() < 0.004:
            return True  # no level creeps along as a latitude does
        enough = len(values) >= (3 if is_binary(sheet.values[:, -1]) else 8)
        counts = enough and ((steps > 0).all() or ((steps < 0).all() and values[-1] >= 0))
        unix_times = (values[:1] > 1e9).any()
        return leading and bool(counts or unix_times or (sheet.titles and not title))

    def values(self, block: Block, lead: str, *, binary: bool) -> Levels:
        """A cell that is empty, or missing from a short row, is a gap. `lead` begins a place."""
        sheet, row = self._sheet, block.widths.argmax()
        if block.widths[row] > sheet.width:
            problem = f"the row has {block.widths[row]} cells in a table of {sheet.width} columns"
            raise InputError(f"{lead}{block.lines[row]}: {problem}; remove what does not belong")
        values = numbers(cells := block.cells.take(self.kept, axis=1))
        for place in np.flatnonzero((values != 0) & (values != 1) if binary else np.isnan(values)):
            if content(str(cell := cells.flat[place])) != "gap":
                row, column = divmod(place, len(self.kept))
                label = sheet.label(self.kept[column])
                raise wrong_cell(f"{lead}{block.lines[row]}: {label}", cell)
        return single(values)

    def note(self, block: Block) -> None:
        """Keeps the times and the names of the first rows."""
        if room := TIMED_ROWS - len(self._times):
            self._times += self._time(block)[:room].tolist()
            self._names += block.cells[:room, 0].tolist() if self.turned else []

    def table(self, cells: Levels) -> TableData:
        """From the values of the kept columns."""
        sheet, aside, times = self._sheet, sorted(self.aside), np.array(self._times)
        titles = [sheet.title(column) for column in self.kept] if sheet.titles else None
        if self._time.bare and self._may_be_unix and in_unix(times):
            times = (times - times[0]).round(6)
        elif self._time.bare:
            times *= DAY if in_days(times) else np.nan
        skipped = ", ".join(map(sheet.label, aside))
        notes = [f"These columns are no channels, and are skipped: {skipped}."] if aside else []
        if self.turned:
            times = np.array(list(map(Clock().stamp, titles or ())))
            prefix = "ch" * (sheet.roles[0] == "channel")
            titles = [prefix * it.isdecimal() + it for it in self._names] if 0 in aside else None
            check_count(len(cells))
            cells = cells.T
            notes = ["Each row is read as a channel, and each column as a moment."]
        if run_backwards(times):
            times, cells = times[::-1], cells[::-1]
            notes.append("The newest row comes first, so the table is read from its end.")
        interval = float(f"{mean_step(np.diff(times)):.6g}") or None
        return TableData(cells, titles, interval, notes)


def table_rows(path: Path, encoding: str | None) -> Rows:
    def is_narrow(row: Row) -> bool:
        """A row that is too wide is refused before the next is split."""
        if len(row.cells) > _MAX_CELLS:
            problem = f"the row has {len(row.cells):,} cells, and the limit is {MAX_CHANNELS:,}"
            raise InputError(f"{path}:{row.line}: {problem} channels; use fewer")
        return True

    return Rows(lines_in(read_text(path, encoding)), path, is_narrow)


@cached_per_file
def read_table(
    path: Path,
    encoding: str | None,
    header: bool | None,
    layout: TableLayout | None,
    *,
    binary: bool,
) -> TableData:
    sheet = Sheet.of(table_rows(path, encoding), header)
    if not sheet.body:
        raise InputError(
            f"{path}: there are no rows of values in it; write bare numbers, like 0,1 or -80,-65"
        )
    # Two bare columns of positive whole numbers are taken as they stand.
    suspect = sheet.above or not sheet.body[0].cells[0].isdigit()
    if suspect and not (binary or sheet.titles) and is_one_column(sheet.body):
        raise InputError(
            f"{path}:{sheet.body[0].line}: the rows may hold one number with a decimal comma, or "
            "two numbers; write decimal points, or give each of the two columns a title"
        )
    with errors_at("file", path):
        columns = Columns(sheet, layout)
    with scratch_space(), TemporaryFile() as file:  # so that a long table need not fit in memory
        for block in sheet.blocks(path, named=columns.turned):
            file.write(columns.values(block, f"{path}:", binary=binary).data)
            columns.note(block)
        file.flush()
        cells = np.asarray(np.memmap(file, np.float32, "r")).reshape(-1, len(columns.kept))
    with errors_at("file", path):
        table = columns.table(cells)
    bare = [] if sheet.titles else ["No header was found, so the first row is read as values."]
    return replace(table, notes=bare + table.notes)


def wrong_cell(place: str, found: str | float) -> InputError:
    cell = found if isinstance(found, str) else f"{found:g}"
    problem = "is not a number; leave a cell empty where nothing was measured"
    if content(cell) == "number":
        problem = "is neither 0 nor 1; for signal levels, set `values` to `power`"
    return InputError(printable(f"{place}: '{cell[:40]}' {problem}"))
