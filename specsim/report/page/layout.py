"""How a table is arranged, so that it fits a phone and a sheet of A4 without losing anything."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from math import ceil
from typing import NamedTuple

MAX_ROWS = 500

_PRINTED_WIDTH = 104
"""The characters that fit across A4, in the size that tables are printed in."""
_LONG_WORD = 20
_LONG_TEXT = 32
_NUMBER = re.compile("[-+<>\N{EN DASH}\N{MULTIPLICATION SIGN}]?(\\d.*)?")


class Download(NamedTuple):
    """A file that the page carries inside it."""

    name: str
    content: bytes


class Leak(str):
    """A cell that stands out."""

    __slots__ = ()


class PageRow(NamedTuple):
    group: str
    """What it shares with its neighbours, such as a sweep point. It heads them, once."""
    name: str
    cells: Sequence[str]


@dataclass(frozen=True)
class PageTable:
    title: str
    headers: Sequence[str]
    """The first is that of the rows' names."""
    rows: Sequence[PageRow]
    download: Download | None = None
    legend: Mapping[str, str] = field(default_factory=dict)
    caption: str = ""

    @property
    def groups(self) -> list[tuple[str, list[PageRow]]]:
        shown = groupby(self.rows[:MAX_ROWS], key=lambda row: row.group)
        return [(group, list(rows)) for group, rows in shown]

    @property
    def parts(self) -> Iterator[list[int]]:
        """The columns of `cells`, in parts of about one width that each fit on paper."""
        rows = self.rows[:MAX_ROWS]
        columns = zip(self.headers, *((row.name, *row.cells) for row in rows), strict=True)
        names, *widths = map(_least_width, columns)
        room = _PRINTED_WIDTH - names
        even = sum(widths) / max(1, ceil(sum(widths) / room))
        part: list[int] = []
        for column, width in enumerate(widths):
            used = sum(widths[each] for each in part)
            if used >= even or used + width > room:
                yield part
                part = []
            part.append(column)
        yield part

    @property
    def numeric(self) -> list[bool]:
        columns = zip(*(row.cells for row in self.rows[:MAX_ROWS]), strict=True)
        return [all(map(_NUMBER.fullmatch, column)) for column in columns]


def is_long(text: str) -> bool:
    """Such text may be broken anywhere, and so never widens its column."""
    return len(text) > _LONG_TEXT or any(len(word) > _LONG_WORD for word in text.split())


def _least_width(column: Sequence[str]) -> int:
    """A heading wraps at its spaces, and a column has a margin of two characters."""
    heading, *cells = column
    return 2 + max(
        _LONG_WORD if is_long(text) else len(text) for text in (*heading.split(), *cells)
    )
