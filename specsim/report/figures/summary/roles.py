"""What a run costs each kind of node."""

from collections.abc import Iterator

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from specsim.report.colours import GRID, MUTED, role_styles
from specsim.report.figures import drawing
from specsim.report.figures.lookup import at_point, known, styles_of, summary_at
from specsim.report.figures.summary.measures import Measure
from specsim.report.figures.summary.shapes import bars, name_rows
from specsim.report.style import in_column, literal, renamed, styled
from specsim.study.analysis.display import number
from specsim.study.analysis.grid import Row, Rows
from specsim.study.analysis.metrics import OF_NODES
from specsim.study.analysis.tables import node_means
from specsim.study.results import Results
from specsim.study.storage.records import Cell

_OPERATIONS = Measure("operations", "Operations")


@styled
def cost_by_role(
    results: Results, ax: Axes | None = None, *, point: int = 0, panels: drawing.PanelChoice = None
) -> Figure:
    """Traffic, energy and operations of one node in one run, as means over a role's nodes."""
    names: list[str] = []
    rows, headings = [], []
    for protocol in summary_at(results, "protocol", point):
        headings.append(len(names))
        names.append(protocol["label"])
        for role, costs in _roles(results, protocol["cell"]):
            rows.append({**costs, "label": protocol["label"], "y": len(names)})
            names.append(role)
    parts = {
        name: Measure.of(name, OF_NODES)
        for name, metric in OF_NODES.items()
        if metric.title and (name in ("messages", "bytes") or known(rows, name).any())
    }
    if panels is not None or not in_column():  # its text alone would fill a column
        parts[_OPERATIONS.column] = _OPERATIONS
    shown = list(drawing.chosen(parts, panels).values())
    title = at_point("What one node sends and computes in a run", results, point)
    height, widths = 0.9 + 0.22 * len(names), [1.4 if it is _OPERATIONS else 1 for it in shown]
    figure, axes = drawing.panels(
        ax, 1, len(widths), height, title, sharey=True, width_ratios=widths
    )
    name_rows(axes, names)
    for measure, own in zip(shown, axes, strict=True):
        if measure is _OPERATIONS:
            _operations(own, rows)
        else:
            bars(own, measure, rows, styles_of(results))
        own.set_xticks([])
        own.spines[:].set_visible(False)
        own.hlines(headings, *own.get_xlim(), color=GRID, lw=0.8)
    labels = axes[0].get_yticklabels()
    for heading in headings:
        labels[heading].set_fontweight("bold")
    return figure


def _roles(results: Results, cell: Cell) -> Iterator[tuple[str, Row]]:
    """Each role with its number of nodes, and the mean costs of one of them."""
    nodes = node_means(results, cell)
    for role in role_styles(role for _, role in nodes):
        own = [costs for (_, its), costs in nodes.items() if its == role]
        columns = dict.fromkeys(name for costs in own for name in costs)
        means = {name: known(own, name).sum() / len(own) for name in columns}
        done = {name: mean for name, mean in means.items() if mean and name not in OF_NODES}
        count = f" ({len(own):,})" if len(own) > 1 else ""
        yield renamed(role) + count, {**means, _OPERATIONS.column: done}


def _operations(ax: Axes, rows: Rows) -> None:
    """Write the counts as text, since a decryption and a comparison do not belong on one scale."""
    for row in rows:
        done = [f"{number(n)} {literal(name, 24)}" for name, n in row[_OPERATIONS.column].items()]
        half = len(done) if in_column() else -(-len(done) // 2)
        text = "\n".join(filter(None, map(", ".join, (done[:half], done[half:]))))
        drawing.note(ax, text, (0, row["y"]), 6.5, va="center", linespacing=1, color=MUTED)
    ax.set(title=literal(_OPERATIONS.title), xlim=(0, 1))
