"""What each coalition learns: a heat map, and a curve over the number of colluding aggregators."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from specsim.audit.coalitions import aggregator_count, short_name
from specsim.core.errors import InputError
from specsim.core.streams import Floats, Ints
from specsim.report.colours import MUTED
from specsim.report.figures import drawing
from specsim.report.figures.drawing import name_ticks, natural_key, percent_ticks
from specsim.report.figures.lookup import at_point, audit_at, styles_of
from specsim.report.style import Options, in_column, literal, styled
from specsim.study.analysis import audit_table
from specsim.study.analysis.audit_table import NOT_MEASURED, AuditRows, is_measured, plugins
from specsim.study.results import Results

_MAX_NUMBERED_CELLS = 400
_HATCHED: Options = {"edgecolor": MUTED, "hatch": "/////", "lw": 0}


@styled
def audit_heat_map(
    results: Results, ax: Axes | None = None, *, point: int = 0, panels: drawing.PanelChoice = None
) -> Figure:
    """Coalitions against protocols, with a panel for each thing that can be learned."""
    table = audit_at(results, point)
    protocols = list(dict.fromkeys(row.protocol for row in table))
    coalitions = sorted(dict.fromkeys(row.coalition for row in table), key=_place)
    measures = {
        "names_choice": f"Choice (chance: {100 * table[0].chance:.3g})",
        "order_recovered": "Rejection order",
        **_sum_measures(table),
    }
    measures = drawing.chosen(measures, panels)
    title = at_point("What each coalition learns, in percent", results, point)
    heights = 1.1, 0.19 * min(len(coalitions), 40) + 0.4
    figure, axes = drawing.wrapped_panels(
        ax, len(measures), 2, heights, title, sharex=True, sharey=True
    )
    name_ticks(axes[0].xaxis, [_marked(name, table) for name in protocols], most=16, length=18)
    name_ticks(axes[0].yaxis, [short_name(name) for name in coalitions], length=36)
    numbered = len(coalitions) * len(protocols) <= _MAX_NUMBERED_CELLS and len(protocols) <= 12
    for panel, (column, heading) in zip(axes, measures.items(), strict=True):
        cells = np.full((len(coalitions), len(protocols)), np.nan)
        for row in table:
            x, y = protocols.index(row.protocol), coalitions.index(row.coalition)
            cells[y, x] = getattr(row, column)
            if np.isnan(cells[y, x]) and not is_measured(row):
                corner = x - 0.5, y - 0.5
                panel.add_patch(Rectangle(corner, 1, 1, fc="white", gid=NOT_MEASURED, **_HATCHED))
        drawing.heat_cells(panel, cells, Normalize(0, 1), _cell_text if numbered else None)
        panel.set_title(literal(heading))
        panel.tick_params(length=0, gridOn=False)
        drawing.slant_names(panel)
    if not all(map(is_measured, table)):
        drawing.swatch(axes[-1], NOT_MEASURED, "white", **_HATCHED)
    _legend(axes[-1], table)
    if in_column():  # the cells may be too small for their numbers
        percent_ticks(drawing.colour_bar(axes, aspect=45))
    return figure


@styled
def collusion(results: Results, ax: Axes | None = None, *, point: int = 0) -> Figure:
    """The most that a coalition of aggregators alone learned, against its size."""
    table = [row for row in audit_at(results, point) if aggregator_count(row.coalition)]
    if not table:
        raise InputError("no coalition of aggregators alone was audited")
    linked, linked_heading = list(_sum_measures(table).items())[1]
    title = at_point("What colluding aggregators learn", results, point)
    figure, (choice, sums) = drawing.panels(
        ax, 1, 2, 2.4 if in_column() else 3.3, title, sharex=True, sharey=True
    )
    styles, protocols = styles_of(results), audit_table.by_columns(table, "protocol")
    for rank, ((label,), rows) in enumerate(protocols.items()):
        sizes, most = _most_by_size(rows, linked)
        name = literal(_marked(label, table) + f" ({NOT_MEASURED})" * bool(np.isnan(most).any()))
        look = styles[label], rank, len(protocols)
        drawing.curve(choice, sizes, _most_by_size(rows, "names_choice")[1], *look, label=name)
        drawing.curve(sums, sizes, most, *look)
    choice.axhline(table[0].chance, color=MUTED, lw=1, ls=":", label="chance")
    for panel, heading in ((choice, "Names the choice"), (sums, linked_heading)):
        panel.set(title=heading, xlabel="Colluding aggregators", ylim=(-0.05, 1.05))
        panel.locator_params("x", integer=True, min_n_ticks=1)
        percent_ticks(panel.yaxis)
    _legend(choice, table)
    return figure


def _most_by_size(rows: AuditRows, column: str) -> tuple[Ints, Floats]:
    """It is NaN for a size at which no coalition was measured."""
    sizes, places = np.unique([aggregator_count(it.coalition) for it in rows], return_inverse=True)
    most = np.full(len(sizes), np.nan)
    np.fmax.at(most, places, [getattr(row, column) for row in rows])
    return sizes, most


def _marked(protocol: str, table: AuditRows) -> str:
    """The mark comes first, where cutting a long name short leaves it."""
    return f"†{protocol}" if protocol in plugins(table) else protocol


def _legend(ax: Axes, table: AuditRows) -> None:
    if plugins(table):
        drawing.key(ax, drawing.paragraph(f"† {audit_table.PLUGIN_CAVEAT}", 32), ls="")
    drawing.shared_legend([ax])


def _sum_measures(table: AuditRows) -> dict[str, str]:
    """Where users sense together, a channel's total leaks sooner than a user's own sum."""
    if not audit_table.has_totals(table):
        return {"sums_seen": "Sums seen", "sums_linked": "Sums linked to their users"}
    return {"totals_seen": "Totals seen", "totals_linked": "Totals linked to their channels"}


def _place(coalition: str) -> tuple[bool, int, bool, Sequence[str | int]]:
    """Single nodes, then mixed groups, then aggregators by number."""
    members, only_aggregators = coalition.split("+"), aggregator_count(coalition) > 0
    return only_aggregators, len(members), coalition != "eavesdropper", natural_key(coalition)


def _cell_text(fraction: float) -> str:
    """A blank cell is a coalition that was not audited in that protocol."""
    return "" if np.isnan(fraction) else audit_table.score(fraction).removesuffix("%")
