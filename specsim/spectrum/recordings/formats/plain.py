"""A file with no signature. It is read only if exactly one reading fits it."""

import math
import re
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import permutations
from typing import ClassVar, NamedTuple

import numpy as np

from specsim.core.errors import SettingError
from specsim.core.streams import Floats
from specsim.core.units import FREQUENCY
from specsim.spectrum.recordings.advice import Offer, UnclearError
from specsim.spectrum.recordings.cells import Block, frequency, number, numbers, unit_in, words
from specsim.spectrum.recordings.formats.base import FileFormat, Found, Sweep
from specsim.spectrum.recordings.formats.logs import refuse_packets, steady
from specsim.spectrum.recordings.formats.source import DataFile, Keys, Layout
from specsim.spectrum.recordings.sheet import AXES, RowTimes, Sheet, is_axis, is_binary
from specsim.spectrum.recordings.sweeps import (
    CHANNEL_NUMBERS,
    MAX_DECIBELS,
    Levels,
    check_bins,
    single,
)
from specsim.spectrum.recordings.times import UNIX_TIMES

NO_POINT = "it holds no frequency with a level"
WRONG_COUNT = "the number of values differs from that of the other rows"
_LINEAR = {"w", "mw", "uw", "nw", "pw", "watt", "watts", "linear"}
_PACKET_WORDS = {"type", "mac", "ssid", "bssid", "packet", "payload", "crc", "addr", "address"}
_MOST_TRACES = 6
_LACKS = {"scan": ["time"], "columns": ["time", "level"], "rows": ["frequency", "level"]}


class _Reading(NamedTuple):
    layout: Layout
    frequency: int
    """The column of the frequencies. In `rows`, the first that has one for its title."""
    levels: range
    times: list[int]


class Plain(FileFormat):
    """Frequencies and levels from any other writer, in one of four layouts."""

    unit: ClassVar[str | None] = None

    def read(self, file: DataFile) -> Found:
        sheet = Sheet.of(file.rows(), header=file.keys.layout == "rows" or None)
        if not sheet.body:
            return
        layout, axis, levels, times = reading = _only_reading(file, sheet)
        time, blocks = RowTimes(sheet, times, file.clock), sheet.blocks(file.path)
        file.unit, file.bare_times = self.unit or _unit(sheet, reading), time.bare
        file.linear = is_linear(sheet.title(levels[0]))
        taken = {"time": times, "frequency": [axis] * (layout != "rows")}
        taken |= {"level": [levels[0]]} if layout in ("scan", "long") else {}
        told = (f"; {name}: {', '.join(map(sheet.label, it))}" for name, it in taken.items() if it)
        file.note(f"The layout is `{layout}`{''.join(told)}.")
        if layout == "scan":
            yield from passes(file, blocks, axis, levels[0])
        elif layout == "columns":
            yield from _columns(file, blocks, sheet, reading)
        elif layout == "rows":
            header = np.array([frequency(sheet.titles[it], file.unit) for it in levels])
            for block, values in _whole(file, blocks, levels):
                yield from map(partial(Sweep, header), values, time(block))
        else:
            if signs := _PACKET_WORDS.intersection(words(" ".join(sheet.titles))):
                refuse_packets(file, f"a title has the word '{min(signs)}'")
            timed = not np.isnan(time(Block.of(sheet.body[:9], sheet.width))).all()
            for block, places in _points(file, blocks, axis, levels[0]):
                seconds, decibels = time(block), single(numbers(block.cells[:, levels[0]]))
                sound = ~(np.isnan(seconds) & timed)
                file.sift(block, sound, "it has no time")
                yield np.array([places, decibels, seconds]).compress(sound, axis=1)


