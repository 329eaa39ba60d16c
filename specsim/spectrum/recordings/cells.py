"""Lines into rows of cells, and what a cell holds. Every kind of data file is read this way."""

import csv
import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sized
from itertools import chain, islice
from typing import Literal, NamedTuple, TypeVar

import numpy as np

from specsim.core.errors import InputError
from specsim.core.streams import Floats
from specsim.core.units import FREQUENCY

T = TypeVar("T", bound=Sized)
_NUMBER = re.compile(
    r"([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)\s*(?:[kmg]?hz|db\S*|(?:\s[-+]?[\d.]+)+)?", re.I
)
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([,. '])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d+)?(?![\d.,])")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}(?![\d.,:])")
_COMMA_NUMBER = re.compile(r"[-+\N{MINUS SIGN}]?\d+(?:,\d+(?:e[-+]?\d+)?)?\s*(?:%|db\S*)?", re.I)
_STAMP = re.compile(r"(?!.*(?::\w\w){5}).*\d:\d\d|\d+[-/.]\w+[-/.]\d+$|(?:\d+ \w+|\w+ \d+,?) \d{4}")
_TRUTHS = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0}
_GAPS = {"", "na", "nan", "-nan", "n/a", "#n/a", "null", "none", "-", "?"}


class Row(NamedTuple):
    line: int
    cells: list[str]

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


def opening(items: Iterator[T], size: Callable[[T], int] = len, most: int = 400) -> list[T]:
    """Takes enough lines or rows to get past an instrument's settings, and few if they are long."""
    taken, total = [], 0
    for item in islice(items, most):
        taken.append(item)
        if (total := total + size(item)) > 30_000 and len(taken) > 8:
            break
    return taken


def split_rows(lines: Iterator[str], name: object, start: int = 1) -> Iterator[Row]:
    """The rows that hold something, without `#` comments and without empty cells at their ends."""
    first = opening(lines)
    sample = [line[:2000] for line in first if re.match(r"(?![#!]).*\d", line)][-60:]
    try:
        separator = _separator(sample)
        mark = _decimal_mark([row.cells for row in _split(sample, separator)], separator)
        for row in _split(chain(first, lines), separator, start):
            if mark != "," and "," in "".join(row.cells):
                row.cells[:] = (_ungrouped(it, mark, f"{name}:{row.line}") for it in row.cells)
            if len(row.cells) > 1 or not row.cells[0].startswith("#"):
                yield row
    except csv.Error as error:
        raise InputError(f"{name}: this is not a table of values: {error}") from error


def _split(lines: Iterable[str], separator: str, start: int = 1) -> Iterator[Row]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    for row in reader:
        cells = list(map(str.strip, row))
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            yield Row(start - 1 + reader.line_num, cells)


def _separator(sample: list[str]) -> str:
    """The first that splits most lines. The comma comes late, as it may be the decimal mark."""
    spaced = all(map(_COMMA_NUMBER.fullmatch, "".join(sample[-3:]).split()))
    for separator in ";\t| ," if spaced else ";\t|, ":
        split = [len(row) > 1 for row in csv.reader(map(str.strip, sample), delimiter=separator)]
        if any(split) and 2 * sum(split) >= len(split):
            return separator
    return ","


def _decimal_mark(rows: list[list[str]], separator: str) -> str | None:
    """As the file's other numbers show it, to settle what 470,250 means."""
    cells = (it for row in rows for it in row[:50] if not _THOUSANDS.match(it))
    plain = [it for it in cells if content(it) == "number"]
    if any("," in cell and _COMMA_NUMBER.fullmatch(cell) for cell in plain):
        return ","
    if any(cell.count(".") == 1 or cell.count(",") > 1 for cell in plain):
        return "."
    return None if separator == "," else ","


def _ungrouped(cell: str, mark: str | None, place: str) -> str:
    if not _THOUSANDS.match(cell):
        return cell
    if mark is None:
        either = f"{cell.replace(',', '')} or {cell.replace(',', '.')}"
        raise InputError(f"{place}: '{cell}' may mean {either}; write one of those")
    return cell.replace(",", "")


def is_one_column(rows: list[Row]) -> bool:
    """Whether two columns could as well be one column of numbers such as -91,6."""
    lines = [",".join(row.cells) for row in rows if content(row.cells[0]) != "gap"]
    return "," in "".join(lines) and all(map(_COMMA_NUMBER.fullmatch, lines))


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


def numbers(cells: list[str]) -> Floats:
    try:
        return np.array(cells, np.float64)
    except ValueError:
        return np.array(list(map(number, cells)))


def content(cell: str) -> Literal["number", "stamp", "text", "gap"]:
    if not math.isnan(number(cell)):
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


def frequency(cell: str, unit: str | None = None) -> float:
    """A place on the axis: a number, or a channel such as ch11. A cell's own unit is converted."""
    try:
        return float(cell)
    except ValueError:
        value, own = number(re.sub(r"(?i)^ch(?:annel)?[ _]?", "", cell)), unit_in(cell)
    sizes = FREQUENCY.units
    return value * (float(sizes[own]) / float(sizes.get(unit or own, 1))) if own else value
