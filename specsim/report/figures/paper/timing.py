"""Figs. 2 to 4 of Sasi, Cohen and Günlü: running time by number of channels, or by data set."""

from collections.abc import Mapping
from pathlib import PurePath

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

from specsim.core.errors import InputError
from specsim.core.units import format_seconds
from specsim.report.figures import drawing
from specsim.report.figures.lookup import styles_of, value_texts
from specsim.report.figures.paper.sweep_points import cases, facets, growth
from specsim.report.style import LineStyle, literal, styled
from specsim.study.results import Results

_TIMES = {
    "compute_s": "Protocol's computation\n(operations at the table's costs)",
    "cpu_s": "Simulator's processor time\n(messages and events too)",
}
_MAX_COLUMNS = 4


@styled
def running_time(
    results: Results, ax: Axes | None = None, *, panels: drawing.PanelChoice = None
) -> Figure:
    """The protocols' own computation above, and the simulator's processor time below.

    They are lines where the number of channels is swept, and else bars by the last swept key.
    """
    rows = cases(results).query("ok")
    if not rows["compute_s"].any():
        raise InputError("it needs finished runs and a table of costs; add `cpu: epyc`")
    by_count = _sweeps_the_count(results)
    rows = rows.assign(place=rows["K"] if by_count else _last_swept(results, rows))
    slots, names = pd.factorize(rows["place"])
    rows = rows.assign(slot=slots)
    places = dict(zip(rows["point"], rows["place"], strict=True))
    columns = facets(results, places, _MAX_COLUMNS, panels)
    title = "Running time of one selection"
    figure, axes = drawing.panels(ax, 2, len(columns), 5.4, title, sharey="row", sharex=True)
    styles, grid = styles_of(results), np.reshape(np.array(axes), (2, -1))
    for line, (column, meaning) in zip(grid, _TIMES.items(), strict=True):
        for own, points in zip(line, columns.values(), strict=True):
            (growth if by_count else _bars)(own, rows[rows["point"].isin(points)], column, styles)
            own.yaxis.set_major_formatter(FuncFormatter(lambda time, _: format_seconds(time)))
            if not by_count:
                own.set_xticks(range(len(names)), list(names))
                own.grid(False, axis="x")
        line[0].set_ylabel(meaning)
    for own, heading in zip(grid[0], columns, strict=True):
        own.set(title=literal(heading, 80 // len(columns)), xlabel="")
    style = {} if by_count else {"marker": "s", "linestyle": "", "markersize": 7}
    drawing.shared_legend(figure if ax is None else axes[0], drawing.keys(styles, **style))
    return figure


def _sweeps_the_count(results: Results) -> bool:
    """Whether K varies, other than between data sets that have names."""
    counts = [len(point.names) for point in results.points]
    return len(set(counts)) > 1 and any(
        [point.values[key] for point in results.points] == counts for key in results.axes
    )


def _last_swept(results: Results, rows: pd.DataFrame) -> list[str]:
    key = results.axes[-1] if results.axes else ""
    values = {point: results.points[point].values.get(key, "") for point in rows["point"]}
    names = value_texts(results, key) if key else {"": ""}
    stems = {value: PurePath(name).stem for value, name in names.items()}
    if key.endswith(".file") and len(set(stems.values())) == len(stems):
        names = stems
    return [
        f"{literal(names[values[point]], 22)}\nK = {count}"
        for point, count in zip(rows["point"], rows["K"], strict=True)
    ]


def _bars(ax: Axes, rows: pd.DataFrame, column: str, styles: Mapping[str, LineStyle]) -> None:
    width = 0.8 / len(styles)
    for rank, (label, style) in enumerate(styles.items()):
        own = rows[(rows["protocol"] == label) & (rows[column] > 0)]
        left = own["slot"] - 0.4 + rank * width
        ax.bar(left, own[column], width, align="edge", color=style.color, label=literal(label))
    ax.set_yscale("log")
    drawing.number_ticks(ax.yaxis, log=True)
