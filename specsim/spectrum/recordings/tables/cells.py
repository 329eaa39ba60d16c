"""The rows of a table or of a file of means, and what their cells hold."""

import math
import re
from collections.abc import Iterator
from pathlib import Path

from specsim.core.errors import InputError
from specsim.core.limits import MAX_CHANNELS
from specsim.spectrum.recordings.text import Row, decimal_point, read_rows

DATE_OR_TIME = re.compile(r"\d+[-/.:]\w+[-/.:]\d+|\d+:\d\d|(?:\d+ \w+|\w+ \d+,?) \d{4}")
_MAX_CELLS = MAX_CHANNELS + 100  # with room for columns of times and remarks
_WHOLE_OR_DECIMAL_COMMA = re.compile(r"[-+\N{MINUS SIGN}]?\d+(?:,\d+(?:[eE][-+]?\d+)?)?\s*%?")
_WORDS = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0} | dict.fromkeys(
    ["", "na", "n/a", "#n/a", "null", "none", "-", "?"], math.nan
)


def table_rows(path: Path, encoding: str | None) -> Iterator[Row]:
    """A row that is too wide is refused before the next is split."""
    for row in read_rows(path, encoding):
        if len(row.cells) > _MAX_CELLS:
            raise InputError(
                f"{path}:{row.line}: the row has {len(row.cells):,} cells, "
                f"which is over the limit of {MAX_CHANNELS:,} channels; use fewer"
            )
        yield row


def cell_value(cell: str) -> float:
    """NaN for a cell that says that nothing was measured; ValueError for one that is no value."""
    word = _WORDS.get(cell.lower())
    return float(decimal_point(cell)) if word is None else word


def is_value(cell: str) -> bool:
    try:
        cell_value(cell)
    except InputError:
        return True  # an ambiguous number, to be reported with its line
    except ValueError:
        return bool(DATE_OR_TIME.match(cell))
    return True


def split_at_decimal_commas(rows: list[Row]) -> bool:
    """Whether two columns could as well be one column of numbers such as -91,6."""
    filled = [row.cells for row in rows if row.cells[0].lower() not in _WORDS]
    return any(len(cells) == 2 for cells in filled) and all(
        _WHOLE_OR_DECIMAL_COMMA.fullmatch(",".join(cells)) for cells in filled
    )
