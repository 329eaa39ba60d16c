"""Which layout a file has, and which of its columns hold time, frequency and level.

Whatever the keys leave open is taken from the file only where one reading alone is plausible.
"""

import math
import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from specsim.core.errors import InputError, SettingError, listing, suggest
from specsim.core.streams import Floats
from specsim.core.units import FREQUENCY
from specsim.spectrum.recordings.formats.layouts.cells import number, numbers
from specsim.spectrum.recordings.sweeps import CHANNEL_NUMBERS, MAX_DECIBELS
from specsim.spectrum.recordings.text import Row

Layout = Literal["scan", "long", "rows", "columns"]

_UNIT_CELL = re.compile(r"[kKMG]?Hz|-|dB\w*|[(\[].*[)\]]")
_UNIX_TIMES = (1e9, 2.2e9)
_NO_SIGNAL = {"noise", "floor", "gain", "threshold", "attenuation", "ref", "reference", "tx"}
_LINEAR = {"w", "mw", "uw", "nw", "pw", "watt", "watts", "linear"}
# For each role, the words of its title: the surest first.
_TITLE_WORDS = {
    "frequency_column": (r"freq\w*|f|cent(?:er|re)", r"[kmg]?hz", r"ch|chan|channel"),
    "level_column": (r"db\w*|rssi|power|pwr|level|ampl?|amplitude|magnitude|psd|signal|p",),
    "time_column": (r"time\w*|date\w*|t|ts|utc|epoch|elapsed|(?:milli)?seconds",),
}


class LayoutKeys(NamedTuple):
    """What the user said of the file."""

    layout: Layout | None = None
    time_column: str | None = None
    frequency_column: str | None = None
    level_column: str | None = None


class NoLayoutError(InputError):
    """The file has none of the layouts, as far as its first rows show."""


@dataclass(frozen=True)
class Arrangement:
    layout: Layout
    body: list[Row]
    """The rows of the sample that hold levels."""
    titles: list[str]
    times: list[int]
    """The columns that together give the time."""
    frequency: int
    level: int
    """The column of the levels, or the first of them."""
    unit: str | None
    """The unit that the file states for its frequencies, or CHANNEL_NUMBERS."""

    def title(self, column: int) -> str:
        return self.titles[column] if column < len(self.titles) else ""

    @property
    def linear(self) -> bool:
        """Whether the title of the levels names a unit of linear power."""
        named = words(self.title(self.level))
        return not (_LINEAR.isdisjoint(named) or any(word.startswith("db") for word in named))

    def __str__(self) -> str:
        def named(column: int) -> str:
            return f"'{self.title(column)[:40]}'" if self.title(column) else f"column {column + 1}"

        if self.layout == "rows":
            return "`rows`, with a sweep in each row under a header of frequencies"
        levels = "a sweep in each further column"
        if self.layout != "columns":
            levels = f"the level in {named(self.level)}"
        time = f"the time in {' and '.join(map(named, self.times))}, " if self.times else ""
        return f"`{self.layout}`, with {time}the frequency in {named(self.frequency)} and {levels}"


def arrange(rows: list[Row], keys: LayoutKeys) -> Arrangement:
    sample = _Sample(rows, keys)
    layout = keys.layout or sample.layout()
    return sample.by_rows() if layout == "rows" else sample.by_frequency(layout)


def words(title: str) -> list[str]:
    """`Frequency_Hz`, `freq [Hz]` and `freqHz` all end in the word `hz`."""
    spaced = re.sub(r"([kKMG]?Hz|dB\w*|(?<=[a-z]{2})[A-Z][a-z]{2,})", r" \1", title[:200])
    return re.findall(r"[^\W\d_]+", spaced.lower())


