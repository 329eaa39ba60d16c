"""Measures against the swept settings: curves with their intervals, and heat maps."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import repeat
from math import ceil
from numbers import Real
from textwrap import fill

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm, Normalize
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from specsim.core.errors import InputError
from specsim.core.units import BaseUnit
from specsim.report.figures import drawing
from specsim.report.figures.lookup import key_name, require_runs, styles_of, value_texts
from specsim.report.figures.summary.measures import Measure, main_measures, measure_of, with_errors
from specsim.report.style import (
    MUTED,
    LineStyle,
    font_size,
    in_column,
    level_styles,
    line_styles,
    literal,
    styled,
)
from specsim.simulation.tracing.trace import evenly
from specsim.study.results import Results

Level = tuple[object, ...]


@dataclass(frozen=True)
class SweepAxis:
    """One swept key, or several that move in step, and the values that they take."""

    keys: tuple[str, ...]
    levels: tuple[Level, ...]
    texts: Mapping[str, Mapping[object, str]]
    """How each value of each key is written."""
    titles: Mapping[str, str]
    """What each key is called."""
    unit: BaseUnit
    """That of the first key's numbers. It is empty if they have none, or several."""

    @property
    def numbers(self) -> list[float] | None:
        """The first key's values, if they are numbers that tell the levels apart."""
        first = [level[0] for level in self.levels]
        numbers = [float(v) for v in first if isinstance(v, Real) and not isinstance(v, bool)]
        return numbers if len(set(numbers)) == len(first) else None

    @property
    def names(self) -> list[str]:
        return [", ".join(self._written(level).values()) for level in self.levels]

    @property
    def title(self) -> str:
        """The ticks carry the unit."""
        first, *others = (self.titles[key] for key in self.keys)
        if others and self.numbers:
            return literal(f"{first}, in step with {', '.join(others)}", 70)
        return literal(", ".join([first, *others]), 70)

    def _written(self, level: Level) -> dict[str, str]:
        shown = zip(self.keys[: 1 if self.numbers else None], level, strict=False)
        return {key: self.texts[key][value] for key, value in shown}

    def places(self, rows: pd.DataFrame) -> list[int]:
        """The level of each row."""
        place = {level: index for index, level in enumerate(self.levels)}
        return [place[level] for level in zip(*(rows[key] for key in self.keys), strict=True)]

    def describe(self, place: int, in_words: bool = True) -> str:
        shown = self._written(self.levels[place]).items()
        return ", ".join(f"{self.titles[key] if in_words else key} = {text}" for key, text in shown)

    def scale(self, ax: Axes) -> None:
        """Set up the x axis. A level stands at its number, or else at its index."""
        if numbers := self.numbers:
            log = len(numbers) > 2 and drawing.spans_decades(numbers, 15)
            ax.set_xscale("log" if log else "linear")
            ax.set_xmargin(0.07)  # for the bars that are set apart
            ax.autoscale(axis="x")
            if not log:
                ax.locator_params("x", nbins=5, integer=all(map(float.is_integer, numbers)))
            write = self.unit.written if self.unit.symbol else drawing.short_number
            drawing.number_ticks(ax.xaxis, log, lambda tick: write(round(float(tick), 15)))
        else:
            ax.set_xlim(-0.5, len(self.levels) - 0.5)
            self.name_ticks(ax, room=36)

    def name_ticks(self, ax: Axes, room: int) -> None:
        """`room` is how many characters fit side by side."""
        drawing.name_ticks(ax.xaxis, self.names, most=12, length=28)
        if min(len(self.levels), 12) * (1 + max(map(len, self.names))) > room:
            drawing.slant_names(ax)


def sweep_axes(results: Results) -> list[SweepAxis]:
    """Return the axes that take several values. The one that best suits an x axis is first."""

    def levels(keys: Sequence[str]) -> tuple[Level, ...]:
        return tuple({tuple(point.values[key] for key in keys): 0 for point in results.points})

    def unit(key: str) -> BaseUnit:
        symbol, *others = {point.units[key].symbol for point in results.points}
        return BaseUnit("" if others else symbol)

    groups: list[list[str]] = []
    for key in (key for key in results.axes if len(levels([key])) > 1):
        last = groups[-1] if groups else []
        if len(levels([*last, key])) < len(levels(last)) * len(levels([key])):
            last.append(key)
        else:
            groups.append([key])
    texts = {key: value_texts(results, key) for keys in groups for key in keys}
    titles = {key: key_name(results, key) for key in texts}
    found = [SweepAxis(tuple(keys), levels(keys), texts, titles, unit(keys[0])) for keys in groups]
    return sorted(found, key=lambda each: (each.numbers is None, -len(each.levels)))


