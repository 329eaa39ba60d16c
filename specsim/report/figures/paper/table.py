"""Table I of Sasi, Cohen and Günlü, measured."""

from collections.abc import Collection, Iterator, Mapping
from math import isnan
from textwrap import fill
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.table import Table

from specsim.core.errors import InputError
from specsim.core.units import format_seconds
from specsim.network.faults.settings import Outage
from specsim.network.names import matching, role_of
from specsim.report.figures import drawing
from specsim.report.figures.lookup import styles_of, with_points
from specsim.report.figures.paper.sweep_points import cases, exponent, growth
from specsim.report.style import GRID, INK, font_size, in_column, literal, styled
from specsim.study.results import Results

_GROWING = {"messages": "Messages", "bytes": "Bytes", "compute_s": "Computation (s)"}
_WIDTHS = {
    "Protocol": 0.12,
    "Nodes": 0.08,
    "Messages": 0.14,
    "Bytes": 0.14,
    "Computation": 0.16,
    "Survives": 0.15,
    "Stopped by": 0.21,
}
_IN_A_COLUMN = [
    {"Protocol": 0.2, "Nodes": 0.12, "Messages": 0.23, "Bytes": 0.21, "Computation": 0.24},
    {"Protocol": 0.2, "Survives": 0.35, "Stopped by": 0.45},
]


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
    count = len(affected[: outage.count])
    return (
        (role_of(affected[0]), count) if count and len(set(map(role_of, affected))) == 1 else None
    )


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
    blocks = _IN_A_COLUMN if in_column() else [_WIDTHS]
    heights = [2.0, *[(0.4 if in_column() else 0.32) * (len(table) + 1)] * len(blocks)]
    title = "What each protocol costs"
    figure, axes = drawing.panels(
        ax, len(heights), 3, sum(heights) + 1.5 * (not in_column()), title, height_ratios=heights
    )
    styles = styles_of(results)
    for own, (column, heading) in zip(axes, _GROWING.items(), strict=False):
        growth(own, fault_free, column, styles)
        own.set_title(heading)
    lines = [dict(zip(_WIDTHS, _cells(row), strict=True)) for row in table.to_dict("records")]
    for row, widths in enumerate(blocks, 1):
        _write(drawing.joined_panels(*axes[3 * row : 3 * row + 3]), lines, widths)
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
        fitted(drawing.short_number(float(f"{row['bytes']:.3g}")), "bytes"),
        fitted(format_seconds(row["compute_s"]), "compute"),
        *(
            fill(row[name].replace(" ", "~").replace(",~", ", "), 24).replace("~", " ")
            for name in ("survives", "stopped_by")
        ),
    ]


def _write(ax: Axes, lines: list[dict[str, str]], widths: Mapping[str, float]) -> None:
    table = Table(ax, loc="upper left")
    table.auto_set_font_size(False)
    height = 1 / (len(lines) + 1)
    for row, line in enumerate(
        [list(widths), *([each[name] for name in widths] for each in lines)]
    ):
        for column, (text, width) in enumerate(zip(line, widths.values(), strict=True)):
            cell = table.add_cell(row, column, width, height, text=text, loc="left")
            cell.set(edgecolor=GRID if row > 1 else INK, linewidth=0.6)
            cell.set_text_props(size=font_size(7.5), weight="normal" if row else "bold")
            cell.visible_edges, cell.PAD = "T" if row else "", 0
    table.AXESPAD = 0
    ax.add_table(table).set_in_layout(False)
    ax.set_axis_off()