class _Sample:
    """The first rows of a file: remarks, perhaps a row of titles, and the body."""

    def __init__(self, rows: list[Row], keys: LayoutKeys) -> None:
        self._keys = keys
        numeric = [row for row in rows if _count_numbers(row.cells[:50]) >= 2]
        if not numeric:
            raise NoLayoutError("no row near its start holds a frequency and a level")
        self._width = Counter(len(row.cells) for row in numeric).most_common(1)[0][0]
        first = next(
            row
            for row in numeric
            if len(row.cells) == self._width or not row.cells[0][:1].isalpha()
        )
        start = rows.index(first) + _numbers_sweeps(first.cells)
        while start and _is_damaged_data(rows[start - 1].cells, self._width):
            start -= 1
        self._above, self._body = rows[:start], rows[start:]
        self._titles = _titles(self._above, self._width)

    @cached_property
    def _values(self) -> Floats:
        return np.array([numbers(row.cells) for row in self._body if len(row.cells) == self._width])

    @cached_property
    def _filled(self) -> list[int]:
        """The columns that hold numbers."""
        return np.flatnonzero(~np.isnan(self._values).all(axis=0)).tolist()

    def layout(self) -> Layout:
        if self._has_frequency_header():
            return "rows"
        named = self._keys.frequency_column or self._keys.time_column
        titled = self._titled("frequency_column")
        if len(titled) > 1 and not named and not self._titled("level_column"):
            raise NoLayoutError("it seems to have a column for each channel")
        if named or (titled and (titled != [0] or self._titled("time_column"))):
            return "long"
        fits: list[Layout] = []
        if not self._titles and self._is_bare_log():
            fits.append("long")
        if self._has_frequencies_first():
            one = len(self._filled) == 2 or self._keys.level_column
            if not one and not self._has_sweep_titles():
                raise SettingError(
                    "it has several columns beside the frequency; set `layout` to columns if each "
                    "is a sweep, or name the one to read as `level_column`",
                    "layout",
                )
            fits.append("scan" if one else "columns")
        elif titled and self._titled("level_column"):
            fits.append("long")
        if not fits:
            raise NoLayoutError("its first rows show no axis of frequencies")
        if len(fits) > 1:
            raise SettingError(f"it may be {' or '.join(fits)}; set `layout` to one", "layout")
        return fits[0]

    def _has_frequency_header(self) -> bool:
        header = numbers(self._body[0].cells[self._frequencies])
        below = self._values[1:, self._frequencies][:, -len(header) :]
        below = below[np.isfinite(below)]
        if len(header) < 2 or not _is_axis(header) or np.isin(below, (0, 1)).all():
            return False
        return bool(header.min() > below.max() and _are_levels(below))

    @cached_property
    def _frequencies(self) -> slice:
        """The cells of a header that hold its frequencies. Titles may stand on both sides."""
        header = numbers(self._body[0].cells)
        titles_after = int(np.isnan(header[::-1]).argmin())
        return slice(
            self._count_labels(header[: len(header) - titles_after]), -titles_after or None
        )

    def _count_labels(self, header: Floats) -> int:
        if np.isnan(header[0]) or len(header) < 3:
            return int(np.isnan(header).argmin())
        # The corner may be a number too, as QtTinySA's serial number is.
        steps = abs(np.diff(header))
        over_times = len(self._body) > 1 and not number(self._body[1].cells[0]) < _UNIX_TIMES[0]
        as_wide = len(self._body[0].cells) == self._width
        return int(as_wide and (over_times or steps[0] > 100 * steps[1:].max()))

    def _has_frequencies_first(self) -> bool:
        first = self._values[:, 0][~np.isnan(self._values[:, 0])]
        if len(first) < 2 or not _is_axis(first) or not _are_levels(self._values[:, 1:]):
            return False
        if self._titles:
            return self._titled("frequency_column")[:1] == [0]
        step = abs(first[-1] - first[0]) / (len(first) - 1)
        like_an_index = first.min() <= step <= 1000
        like_unix_times = _UNIX_TIMES[0] < first[0] < _UNIX_TIMES[1] and step <= 600
        return bool(self._stated_above()) or not (like_an_index or like_unix_times)

    def _has_sweep_titles(self) -> bool:
        """Whether the columns are numbered or dated, and so are not traces such as min and max."""
        kinds = {" ".join(words(title)) for title in self._titles[1:]}
        return len(kinds) <= 1 and "trace" not in "".join(kinds)

    def _is_bare_log(self) -> bool:
        """Whether it is time, frequency and level, without titles."""
        if self._width != 3:
            return False
        times, frequencies, levels = self._values.T
        in_order = not (np.diff(times) < 0).any()
        return in_order and bool((frequencies > 0).all()) and _are_levels(levels)

    def by_rows(self) -> Arrangement:
        for key, column in self._keys._asdict().items():
            if column and key in ("frequency_column", "level_column"):
                raise SettingError("the layout `rows` has no such column; leave it out", key)
        header, *body = self._body
        frequencies = header.cells[self._frequencies]
        if not body or not (numbers(frequencies) >= 0).all():
            raise SettingError(
                f"`rows` needs a header of frequencies over the sweeps, and line {header.line} "
                "is not one",
                "layout",
            )
        usual = Counter(len(row.cells) for row in body).most_common(1)[0][0]
        # R writes no title over its row names.
        self._titles = [""] * (usual == len(header.cells) + 1) + header.cells
        level = len(self._titles) - len(header.cells) + self._frequencies.start
        if self._keys.time_column:
            times = [self._named("time_column")]
        else:
            beside = (*range(level), *range(level + len(frequencies), len(self._titles)))
            times = [it for it in beside if self._holds_times(it, body[0])]
        units = {_unit_in(cell) for cell in frequencies}
        if len(units) > 1:
            raise InputError(f"line {header.line} mixes units of frequency; write all in one")
        unit = units.pop() or self._stated_above()
        return Arrangement("rows", body, self._titles, times, level, level, unit)

    def by_frequency(self, layout: Layout) -> Arrangement:
        for key in {"scan": ["time_column"], "columns": ["time_column", "level_column"]}.get(
            layout, []
        ):
            if getattr(self._keys, key):
                raise SettingError(f"the layout `{layout}` has no such column; leave it out", key)
        times: list[int] = []
        if layout == "long":
            bare = not self._titles and self._is_bare_log()
            frequency = self._column("frequency_column", [1] if bare else [])
            if self._keys.time_column:
                times = [self._named("time_column")]
            elif bare and frequency == 1:
                times = [0]
            else:
                times = [it for it in range(self._width) if self._holds_times(it, self._body[0])]
                times = [column for column in times if column != frequency]
        else:
            frequency = self._named("frequency_column") if self._keys.frequency_column else 0
        others = [column for column in self._filled if column not in (frequency, *times)]
        if layout == "columns":
            level = frequency + 1
        else:
            level = self._column("level_column", others[:1] if layout == "scan" else others)
        if level == frequency:
            raise SettingError("this is the column of the frequency; name another", "level_column")
        return Arrangement(
            layout, self._body, self._titles, times, frequency, level, self._unit_of(frequency)
        )

    def _holds_times(self, column: int, row: Row) -> bool:
        cell = row.cells[column] if column < len(row.cells) else ""
        is_unix = column == 0 and number(cell) > _UNIX_TIMES[0]
        is_stamp = re.search(r"\d:\d\d|^\d+[-/.]\d+[-/.]\d+$", cell[:60]) and len(words(cell)) < 4
        return is_unix or bool(is_stamp) or column in self._titled("time_column")

    def _column(self, key: str, otherwise: list[int]) -> int:
        if getattr(self._keys, key):
            return self._named(key)
        found = [it for it in self._titled(key) if it in self._filled] or otherwise
        if len(found) == 1:
            return found[0]
        if not found and key == "level_column":
            raise InputError("no column holds levels")
        choices = listing(
            self._titles[it] if self._titles else str(it + 1) for it in found or self._filled
        )
        role = key.removesuffix("_column")
        raise SettingError(f"which column holds the {role}? Set `{key}` to one of {choices}", key)

    def _named(self, key: str) -> int:
        name = getattr(self._keys, key)
        titles = [title.lower() for title in self._titles]
        if name.isdecimal() and 1 <= int(name) <= self._width:
            return int(name) - 1
        if name.lower() in titles:
            return titles.index(name.lower())
        advice = f"give a number from 1 to {self._width}"
        if titles and not name.isdecimal():
            advice = suggest(name, self._titles)
        raise SettingError(f"there is no column '{name}'; {advice}", key)

    def _titled(self, key: str) -> list[int]:
        for pattern in _TITLE_WORDS[key]:
            if found := [
                column
                for column, title in enumerate(self._titles[:100])
                if any(re.fullmatch(pattern, word) for word in words(title))
                and not _has_other_role(title, key)
            ]:
                return found
        return []

    def _unit_of(self, column: int) -> str | None:
        title = self._titles[column] if self._titles else ""
        cell = "".join(self._body[0].cells[column : column + 1])
        if unit := _unit_in(cell) or _unit_in(title) or self._stated_above():
            return unit
        return CHANNEL_NUMBERS if {"ch", "chan", "channel"} & set(words(title)) else None

    def _stated_above(self) -> str | None:
        """The unit in a row such as `X Axis Units,Hz` or `x-Unit;Hz`, or that of a known writer."""
        for line, (name, *rest) in self._above:
            if " ".join([name, *rest]).lower().startswith("rf explorer csv"):
                return "MHz"
            if words(name)[:2] == ["frequency", "range"] and name.endswith("]"):
                return _unit_in(name)
            if rest and re.fullmatch(r"x (axis )?units?", " ".join(words(name))):
                if unit := _unit_in(rest[0]):
                    return unit
                raise InputError(
                    f"line {line} gives its axis in '{rest[0][:20]}', which is no frequency; a "
                    "trace in zero span is a `table` of power"
                )
        return None


