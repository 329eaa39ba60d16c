"""What a run costs each kind of node."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from specsim.report.figures import drawing
from specsim.report.figures.lookup import at_point, require_runs, rows_at
from specsim.report.figures.summary.comparison import bars, name_rows
from specsim.report.figures.summary.measures import Measure
from specsim.report.style import (
    GRID,
    MUTED,
    font_size,
    in_column,
    literal,
    renamed,
    role_styles,
    styled,
)
from specsim.study.analysis.metrics import OF_NODES
from specsim.study.results import Results

_OPERATIONS = Measure("operations", "Operations")


def costs_by_role(results: Results, point: int = 0) -> pd.DataFrame:
    """A row for each protocol and role: its count of nodes, and the mean of one node in one run."""
    require_runs(results, "protocol")
    nodes = rows_at(results.nodes, results, point).drop(columns=list(results.axes))
    groups = nodes.groupby(["protocol", "role"], sort=False, observed=True)
    table = groups.mean(numeric_only=True).assign(nodes=groups["node"].nunique()).reset_index()
    roles = list(role_styles(table["role"]))
    ranks = table["protocol"].map(results.labels.index), table["role"].map(roles.index)
    return table.iloc[np.lexsort(ranks[::-1])]


@styled
def cost_by_role(
    results: Results, ax: Axes | None = None, *, point: int = 0, panels: drawing.PanelChoice = None
) -> Figure:
    """Traffic, energy and operations of one node in one run, as means over a role's nodes."""
    table = costs_by_role(results, point)
    parts = {
        name: Measure.of(name, OF_NODES)
        for name, metric in OF_NODES.items()
        if metric.title and (name in ("messages", "bytes") or np.any(table.get(name, 0) > 0))
    } | {_OPERATIONS.column: _OPERATIONS}
    if panels is None and in_column():
        del parts[_OPERATIONS.column]  # its text alone would fill the column
    shown = list(drawing.chosen(parts, panels).values())
    title = at_point("What one node sends and computes in a run", results, point)
    firsts = ~table["protocol"].duplicated().to_numpy()
    table.index = pd.Index(np.arange(len(table)) + firsts.cumsum())  # room for a heading above each
    height = 0.9 + 0.22 * (table.index[-1] + 1)
    widths = [1.4 if each is _OPERATIONS else 1 for each in shown]
    figure, axes = drawing.panels(
        ax, 1, len(widths), height, title, sharey=True, width_ratios=widths
    )
    for measure, own in zip(shown, axes, strict=True):
        if measure is _OPERATIONS:
            _operations(own, table)
            continue
        bars(own, table, measure, results, table.index)
        own.set_xticks([])
        own.spines[:].set_visible(False)
        if own.get_xscale() == "log":
            own.set_xlabel("logarithmic", size=font_size(7), color=MUTED)
    names: list[str] = []
    for first, (_, row) in zip(firsts, table.iterrows(), strict=True):
        role = renamed(row["role"]) + (f" ({row['nodes']:,})" if row["nodes"] > 1 else "")
        names += [row["protocol"], role] if first else [role]
    name_rows(axes, names)
    for heading in table.index[firsts] - 1:
        axes[0].get_yticklabels()[heading].set_fontweight("bold")
        for own in axes:
            own.axhline(heading, color=GRID, lw=0.8)
    return figure


def _operations(ax: Axes, table: pd.DataFrame) -> None:
    """Write the counts as text, since a decryption and a comparison do not belong on one scale."""
    counts = table.select_dtypes("number").drop(columns=[*OF_NODES, "nodes"], errors="ignore")
    for place, (_, row) in zip(counts.index, counts.iterrows(), strict=True):
        done = [f"{_OPERATIONS.text(n)} {literal(name, 24)}" for name, n in row.items() if n > 0]
        half = len(done) if in_column() else -(-len(done) // 2)
        text = "\n".join(filter(None, map(", ".join, (done[:half], done[half:]))))
        ax.text(0, place, text, va="center", size=font_size(6.5), linespacing=1, color=MUTED)
    ax.set(title=literal(_OPERATIONS.title), xticks=[])
    ax.spines[:].set_visible(False)
