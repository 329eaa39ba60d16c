"""A map of where the users were in one run, and where a coalition placed them."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from specsim.audit.coalitions import short_name
from specsim.core.errors import InputError
from specsim.report.figures import drawing
from specsim.report.figures.lookup import at_point, audit_at
from specsim.report.style import GREY, INK, RED, font_size, in_column, styled
from specsim.study.analysis.audit_table import NOT_MEASURED, is_measured, locates, metres
from specsim.study.results import Results

_MAX_LARGE_MARKS = 60


@styled
def location_map(
    results: Results, ax: Axes | None = None, *, point: int = 0, panels: drawing.PanelChoice = None
) -> Figure:
    """True and estimated positions in the first run, with a panel for each protocol."""
    table = audit_at(results, point)
    maps = {each["protocol"]: each for each in results.audit_maps if each["point"] == point}
    if not maps:
        raise InputError("the audit located nobody; that takes `space` and the detector `energy`")
    maps = drawing.chosen(maps, panels)
    heights = 0.6, 2.2 if in_column() else 3.1
    title = at_point("Where a coalition places the users in run 0", results, point)
    figure, axes = drawing.wrapped_panels(
        ax, len(maps), 3, heights, title, sharex=True, sharey=True
    )
    for panel, (label, drawn) in zip(axes, maps.items(), strict=True):
        best = _best(table[table.protocol == label])
        handles = _draw(panel, drawn, np.array(drawn["estimates"][best.coalition]))
        members = short_name(best.coalition).replace("+", " + ")
        coalition = drawing.paragraph(f"{label}: {members}", 29)
        error = f"error {metres(best.location_error_m)}, prior {metres(best.location_prior_m)}"
        heading = f"{coalition}\n{error}\n(medians of all runs)"
        if np.isnan(best.location_error_m) and not is_measured(best):
            heading = f"{coalition}\n{NOT_MEASURED}"
        panel.set_title(heading, size=font_size(8), weight="normal")
    drawing.name_axes(axes, "x (m)", "y (m)")
    drawing.shared_legend(axes[-1] if ax else figure, handles)
    return figure


def _best(rows: pd.DataFrame) -> Any:
    """The smallest coalition that locates best or, if none beats the prior, the largest."""

    def rank(row: Any) -> tuple[float, int]:
        size = row.coalition.count("+")
        return (row.location_error_m, size) if locates(row) else (np.inf, -size)

    return min(rows.itertuples(), key=rank)


def _draw(panel: Axes, drawn: dict[str, Any], estimates: Any) -> list[Artist]:
    users, transmitters = np.array(drawn["users"]), np.array(drawn["transmitters"])
    size = 2 if len(users) > _MAX_LARGE_MARKS else 3 if in_column() else 5
    drawing.outline_area(panel, drawn["area"])
    errors = np.stack([users, estimates], axis=1).tolist()
    panel.add_collection(LineCollection(errors, colors=RED, lw=0.7, alpha=0.6))
    handles: list[Artist] = [
        *panel.plot(*users.T, "o", color=INK, ms=size, label="user", gid="users", zorder=3),
        *panel.plot(*estimates.T, "x", color=RED, ms=size, label="estimate", gid="estimates"),
        *panel.plot(*transmitters.T, "^", color=GREY, ms=size, mew=0, alpha=0.5, zorder=1),
    ]
    handles[-1].set_label("transmitter")
    panel.set_aspect("equal")
    panel.locator_params(nbins=3)
    return handles