def _has_other_role(title: str, key: str) -> bool:
    """A title such as ch36 heads the levels of one channel, and gain_db heads no signal."""
    if key == "frequency_column":
        return bool(re.search(r"\d", title))
    return key == "level_column" and not _NO_SIGNAL.isdisjoint(words(title))


def _numbers_sweeps(cells: list[str]) -> bool:
    """Whether a row is titles such as `frequency, 1, 2, 3`."""
    counts = numbers(cells[1:])
    return cells[0].lower().startswith("freq") and counts[0] <= 1 and all(np.diff(counts) == 1)


def _is_damaged_data(cells: list[str], width: int) -> bool:
    """A row with a level but no frequency is to be reported, and not taken for a remark."""
    return len(cells) == width and number(cells[-1]) < 0


def _titles(above: list[Row], width: int) -> list[str]:
    """The row of titles, with any row of units under it; none if remarks come last."""
    rows = [row.cells for row in above[-2:] if len(row.cells) >= width]
    if not rows or rows[-1] is not above[-1].cells or (width == 2 and _count_numbers(rows[-1])):
        return []
    titles = [cell.lstrip("# ") for cell in rows[-1]]
    if len(rows) == 2 and any(map(_UNIT_CELL.fullmatch, titles)):
        return [f"{title} {unit}" for title, unit in zip(rows[0], titles, strict=False)]
    return titles


def _unit_in(text: str) -> str | None:
    return next((unit for unit in FREQUENCY.units if unit.lower() in words(text)), None)


def _count_numbers(cells: list[str]) -> int:
    """One cell such as ch11 is a channel's number, but several are titles."""
    found = [
        cell.lower() for cell in cells if not math.isnan(number(cell)) or cell.lower() == "nan"
    ]
    return len(found) if sum(cell.startswith("ch") for cell in found) < 2 else 0


def _is_axis(values: Floats) -> bool:
    """Frequencies rise or fall. A few may repeat, where they were rounded or two ranges meet."""
    steps = np.diff(values)
    return bool((values >= 0).all() and max((steps > 0).mean(), (steps < 0).mean()) > 0.8)


def _are_levels(values: Floats) -> bool:
    return bool((abs(values[np.isfinite(values)]) <= MAX_DECIBELS).all())
