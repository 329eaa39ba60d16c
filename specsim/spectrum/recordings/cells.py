"""Lines into rows of cells, and what a cell holds. Every kind of data file is read this way."""

import csv
import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from functools import lru_cache
from itertools import chain, islice
from typing import Any, Literal, NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from specsim.core.errors import InputError
from specsim.core.streams import Floats, Ints
from specsim.core.units import FREQUENCY
from specsim.spectrum.recordings.times import with_colons

T = TypeVar("T", bound=Sized)
_NUMBER = re.compile(
    r"([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)\s*(?:[kmg]?hz|db\S*|(?:\s[-+]?[\d.]+)+)?", re.I
)
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([,. '])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d+)?(?![\d.,])")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}(?![\d.,:])")
_COMMA_NUMBER = re.compile(r"[-+\N{MINUS SIGN}]?\d+(?:,\d+(?:e[-+]?\d+)?)?\s*(?:%|db\S*)?", re.I)
_STAMP = re.compile(r"(?!.*(?::\w\w){5}).*\d:\d\d|\d+[-/.]\w+[-/.]\d+$|(?:\d+ \w+|\w+ \d+,?) \d{4}")
_SWALLOWED_ROWS = re.compile(r"\d\n+[-\d].{,2000}\d\n+[-\d]")  # and not the lines of a remark
_CELLS_PER_CHUNK = 1 << 14
_TRUTHS = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0}
_GAPS = {"", "na", "nan", "-nan", "n/a", "#n/a", "null", "none", "-", "?"}


class Row(NamedTuple):
    line: int
    cells: list[str]

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


class Block(NamedTuple):
    """Many rows, as a table of one width."""

    lines: Ints
    widths: Ints
    """How many cells each row had before it was cut or filled up."""
    cells: NDArray[Any]
    """Each is text, or a number that has been parsed already."""

    @classmethod
    def of(cls, rows: Sequence[Row], width: int) -> Self:
        lines, widths = [row.line for row in rows], [len(row.cells) for row in rows]
        cells = np.array([(row.cells + [""] * width)[:width] for row in rows], object)
        return cls(np.array(lines, int), np.array(widths, int), cells.reshape(len(rows), width))


def opening(items: Iterator[T], size: Callable[[T], int] = len, most: int = 400) -> list[T]:
    """Takes enough lines or rows to get past an instrument's settings, and few if they are long."""
    taken, total = [], 0
    for item in islice(items, most):
        taken.append(item)
        if (total := total + size(item)) > 30_000 and len(taken) > 8:
            break
    return taken


class Rows(Iterator[Row]):
    """The rows that hold something, without `#` comments and without empty cells at their ends.

    `keep` is asked of each row that is split singly. It may also refuse the file.
    """

    def __init__(
        self, lines: Iterator[str], name: object, keep: Callable[[Row], bool], start: int = 1
    ) -> None:
        first = opening(lines)
        sample = [line[:2000] for line in first if re.match(r"(?![#!]).*\d", line)][-60:]
        self._name, self._keep, self._next_line = name, keep, start
        self._separator = _separator(sample)
        self._mark = _decimal_mark(sample, self._separator, name)
        self._lines = chain(first, lines)
        self._rows = self._split(self._lines)

    def __next__(self) -> Row:
        return next(self._rows)

    def in_chunks(
        self, numeric: Sequence[bool], accept: Callable[[Block], bool]
    ) -> Iterator[Block | list[Row]]:
        """The remaining rows: parsed if the `numeric` columns hold bare numbers, or else split."""
        while lines := opening(self._lines, most=1 + _CELLS_PER_CHUNK // len(numeric)):
            end = self._next_line + len(lines)
            if (block := self._parsed(lines, numeric)) and accept(block):
                self._next_line = end
                yield block
            else:
                yield list(self._split(chain(lines, self._lines), end))

    def _parsed(self, lines: list[str], numeric: Sequence[bool]) -> Block | None:
        # NumPy would keep a quote that follows a space, and close one that is left open.
        odd_quotes = ' "' in (text := "".join(lines)) or text.count('"') % 2
        ended, ends = text.endswith("\n"), f"{self._separator} \n"
        lines = [line.rstrip(ends) for line in lines]
        if odd_quotes or not (ended and any(lines) and any(numeric)):
            return None
        read = (lambda cell: float(cell.replace(",", "."))) if self._mark == "," else float
        how: dict[str, Any] = {"comments": None, "quotechar": '"', "ndmin": 2}
        if read is not float or not all(numeric):
            readers = {at: read if it else str.strip for at, it in enumerate(numeric)}
            how |= {"dtype": float if all(numeric) else object, "converters": readers}
        separator = None if self._separator == " " else self._separator
        try:
            cells = np.loadtxt(lines, delimiter=separator, **how)
        except ValueError:
            return None
        filled = self._next_line + np.flatnonzero(np.fromiter(map(len, lines), int))
        whole = cells.shape == (len(filled), len(numeric))
        return Block(filled, np.full(len(cells), len(numeric)), cells) if whole else None

    def _split(self, lines: Iterable[str], end: float = math.inf) -> Iterator[Row]:
        """Up to the line `end`, or past it if a quoted cell goes on."""
        start, has_ended = self._next_line, False

        def each_line() -> Iterator[str]:
            nonlocal has_ended
            yield from lines
            has_ended = True  # a row that comes after this has an open quote

        reader = csv.reader(each_line(), delimiter=self._separator, skipinitialspace=True)
        try:
            for cells in map(_trimmed, reader):
                first, self._next_line = self._next_line, start + reader.line_num
                row = Row(self._next_line - 1, cells)
                if row.line > first and (has_ended or any(map(_SWALLOWED_ROWS.search, cells))):
                    raise InputError(f"{self._name}:{first}: a quote is left open; remove it")
                if self._mark != "," and "," in "".join(cells):
                    place = f"{self._name}:{row.line}"
                    cells[:] = (_ungrouped(it, self._mark, place) for it in cells)
                if (len(cells) > 1 or (cells and cells[0][0] != "#")) and self._keep(row):
                    yield row
                if self._next_line >= end:
                    return
        except csv.Error as error:
            raise InputError(f"{self._name}: this is not a table of values: {error}") from error


def _trimmed(row: list[str]) -> list[str]:
    cells = list(map(str.strip, row))
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _separator(sample: list[str]) -> str:
    """The first that splits most lines. The comma comes late, as it may be the decimal mark."""
    spaced = all(map(_COMMA_NUMBER.fullmatch, "".join(sample[-3:]).split()))
    for separator in ";\t| ," if spaced else ";\t|, ":
        split = [len(row) > 1 for row in csv.reader(map(str.strip, sample), delimiter=separator)]
        if any(split) and 2 * sum(split) >= len(split):
            return separator
    return ","


def _decimal_mark(sample: list[str], separator: str, name: object) -> str | None:
    """As the file's other numbers show it, to settle what 470,250 means."""
    rows = csv.reader(sample, delimiter=separator, skipinitialspace=True)
    cells = (it for row in map(_trimmed, rows) for it in row[:50] if not _THOUSANDS.match(it))
    plain = [it for it in cells if content(it) == "number"]
    if any("," in cell and _COMMA_NUMBER.fullmatch(cell) for cell in plain):
        dotted = [it for it in plain if it.count(".") == 1 and "," not in it]
        if dotted and all(_THOUSANDS.match(it.replace(".", ",")) for it in dotted):
            raise _ambiguous(dotted[0], ".", name)
        return ","
    if any(cell.count(".") == 1 or cell.count(",") > 1 for cell in plain):
        return "."
    return None if separator == "," else ","


def _ungrouped(cell: str, mark: str | None, place: str) -> str:
    if not _THOUSANDS.match(cell):
        return cell
    if mark is None:
        raise _ambiguous(cell, ",", place)
    return cell.replace(",", "")


def _ambiguous(cell: str, sign: str, place: object) -> InputError:
    either = f"{cell.replace(sign, '')} or {cell.replace(sign, '.' if sign == ',' else ',')}"
    return InputError(f"{place}: '{cell}' may mean {either}; write one of those")


def is_one_column(rows: list[Row]) -> bool:
    """Whether two columns could as well be one column of numbers such as -91,6."""
    lines = [",".join(row.cells) for row in rows if content(row.cells[0]) != "gap"]
    return "," in "".join(lines) and all(map(_COMMA_NUMBER.fullmatch, lines))


@lru_cache(4096)  # the cells of a file repeat
def number(cell: str) -> float:
    """The number in a cell such as `-80`, `-80,5 dBm` or `1,470.25`, or else NaN."""
    try:
        return float(cell)
    except ValueError:
        cell = unicodedata.normalize("NFKC", cell[:100]).replace("\N{MINUS SIGN}", "-").strip()
    cell = re.sub(r"^\((\d.*)\)$|^(\d.*)-$", r"-\1\2", cell)  # as accountants write a minus
    grouped = _GROUPED.match(cell)
    if grouped and (grouped[1] not in ",." or sum(map(grouped[0].count, ",.")) > 1):
        cell = grouped[0].replace(grouped[1], "") + cell[grouped.end() :]
    found = _NUMBER.fullmatch(cell.replace(",", "."))  # of several traces in a cell, the first
    return float(found[1]) if found else _TRUTHS.get(cell.lower(), math.nan)


def numbers(cells: ArrayLike, read: Callable[[str], float] = number) -> Floats:
    try:
        return np.array(cells, np.float64)
    except ValueError:
        texts = np.asarray(cells, object)
        return np.array(list(map(read, texts.flat))).reshape(texts.shape)


@lru_cache(4096)
def content(cell: str) -> Literal["number", "stamp", "text", "gap"]:
    if not math.isnan(number(cell := with_colons(cell))):
        return "number"
    return "gap" if cell.lower() in _GAPS else "stamp" if _STAMP.match(cell[:60]) else "text"


def words(title: str) -> list[str]:
    """`Frequency_Hz`, `freq [Hz]` and `freqHz` all end in the word `hz`."""
    spaced = re.sub(r"([kKMG]?Hz|dB\w*|(?<=[a-z]{2})[A-Z][a-z]{2,})", r" \1", title[:200])
    return re.findall(r"[^\W\d_]+", spaced.lower())


def unit_in(text: str) -> str | None:
    """The unit of frequency that a cell or a title names."""
    named = words(text)
    return next((unit for unit in FREQUENCY.units if unit.lower() in named), None)


@lru_cache(4096)
def frequency(cell: str, unit: str | None = None) -> float:
    """A place on the axis: a number, or a channel such as ch11. A cell's own unit is converted."""
    try:
        return float(cell)
    except ValueError:
        value, own = number(re.sub(r"(?i)^ch(?:annel)?[ _]?", "", cell)), unit_in(cell)
    sizes = FREQUENCY.units
    return value * (float(sizes[own]) / float(sizes.get(unit or own, 1))) if own else value
