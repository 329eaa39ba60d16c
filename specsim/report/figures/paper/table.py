"""Table I of Sasi, Cohen and Günlü, measured."""

from collections.abc import Collection, Iterator, Mapping
from math import isnan
from textwrap import fill
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

from specsim.core.errors import InputError
from specsim.core.units import format_seconds
from specsim.network.faults.settings import Outage
from specsim.network.names import matching, role_of
from specsim.report.figures import drawing
from specsim.report.figures.lookup import styles_of, with_points
from specsim.report.figures.paper.sweep_points import cases, exponent, growth
from specsim.report.style import GRID, INK, font_size, in_column, literal, styled
from specsim.study.analysis.display import size
from specsim.study.results import Results

_GROWING = {"messages": "Messages", "bytes": "Bytes", "compute_s": "Computation"}
_WIDTHS = {
    "Protocol": 12,
    "Nodes": 8,
    "Messages": 14,
    "Bytes": 14,
    "Computation": 16,
    "Survives": 16,
    "Stopped by": 21,
}


def costs_table(results: Results) -> pd.DataFrame:
    """A row for each protocol.

    Costs are medians at the largest number of channels, and exponents are fitted over all points
    without outages. `survives` and `stopped_by` come from the points that take nodes of one role
    down for good: the most with which every run was `ok`, and the fewest with which one was not.
    """
    rows = cases(results)
    faults = pd.DataFrame(_faults(results, rows), columns=["protocol", "role", "down", "ok"])
    fault_free, table = _without_outages(results, rows), []
    for label in results.labels:
        own = fault_free[fault_free["protocol"] == label]
        if own.empty:
            continue
        largest = own.sort_values("K").iloc[-1]
        table.append(
            {"protocol": label, "channels": largest["K"], "nodes": round(largest["nodes"])}
            | {column: largest[column] for column in (*_GROWING, "duration_s")}
            | {f"{name.removesuffix('_s')}_exponent": exponent(own, name) for name in _GROWING}
            | _tolerance(faults[faults["protocol"] == label])
        )
    return pd.DataFrame(table)


def _without_outages(results: Results, rows: pd.DataFrame) -> pd.DataFrame:
    quiet = [not results.points[point].has_faults for point in rows["point"]]
    fault_free = rows[quiet].query("ok")
    if fault_free.empty:
        raise InputError("it needs finished runs without outages; sweep `outages` from []")
    if fault_free.duplicated(["protocol", "K"]).any():
        raise InputError("it needs one point for each K; sweep only K and `outages`")
    return fault_free


def _faults(results: Results, rows: pd.DataFrame) -> Iterator[tuple[str, str, int, bool]]:
    nodes = with_points(results.nodes, results)
    names = nodes.groupby(["point", "protocol"], observed=True)["node"].unique().to_dict()
    for point, label, ok in zip(rows["point"], rows["protocol"], rows["ok"], strict=True):
        outages, own = results.points[point].scenario.outages, names.get((point, label), ())
        if len(outages) == 1 and (down := _permanent_outage(outages[0], own)):
            yield label, *down, ok


def _permanent_outage(outage: Outage, nodes: Collection[str]) -> tuple[str, int] | None:
    """The role and the number of the nodes, if they are of one role and down throughout."""
    if not outage.node or outage.start or outage.until is not None or outage.fraction_up:
        return None
    affected = matching(list(nodes), outage.node)
    count, roles = len(affected[: outage.count]), set(map(role_of, affected))
    return (roles.pop(), count) if count and len(roles) == 1 else None


def _tolerance(faults: pd.DataFrame) -> dict[str, str]:
    def listed(counts: "pd.Series[int]") -> str:
        named = (f"{n} {role}s" if n > 1 else f"{n} {role}" for role, n in counts.items())
        return ", ".join(named) or "none"

    if faults.empty:
        return {"survives": "not tried", "stopped_by": "not tried"}
    return {
        "survives": listed(faults[faults["ok"]].groupby("role")["down"].max()),
        "stopped_by": listed(faults[~faults["ok"]].groupby("role")["down"].min()),
    }


@styled
def table_of_costs(results: Results, ax: Axes | None = None) -> Figure:
    """How the costs grow with the number of channels, above the rows of `costs_table`."""
    table, fault_free = costs_table(results), _without_outages(results, cases(results))
    cells = pd.DataFrame(map(_cells, table.to_dict("records")), columns=list(_WIDTHS))
    blocks = [cells.iloc[:, :5], cells.iloc[:, [0, 5, 6]]] if in_column() else [cells]
    heights = [2.0, *[(0.4 if in_column() else 0.32) * (len(table) + 1)] * len(blocks)]
    title, height = "What each protocol costs", sum(heights) + (0 if in_column() else 1.5)
    figure, axes = drawing.panels(ax, len(heights), 3, height, title, height_ratios=heights)
    styles = styles_of(results)
    for own, (column, heading) in zip(axes, _GROWING.items(), strict=False):
        growth(own, fault_free, column, styles)
        own.set_title(heading)
    for row, block in enumerate(blocks, 1):
        _write(drawing.joined_panels(*axes[3 * row : 3 * row + 3]), block)
    sizes = " or ".join(map(str, table["channels"].unique()))
    axes[3].set_title(f"At K = {sizes}, with the fitted exponent of K in brackets")
    drawing.shared_legend(figure if ax is None else axes[0], drawing.keys(styles))
    return figure


def _cells(row: Mapping[Any, Any]) -> list[str]:
    def fitted(text: str, name: str) -> str:
        power = row[f"{name}_exponent"]
        return text if isnan(power) else f"{text} ({power:.2f})"

    beside = row["nodes"] - row["channels"]
    return [
        literal(row["protocol"], 14),
        f"K + {beside}" if beside > 0 else str(row["nodes"]),
        fitted(f"{row['messages']:,.0f}", "messages"),
        fitted(size(row["bytes"]), "bytes"),
        fitted(format_seconds(row["compute_s"]), "compute"),
        *(
            fill(row[name].replace(" ", "~").replace(",~", ", "), 24).replace("~", " ")
            for name in ("survives", "stopped_by")
        ),
    ]


def _write(ax: Axes, cells: pd.DataFrame) -> None:
    lines = [list(cells.columns), *cells.to_numpy().tolist()]
    widths = [_WIDTHS[name] for name in cells.columns]
    table = ax.table(lines, cellLoc="left", colWidths=widths, bbox=Bbox.unit(), in_layout=False)
    table.auto_set_font_size(False)
    for (row, _), cell in table.get_celld().items():
        cell.set(edgecolor=GRID if row > 1 else INK, linewidth=0.6)
        cell.set_text_props(size=font_size(7.5), weight="normal" if row else "bold")
        cell.visible_edges, cell.PAD = "T" if row else "", 0
    ax.set_axis_off()
