"""Rows as a sheet: remarks, titles and a body, and what each of its columns holds."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import chain, zip_longest
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from specsim.core.errors import InputError, SettingError, suggest
from specsim.core.streams import Floats
from specsim.core.units import TIME
from specsim.spectrum.recordings.cells import Block, Row, Rows, content, numbers, opening, words
from specsim.spectrum.recordings.sweeps import MAX_DECIBELS
from specsim.spectrum.recordings.times import Clock, with_colons

SAMPLE_ROWS = 300
_UNIT = re.compile(r"[kKMG]?Hz|-|dB\w*|[(\[].*[)\]]")
# What the words of a title say of its column. The first that is found holds.
_ROLES = {
    "position": r"\b(lat|lon|lng|latitude|longitude|altitude|[hpv]dop|easting|northing)\b|^(gps )?"
    r"(long|alt|elev|elevation|height|speed|heading|course|sats|satellites|[xyz](?= k?m$))\b",
    "frequency": r"\b(freq\w*|f)\b",
    "time": r"\b(time\w*|date\w*|t|ts|utc|epoch|unix\w*|elapsed|millis|micros|(milli)?seconds)\b",
    "setting": r"\b(noise|floor|gain|threshold|attenuation|ref|reference|tx)\b",
    "level": r"\b(db\w*|rssi|power|pwr|level|ampl?|amplitude|magnitude|psd|signal|p)\b",
    "hertz": r"\b([kmg]?hz|cent(er|re))\b",
    "channel": r"\b(ch|chan|channels?)\b",
    "index": r"^(index|idx|id|row|slot|sample|step|sweep|no|unnamed)( \w+)?$",
}
_SUMMARIES = {"total", "totals", "grand total", "sum", "average", "mean"}
AXES = ("frequency", "hertz", "channel")


def role(title: str) -> str | None:
    """A title with a number in it, such as ch36 or t1, heads one channel."""
    named, numbered = " ".join(words(title)), re.search(r"(?<!Unnamed: )\d", title)
    roles = ("position", "setting", "level") if numbered else _ROLES
    return next((it for it in roles if re.search(_ROLES[it], named)), None)


@dataclass
class Sheet:
    titles: list[str]
    """Empty if there is no header."""
    body: list[Row]
    """The first rows of values."""
    above: list[Row] = field(default_factory=list)
    """The rows before those, with the header."""
    rest: Rows | None = None

    @classmethod
    def of(cls, rows: Rows, header: bool | None = None) -> Self:
        """`header` settles whether a first row that holds only numbers is one."""
        sample = opening(rows, lambda row: len(row.cells), SAMPLE_ROWS)
        shape = _usual_shape(sample)
        start = next((at for at, row in enumerate(sample) if _fits(row, shape)), len(sample))
        while 0 < start < len(sample) and _is_damaged(sample[start - 1], shape):
            start -= 1
        above, body = sample[:start], sample[start:]
        titles = _titles(above, len(shape))
        if len(body) > 1 and header is not False and (header is None or not titles):
            first = [""] * (len(body[0].cells) == len(shape) - 1) + body[0].cells
            # A number may stand over the times, such as QtTinySA's serial number.
            serial = content(first[0]) == "number" and _begin_with_times(body[1:])
            if header or _heads(first, body[1:], serial):
                titles = ["", *first[1:]] if serial else first
                above, body = [*above, body[0]], body[1:]
        if len(titles) == len(shape) - 1 > 1:  # R writes no title over its row names
            titles = ["", *titles]
        return cls(titles, body, above, rows)

    def rows(self, name: object) -> Iterator[Row]:
        """All rows of values, once."""
        return self._of_values(chain(self.body, self.rest or ()), name)

    def blocks(self, name: object, *, named: bool = False) -> Iterator[Block]:
        """As `rows`, but many at a time. With `named`, the first column stays text."""
        numeric = [it in ("number", "gap") for it in self.contents]
        numeric[0] &= not named
        last = np.flatnonzero(numeric).max(initial=0)
        titles = numbers([it[last] for it in self._heading if len(it) == self.width])

        def holds_only_values(block: Block) -> bool:
            cells = block.cells
            totals = not numeric[0] and _SUMMARIES.intersection(map(str.lower, cells[:, 0]))
            return not (totals or any((cells[:, last] == title).any() for title in titles))

        rest = self.rest.in_chunks(numeric, holds_only_values) if self.rest else ()
        for chunk in chain([self.body], rest):
            if isinstance(chunk, Block):
                yield chunk
            elif rows := list(self._of_values(chunk, name)):
                yield Block.of(rows, self.width)

    @cached_property
    def _heading(self) -> list[list[str]]:
        """Files that were joined repeat it."""
        return [it.cells for it in self.above[-2:] if not set(it.cells) <= {"0", "1"}]

    def _of_values(self, rows: Iterable[Row], name: object) -> Iterator[Row]:
        for row in rows:
            if row.cells[0].lower() in _SUMMARIES:
                raise InputError(f"{name}:{row.line}: a row of totals is not data; remove it")
            if row.cells not in self._heading and row.cells != ["```"]:
                yield row

    @cached_property
    def width(self) -> int:
        return len(self.titles) or max((len(row.cells) for row in self.body), default=0)

    @cached_property
    def values(self) -> Floats:
        """The numbers of `body`, by row and column."""
        values = numbers(Block.of(self.body, self.width).cells)
        return np.where(np.isinf(values), np.copysign(MAX_DECIBELS, values), values)

    def column(self, column: int) -> Floats:
        values = self.values[:, column]
        return values[~np.isnan(values)]

    def title(self, column: int) -> str:
        return self.titles[column] if column < len(self.titles) else ""

    def label(self, column: int) -> str:
        return self.title(column)[:40] or f"column {column + 1}"

    @cached_property
    def contents(self) -> list[str]:
        """What most cells of each column hold, apart from gaps."""
        found: list[str] = ["number"] * self.width
        # 20240305235900 is a stamp, though it looks like a number.
        unlike = 2 * (~(self.values < 1e13)).sum(axis=0) > len(self.body)
        for column in np.flatnonzero(unlike).tolist():
            held = Counter(content(row.cell(column)) for row in self.body)
            del held["gap"]
            found[column] = max(held, key=held.__getitem__, default="gap")
        return found

    @cached_property
    def roles(self) -> list[str | None]:
        found = [role(self.title(column)) for column in range(self.width)]
        if all(re.fullmatch(r"(?i)ch\D{,6}\d+", row.cells[0]) for row in self.body):
            found[0] = "channel"
        return ["time" if it == "stamp" else found[at] for at, it in enumerate(self.contents)]

    @cached_property
    def numeric(self) -> list[int]:
        return [column for column, held in enumerate(self.contents) if held == "number"]

    def is_blank(self, column: int) -> bool:
        """An instrument fills a trace that is switched off with 0, or with an impossible level."""
        values = self.column(column)
        return not np.ptp(values) and not 0 < abs(values[0]) < 200

    def has_a_series(self) -> bool:
        """Whether the columns after the first are numbered, dated or untitled."""
        kinds = {" ".join(words(it)) if content(it) == "text" else "" for it in self.titles[1:]}
        return len(kinds) <= 1 and "trace" not in "".join(kinds)

    def having(self, *roles: str) -> list[int]:
        return [column for column, found in enumerate(self.roles) if found in roles]

    def named(self, name: str, key: str) -> int:
        """The column that the setting `key` names by its title, or by its number from 1."""
        titles = [title.lower() for title in self.titles]
        if name.isdecimal() and 1 <= int(name) <= self.width:
            return int(name) - 1
        if name.lower() in titles:
            return titles.index(name.lower())
        by_number = not titles or name.isdecimal()
        advice = f"give a number from 1 to {self.width}" if by_number else suggest(name, titles)
        raise SettingError(f"there is no column '{name}'; {advice}", key)


class RowTimes:
    """The seconds of each row: from a clock time with any date beside it, or else from a number."""

    def __init__(self, sheet: Sheet, columns: Sequence[int], clock: Clock) -> None:
        self._clock = clock
        self._stamps = [it for it in columns if sheet.contents[it] == "stamp"]
        self._stamps.sort(key=lambda it: ":" in sheet.body[0].cell(it))
        counts = [it for it in columns if sheet.contents[it] == "number"]
        if any(":" in with_colons(row.cell(it)) for it in self._stamps for row in sheet.body[:9]):
            counts = [it for it in counts if "milliseconds" in words(sheet.title(it))]
        else:
            self._stamps = []
        self._count = counts[0] if counts else None
        self._with_units = [it for it in columns if _seconds(sheet.body[0].cell(it)) >= 0]
        title = sheet.title(counts[0]).lower() if counts else ""
        named = words(title.replace("millis", "t ms ").replace("micros", "t us "))[1:]
        self._unit = next((float(TIME.units[it]) for it in named if it in TIME.units), None)
        self.bare = bool(counts) and not self._stamps and not self._unit
        """True for numbers whose title names no unit."""

    def __call__(self, block: Block) -> Floats:
        counts: Floats = np.full(len(block.cells), np.nan)
        if self._count is not None:
            counts = numbers(block.cells[:, self._count])
            counts[~(abs(counts) < 1e20)] = np.nan
        if self._stamps:
            times = self._clock.stamps(list(map(" ".join, block.cells[:, self._stamps].tolist())))
            # RF Explorer writes 475 ms as `.475`.
            return np.asarray(times + np.nan_to_num(np.where(counts < 1, counts, counts / 1000)))
        if self._unit:
            return counts * self._unit
        if self._count is None and self._with_units:
            return numbers(block.cells[:, self._with_units[0]], _seconds)
        per_second = (1e9, 1e6, 1e3)  # Unix times may count parts of a second
        counts /= np.select([counts > 1e9 * it for it in per_second], per_second, 1)
        return counts


@lru_cache(4096)  # a log repeats each time for all its frequencies
def _seconds(cell: str) -> float:
    """For a cell that carries its unit, such as `250 ms`."""
    try:
        return TIME.parse(cell.replace(",", "."))
    except InputError:
        return np.nan


def is_axis(values: Floats) -> bool:
    """Frequencies rise or fall. A few may repeat, where they were rounded or two ranges meet."""
    steps = np.diff(values)
    return bool((values >= 0).all() and max(sum(steps > 0), sum(steps < 0)) > 0.8 * len(steps))


def is_binary(values: NDArray[Any]) -> bool:
    return bool(np.isin(values[~np.isnan(values)], (0, 1)).all())


def _usual_shape(rows: list[Row]) -> tuple[str, ...]:
    """What the cells of a row of values hold. Later and fuller rows say more, as remarks lead."""
    weights: Counter[tuple[str, ...]] = Counter()
    for place, row in enumerate(rows, 1):
        held = list(map(content, row.cells))
        shape = tuple("number" if it == "gap" else it for it in held)
        weights[shape] += place * (held.count("number") + held.count("stamp"))
    return next((shape for shape, _ in (+weights).most_common(1)), ())


def _fits(row: Row, shape: tuple[str, ...]) -> bool:
    pairs = [(content(row.cell(at)), it) for at, it in enumerate(shape) if it != "text"]
    whole = len(row.cells) >= len(pairs) and any(held == usual for held, usual in pairs)
    return whole and all(held in (usual, "gap") for held, usual in pairs)


def _is_damaged(row: Row, shape: tuple[str, ...]) -> bool:
    """Whether a row above the first sound one holds values too, and so is no title."""
    if role(row.cells[0]) in (*AXES, "time", "index") or set(row.cells) <= {"-", ""}:
        return False
    if content(row.cells[0]) == shape[0] != "text":
        return len(row.cells) > 1 or shape[0] == "number"
    others = [cell for cell, held in zip(row.cells[1:], shape[1:], strict=False) if held != "text"]
    if not others or {"text", "stamp"} & set(map(content, others)):
        return False
    values = numbers(others)
    return not ((values >= 0).all() and values.max() > 1 and (len(others) < 2 or is_axis(values)))


def _titles(above: list[Row], width: int) -> list[str]:
    """The row over the body, with any row of units; none if that is a remark like `Points,4`."""
    rows = [row.cells for row in above[-2:]]
    if not rows or len(rows[-1]) < width - (width > 2):
        return []
    titles = rows[-1]
    if len(titles) == 2 and content(titles[1]) != "text" and not role(titles[0]):
        return []
    units = sum(bool(_UNIT.fullmatch(it)) for it in titles) + (titles[0] in (*TIME.units, ""))
    if len(rows) == 2 and len(rows[0]) >= len(titles) and 2 * units > len(titles):
        # A channel keeps its name, and a number stays one.
        pairs = zip_longest(rows[0], titles, fillvalue="")
        titles = [f"{title} {unit}" if role(title) else title for title, unit in pairs]
    if titles[0] == "#" and len(titles) > width:
        return titles[1:]
    return [titles[0].lstrip("# "), *titles[1:]]


def _begin_with_times(rows: list[Row]) -> bool:
    """Whether the first column holds times, so that the cell above them is no frequency."""
    times = numbers([row.cells[0] for row in rows])
    counts = len(times) > 1 and times[0] >= 0 and times[-1] > 1 and all(times[1:] > times[:-1])
    return bool(counts or times[0] > 1e9)


def _heads(cells: list[str], rows: list[Row], serial: bool) -> bool:
    """Whether a first row holds frequencies or channel numbers: in order, and like no values."""
    corner = int(serial or content(cells[0]) != "number")
    if all("hz" in it.lower() for it in cells[corner:]) and "hz" not in rows[0].cells[-1].lower():
        return len(cells) > corner
    first = numbers(cells[corner:])
    if len(first) < 2 or not is_axis(first) or (len(first) == 2 and first[0] > first[1]):
        return False
    if is_binary(below := np.concatenate([numbers(row.cells[corner:]) for row in rows])):
        return bool(first.max() > 1 or not cells[0])
    return bool(first.min() > np.nanmax(below))
