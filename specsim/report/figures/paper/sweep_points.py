"""What the paper's figures share: runs by sweep point, and growth with the number of channels."""

from collections.abc import Mapping
from functools import partial
from math import nan

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from specsim.core.errors import InputError
from specsim.report.figures import drawing
from specsim.report.figures.lookup import key_name, require_runs, value_texts, with_points
from specsim.report.figures.summary.measures import Measure
from specsim.report.style import LineStyle, literal
from specsim.study.results import Results

_COSTS = ["nodes", "messages", "bytes", "compute_s", "cpu_s", "duration_s"]
_MAX_TICKS = 6


def cases(results: Results) -> pd.DataFrame:
    """A row for each point and protocol: its `K`, whether all runs were `ok`, and median costs."""
    require_runs(results, "protocol")
    runs = with_points(results.runs, results).assign(ok=results.runs["status"] == "ok")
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
    by_key = {}
    for point in places:
        values = {key: results.points[point].values[key] for key in keys}
        name, with_keys = (
            ", ".join(
                texts[key][value]
                if isinstance(value, str)
                else f"{title(key)} = {texts[key][value]}"
                for key, value in values.items()
            )
            for title in (partial(key_name, results), str)
        )
        found.setdefault(name, []).append(point)
        by_key[with_keys] = name
    found = drawing.chosen(found, panels, by_key)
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
    Measure.of(column).ticks(ax.yaxis, log=ax.get_yscale() == "log")
