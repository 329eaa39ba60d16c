"""A file of channel means: a row for each channel, with its name and its mean."""

import math
import re
from collections.abc import Sequence
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from specsim.core.errors import InputError, SettingError, listing
from specsim.core.text import printable
from specsim.spectrum.per_channel import check_count, check_names
from specsim.spectrum.plans import Channel, megahertz
from specsim.spectrum.recordings.cells import Row, content, number, split_at_decimal_commas
from specsim.spectrum.recordings.formats.base import FileFormat
from specsim.spectrum.recordings.formats.reader import format_of
from specsim.spectrum.recordings.formats.source import DataFile
from specsim.spectrum.recordings.sheet import SAMPLE_ROWS, Sheet
from specsim.spectrum.recordings.tables.reader import table_rows
from specsim.spectrum.recordings.text import errors_at

_NAME_TITLES = ("channel", "name", "arm")
_MEAN_TITLES = ("idle", "mean")
_BUSY = re.compile(
    r"(?<![a-z])(?<!no[nt].)(?:busy|occ|utili?|duty|load|usage|use|activ|airtime|traffic|congest)"
    r"|(?:no[nt].?idle)|(?:channel|chan|p|pct|percent|mean|avg)(?:busy|occ|util|load)"
)


class Means(NamedTuple):
    by_name: dict[str, float]
    notes: tuple[str, ...]


def surveyed_means(
    path: Path, encoding: str | None, plan: Sequence[Channel], kind: FileFormat | None = None
) -> Means | None:
    """The idle fractions that an instrument has counted itself, if the file is of such a format."""
    with errors_at("file"), closing(DataFile(path, encoding)) as file:
        if (idle := (kind or format_of(file)).means(file)) is None:
            return None
    names = {(it.low + it.high) / 2: it.name for it in plan} or {it: megahertz(it) for it in idle}
    by_name = {name: idle[centre] for centre, name in names.items() if centre in idle}
    if not by_name:
        which = "a channel of the plan" if plan else "any channel"
        raise SettingError(f"{path}: it gives no busy time for {which}", "file")
    if missing := listing(name for name in names.values() if name not in by_name):
        file.note(f"These channels were never measured, and are left out: {missing}.")
    return Means(by_name, tuple(file.notes()))


def read_means(path: Path, *, fractions: bool, encoding: str | None = None) -> Means:
    """With `fractions` the means must lie between 0 and 1."""
    with errors_at("file"):
        rows = table_rows(path, encoding)
        sample = list(islice(rows, SAMPLE_ROWS))
        first = _first_entry(sample)
        above, header = sample[:first], _titles(sample[first - 1]) if first else []
        if first == len(sample):
            raise InputError(f"{path}: there are no channels in it; write rows of channel,idle")
        body = Sheet(header, sample[first:], above, rows).rows(path)
        if len(header) == 1 and split_at_decimal_commas(sample[first:]):
            if header[0] not in _MEAN_TITLES:
                raise InputError(
                    f"{path}:{above[-1].line}: one title stands over what may be one column with "
                    "decimal commas, or two columns; title them 'mean' or 'channel,mean'"
                )
            body = (Row(row.line, [",".join(row.cells)]) for row in body)
        names, means = [], []
        for count, row in enumerate(body, 1):
            try:
                check_count(count)
                name, mean = _entry(row, header, fractions=fractions)
            except InputError as error:
                raise InputError(f"{path}:{row.line}: {printable(str(error))}") from error
            names.append(f"ch{count}" if name is None else name)
            means.append(mean)
        try:
            by_name = dict(zip(check_names(names), means, strict=True))
        except InputError as error:
            raise InputError(f"{path}: {error}") from error
    if not above or _column(header, _MEAN_TITLES) is not None:
        return Means(by_name, ())
    meaning, title = ("idle fractions", "idle") if fractions else ("mean rewards", "mean")
    skipped = ", ".join(f"'{','.join(row.cells)[:60]}'" for row in above[-3:])
    warning = (
        f"warning: {path.name} begins with {skipped}, which is taken for a title, and its numbers "
        f"are read as {meaning}. If that is right, title their column '{title}'."
    )
    return Means(by_name, (printable(warning),))


def _titles(row: Row) -> list[str]:
    return [cell.lower() for cell in row.cells]


def _first_entry(rows: list[Row]) -> int:
    """The channels begin under the header that names the means, or else after any other titles."""
    for index, row in enumerate(rows):
        if any(not math.isnan(_mean(cell)) for cell in row.cells):
            break
        if _column(_titles(row), _MEAN_TITLES) is not None:
            return index + 1
    return next((index for index, row in enumerate(rows) if not _is_title(row.cells)), len(rows))


def _mean(cell: str) -> float:
    return float(f"{number(cell[:-1]) / 100:.15g}") if cell.endswith("%") else number(cell)


def _is_title(cells: list[str]) -> bool:
    """A row with a mistyped or missing mean is no title, so that it is reported."""
    if len(cells) == 1:
        return content(cells[0]) == "text" and (cells[0][0].isalpha() or cells[0][0] == "#")
    return content(cells[-1]) == "text" and not any(map(str.isdigit, "".join(cells)))


def _entry(row: Row, header: list[str], *, fractions: bool) -> tuple[str | None, float]:
    cells = row.cells
    if len(header) == 1 < len(cells):  # the title of the file, and not of a column
        header = []
    name_at, mean_at = _column(header, _NAME_TITLES), _column(header, _MEAN_TITLES)
    needed = len(header) if mean_at is None else max(name_at or 0, mean_at, 1) + 1
    if header and not min(needed, len(header)) <= len(cells) <= len(header):
        raise InputError(f"fill one cell under each of the {len(header)} titles, not {len(cells)}")
    if mean_at is None:
        if busy := next(filter(_BUSY.search, header), None):
            raise InputError(
                f"no column is titled 'idle' or 'mean', and '{busy}' says how busy a channel is; "
                "give 1 minus that, as channel,idle"
            )
        if len(cells) > 2:
            raise InputError("no column is titled 'idle' or 'mean'; write channel,idle")
        mean_at = 0 if name_at == 1 else len(cells) - 1
    if name_at is None and len(cells) > 1:
        name_at = 1 if mean_at == 0 else 0
    if not math.isfinite(mean := _mean(cells[mean_at])):
        raise InputError(f"'{cells[mean_at][:40]}' is not a number; write it like 0.8 or 80%")
    if fractions and not 0 <= mean <= 1:
        raise InputError(f"{cells[mean_at]} is not between 0 and 1; write it like 0.8 or 80%")
    return None if name_at is None else cells[name_at], mean


def _column(header: list[str], titles: tuple[str, ...]) -> int | None:
    return next((header.index(title) for title in titles if title in header), None)