def _unit(sheet: Sheet, reading: _Reading) -> str | None:
    """As a cell or a title states it, or a remark that gives the first frequency again."""
    title = sheet.title(reading.frequency)
    first = title if reading.layout == "rows" else sheet.body[0].cell(reading.frequency)
    if stated := unit_in(first) or unit_in(title):
        return stated
    remarks = "\n".join(" ".join(row.cells)[:200] for row in sheet.above)
    for given in re.findall(r"(?i)(?:start|stop)\D{,20}([\d.,]+ ?[kmg]?hz)", remarks):
        for unit in FREQUENCY.units:
            if math.isclose(frequency(given, unit), number(first), rel_tol=0.01):
                return unit
    return CHANNEL_NUMBERS if sheet.roles[reading.frequency] == "channel" else None


def _only_reading(file: DataFile, sheet: Sheet) -> _Reading:
    if len(found := _readings(sheet, file.keys)) == 1:
        return found[0]
    loose = _readings(sheet, file.keys, loosely=True)
    timed = {time for it in loose for time in it.times}
    offers = [_offer(it) for it in loose + found if it.levels[0] not in timed]
    if found:
        raise UnclearError("it can be read in several ways.", offers)
    last = sheet.column(sheet.numeric[-1]) if sheet.numeric else np.zeros(1)
    middle = f"{(last.min() + last.max()) / 2:.3g}"
    table: Offer = {"type": "table", "values": "power", "threshold": middle}
    binary: list[Offer] = [{"type": "table", "values": it} for it in ("idle", "busy")]
    problem = "its first rows show no axis of frequencies with their levels."
    raise UnclearError(problem, binary if is_binary(last) else [*offers, table])


def _offer(reading: _Reading) -> Offer:
    if reading.layout in ("rows", "columns"):
        return {"layout": reading.layout}
    time = {"time_column": reading.times[0] + 1} if len(reading.times) == 1 else {}
    return time | {"frequency_column": reading.frequency + 1, "level_column": reading.levels[0] + 1}


def _readings(sheet: Sheet, keys: Keys, *, loosely: bool = False) -> list[_Reading]:
    """Those that the keys and the titles allow, and that make sense of the first rows.

    `loosely` also gives those that go against the titles or leave a column unexplained.
    """
    time, axis, level = (_named(sheet, keys, role) for role in ("time", "frequency", "level"))
    layout, times = keys.layout, time or sheet.having("time")
    unix = [0] if sheet.values[0, 0] > UNIX_TIMES[0] and not sheet.roles[0] else []
    if layout == "rows" or not (layout or axis or level):
        found = list(_by_rows(sheet, times or unix, forced=bool(layout)))
        if found or layout:
            return found
    found, trusted = [], any(sheet.titles) and not loosely
    axes = axis or [it for it in _axes(sheet, layout, trusted, loosely) if it not in times]
    for column in axes:
        others = [it for it in sheet.numeric if it not in (axes if trusted else [column])]
        free = not (layout or times or level or column)
        as_sweeps = layout == "columns" or (free and _are_sweeps(sheet, loosely))
        if as_sweeps and max(others, default=0) > column:
            found.append(_Reading("columns", column, range(column + 1, others[-1] + 1), []))
            if layout or not loosely:
                return found
        clocks = [[] if layout == "scan" else times or (unix if column else [])]
        if clocks == [[]] and not trusted and layout != "scan" and sheet.width > 2:
            clocks = [[it] for it in others[:8] if _may_be_time(sheet, it, column)] or clocks
        for clock in clocks if layout != "columns" else ():
            levels = level or _levels(sheet, [it for it in others if it not in clock], loosely)
            shape = layout or ("long" if clock or not is_axis(_places(sheet, column)) else "scan")
            for it in levels[:1] if layout == "scan" else levels:
                if it not in (column, *clock):
                    found.append(_Reading(shape, column, range(it, it + 1), clock))
    # Times and frequencies that both recur look alike. Logs are written with the time first.
    usual = [it for it in found if it.times == [0] and (np.diff(sheet.column(0)) >= 0).all()]
    return usual if usual and all(it.times for it in found) else found


