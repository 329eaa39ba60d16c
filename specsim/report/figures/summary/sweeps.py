"""Measures against the swept settings: curves with their intervals, and heat maps."""

from collections.abc import Sequence
from functools import partial
from math import ceil
from operator import itemgetter
from textwrap import fill

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm, Normalize
from matplotlib.figure import Figure

from specsim.core.errors import InputError
from specsim.core.units import BaseUnit
from specsim.report.colours import MUTED, LineStyle, Styles, level_styles, line_styles
from specsim.report.figures import drawing, lookup
from specsim.report.figures.facets import facets
from specsim.report.figures.summary import shapes
from specsim.report.figures.summary.measures import Measure, chosen_measures
from specsim.report.style import font_size, in_column, literal, styled
from specsim.simulation.tracing.trace import evenly
from specsim.study.analysis.grid import Row, Rows, grouped
from specsim.study.results import Results

_MAX_PANELS = 12
_MAX_BANDS = 3
_MAX_MARKED = 25
_MAX_CURVES = 6
_MAX_ABREAST = 30
"""More marks than these, side by side, need a panel as wide as the figure."""
_HOPPING = LineStyle(MUTED, "_", ":")


class SweepAxis:
    """One swept key, or several that move in step, and the levels that they take."""

    def __init__(self, results: Results, keys: Sequence[str]) -> None:
        levels = _levels(results, keys)
        self._places = {level: place for place, level in enumerate(levels)}
        self.keys = lookup.key_names(results, keys)
        """What each key is called."""
        numbers = [float(first) for first, *_ in levels if type(first) in (int, float)]
        self.numbers = numbers if len(set(numbers)) == len(levels) else []
        """The first key's values, if they are numbers that tell the levels apart."""
        self.shown = {keys[0]: self.keys[keys[0]]} if self.numbers else self.keys
        written = lookup.swept_texts(results)
        self.names = [", ".join(written[at][key] for key in self.shown) for at in levels.values()]
        symbol, *others = {point.units[keys[0]].symbol for point in results.points}
        self._unit = BaseUnit("" if others else symbol)

    @property
    def title(self) -> str:
        """The ticks carry the unit."""
        first, *others = self.keys.values()
        if others and self.numbers:
            return literal(f"{first}, in step with {', '.join(others)}", 70)
        return literal(", ".join([first, *others]), 70)

    def place(self, row: Row) -> int:
        return self._places[tuple(row[key] for key in self.keys)]

    def scale(self, ax: Axes, columns: int) -> None:
        """Set up the x axis. A level stands at its number, or else at its place."""
        if numbers := self.numbers:
            log = len(numbers) > 2 and drawing.spans_decades(numbers, 15)
            ax.set_xscale("log" if log else "linear")
            ax.set_xmargin(0.07)  # for the bars that are set apart
            ax.autoscale(axis="x")
            if not log:
                ax.locator_params("x", nbins=5, integer=all(map(float.is_integer, numbers)))
            write = self._unit.written if self._unit.symbol else drawing.short_number
            drawing.number_ticks(ax.xaxis, log, lambda tick: write(round(float(tick), 15)))
            shapes.measured_ticks(ax, numbers)
        else:
            ax.set_xlim(-0.5, len(self.names) - 0.5)
            self.name_ticks(ax, columns)

    def name_ticks(self, ax: Axes, columns: int) -> None:
        """`columns` panels share the 80 characters that fit across a figure."""
        drawing.name_ticks(ax.xaxis, self.names, most=12, length=28)
        if min(len(self.names), 12) * (1 + max(map(len, self.names))) > 80 // columns:
            drawing.slant_names(ax)


def _levels(results: Results, keys: Sequence[str]) -> dict[tuple[float | str, ...], int]:
    """The values that these keys take together, each with a sweep point that has them."""
    return {tuple(it.values[key] for key in keys): at for at, it in enumerate(results.points)}


