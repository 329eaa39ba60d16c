"""What each coalition learns: a heat map, and a curve over the number of colluding aggregators."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from specsim.audit.coalitions import aggregator_count, short_name
from specsim.core.errors import InputError
from specsim.report.colours import MUTED
from specsim.report.figures import drawing
from specsim.report.figures.drawing import name_ticks, natural_key, percent_ticks
from specsim.report.figures.lookup import at_point, audit_at, styles_of
from specsim.report.style import Options, in_column, literal, styled
from specsim.study.analysis import audit_table
from specsim.study.analysis.audit_table import NOT_MEASURED, is_measured, plugins
from specsim.study.results import Results

_MAX_NUMBERED_CELLS = 400
_HATCHED: Options = {"edgecolor": MUTED, "hatch": "/////", "lw": 0}


@styled
def audit_heat_map(
    results: Results, ax: Axes | None = None, *, point: int = 0, panels: drawing.PanelChoice = None
) -> Figure:
    """Coalitions against protocols, with a panel for each thing that can be learned."""
    table = audit_at(results, point)
    protocols = list(table.protocol.unique())
    coalitions = sorted(table.coalition.unique(), key=_place)
    measures = {
        "names_choice": f"Choice (chance: {100 * table.chance.iloc[0]:.3g})",
        "order_recovered": "Rejection order",
        **_sum_measures(table),
    }
    measures = drawing.chosen(measures, panels)
    title = at_point("What each coalition learns, in percent", results, point)
    heights = 1.1, 0.19 * min(len(coalitions), 40) + 0.4
    figure, axes = drawing.wrapped_panels(
        ax, len(measures), 2, heights, title, sharex=True, sharey=True
    )
    numbered = len(coalitions) * len(protocols) <= _MAX_NUMBERED_CELLS and len(protocols) <= 12
    unread = [row for row in table.itertuples() if not is_measured(row)]
    for panel, (column, heading) in zip(axes, measures.items(), strict=True):
        fractions = table.pivot(index="coalition", columns="protocol", values=column)
        cells = fractions.reindex(index=coalitions, columns=protocols).to_numpy(float)
        drawing.heat_cells(panel, cells, Normalize(0, 1), _cell_text if numbered else None)
        for row in (row for row in unread if np.isnan(getattr(row, column))):
            corner = protocols.index(row.protocol) - 0.5, coalitions.index(row.coalition) - 0.5
            panel.add_patch(Rectangle(corner, 1, 1, fc="white", gid=NOT_MEASURED, **_HATCHED))
        panel.set_title(literal(heading))
        name_ticks(panel.xaxis, [_marked(name, table) for name in protocols], most=16, length=18)
        name_ticks(panel.yaxis, [short_name(name) for name in coalitions], length=36)
        drawing.slant_names(panel)
    if unread:
        drawing.swatch(axes[-1], NOT_MEASURED, "white", **_HATCHED)
    _legend(axes[-1], table)
    if in_column():  # the cells may be too small for their numbers
        percent_ticks(drawing.colour_bar(axes, aspect=45))
    return figure


@styled
def collusion(results: Results, ax: Axes | None = None, *, point: int = 0) -> Figure:
    """The most that a coalition of aggregators alone learned, against its size."""
    table = audit_at(results, point)
    table = table.assign(size=table.coalition.map(aggregator_count)).query("size > 0")
    if table.empty:
        raise InputError("no coalition of aggregators alone was audited")
    linked, linked_heading = list(_sum_measures(table).items())[1]
    title = at_point("What colluding aggregators learn", results, point)
    figure, (choice, sums) = drawing.panels(
        ax, 1, 2, 2.4 if in_column() else 3.3, title, sharex=True, sharey=True
    )
    styles = styles_of(results)
    for rank, (label, rows) in enumerate(table.groupby("protocol", sort=False)):
        most = rows.groupby("size")[["names_choice", linked]].max()
        name = _marked(str(label), table) + f" ({NOT_MEASURED})" * bool(most[linked].isna().any())
        options = styles[str(label)]._asdict() | drawing.thinning(rank, table.protocol.nunique())
        choice.plot(most.index, most.names_choice, label=literal(name), **options)
        sums.plot(most.index, most[linked], **options)
    choice.axhline(table.chance.iloc[0], color=MUTED, lw=1, ls=":", label="chance")
    for panel, heading in ((choice, "Names the choice"), (sums, linked_heading)):
        panel.set(title=heading, xlabel="Colluding aggregators", ylim=(-0.05, 1.05))
        panel.locator_params("x", integer=True, min_n_ticks=1)
        percent_ticks(panel.yaxis)
    _legend(choice, table)
    return figure


def _marked(protocol: str, table: pd.DataFrame) -> str:
    """The mark comes first, where cutting a long name short leaves it."""
    return f"†{protocol}" if protocol in plugins(table) else protocol


def _legend(ax: Axes, table: pd.DataFrame) -> None:
    if plugins(table):
        drawing.key(ax, drawing.paragraph(f"† {audit_table.PLUGIN_CAVEAT}", 32), ls="")
    drawing.shared_legend([ax])


def _sum_measures(table: pd.DataFrame) -> dict[str, str]:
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