def _named(sheet: Sheet, keys: Keys, role: str) -> list[int]:
    name = getattr(keys, key := f"{role}_column")
    if name and role in _LACKS.get(keys.layout or "", ()):
        raise SettingError(f"the layout `{keys.layout}` has no such column; leave it out", key)
    return [sheet.named(name, key)] if name else []


def _axes(sheet: Sheet, layout: Layout | None, trusted: bool, loosely: bool) -> list[int]:
    """The columns that may hold the frequencies."""
    for role in AXES:
        if titled := [it for it in sheet.having(role) if _places(sheet, it).size]:
            return titled
    if layout in ("scan", "columns"):
        return [0]
    columns = sheet.numeric[:8] if layout or not trusted else []
    return [it for it in columns if may_be_axis(sheet, it, loosely=loosely)]


def _by_rows(sheet: Sheet, times: list[int], *, forced: bool) -> Iterator[_Reading]:
    header = numbers(sheet.titles)
    places = np.flatnonzero((header >= 0) & (header < 1e15))
    if len(places) > 1 and np.ptp(places) < len(places):
        axis, values = header[places], sheet.values[:, places]
        counted = axis[0] <= 1 and (np.diff(axis) == 1).all()
        sensible = is_axis(axis) and _are_levels(values) and not (counted or is_binary(values))
        if forced or (sensible and not sheet.having(*AXES)):
            times = [it for it in times if it not in places]
            yield _Reading("rows", places[0], range(places[0], places[-1] + 1), times)


def _places(sheet: Sheet, column: int) -> Floats:
    """The frequencies in a column; none if it cannot hold any."""
    places = np.array([frequency(row.cell(column)) for row in sheet.body])
    return np.extract(np.isfinite(places) & ~(places < 0).any(), places)


def _recur(values: Floats) -> bool:
    return len(steady(values)[0]) < 0.8 * len(values)


def may_be_axis(sheet: Sheet, column: int, *, loosely: bool = False) -> bool:
    """Frequencies are in order or recur, and are no count, position or Unix times."""
    values = _places(sheet, column)
    if sheet.roles[column] or len(points := steady(values)[0]) < 2 or points[-1] > 1e12:
        return False
    step = np.ptp(points) / (len(points) - 1)
    unix = UNIX_TIMES[0] < points[0] < UNIX_TIMES[1] and step <= 600 and not loosely
    shaped = _recur(values) or (column < 2 and is_axis(values))
    position = column and sheet.width > 3 and 6 < points[0] <= 180 and step < 0.004
    return shaped and not (unix or position or points[0] <= step <= 1000)


def _may_be_time(sheet: Sheet, column: int, axis: int) -> bool:
    """Times do not fall while the frequency stays the same."""
    places, times = sheet.values[:, [axis, column]].T
    which = steady(places)[1] if _recur(places) else np.zeros(len(places))
    order = np.argsort(which, kind="stable")
    falls = (np.diff(times[order]) < 0) & (np.diff(which[order]) == 0)
    return not (falls.any() or (times < 0).any() or (column > axis and sheet.is_blank(column)))


def _are_sweeps(sheet: Sheet, loosely: bool) -> bool:
    """Whether each column after the first is a sweep, and no trace such as a maximum or a blank."""
    others = [it for it in sheet.numeric if it]
    values = sheet.values[:, others].T
    if len(others) < 2 or _recur(_places(sheet, 0)) or not _are_levels(values):
        return False
    if any(sheet.titles) or loosely or len(others) > _MOST_TRACES:
        return sheet.has_a_series()
    ranked = any((a >= b).all() and (a > b).sum() > 11 for a, b in permutations(values, 2))
    signs = {bool(sheet.column(it).min() < 0) for it in others}
    return not (ranked or len(signs) > 1 or any(map(sheet.is_blank, others)))


