"""Figs. 2 to 4 of Sasi, Cohen and Günlü: running time by number of channels, or by data set."""

from collections.abc import Sequence
from pathlib import PurePath
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from specsim.core.errors import InputError
from specsim.report.colours import Styles
from specsim.report.figures import drawing
from specsim.report.figures.facets import instances
from specsim.report.figures.lookup import styles_of, summary_rows
from specsim.report.figures.summary import shapes
from specsim.report.figures.summary.measures import Measure
from specsim.report.style import literal, styled
from specsim.study.analysis.grid import Rows
from specsim.study.results import Results

_COSTS = ["nodes", "messages", "bytes", "compute_s", "cpu_s", "duration_s"]
_TIMES = {
    "compute_s": "Protocol's computation\n(operations at the table's costs)",
    "cpu_s": "Simulator's processor time\n(messages and events too)",
}
_MAX_COLUMNS = 4


def median_costs(results: Results) -> Rows:
    """The summary with medians as its costs, whether all runs were `ok`, and K as `x`."""
    rows = summary_rows(results, "protocol")
    row_of_run = np.repeat(range(len(rows)), [row["cell"].runs for row in rows])
    runs = results.runs.assign(ok=results.runs["status"] == "ok").groupby(row_of_run)
    medians: Any = runs.agg({"ok": "all"} | dict.fromkeys(_COSTS, "median")).to_dict("records")
    # The summary's intervals are those of the means.
    no_intervals = {f"{name}_{end}": None for name in _COSTS for end in ("low", "high")}
    pairs = zip(rows, medians, strict=True)
    return [{**row, **own, **no_intervals, "x": len(row["point"].names)} for row, own in pairs]


def growth(ax: Axes, rows: Rows, column: str, styles: Styles) -> None:
    """A line against K for each protocol that has any of this cost."""
    costly = [row for row in rows if row[column] > 0]
    shapes.curves(ax, Measure.of(column), shapes.by_label(costly, styles))
    ax.set(xscale="log", xlabel="Channels, K", yscale="log" if costly else "linear")
    drawing.number_ticks(ax.xaxis, log=True)
    shapes.measured_ticks(ax, {row["x"] for row in rows})
    Measure.of(column).ticks(ax.yaxis, log=bool(costly))


@styled
def running_time(
    results: Results, ax: Axes | None = None, *, panels: drawing.PanelChoice = None
) -> Figure:
    """The protocols' own computation above, and the simulator's processor time below.

    They are lines where the number of channels is swept, and else marks by the last swept key.
    """
    rows: Rows = [row for row in median_costs(results) if row["ok"]]
    if not any(row["compute_s"] for row in rows):
        raise InputError("it needs finished runs and a table of costs; add `cpu: epyc`")
    if not (by_count := _sweeps_the_count(results)):
        rows = _by_last_key(results, rows)
    columns, styles = instances(results, rows, _MAX_COLUMNS, panels), styles_of(results)
    title = "Running time of one selection"
    figure, axes = drawing.panels(ax, 2, len(columns), 5.4, title, sharey="row", sharex=True)
    above, below = axes[: len(columns)], axes[len(columns) :]
    for line, (column, meaning) in zip((above, below), _TIMES.items(), strict=True):
        for own, table in zip(line, columns.values(), strict=True):
            if by_count:
                growth(own, table, column, styles)
            else:
                _marks(own, table, column, styles, list({row["x"]: None for row in rows}))
        line[0].set_ylabel(meaning)
    for own, heading in zip(above, columns, strict=True):
        own.set(title=literal(heading, 80 // len(columns)), xlabel="")
    drawing.shared_legend(axes)
    return figure


def _sweeps_the_count(results: Results) -> bool:
    """Whether K varies, other than between data sets that have names."""
    counts = [len(point.names) for point in results.points]
    return len(set(counts)) > 1 and any(
        [point.values[key] for point in results.points] == counts for key in results.axes
    )


def _by_last_key(results: Results, rows: Rows) -> Rows:
    """Make `x` a name. A file needs no suffix, unless that tells it from another."""
    key = results.axes[-1] if results.axes else ""
    names = [row["written"].get(key, "") for row in rows]
    stems = [PurePath(name).stem for name in names]
    if key.endswith(".file") and len(set(stems)) == len(set(names)):
        names = stems
    pairs = zip(rows, names, strict=True)
    return [{**row, "x": f"{literal(name, 22)}\nK = {row['x']}"} for row, name in pairs]


def _marks(ax: Axes, rows: Rows, column: str, styles: Styles, names: Sequence[str]) -> None:
    """They are no bars, since a length means nothing on a logarithmic axis."""
    aside = shapes.side_by_side(styles)
    rows = [{**it, "x": names.index(it["x"]) + aside[it["label"]]} for it in rows if it[column] > 0]
    shapes.curves(ax, Measure.of(column), shapes.by_label(rows, styles), linestyle="", markersize=4)
    ax.set(yscale="log", xlim=(-0.5, len(names) - 0.5))
    Measure.of(column).ticks(ax.yaxis, log=True)
    ax.set_xticks(range(len(names)), names)
    ax.grid(False, axis="x")
