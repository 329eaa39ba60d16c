"""Which layouts fit a sheet, and so where its frequencies, times and levels are."""

from collections.abc import Iterator
from itertools import permutations
from typing import NamedTuple

import numpy as np

from specsim.core.errors import SettingError
from specsim.core.streams import Floats
from specsim.spectrum.recordings.cells import frequency, numbers
from specsim.spectrum.recordings.formats.logs import steady
from specsim.spectrum.recordings.formats.source import Keys, Layout
from specsim.spectrum.recordings.sheet import AXES, Sheet, is_axis, is_binary
from specsim.spectrum.recordings.sweeps import MAX_DECIBELS
from specsim.spectrum.recordings.times import UNIX_TIMES

_MOST_TRACES = 6
_LACKS = {"scan": ["time"], "columns": ["time", "level"], "rows": ["frequency", "level"]}


class Reading(NamedTuple):
    layout: Layout
    frequency: int
    """The column of the frequencies. In `rows`, the first that has one for its title."""
    levels: range
    times: list[int]


def readings(sheet: Sheet, keys: Keys, *, loosely: bool = False) -> list[Reading]:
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
            found.append(Reading("columns", column, range(column + 1, others[-1] + 1), []))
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
                    found.append(Reading(shape, column, range(it, it + 1), clock))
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
    return [it for it in columns if _may_be_axis(sheet, it, loosely)]


def _by_rows(sheet: Sheet, times: list[int], *, forced: bool) -> Iterator[Reading]:
    header = numbers(sheet.titles)
    places = np.flatnonzero((header >= 0) & (header < 1e15))
    if len(places) > 1 and np.ptp(places) < len(places):
        axis, values = header[places], sheet.values[:, places]
        counted = axis[0] <= 1 and (np.diff(axis) == 1).all()
        sensible = is_axis(axis) and _are_levels(values) and not (counted or is_binary(values))
        if forced or (sensible and not sheet.having(*AXES)):
            times = [it for it in times if it not in places]
            yield Reading("rows", places[0], range(places[0], places[-1] + 1), times)


def _places(sheet: Sheet, column: int) -> Floats:
    """The frequencies in a column; none if it cannot hold any."""
    places = np.array([frequency(row.cell(column)) for row in sheet.body])
    return np.extract(np.isfinite(places) & ~(places < 0).any(), places)


def recur(values: Floats) -> bool:
    return len(steady(values)[0]) < 0.8 * len(values)


def _may_be_axis(sheet: Sheet, column: int, loosely: bool) -> bool:
    """Frequencies are in order or recur, and are neither a count nor Unix times."""
    values = _places(sheet, column)
    if sheet.roles[column] or len(points := steady(values)[0]) < 2 or points[-1] > 1e12:
        return False
    step = np.ptp(points) / (len(points) - 1)
    unix = UNIX_TIMES[0] < points[0] < UNIX_TIMES[1] and step <= 600 and not loosely
    shaped = recur(values) or (column < 2 and is_axis(values))
    return shaped and not (unix or points[0] <= step <= 1000)


def _may_be_time(sheet: Sheet, column: int, axis: int) -> bool:
    """Times do not fall while the frequency stays the same."""
    places, times = sheet.values[:, [axis, column]].T
    which = steady(places)[1] if recur(places) else np.zeros(len(places))
    order = np.argsort(which, kind="stable")
    falls = (np.diff(times[order]) < 0) & (np.diff(which[order]) == 0)
    return not (falls.any() or (times < 0).any() or (column > axis and sheet.is_blank(column)))


def _are_sweeps(sheet: Sheet, loosely: bool) -> bool:
    """Whether each column after the first is a sweep, and no trace such as a maximum or a blank."""
    others = [it for it in sheet.numeric if it]
    values = sheet.values[:, others].T
    if len(others) < 2 or recur(_places(sheet, 0)) or not _are_levels(values):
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
    levels = [it for it in levels if sheet.column(it).min() < 0] or levels
    return levels if loosely or levels == columns else []


def _are_levels(values: Floats) -> bool:
    return not ((abs(values) > MAX_DECIBELS).any())