def sweep_axes(results: Results) -> list[SweepAxis]:
    """Return the axes that take several values. The one that best suits an x axis is first."""

    def count(*keys: str) -> int:
        return len(_levels(results, keys))

    groups: list[list[str]] = []
    for key in (key for key in results.axes if count(key) > 1):
        if groups and count(*groups[-1], key) < count(*groups[-1]) * count(key):
            groups[-1].append(key)
        else:
            groups.append([key])
    found = [SweepAxis(results, keys) for keys in groups]
    return sorted(found, key=lambda each: (not each.numbers, -len(each.names)))


@styled
def sweep_curves(
    results: Results,
    ax: Axes | None = None,
    *,
    measure: str | None = None,
    log: bool = False,
    panels: drawing.PanelChoice = None,
) -> Figure:
    """A column of the summary against a swept key, with a panel for each value of any others.

    By default, all the main measures where one key is swept, and else the first of them.
    """
    rows, styles = lookup.summary_rows(results), lookup.styles_of(results)
    if not (swept := sweep_axes(results)):
        raise InputError("nothing is swept here; add a `sweep` to the experiment")
    across, *others = swept
    if len(styles) == 1 and others and len(others[-1].names) <= _MAX_CURVES:
        rows, styles = _curve_for_each_level(rows, others.pop())
    rows = _placed(rows, across, list(styles))
    measures = chosen_measures(rows, measure, None if others else panels)
    measures = [each._replace(log=log) for each in measures]
    title, parts = "", [(literal(each.title), each, rows) for each in measures]
    if others:
        title, parts = _by_other_keys(rows, others, measures[0], panels)
    margin = 0.8 + 0.06 * len(styles) + (0 if across.numbers else 0.5)
    heights = margin, 2.6 if len(parts) == 1 else 2.1
    crowded = not across.numbers and len(across.names) * len(styles) > _MAX_ABREAST
    most = 1 if crowded else 3 if others else 2
    figure, axes = drawing.wrapped_panels(ax, len(parts), most, heights, title)
    columns = drawing.columns_of(axes)
    for (heading, each, table), own in zip(parts, axes, strict=True):
        _, logarithmic = each.spread(rows)  # then a zero gets no line, and none in the legend
        drawn = [row for row in table if not logarithmic or row[each.column] != 0]
        _curves(own, each, shapes.by_label(drawn, styles, partial(_named, rows=rows)), across)
        if each.hopping.column in table[0]:
            _curves(own, each.hopping._replace(log=False), _hopping(each, table, styles), across)
        each.scale(own, rows)
        across.scale(own, columns)
        own.set_title(heading, {"size": font_size(8), "weight": "normal"} if others else {})
    for own in () if across.numbers else axes[:-columns]:
        own.tick_params(labelbottom=False)
    drawing.name_axes(axes, across.title)
    if others or len(parts) == 1:
        drawing.name_quantity(axes, title or parts[0][0])
    if in_column() and not others and len(parts) == 1:
        axes[0].set_title("")
    drawing.shared_legend(axes)
    return figure


def _hopping(measure: Measure, rows: Rows, styles: Styles) -> list[shapes.Series]:
    """It is one line if it is the same beside every curve, as it is beside every protocol."""
    series = shapes.by_label(rows, styles)
    if len({lookup.numbers(it.rows, measure.hopping.column).tobytes() for it in series}) == 1:
        return [shapes.Series("hopping client", series[0].rows, _HOPPING)]
    return [
        shapes.Series(f"hopping client, {label}", own, _HOPPING._replace(color=style.color))
        for label, own, style in series
    ]


def _curve_for_each_level(rows: Rows, axis: SweepAxis) -> tuple[Rows, dict[str, LineStyle]]:
    """With one protocol, colour is free to show another axis."""
    rows = [
        {**row, "label": ", ".join(lookup.settings(row["written"], axis.shown))} for row in rows
    ]
    if list(axis.keys) == ["algorithm"]:  # they have their colours in other figures too
        return rows, line_styles({row["label"]: str(row["algorithm"]) for row in rows})
    return rows, level_styles(dict.fromkeys(row["label"] for row in rows))


def _placed(rows: Rows, across: SweepAxis, labels: Sequence[str]) -> Rows:
    """Give each row its `x`. At a value that is no number, the methods stand side by side."""
    if across.numbers:
        return [{**row, "x": across.numbers[across.place(row)]} for row in rows]
    aside = shapes.side_by_side(labels)
    return [{**row, "x": across.place(row) + aside[row["label"]]} for row in rows]


