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
from specsim.spectrum.recordings.cells import Row, is_one_column, number
from specsim.spectrum.recordings.formats.base import FileFormat, format_of
from specsim.spectrum.recordings.formats.source import DataFile
from specsim.spectrum.recordings.sheet import SAMPLE_ROWS, Sheet
from specsim.spectrum.recordings.tables.reader import table_rows
from specsim.spectrum.recordings.text import errors_at

_NAME_TITLES, _MEAN_TITLES = ("channel", "name", "arm"), ("idle", "mean")
_MEASURE = re.compile(r"^p_|[ _](fraction|prob\w*|share|ratio|rate|reward)$|[ _]?[(\[]?%[)\]]?$")


class Means(NamedTuple):
    by_name: dict[str, float]
    notes: tuple[str, ...] = ()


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


def read_means(path: Path, encoding: str | None, *, fractions: bool) -> Means:
    """With `fractions` the means must lie between 0 and 1."""
    with errors_at("file"):
        rows = table_rows(path, encoding)
        sample = list(islice(rows, SAMPLE_ROWS))
        titles = [[_MEASURE.sub("", it.lower()) for it in row.cells] for row in sample]
        naming = (it for it in titles if _column(it, _MEAN_TITLES) is not None)
        header = next((it for it in naming if math.isnan(_mean(it[-1]))), [])
        first = titles.index(header) + 1 if header else 0
        if first == len(sample):
            raise InputError(f"{path}: there are no channels in it; write rows of channel,idle")
        body = Sheet(header, sample[first:], sample[:first], rows).rows(path)
        if len(header) == 1 and is_one_column(sample[first:]):
            body = (Row(row.line, [",".join(row.cells)]) for row in body)
        names, means = [], []
        for count, row in enumerate(body, 1):
            with errors_at("file", f"{path}:{row.line}"):
                check_count(count)
                name, mean = _entry(row.cells, header, fractions=fractions)
            names.append(f"ch{count}" if name is None else name)
            means.append(mean)
    with errors_at("file", path):
        return Means(dict(zip(check_names(names), means, strict=True)))


def _mean(cell: str) -> float:
    return float(f"{number(cell[:-1]) / 100:.15g}") if cell.endswith("%") else number(cell)


def _entry(cells: list[str], header: list[str], *, fractions: bool) -> tuple[str | None, float]:
    """Under another title, such as `occupancy`, the numbers may rank the channels in reverse."""
    if len(header) < 2 == len(cells) or not header:
        if len(cells) > 2 or not (header or any(map(str.isdigit, cells[-1]))):
            raise InputError(
                f"'{printable(','.join(cells)[:60])}' is no channel with its mean. Title the "
                "column of means 'idle'; if it says how busy a channel is, give 1 minus each"
            )
        header = ["channel", "mean"][-len(cells) :]
    mean_at, name_at = _column(header, _MEAN_TITLES) or 0, _column(header, _NAME_TITLES)
    name_at = int(not mean_at) if name_at is None and len(header) > 1 else name_at
    if not max(name_at or 0, mean_at) < len(cells) <= len(header):
        raise InputError(f"fill one cell under each of the {len(header)} titles, not {len(cells)}")
    if not math.isfinite(mean := _mean(cell := printable(cells[mean_at][:40]))):
        raise InputError(f"'{cell}' is not a number; write it like 0.8 or 80%")
    if fractions and not 0 <= mean <= 1:
        raise InputError(f"{cell} is not between 0 and 1; write it like 0.8 or 80%")
    return None if name_at is None else cells[name_at], mean


def _column(header: list[str], titles: tuple[str, ...]) -> int | None:
    return next((header.index(title) for title in titles if title in header), None)
