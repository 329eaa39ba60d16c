"""The rows of a text or .npy file, and the numbers and times in their cells."""

import math
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from specsim.core.errors import InputError
from specsim.core.streams import Floats
from specsim.spectrum.recordings.sweeps import MAX_BINS, SkippedLines
from specsim.spectrum.recordings.text import UNDECODABLE, Row, read_lines, split_rows

_NUMBER = re.compile(
    r"(?:ch\s*)?([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)\s*(?:[kmg]?hz|db\S*|(?:\s[-+]?[\d.]+\s*)+)?",
    re.IGNORECASE,
)
_GROUPED = re.compile(r"[1-9]\d{0,2}(?:([,. '])\d{3})(?:\1\d{3})*(?:(?!\1)[.,]\d+)?")


def is_array(path: Path) -> bool:
    return path.suffix.lower() == ".npy"


def file_rows(path: Path, encoding: str | None, skipped: SkippedLines) -> Iterator[Row]:
    return _array_rows(path) if is_array(path) else _text_rows(path, encoding, skipped)


def _array_rows(path: Path) -> Iterator[Row]:
    try:
        array = np.lib.format.open_memmap(path, mode="r")
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: cannot be read as a NumPy array of numbers: {error}") from error
    if array.ndim != 2 or array.dtype.kind not in "iuf" or not 0 < array.shape[1] <= MAX_BINS:
        raise InputError(
            f"{path}: it holds {array.dtype} in the shape {array.shape}; "
            f"save real numbers in rows, with at most {MAX_BINS:,} columns"
        )
    for line, values in enumerate(array, 1):
        yield Row(line, list(map(str, values.tolist())))


def _text_rows(path: Path, encoding: str | None, skipped: SkippedLines) -> Iterator[Row]:
    open_line = 0

    def lines() -> Iterator[str]:
        nonlocal open_line
        for count, line in enumerate(read_lines(path, encoding, errors="replace"), 1):
            if "\N{REPLACEMENT CHARACTER}" in line and not line.lstrip('"# ')[:1].isalpha():
                skipped.add(UNDECODABLE, count)
                line = "\n"
            open_line = 0 if line.endswith("\n") else count
            yield line

    shortest = math.inf
    for row in split_rows(lines(), path):
        # A recorder that is killed may cut -95.5 to -9, which is shorter than the values above it.
        if row.line == open_line and len(row.cells[-1]) < shortest < math.inf:
            skipped.add("the file ends inside it", row.line)
            return
        if len(row.cells[-1]) < shortest and row.cells[-1].startswith("-"):
            shortest = len(row.cells[-1])
        yield row


def number(cell: str) -> float:
    """NaN for a cell that holds none. Of several traces in one cell, the first is taken."""
    try:
        return float(cell)
    except ValueError:
        cell = unicodedata.normalize("NFKC", cell[:100]).replace("\N{MINUS SIGN}", "-")
    grouped = _GROUPED.fullmatch(cell)
    # A lone comma is a decimal mark: 470,250 is as common in MHz as it is rare in kHz.
    if grouped and (grouped[1] not in ",." or cell.count(",") + cell.count(".") > 1):
        cell = cell.replace(grouped[1], "")
    found = _NUMBER.fullmatch(cell.replace(",", "."))
    return float(found[1]) if found else math.nan


def numbers(cells: list[str]) -> Floats:
    try:
        return np.array(cells, np.float64)
    except ValueError:
        return np.array(list(map(number, cells)))