MAX_PANELS = 12
_MAX_MARKED = 25
_MAX_BANDS = 3
_MAX_CURVES = 6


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
    summary = with_errors(require_runs(results))
    if not (swept := sweep_axes(results)):
        raise InputError("nothing is swept here; add a `sweep` to the experiment")
    across, *others = swept
    measures = [measure_of(summary, measure)] if measure else main_measures(summary)
    styles, column = styles_of(results), results.method_column
    beside: list[Line2D] = []
    if by_level := len(styles) == 1 and bool(others) and len(others[-1].levels) <= _MAX_CURVES:
        summary, styles = _curve_for_each_level(summary, others.pop(), column)
    if others:
        title, parts = _facets(summary, others, measures[0]._replace(log=log), panels)
    else:
        if measure:
            drawing.chosen({measure: measure}, panels)  # it has no other panel
        elif panels is not None:
            measures = _chosen_measures(summary, measures, panels)
        title, parts = "", [(literal(m.title), m._replace(log=log), summary) for m in measures]
    margin = 0.8 + 0.06 * len(styles) + (0 if across.numbers else 0.5)
    heights = margin, 2.6 if len(parts) == 1 else 2.1
    figure, axes = drawing.wrapped_panels(ax, len(parts), 3 if others else 2, heights, title)
    for (heading, each, table), own in zip(parts, axes, strict=True):
        _curves(own, table, across, each, column, styles)
        if f"hopping_{each.column}" in table:
            beside = _hopping(own, table, across, f"hopping_{each.column}", by_level)
        each.scale(own, summary)
        across.scale(own)
        own.set_title(heading, {"size": font_size(8), "weight": "normal"} if others else {})
    for own in () if across.numbers else axes[: -drawing.columns_of(axes)]:
        own.tick_params(labelbottom=False)
    drawing.name_axes(axes, across.title)
    if others or len(parts) == 1:
        drawing.name_quantity(figure, axes, title or parts[0][0])
    if in_column() and not others and len(parts) == 1:
        axes[0].set_title("")
    handles = [drawing.key(_named(k, summary), **v._asdict()) for k, v in styles.items()]
    handles += beside + [key for _, each, table in parts for key in each.keys(table)][:1]
    drawing.shared_legend(figure if ax is None else axes[0], handles)
    return figure


def _hopping(
    ax: Axes, table: pd.DataFrame, across: SweepAxis, column: str, by_level: bool
) -> list[Line2D]:
    """The client that never selects is the same beside every protocol. This returns its key."""
    style, labels = LineStyle(MUTED, "_", ":"), table["protocol"].unique()
    styles = dict.fromkeys(labels if by_level else labels[:1], style)
    _curves(ax, table, across, Measure.of(column), "protocol", styles)
    return [drawing.key("hopping client", **style._asdict())]


def _chosen_measures(
    summary: pd.DataFrame, usual: Sequence[Measure], panels: drawing.PanelChoice
) -> list[Measure]:
    """Any column of numbers can have a panel."""
    columns = [*(each.column for each in usual), *summary.select_dtypes("number").columns]
    return [measure_of(summary, name) for name in drawing.chosen(dict.fromkeys(columns), panels)]


def _curve_for_each_level(
    summary: pd.DataFrame, axis: SweepAxis, column: str
) -> tuple[pd.DataFrame, dict[str, LineStyle]]:
    """With one protocol, colour is free to show another axis."""
    names = [axis.describe(place) for place in range(len(axis.levels))]
    renamed = summary.assign(**{column: [names[at] for at in axis.places(summary)]})
    if axis.keys == ("algorithm",):  # they have their colours in other figures too
        types = (str(value) for (value,) in axis.levels)
        return renamed, line_styles(dict(zip(names, types, strict=True)))
    return renamed, level_styles(names)


def _named(label: str, summary: pd.DataFrame, most: int = 48) -> str:
    """A policy's regret is never shown without the scope of its guarantee."""
    if "guarantee" not in summary:
        return literal(label, most)
    guarantees = summary.loc[summary["policy"] == label, "guarantee"]
    scopes = dict.fromkeys(guarantee.partition(" ")[0] for guarantee in guarantees)
    return f"{literal(label, most)} (privacy: {literal(', '.join(scopes))})"