def _named(label: str, rows: Rows, most: int = 48) -> str:
    """A policy's regret is never shown without the scope of its guarantee."""
    if "guarantee" not in rows[0]:
        return literal(label, most)
    scopes = {row["guarantee"].partition(" ")[0]: None for row in rows if row["label"] == label}
    return f"{literal(label, most)} (privacy: {literal(', '.join(scopes))})"


def _by_other_keys(
    rows: Rows, others: Sequence[SweepAxis], measure: Measure, panels: drawing.PanelChoice
) -> tuple[str, list[tuple[str, Measure, Rows]]]:
    names = {key: name for axis in others for key, name in axis.shown.items()}
    rows = sorted(rows, key=lambda row: [axis.place(row) for axis in others])
    wanted, parts = list(facets(rows, names, panels).values()), []
    for table in (wanted[at] for at in evenly(len(wanted), _MAX_PANELS)):
        lines = lookup.settings(table[0]["written"], names)
        parts.append(("\n".join(literal(line, 36) for line in lines), measure, table))
    some = f" ({len(parts)} of {len(wanted):,} combinations)" if len(parts) < len(wanted) else ""
    return literal(measure.title) + some, parts


def _curves(ax: Axes, measure: Measure, series: Sequence[shapes.Series], across: SweepAxis) -> None:
    if across.numbers:
        bands = len(series) <= _MAX_BANDS or len(across.numbers) > _MAX_MARKED
        shapes.curves(ax, measure, series, bands, markevery=ceil(len(across.numbers) / _MAX_MARKED))
    else:  # such values have no order, so their marks are not joined
        shapes.curves(ax, measure, series, linestyle="", markersize=4)


@styled
def heat_map(
    results: Results,
    ax: Axes | None = None,
    *,
    measure: str | None = None,
    panels: drawing.PanelChoice = None,
) -> Figure:
    """A column of the summary over two swept keys, with a panel for each protocol or policy."""
    rows, swept = lookup.summary_rows(results), sweep_axes(results)
    if len(swept) != 2:
        raise InputError(f"a heat map needs two sweep axes, and there are {len(swept)}")
    across, up = swept
    shown = chosen_measures(rows, measure, None)[0]
    values, log = shown.spread(rows)
    low, high = (values.min(), values.max()) if len(values) else (0, 1)
    # An amount starts at 0, or a difference of a thousandth would span all colours.
    start = low if shown.is_fraction and low < high else min(low, 0)
    norm = LogNorm(low, high) if log else Normalize(start, high or 1)
    groups = drawing.chosen(grouped(rows, itemgetter("label")), panels)
    heights = 0.9, float(np.clip(0.6 + 0.3 * len(up.names), 1.3, 2.6))
    # So many panels can stand side by side, and still have a number in each cell.
    room = 84 // (len(across.names) * max([5, *map(len, map(shown.text, values))]))
    title, most = literal(shown.title), 3 if room > 2 else 2
    figure, axes = drawing.wrapped_panels(ax, len(groups), most, heights, title, sharey=True)
    columns = drawing.columns_of(axes)
    numbered = columns <= room and len(up.names) <= 12
    for (label, table), own in zip(groups.items(), axes, strict=True):
        cells = np.full((len(up.names), len(across.names)), np.nan)
        for row in table:
            cells[up.place(row), across.place(row)] = row[shown.column]
        drawing.heat_cells(own, cells, norm, shown.text if numbered else None)
        own.set_ylim(-0.5, len(up.names) - 0.5)
        across.name_ticks(own, columns)
        drawing.name_ticks(own.yaxis, up.names, most=12, length=22)
        own.set_title(fill(_named(label, rows, 70 // columns), 75 // columns))
    drawing.name_axes(axes, across.title, up.title)
    bar = drawing.colour_bar(axes, aspect=14 * ceil(len(axes) / columns))
    bar.set_label_text(title if in_column() else "")
    shown.ticks(bar, log)
    return figure
