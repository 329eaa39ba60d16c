"""What each coalition learns: a heat map, and a curve over the number of colluding aggregators."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from specsim.audit.coalitions import aggregator_count, short_name
from specsim.core.errors import InputError
from specsim.report.figures import drawing
from specsim.report.figures.drawing import name_ticks, natural_key, percent_ticks, shared_legend
from specsim.report.figures.lookup import at_point, audit_at, styles_of
from specsim.report.style import INK, MUTED, font_size, in_column, literal, styled
from specsim.study.results import Results

_MAX_NUMBERED_CELLS = 400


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
    title = literal(at_point("What each coalition learns, in percent", results, point), 100)
    heights = 1.1, 0.19 * min(len(coalitions), 40) + 0.4
    figure, axes = drawing.wrapped_panels(
        ax, len(measures), min(len(measures), 2), heights, title, sharex=True, sharey=True
    )
    for panel, (column, heading) in zip(axes, measures.items(), strict=True):
        fractions = table.pivot(index="coalition", columns="protocol", values=column)
        _draw_cells(panel, fractions.reindex(index=coalitions, columns=protocols))
        panel.set_title(literal(heading))
        name_ticks(panel.xaxis, protocols, most=16, length=18)
        name_ticks(panel.yaxis, [short_name(name) for name in coalitions], length=36)
        drawing.slant_names(panel)
    if len(axes) == 3:
        axes[1].tick_params(labelbottom=True)
    if in_column():  # the cells may be too small for their numbers
        bar = figure.colorbar(
            axes[0].images[0], ax=axes, aspect=45, pad=0.02, format=PercentFormatter(1)
        )
        bar.outline.set_visible(False)
    return figure


@styled
def collusion(results: Results, ax: Axes | None = None, *, point: int = 0) -> Figure:
    """The most that a coalition of aggregators alone learned, against its size."""
    table = audit_at(results, point)
    table = table.assign(size=table.coalition.map(aggregator_count)).query("size > 0")
    if table.empty:
        raise InputError("no coalition of aggregators alone was audited")
    linked, linked_heading = list(_sum_measures(table).items())[1]
    title = literal(at_point("What colluding aggregators learn", results, point), 100)
    figure, (choice, sums) = drawing.panels(
        ax, 1, 2, 2.4 if in_column() else 3.3, title, sharex=True, sharey=True
    )
    styles = styles_of(results)
    handles = []
    for rank, (label, rows) in enumerate(table.groupby("protocol", sort=False)):
        most = rows.groupby("size")[["names_choice", linked]].max()
        # Lines often coincide, so each is drawn thinner than the one beneath it.
        weight = (1.7 - rank / table.protocol.nunique()) * (0.65 if in_column() else 1)
        options = styles[str(label)]._asdict()
        options.update(linewidth=1.6 * weight, markersize=5 * weight)
        handles += choice.plot(most.index, most.names_choice, label=literal(label), **options)
        sums.plot(most.index, most[linked], **options)
    chance = choice.axhline(table.chance.iloc[0], color=MUTED, linewidth=1, linestyle=":")
    for panel, heading in ((choice, "Names the choice"), (sums, linked_heading)):
        panel.set(title=heading, xlabel="Colluding aggregators", ylim=(-0.05, 1.05))
        panel.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        percent_ticks(panel.yaxis)
    chance.set_label("chance")
    shared_legend(sums if ax else figure, [*handles, chance])
    return figure


def _sum_measures(table: pd.DataFrame) -> dict[str, str]:
    """Where users sense together, a channel's total leaks sooner than a user's own sum."""
    if table.totals_seen.equals(table.sums_seen):
        return {"sums_seen": "Sums seen", "sums_linked": "Sums linked to their users"}
    return {"totals_seen": "Totals seen", "totals_linked": "Totals linked to their channels"}


def _place(coalition: str) -> tuple[bool, int, bool, Sequence[str | int]]:
    """Single nodes, then mixed groups, then aggregators by number."""
    members, only_aggregators = coalition.split("+"), aggregator_count(coalition) > 0
    return only_aggregators, len(members), coalition != "eavesdropper", natural_key(coalition)


def _draw_cells(panel: Axes, fractions: pd.DataFrame) -> None:
    """A blank cell is a coalition that was not audited in that protocol."""
    values = fractions.to_numpy(float)
    panel.imshow(values, vmin=0, vmax=1, aspect="auto", interpolation="nearest")
    panel.spines[:].set_visible(False)
    if values.size <= _MAX_NUMBERED_CELLS and values.shape[1] <= 12:
        for row, column in np.argwhere(~np.isnan(values)).tolist():
            fraction = values[row, column]
            ink = INK if fraction > 0.55 else "white"
            text = "<1" if 0 < fraction < 0.005 else f"{100 * fraction:.0f}"
            panel.text(
                column, row, text, color=ink, size=font_size(7), ha="center", va="center_baseline"
            )
