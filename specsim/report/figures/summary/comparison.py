"""Protocols side by side at one sweep point."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke

from specsim.core.units import format_seconds
from specsim.report.figures import drawing
from specsim.report.figures.lookup import at_point, styles_of, summary_at
from specsim.report.figures.summary.measures import Measure, further_columns, operation_columns
from specsim.report.style import INK, MUTED, Options, font_size, in_column, literal, styled
from specsim.study.analysis.display import number, percent
from specsim.study.results import Results

_WAITING = Measure("waiting_s", "Mean time waiting", form=format_seconds)
_TIMES = ("duration_median_s", "duration_p95_s", "sensing_s", _WAITING.column)
_OF_USE = ("throughput", "collisions")
_APART = (
    *("fault_free_duration_ratio", "fault_free_bytes_ratio"),
    *("fault_duration_ratio", "fault_bytes_ratio"),
)
_RATIOS = {
    "duration_median_s": "duration_ratio",
    "messages": "messages_ratio",
    "bytes": "bytes_ratio",
}


@styled
def comparison(
    results: Results, ax: Axes | None = None, *, point: int = 0, panels: drawing.PanelChoice = None
) -> Figure:
    """Each protocol's success, time and traffic, with 95% intervals."""
    rows = summary_at(results, "protocol", point)
    rows = rows.assign(waiting_s=(rows["duration_s"] - rows["sensing_s"]).round(9))
    names = ["finished", "correct", *_TIMES, "messages", "bytes"]
    names += [name for name in _OF_USE if name in rows]
    if "in_time" in rows:
        names += ["in_time", "success"]
    names += further_columns(rows)
    if results.points[point].has_faults:
        names += [name for name in _APART if rows[name].notna().any()]
    if whole := operation_columns(rows):
        names = whole if panels is None else whole + names
    shown = drawing.chosen(dict.fromkeys(names), panels)
    title, heights = at_point("Protocols compared", results, point), (0.3, 0.62 + 0.22 * len(rows))
    figure, axes = drawing.wrapped_panels(ax, len(shown), 2, heights, title, sharey=True)
    for name, own in zip(shown, axes, strict=True):
        bars(own, rows, _WAITING if name == _WAITING.column else Measure.of(name), results)
        if name in _OF_USE:
            _reference_lines(own, rows, name)
    name_rows(axes, list(rows["protocol"]))
    return figure


def name_rows(axes: Sequence[Axes], names: Sequence[str]) -> None:
    """For panels that share their rows."""
    drawing.name_ticks(axes[0].yaxis, names, most=len(names))
    axes[0].set_ylim(len(names) - 0.4, -0.6)
    for ax in axes:
        ax.tick_params(axis="y", length=0, labelcolor=INK)
        ax.grid(False, axis="y")


def bars(
    ax: Axes, rows: pd.DataFrame, measure: Measure, results: Results, at: Iterable[int] = ()
) -> None:
    """A bar for each row, with its interval and its value: one below the other, or `at` these."""
    values, (low, high) = rows[measure.column].astype(float), measure.bounds(rows)
    places, styles = list(at) or list(range(len(rows))), styles_of(results)
    colours = [styles[label].color for label in rows[results.method_column]]
    ax.barh(places, values.fillna(0), 0.62, color=colours)
    halo = [withStroke(linewidth=1.8, foreground="white")]  # to show on a dark bar too
    ax.hlines(places, low, high, colors=INK, lw=1, path_effects=halo, gid="intervals")
    sizes = values[values > 0]
    room = 1.35 if in_column() else 1  # for the values, which take more of a narrow panel
    if log := not measure.is_fraction and drawing.spans_decades(sizes, 100):
        floor = sizes.min() / 3
        ax.set(xscale="log", xlim=(floor, floor * (high.max() / floor) ** (1.4 * room)))
    else:
        floor, top = 0, 1.22 if measure.is_fraction else 1.55 * np.nan_to_num(high.max())
        ax.set_xlim(0, room * (top or 1))
        ax.locator_params("x", nbins=4)
    if measure.is_fraction:
        ax.set_xticks([0, 0.5, 1])
    measure.ticks(ax.xaxis, log)
    for place, end, row in zip(places, np.fmax(high, floor), rows.to_dict("records"), strict=True):
        text = _bar_text(row, measure)
        ax.annotate(
            text, (end, place), (4, 0), textcoords="offset points", va="center", size=font_size(8)
        )
    ax.set_title(literal(measure.title))


def _bar_text(row: Mapping[Any, float], measure: Measure) -> str:
    value, ratio = row[measure.column], row.get(_RATIOS.get(measure.column), np.nan)
    if pd.isna(value):
        return "none finished" if measure.column in _TIMES else "no value"
    if pd.isna(ratio) or not value or row["protocol"] == row["baseline"] or row.get("has_faults"):
        return measure.text(value)
    return f"{measure.text(value)}  (\N{MULTIPLICATION SIGN}{number(ratio)})"


def _reference_lines(ax: Axes, rows: pd.DataFrame, column: str) -> None:
    other = "hopping" if f"hopping_{column}" in rows else "random"  # which older results have
    for name, dashes in (("oracle", "--"), (other, ":")):
        if f"{name}_{column}" not in rows:  # a client with frames has no oracle
            continue
        fraction = rows[f"{name}_{column}"].mean()
        ax.axvline(fraction, color=MUTED, lw=1, ls=dashes, label=f"{name} {percent(fraction)}")
    placing: Options = {"loc": "lower right", "bbox_to_anchor": (1, 1), "borderaxespad": 0}
    ax.legend(ncols=2, fontsize="small", handlelength=1.4, columnspacing=0.8, **placing)
