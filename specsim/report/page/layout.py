"""How a table is arranged, so that it fits a phone and a sheet of A4 without losing anything."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from io import StringIO
from itertools import groupby, pairwise
from typing import Any, NamedTuple

from specsim.report.inputs import InputNames
from specsim.study.analysis import latex
from specsim.study.analysis.audit_table import Leak
from specsim.study.analysis.export import write_rows

MAX_ROWS = 500
MAX_SAVED_ROWS = 5000

_PRINTED_WIDTH = 104
"""The characters that fit across A4, in the size that tables are printed in."""
_ROWS_TOGETHER = 14
_LONG_WORD = 20
_LONG_TEXT = 32
_NUMBER = re.compile("[-+<>\N{EN DASH}\N{MULTIPLICATION SIGN}]?(\\d.*)?")


class Download(NamedTuple):
    """A file that the page carries inside it."""

    name: str
    content: bytes

    @classmethod
    def of_text(cls, name: str, text: str) -> "Download":
        return cls(name, text.encode(errors="backslashreplace"))

    @classmethod
    def of_csv(cls, stem: str, lines: Iterable[Iterable[Any]]) -> "Download":
        columns, *rows = lines
        write_rows(text := StringIO(), list(columns), rows)
        return cls.of_text(f"{stem}.csv", text.getvalue())

    @property
    def format(self) -> str:
        return self.name.rpartition(".")[2].upper()


class PageRow(NamedTuple):
    group: str
    """What it shares with its neighbours, such as a sweep point. It heads them, once."""
    name: str
    cells: Sequence[str]


@dataclass(frozen=True)
class PageTable:
    stem: str
    """The name of the file that a reader can save from it."""
    name: str
    """The heading of the rows' names."""
    columns: Mapping[str, str]
    """The other headings, each with its meaning if it needs one."""
    rows: Sequence[PageRow]
    title: str = ""
    whole: Sequence[Iterable[Any]] = ()
    """The headings and the rows for a further file, if there is more than the table shows."""
    name_meaning: str = ""
    ungrouped: Sequence[Sequence[str]] = ()
    """The headings and the rows for its files, if each part of a group can have a column."""

    @property
    def headers(self) -> list[str]:
        return [self.name, *self.columns]

    @property
    def legend(self) -> dict[str, str]:
        """Columns of one meaning share an entry."""
        alike = groupby(self.columns, key=self.columns.__getitem__)
        legend = {self.name: self.name_meaning} if self.name_meaning else {}
        legend |= {", ".join(headings): meaning for meaning, headings in alike if meaning}
        if any(isinstance(cell, Leak) for row in self.rows for cell in row.cells):
            legend["bold red"] = "A leak: more than guessing would give."
        return legend

    @property
    def caption(self) -> str:
        count = len(self.rows)
        held = "them all" if count <= MAX_SAVED_ROWS else f"the first {MAX_SAVED_ROWS:,}"
        cut = f"These are the first {MAX_ROWS} of {count:,} rows, and the files have {held}."
        return cut if count > MAX_ROWS else ""

    def downloads(self, inputs: InputNames) -> dict[str, Download]:
        """By the text of their links."""

        def named(lines: Sequence[Iterable[Any]]) -> list[list[Any]]:
            kept = lines[: 1 + MAX_SAVED_ROWS]
            return [[inputs.in_text(it) if isinstance(it, str) else it for it in r] for r in kept]

        first = 0 if any(row.group for row in self.rows) else 1
        grouped = ([row.group, row.name, *row.cells][first:] for row in self.rows)
        headers, *rows = lines = named(
            self.ungrouped or [["where", *self.headers][first:], *grouped]
        )
        keys, stem = len(headers) - len(self.columns), self.stem + "-shown" * bool(self.whole)
        files = {
            "CSV": Download.of_csv(stem, lines),
            "LaTeX": Download.of_text(f"{stem}.tex", latex.tabular(headers, rows, keys)),
        }
        if self.whole:
            files["CSV with all its data"] = Download.of_csv(self.stem, named(self.whole))
        return files

    @property
    def blocks(self) -> Iterator[tuple[str, bool, list[PageRow]]]:
        """Rows that stay together on paper, with their group, and whether they continue it."""
        for group, members in groupby(self.rows[:MAX_ROWS], key=lambda row: row.group):
            rows = list(members)
            for start in range(0, len(rows), _ROWS_TOGETHER):
                yield group, start > 0, rows[start : start + _ROWS_TOGETHER]

    @property
    def parts(self) -> Iterator[list[int]]:
        """The columns of `cells`, in parts that each fit on paper."""
        rows = [(row.name, *row.cells) for row in self.rows[:MAX_ROWS]]
        widths = list(map(_least_width, zip(self.headers, *rows, strict=True)))
        return ([at - 1 for at in part] for part in latex.column_parts(widths, 1, _PRINTED_WIDTH))

    @property
    def numeric(self) -> list[bool]:
        columns = zip(*(row.cells for row in self.rows[:MAX_ROWS]), strict=True)
        return [all(map(_NUMBER.fullmatch, column)) for column in columns]


def keyed_table(
    stem: str, keys: Sequence[str], meanings: Mapping[str, str], texts: Sequence[Sequence[str]]
) -> PageTable:
    """Rows that begin with these keys. One key names them, and the others head their groups.

    It is the last key that leaves several rows in a group. Without one, all keys are columns.
    """
    columns = {heading: meaning for heading, meaning in meanings.items() if heading not in keys}
    for name in reversed(range(len(keys))):
        others = [(at, key) for at, key in enumerate(keys) if at != name]
        rows = [
            PageRow(
                ", ".join(f"{key} = {row[at]}" for at, key in others), row[name], row[len(keys) :]
            )
            for row in texts
        ]
        if any(one.group == following.group for one, following in pairwise(rows)):
            return PageTable(stem, keys[name], columns, rows, ungrouped=[[*keys, *columns], *texts])
    rows = [PageRow("", name, cells) for name, *cells in texts]
    return PageTable(stem, keys[0], dict.fromkeys(keys[1:], "") | columns, rows)


def is_long(text: str) -> bool:
    """Such text may be broken anywhere, and so never widens its column."""
    return len(text) > _LONG_TEXT or any(len(word) > _LONG_WORD for word in text.split())


def _least_width(column: Sequence[str]) -> int:
    """A heading wraps at its spaces, and a column has a margin of two characters."""
    heading, *cells = column
    return 2 + max(
        _LONG_WORD if is_long(text) else len(text) for text in (*heading.split(), *cells)
    )