def _levels(sheet: Sheet, columns: list[int], loosely: bool) -> list[int]:
    """Those of the columns that are titled as levels, or else those that may hold them."""
    if titled := [it for it in columns if sheet.roles[it] == "level"]:
        return titled
    columns = [it for it in columns if sheet.roles[it] in (None, "setting")]
    if any(sheet.titles) and not loosely:
        return columns
    columns = [it for it in columns if not sheet.is_blank(it)] or columns
    levels = [it for it in columns if _are_levels(sheet.column(it))]
    levels = [it for it in levels if np.ptp(sheet.column(it)) > 1] or levels  # a position creeps
    levels = [it for it in levels if sheet.column(it).min() < 0] or levels
    return levels if loosely or levels == columns else []


def _are_levels(values: Floats) -> bool:
    return not ((abs(values) > MAX_DECIBELS).any())


def is_linear(title: str) -> bool:
    """Whether a title names a unit of linear power."""
    return not _LINEAR.isdisjoint(words(title)) and "db" not in title.lower()


def _points(
    file: DataFile, blocks: Iterable[Block], axis: int, level: int
) -> Iterator[tuple[Block, Floats]]:
    """The rows that have a frequency and a cell for the level, and those frequencies."""
    for block in blocks:
        places = numbers(block.cells[:, axis], partial(frequency, unit=file.unit))
        sound = (block.widths > level) & (places >= 0) & (places < 1e15)
        yield file.sift(block, sound, NO_POINT), places[sound]


def passes(file: DataFile, blocks: Iterable[Block], axis: int, level: int) -> Iterator[Sweep]:
    """The sweep in rows of frequency and level, and one more each time that they start again."""
    frequencies: list[float] = []
    levels: list[float] = []
    for block, places in _points(file, blocks, axis, level):
        for place, value in zip(places.tolist(), numbers(block.cells[:, level]), strict=True):
            if frequencies and frequencies[0] == place != frequencies[-1]:
                yield Sweep(np.array(frequencies), np.array(levels))
                frequencies, levels = [], []
                file.note(
                    "warning: the frequencies start again within a file, and each pass is read as "
                    "a sweep. If the passes are traces such as max hold, keep only one."
                )
            frequencies.append(place)
            levels.append(value)
        check_bins(len(levels))
    yield Sweep(np.array(frequencies), np.array(levels))


def _whole(file: DataFile, blocks: Iterable[Block], at: range) -> Iterator[tuple[Block, Levels]]:
    """The rows that have all their levels, and those levels."""
    for block in blocks:
        fits = (at.stop <= block.widths) & (block.widths <= block.cells.shape[1])
        block = file.sift(block, fits, WRONG_COUNT)
        levels = single(numbers(block.cells[:, at.start : at.stop]).clip(None, 3e38))
        sound = np.isnan(levels).sum(axis=1) < len(at)
        yield file.sift(block, sound, NO_POINT), levels[sound]


def _columns(
    file: DataFile, blocks: Iterable[Block], sheet: Sheet, found: _Reading
) -> Iterator[Sweep]:
    places, values = list[float](), bytearray()
    placed = (block for block, _ in _points(file, blocks, found.frequency, found.levels[0]))
    for block, levels in _whole(file, placed, found.levels):
        places += (frequency(cell, file.unit) for cell in block.cells[:, found.frequency])
        values += levels.tobytes()
    if _recur(axis := np.array(places)) and not file.keys.layout:
        offers = [_offer(_Reading("long", 0, range(it, it + 1), [])) for it in found.levels]
        raise UnclearError("its frequencies repeat, so its columns are no sweeps.", offers)
    times = [file.clock.stamp(sheet.title(column)) for column in found.levels]
    if np.isnan(times).all():
        file.note("The first column counts as the oldest, unless `newest_first` is set (QtTinySA).")
    sweeps = np.frombuffer(values, np.float32).reshape(-1, len(times)).T
    return (Sweep(axis, levels, time) for levels, time in zip(sweeps, times, strict=True))