def _facets(
    summary: pd.DataFrame,
    others: Sequence[SweepAxis],
    measure: Measure,
    panels: drawing.PanelChoice,
) -> tuple[str, list[tuple[str, Measure, pd.DataFrame]]]:
    of_rows = list(zip(*(each.places(summary) for each in others), strict=True))
    groups = sorted(set(of_rows))
    parts = []
    named = {", ".join(map(SweepAxis.describe, others, places)): places for places in groups}
    by_key = {
        ", ".join(map(SweepAxis.describe, others, places, repeat(False))): name
        for name, places in named.items()
    }
    wanted = list(drawing.chosen(named, panels, by_key).values())
    for places in (wanted[at] for at in evenly(len(wanted), MAX_PANELS)):
        table = summary[[own == places for own in of_rows]]
        lines = (each.describe(at) for each, at in zip(others, places, strict=True))
        parts.append(("\n".join(literal(line, 36) for line in lines), measure, table))
    some = f" ({len(parts)} of {len(groups):,} combinations)" if len(parts) < len(wanted) else ""
    return literal(measure.title) + some, parts


def _curves(
    ax: Axes,
    table: pd.DataFrame,
    across: SweepAxis,
    measure: Measure,
    column: str,
    styles: Mapping[str, LineStyle],
) -> None:
    """Values that are not numbers have no order, so their marks are not joined."""
    numbers, scale = across.numbers, 0.7 if in_column() else 1
    for rank, (label, style) in enumerate(styles.items()):
        rows = table[table[column] == label]
        places = np.array(across.places(rows), int)
        aside = 0.6 * ((rank + 0.5) / len(styles) - 0.5)
        x = np.array(numbers)[places] if numbers else places + aside
        rows, x = rows.iloc[np.argsort(x)], np.sort(x)
        # Protocols often agree exactly, so later ones are drawn thinner, and all stay in sight.
        thickness = 1.7 - 0.7 * rank / (len(styles) - 1) if numbers and len(styles) > 1 else 1
        own = style._replace(
            linestyle=style.linestyle if numbers else "",
            marker=style.marker if len(x) <= _MAX_MARKED or not numbers else "",
        )
        sizes = {"lw": 1.1 * scale * thickness**1.5, "ms": 3.8 * scale * thickness}
        band = bool(numbers) and len(x) > 1 and (len(styles) <= _MAX_BANDS or len(x) > _MAX_MARKED)
        with drawing.set_apart(ax, *((rank, len(styles)) if numbers and not band else (0, 1))):
            measure.curve(ax, x, rows, band, label=literal(label, 32), **sizes, **own._asdict())


@styled
def heat_map(
    results: Results,
    ax: Axes | None = None,
    *,
    measure: str | None = None,
    panels: drawing.PanelChoice = None,
) -> Figure:
    """A column of the summary over two swept keys, with a panel for each protocol or policy."""
    summary, swept = with_errors(require_runs(results)), sweep_axes(results)
    if len(swept) != 2:
        raise InputError(f"a heat map needs two sweep axes, and there are {len(swept)}")
    across, up = swept
    shown = measure_of(summary, measure) if measure else main_measures(summary)[0]
    values, log = shown.spread(summary)
    low, high = (values.min(), values.max()) if len(values) else (0, 1)
    norm = LogNorm(low, high) if log else Normalize(low if low < high else 0, high or 1)
    by_label = summary.groupby(results.method_column, sort=False)
    groups = drawing.chosen({str(label): rows for label, rows in by_label}, panels)
    heights = 0.9, float(np.clip(0.6 + 0.3 * len(up.levels), 1.3, 2.6))
    title, most = literal(shown.title), 2 if len(across.levels) > 5 else 3
    figure, axes = drawing.wrapped_panels(ax, len(groups), most, heights, title, sharey=True)
    columns = drawing.columns_of(axes)
    longest = max(map(len, map(shown.text, values)), default=0)
    numbered = len(across.levels) * columns * max(longest, 5) <= 84 and len(up.levels) <= 12
    for (label, table), own in zip(groups.items(), axes, strict=True):
        cells = np.full((len(up.levels), len(across.levels)), np.nan)
        cells[up.places(table), across.places(table)] = table[shown.column].astype(float)
        drawing.heat_cells(own, cells, norm, shown.text if numbered else None)
        own.set_ylim(-0.5, len(up.levels) - 0.5)
        across.name_ticks(own, room=80 // columns)
        drawing.name_ticks(own.yaxis, up.names, most=12, length=22)
        own.set_title(fill(_named(label, summary, 70 // columns), 75 // columns))
    drawing.name_axes(axes, across.title, up.title)
    bar = drawing.colour_bar(axes, aspect=14 * ceil(len(axes) / columns))
    bar.set_label_text(title if in_column() else "")
    shown.ticks(bar, log)
    return figure
