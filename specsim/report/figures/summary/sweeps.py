"""Measures against the swept settings: curves with their intervals, and heat maps."""

from collections.abc import Mapping, Sequence
from math import ceil
from textwrap import fill

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm, Normalize
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from specsim.report import style
from specsim.report.figures import drawing
from specsim.report.figures.drawing import NothingToDrawError
from specsim.report.figures.methods import looks_of, require_runs
from specsim.report.figures.summary.grid import Dimension, dimensions
from specsim.report.figures.summary.measures import Measure, measure_of, worth_showing
from specsim.report.style import COLOUR_MAP, INK, LineStyle, literal, styled
from specsim.simulation.tracing.recorder import evenly
from specsim.study import Results

MOST_PANELS = 12
_MOST_MARKED = 25
_MOST_BANDS = 3
_MOST_CURVES = 6


@styled
def sweep_curves(results: Results, ax: Axes | None = None, *, measure: str | None = None) -> Figure:
    """A column of the summary against a swept key, with a panel for each value of any others.

    By default, all the main measures where one key is swept, and else the first of them.
    """
    summary = require_runs(results)
    if not (swept := dimensions(results)):
        raise NothingToDrawError("nothing is swept here; add a `sweep` to the experiment")
    across, *others = swept
    measures = [measure_of(summary, measure)] if measure else worth_showing(summary)
    looks, column = looks_of(results), results.method_column
    if len(looks) == 1 and others and len(others[-1].levels) <= _MOST_CURVES:
        summary, looks = _curve_for_each_level(summary, others.pop(), column)
    if others:
        title, parts = _facets(summary, others, measures[0])
    else:
        title, parts = "", [(each.title, each, summary) for each in measures]
    columns = 1 if len(parts) == 1 else 3 if len(parts) in (3, 5, 6) or len(parts) > 8 else 2
    columns = columns if others else min(columns, 2)
    rows = ceil(len(parts) / columns)
    height = 3.4 if len(parts) == 1 else 0.8 + 2.1 * rows
    height += 0.06 * len(looks) + (0 if across.numbers else 0.5)
    figure, axes = drawing.panels(ax, rows, columns, height, title)
    for place, ((heading, each, table), own) in enumerate(zip(parts, axes, strict=False)):
        _curves(own, table, across, each, column, looks)
        each.scale(own, "y", summary)
        across.scale(own)
        own.set_title(heading, {"size": 8, "weight": "normal"} if others else {})
        if place >= len(parts) - columns:
            own.set_xlabel(fill(across.title, 100 // columns))
        elif not across.numbers:
            own.tick_params(labelbottom=False)
    for unused in axes[len(parts) :]:
        unused.remove()
    handles = [Line2D([], [], label=_named(k, summary), **v._asdict()) for k, v in looks.items()]
    drawing.shared_legend(figure if ax is None else axes[0], handles)
    return figure


def _curve_for_each_level(
    summary: pd.DataFrame, dimension: Dimension, column: str
) -> tuple[pd.DataFrame, dict[str, LineStyle]]:
    """With one protocol, colour is free to show another axis."""
    names = [dimension.describe(place) for place in range(len(dimension.levels))]
    renamed = summary.assign(**{column: [names[at] for at in dimension.places(summary)]})
    return renamed, style.looks({name: name for name in names})


def _named(label: str, summary: pd.DataFrame, most: int = 48) -> str:
    """A policy's regret is never shown without the scope of its guarantee."""
    if "guarantee" not in summary:
        return literal(label, most)
    guarantees = summary.loc[summary["policy"] == label, "guarantee"]
    scopes = dict.fromkeys(guarantee.partition(" ")[0] for guarantee in guarantees)
    return f"{literal(label, most)} (privacy: {literal(', '.join(scopes))})"


def _facets(
    summary: pd.DataFrame, others: Sequence[Dimension], measure: Measure
) -> tuple[str, list[tuple[str, Measure, pd.DataFrame]]]:
    of_rows = list(zip(*(each.places(summary) for each in others), strict=True))
    groups = sorted(set(of_rows))
    parts = []
    for places in (groups[at] for at in evenly(len(groups), MOST_PANELS)):
        table = summary[[own == places for own in of_rows]]
        lines = (each.describe(at) for each, at in zip(others, places, strict=True))
        parts.append(("\n".join(literal(line, 36) for line in lines), measure, table))
    some = f" ({len(parts)} of {len(groups):,} combinations)" * (len(parts) < len(groups))
    return literal(measure.title) + some, parts


def _curves(
    ax: Axes,
    table: pd.DataFrame,
    across: Dimension,
    measure: Measure,
    column: str,
    looks: Mapping[str, LineStyle],
) -> None:
    """Values that are no numbers have no order, so their marks are not joined."""
    numbers = across.numbers
    for rank, (label, look) in enumerate(looks.items()):
        rows = table[table[column] == label]
        places = np.array(across.places(rows), int)
        aside = 0.6 * ((rank + 0.5) / len(looks) - 0.5)
        x = np.array(numbers)[places] if numbers else places + aside
        rows, x = rows.iloc[np.argsort(x)], np.sort(x)
        # Protocols often agree exactly, so later ones are drawn thinner, and all stay in sight.
        bulk = 1 + 0.7 * (1 - rank / max(1, len(looks) - 1)) * bool(numbers and len(looks) > 1)
        own = look._replace(
            linestyle=look.linestyle if numbers else "",
            marker=look.marker if len(x) <= _MOST_MARKED or not numbers else "",
        )
        values = rows[measure.column].astype(float)
        sizes = {"lw": 1.1 * bulk**1.5, "ms": 3.8 * bulk}
        ax.plot(x, values, label=literal(label, 32), **sizes, **own._asdict())
        if numbers and len(x) > 1 and (len(looks) <= _MOST_BANDS or len(x) > _MOST_MARKED):
            ax.fill_between(x, *measure.bounds(rows), color=look.color, alpha=0.13, lw=0)
        else:
            ax.vlines(x, *measure.bounds(rows), colors=look.color, lw=0.9)


@styled
def heat_map(results: Results, ax: Axes | None = None, *, measure: str | None = None) -> Figure:
    """A column of the summary over two swept keys, with a panel for each protocol or policy."""
    summary, swept = require_runs(results), dimensions(results)
    if len(swept) != 2:
        raise NothingToDrawError(f"a heat map needs two sweep axes, and there are {len(swept)}")
    across, up = swept
    shown = measure_of(summary, measure) if measure else worth_showing(summary)[0]
    values, log = shown.spread(summary)
    low, high = (values.min(), values.max()) if len(values) else (0, 1)
    norm = LogNorm(low, high) if log else Normalize(low if low < high else 0, high or 1)
    groups = list(summary.groupby(results.method_column, sort=False))
    columns = min(len(groups), 2 if len(groups) == 4 or len(across.levels) > 5 else 3)
    rows = ceil(len(groups) / columns)
    height = 0.9 + rows * float(np.clip(0.6 + 0.3 * len(up.levels), 1.3, 2.6))
    figure, axes = drawing.panels(ax, rows, columns, height, literal(shown.title), sharey=True)
    for place, ((label, table), own) in enumerate(zip(groups, axes, strict=False)):
        cells = np.full((len(up.levels), len(across.levels)), np.nan)
        cells[up.places(table), across.places(table)] = table[shown.column].astype(float)
        image = own.imshow(cells, COLOUR_MAP, norm, aspect="auto", origin="lower")
        if len(across.levels) * columns <= 16 and len(up.levels) <= 12:
            _write_cells(own, cells, norm, shown)
        across.name_ticks(own, room=80 // columns)
        drawing.name_ticks(own.yaxis, up.names, most=12, length=22)
        own.set_title(fill(_named(str(label), summary, 70 // columns), 75 // columns))
        own.spines[:].set_visible(False)
        if place >= len(groups) - columns:
            own.set_xlabel(fill(across.title, 90 // columns))
        if place % columns == 0:
            own.set_ylabel(fill(up.title, 24))
    bar = own.figure.colorbar(image, ax=axes[: len(groups)], aspect=14 * rows, pad=0.02)
    bar.outline.set_visible(False)
    if shown.is_share:
        drawing.percent_ticks(bar.ax.yaxis)
    else:
        drawing.number_ticks(bar.ax.yaxis, log)
    for unused in axes[len(groups) :]:
        unused.set_visible(False)
    return figure


def _write_cells(ax: Axes, cells: np.ndarray, norm: Normalize, measure: Measure) -> None:
    for (row, column), value in np.ndenumerate(cells):
        known = np.isfinite(value)
        colour = "white" if known and norm(value) < 0.55 else INK
        text = measure.text(value) if known else "\N{EN DASH}"
        ax.text(column, row, text, ha="center", va="center", size=7.5, color=colour)
