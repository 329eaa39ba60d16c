"""Table I of Sasi, Cohen and Günlü, measured."""

from collections.abc import Mapping, Sequence
from math import isnan, nan
from operator import itemgetter
from textwrap import fill

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

from specsim.core.errors import InputError
from specsim.network.names import matching, role_of
from specsim.report.colours import GRID, INK
from specsim.report.figures import drawing
from specsim.report.figures.lookup import numbers, styles_of
from specsim.report.figures.paper.timing import growth, median_costs
from specsim.report.figures.summary.measures import Measure
from specsim.report.style import font_size, in_column, literal, styled
from specsim.study.analysis.grid import Row, Rows, grouped
from specsim.study.analysis.tables import node_means
from specsim.study.results import Results

_GROWING = {"messages": "Messages", "bytes": "Bytes", "compute_s": "Computation"}
_HEADINGS = ("Protocol", "Nodes", *_GROWING.values(), "Survives", "Stopped by")
_WIDTHS = (12, 8, 14, 14, 16, 16, 21)


def costs_table(results: Results) -> Rows:
    """A row for each protocol.

    Costs are medians at the largest number of channels, and exponents are fitted over all points
    without outages. `survives` and `stopped_by` come from the points that take nodes of one role
    down for good: the most with which every run was `ok`, and the fewest with which one was not.
    """
    rows, table = median_costs(results), []
    for label, own in grouped(_without_outages(rows), itemgetter("label")).items():
        largest = max(own, key=itemgetter("x"))
        table.append(
            {"protocol": label, "channels": largest["x"], "nodes": round(largest["nodes"])}
            | {column: largest[column] for column in (*_GROWING, "duration_s")}
            | {f"{name.removesuffix('_s')}_exponent": _exponent(own, name) for name in _GROWING}
            | _tolerance(results, [row for row in rows if row["label"] == label])
        )
    return table


def _without_outages(rows: Rows) -> Rows:
    fault_free = [row for row in rows if row["ok"] and not row["point"].has_faults]
    if not fault_free:
        raise InputError("it needs finished runs without outages; sweep `outages` from []")
    if len(grouped(fault_free, itemgetter("label", "x"))) < len(fault_free):
        raise InputError("it needs one point for each K; sweep only K and `outages`")
    return fault_free


def _exponent(rows: Rows, column: str) -> float:
    """The least-squares slope of the column against K on logarithmic axes."""
    rows = [row for row in rows if row[column] > 0]
    counts, costs = np.log([numbers(rows, "x"), numbers(rows, column)])
    return float(np.polyfit(counts, costs, 1)[0]) if len(rows) > 1 else nan


def _down_for_good(results: Results, row: Row) -> tuple[str, int] | None:
    """The role and the number of the nodes, if they are of one role and down throughout."""
    if len(outages := row["point"].scenario.outages) != 1:
        return None
    [outage] = outages
    if not outage.node or outage.start or outage.until is not None or outage.fraction_up:
        return None
    affected = matching([node for node, _ in node_means(results, row["cell"])], outage.node)
    count, roles = len(affected[: outage.count]), set(map(role_of, affected))
    return (roles.pop(), count) if count and len(roles) == 1 else None


def _tolerance(results: Results, rows: Rows) -> dict[str, str]:
    tried = sorted((*down, row["ok"]) for row in rows if (down := _down_for_good(results, row)))

    def listed(counts: Mapping[str, int]) -> str:
        named = (f"{n} {role}s" if n > 1 else f"{n} {role}" for role, n in sorted(counts.items()))
        return ", ".join(named) or ("none" if tried else "not tried")

    most = {role: count for role, count, ok in tried if ok}
    fewest = {role: count for role, count, ok in reversed(tried) if not ok}
    return {"survives": listed(most), "stopped_by": listed(fewest)}


@styled
def table_of_costs(results: Results, ax: Axes | None = None) -> Figure:
    """How the costs grow with the number of channels, above the rows of `costs_table`."""
    table, fault_free = costs_table(results), _without_outages(median_costs(results))
    blocks: list[Sequence[int]] = [range(5), (0, 5, 6)] if in_column() else [range(7)]
    heights = [2.0, *[(0.4 if in_column() else 0.32) * (len(table) + 1)] * len(blocks)]
    title, height = "What each protocol costs", sum(heights) + (0 if in_column() else 1.5)
    figure, axes = drawing.panels(ax, len(heights), 3, height, title, height_ratios=heights)
    styles = styles_of(results)
    for own, (column, heading) in zip(axes, _GROWING.items(), strict=False):
        growth(own, fault_free, column, styles)
        own.set_title(heading)
    for row, columns in enumerate(blocks, 1):
        _write(drawing.joined_panels(*axes[3 * row : 3 * row + 3]), table, columns)
    sizes = " or ".join(dict.fromkeys(str(row["channels"]) for row in table))
    axes[3].set_title(f"Costs at K = {sizes}, with the fitted exponent of K in brackets")
    drawing.shared_legend(axes[:3])
    return figure


def _cells(row: Row) -> list[str]:
    beside = row["nodes"] - row["channels"]
    cells = [literal(row["protocol"], 14), f"K + {beside}" if beside > 0 else str(row["nodes"])]
    for column in _GROWING:
        text = Measure.of(column).text(row[column])
        power = row[f"{column.removesuffix('_s')}_exponent"]
        cells.append(text if isnan(power) else f"{text} ({power:.2f})")
    for column in ("survives", "stopped_by"):  # a line never ends between a number and its role
        cells.append(fill(row[column].replace(" ", "~").replace(",~", ", "), 24).replace("~", " "))
    return cells


def _write(ax: Axes, rows: Rows, columns: Sequence[int]) -> None:
    lines = [[line[at] for at in columns] for line in (_HEADINGS, *map(_cells, rows))]
    widths = [_WIDTHS[at] for at in columns]
    table = ax.table(lines, cellLoc="left", colWidths=widths, bbox=Bbox.unit(), in_layout=False)
    table.auto_set_font_size(False)
    for (row, _), cell in table.get_celld().items():
        cell.set(edgecolor=GRID if row > 1 else INK, linewidth=0.6)
        cell.set_text_props(size=font_size(7.5), weight="normal" if row else "bold")
        cell.visible_edges, cell.PAD = "T" if row else "", 0
    ax.set_axis_off()
