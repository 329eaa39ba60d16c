"""The two shapes in which a measure is drawn with its intervals: curves, and bars."""

from collections.abc import Callable, Collection, Sequence
from contextlib import nullcontext
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patheffects import withStroke

from specsim.report.colours import INK, LineStyle, Styles
from specsim.report.figures import drawing
from specsim.report.figures.lookup import known, numbers
from specsim.report.figures.summary.measures import Measure
from specsim.report.style import in_column, literal
from specsim.study.analysis.display import number
from specsim.study.analysis.grid import Row, Rows, grouped

TIMES = ("duration_median_s", "duration_p95_s", "sensing_s", "waiting_s")
"""They are those of the runs that finished."""
_RATIOS = {"duration_median_s": "duration", "messages": "messages", "bytes": "bytes"}
_MAX_TICKS = 6
_VISIBLE = 0.05
"""The marks hide an interval that is shorter than this fraction of the highest value."""
_RARE = ("collisions", "clashes")
"""Their bars would often be lost on an axis up to 100%."""


class Series(NamedTuple):
    label: str
    """As matplotlib is to get it."""
    rows: Rows
    """Each has its `x`."""
    style: LineStyle


def by_label(rows: Rows, styles: Styles, name: Callable[[str], str] = literal) -> list[Series]:
    groups = grouped(rows, itemgetter("label"))
    return [Series(name(it), groups[it], style) for it, style in styles.items() if it in groups]


def side_by_side(labels: Collection[str]) -> dict[str, float]:
    """How far each series stands from the middle of a place that has a name, and is 1 wide."""
    return {label: 0.6 * ((rank + 0.5) / len(labels) - 0.5) for rank, label in enumerate(labels)}


def curves(
    ax: Axes, measure: Measure, series: Sequence[Series], bands: bool = False, **look: Any
) -> None:
    """Plot each series with its intervals: as a band, or as bars that are set slightly apart.

    A zero that a logarithmic axis cannot hold is an open triangle at its interval's upper end.
    """
    every = [row for each in series for row in each.rows]
    apart = _bars_collide(measure, every)
    for rank, (label, rows, style) in enumerate(series):
        own = sorted(rows, key=itemgetter("x"))
        x, values = numbers(own, "x"), numbers(own, measure.column)
        low, high = measure.bounds(own)
        band = bands and len(x) > 1
        with drawing.set_apart(ax, rank, len(series)) if apart and not band else nullcontext():
            if band:
                ax.fill_between(x, low, high, color=style.color, alpha=0.14, lw=0)
            else:
                ax.vlines(x, low, high, colors=style.color, lw=0.9)
            if measure.log:
                zero = values == 0
                limits = np.transpose([x, high])[zero]
                drawing.marks(ax, limits, "v", style.color, mfc="white", zorder=4, gid="zeros")
                values[zero] = np.nan
            drawing.curve(ax, x, values, style, rank, len(series), label=label, **look)
    if measure.log and 0 in known(every, measure.column):
        drawing.key(ax, "none seen (95% upper limit)", ls="", marker="v", mfc="white")


def _bars_collide(measure: Measure, rows: Rows) -> bool:
    """Only then are series set apart, since that makes equal curves look unequal."""
    low, high = measure.bounds(rows)
    places = numbers(rows, "x")[high - low > _VISIBLE * np.nan_to_num(high).max(initial=0)]
    return len(set(places)) < len(places)


def measured_ticks(ax: Axes, places: Collection[float]) -> None:
    if len(places) <= _MAX_TICKS:
        ax.set_xticks(sorted(places))


def name_rows(axes: Sequence[Axes], names: Sequence[str]) -> None:
    """Prepare panels for bars. They share their rows, which the leftmost ones name."""
    for ax in axes:
        ax.yaxis.set_tick_params(left=False, labelcolor=INK, gridOn=False)
    axes[0].set_ylim(len(names) - 0.4, -0.6)
    drawing.name_ticks(axes[0].yaxis, names, most=len(names))


def bars(ax: Axes, measure: Measure, rows: Rows, styles: Styles, reach: float = 0) -> None:
    """A bar for each row, with its interval and its value: at its `y`, or one below the other.

    The axis holds `reach` too. If it is logarithmic, a length means nothing, and dots are drawn.
    """
    values, (low, high) = numbers(rows, measure.column), measure.bounds(rows)
    most = np.nan_to_num(high).max(initial=reach)
    places = [row.get("y", place) for place, row in enumerate(rows)]
    colours = [styles[row["label"]].color for row in rows]
    whole = measure.is_fraction and not (measure.column in _RARE and 0 < most < 0.1)
    if measure.log:
        floor = np.nanmin(values) / 3
        ax.set(xscale="log", xlim=(floor, floor * (most / floor) ** 1.4))
        ax.scatter(values, places, color=colours, zorder=3, gid="dots")
    else:
        room = 1.35 if in_column() else 1  # for the values, which take more of a narrow panel
        ax.set_xlim(0, room * (1.22 if whole else 1.55 * most or 1))
        ax.locator_params("x", nbins=4)
        ax.barh(places, np.nan_to_num(values), 0.62, color=colours)
    if whole or not most:
        ax.set_xticks([0, 0.5, 1] if whole else [0])
    measure.ticks(ax.xaxis, measure.log)
    halo = [withStroke(linewidth=1.8, foreground="white")]  # to show on a dark bar too
    ax.hlines(places, low, high, colors=INK, lw=1, path_effects=halo, gid="intervals")
    for row, value, *end in zip(rows, values, np.fmax(high, 0), places, strict=True):
        drawing.note(ax, _bar_text(measure, value, row), end, 8, (4, 0), va="center")
    ax.set_title(literal(measure.title))


def _bar_text(measure: Measure, value: float, row: Row) -> str:
    if np.isnan(value):
        return "none finished" if measure.column in TIMES else "no value"
    [ratio] = numbers([row], f"{_RATIOS.get(measure.column)}_ratio")
    if np.isnan(ratio) or not value or row["cell"].baseline or row.get("has_faults"):
        return measure.text(value)
    return f"{measure.text(value)}  (\N{MULTIPLICATION SIGN}{number(ratio)})"
