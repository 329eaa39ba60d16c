"""What the paper's figures share: runs by sweep point, and growth with the number of channels."""

from collections.abc import Mapping
from math import nan
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from specsim.core.errors import InputError
from specsim.report.figures import drawing
from specsim.report.figures.lookup import require_runs, value_texts
from specsim.report.style import LineStyle, literal, renamed
from specsim.study.results import Results

_COSTS = ["nodes", "messages", "bytes", "compute_s", "cpu_s", "duration_s"]
_MAX_TICKS = 6


def point_of_rows(table: pd.DataFrame, results: Results) -> list[int]:
    """The index of each row's sweep point."""
    axes = list(results.axes)
    index = {tuple(p.values[key] for key in axes): at for at, p in enumerate(results.points)}
    return [index[tuple(values)] for values in table[axes].to_numpy(object)]


def cases(results: Results) -> pd.DataFrame:
    """A row for each point and protocol: its `K`, whether all runs were `ok`, and median costs."""
    require_runs(results, "protocol")
    runs = results.runs
    runs = runs.assign(point=point_of_rows(runs, results), ok=runs["status"] == "ok")
    grouped = runs.groupby(["point", "protocol"], sort=False, observed=True)
    rows = grouped.agg({"ok": "all"} | dict.fromkeys(_COSTS, "median")).reset_index()
    return rows.assign(K=[len(results.points[point].names) for point in rows["point"]])


def facets(
    results: Results, places: Mapping[int, object], most: int, panels: drawing.PanelChoice = None
) -> dict[str, list[int]]:
    """Split the points that a figure would put in the same place, under a title for each panel."""

    def differs(key: str) -> bool:
        pairs = {(place, results.points[point].values[key]) for point, place in places.items()}
        return len(pairs) > len(set(places.values()))

    keys = list(filter(differs, results.axes))
    texts = {key: value_texts(results, key) for key in keys}
    found: dict[str, list[int]] = {}
    for point in places:
        values = results.points[point].values
        parts = (
            f"{renamed(key)} = " * (not isinstance(values[key], str)) + texts[key][values[key]]
            for key in keys
        )
        found.setdefault(", ".join(parts), []).append(point)
    found = drawing.chosen(found, panels)
    if len(found) > most:
        raise InputError(
            f"it would take {len(found)} panels, and has room for {most}; "
            f"sweep fewer values of {', '.join(keys)}"
        )
    return found


def exponent(rows: pd.DataFrame, column: str) -> float:
    """The least-squares slope of the column against K on logarithmic axes."""
    rows = rows[rows[column] > 0]
    if rows["K"].nunique() < 2:
        return nan
    return float(np.polyfit(np.log(rows["K"]), np.log(rows[column]), 1)[0])


def growth(ax: Axes, rows: pd.DataFrame, column: str, styles: Mapping[str, LineStyle]) -> None:
    """A line against K for each protocol that has any of this cost."""
    for label, own in rows[rows[column] > 0].sort_values("K").groupby("protocol", observed=True):
        ax.plot(own["K"], own[column], label=literal(label, 32), **styles[str(label)]._asdict())
    ax.set(xscale="log", xlabel="Channels, K")
    if (rows[column] > 0).any():
        ax.set_yscale("log")
    drawing.number_ticks(ax.xaxis, log=True)
    if rows["K"].nunique() <= _MAX_TICKS:
        ax.set_xticks(rows["K"].unique())
    drawing.number_ticks(ax.yaxis, log=ax.get_yscale() == "log")


def handles(styles: Mapping[str, LineStyle], **overrides: Any) -> list[Line2D]:
    return [
        Line2D([], [], label=literal(label, 32), **(style._asdict() | overrides))
        for label, style in styles.items()
    ]
