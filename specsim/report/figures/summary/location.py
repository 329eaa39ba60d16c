"""Where a coalition places the users: a map of one run, and the error as selections add up."""

from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from specsim.audit.coalitions import short_name
from specsim.core.errors import InputError
from specsim.report.colours import GREY, INK, RED, level_styles
from specsim.report.figures import drawing
from specsim.report.figures.lookup import at_point, audit_at
from specsim.report.style import font_size, in_column, literal, styled
from specsim.study.analysis import audit_table
from specsim.study.analysis.audit_table import NOT_MEASURED, AuditRow, AuditRows, metres
from specsim.study.results import Results

_MAX_LARGE_MARKS = 60


@styled
def location_map(
    results: Results, ax: Axes | None = None, *, point: int = 0, panels: drawing.PanelChoice = None
) -> Figure:
    """True and estimated positions in the first run, with a panel for each protocol."""
    table = audit_at(results, point)
    maps = drawing.chosen(_maps(results, point), panels)
    heights = 0.6, 2.2 if in_column() else 3.1
    title = at_point("Where a coalition places the users in run 0", results, point)
    figure, axes = drawing.wrapped_panels(
        ax, len(maps), 3, heights, title, sharex=True, sharey=True
    )
    for panel, (label, drawn) in zip(axes, maps.items(), strict=True):
        best = _best([row for row in table if row.protocol == label])
        _draw(panel, drawn, drawn["estimates"][best.coalition])
        members = short_name(best.coalition).replace("+", " + ")
        coalition = drawing.paragraph(f"{label}: {members}", 29)
        error = f"error {metres(best.location_error_m)}, prior {metres(best.location_prior_m)}"
        heading = f"{coalition}\n{error}\n(medians of all runs)"
        if np.isnan(best.location_error_m) and not audit_table.is_measured(best):
            heading = f"{coalition}\n{NOT_MEASURED}"
        panel.set_title(heading, size=font_size(8), weight="normal")
    drawing.name_axes(axes, "x (m)", "y (m)")
    drawing.shared_legend(axes)
    return figure


@styled
def location_error(
    results: Results, ax: Axes | None = None, *, point: int = 0, panels: drawing.PanelChoice = None
) -> Figure:
    """The median error against the number of selections, with a panel for each protocol."""
    if not audit_table.selections(audit_at(results, point)):
        raise InputError("each run has one selection; audit with `use.reselect_every` to get more")
    maps = drawing.chosen(_maps(results, point), panels)
    title = at_point("Location error as selections add up", results, point)
    heights = 0.6, 2.4 if in_column() else 3.4
    figure, axes = drawing.wrapped_panels(
        ax, len(maps), 1 if in_column() else 3, heights, title, sharex=True, sharey=True
    )
    lines = {label: _distinct(drawn["curves"]) for label, drawn in maps.items()}
    styles = level_styles(dict.fromkeys(name for own in lines.values() for name in own))
    for panel, (label, drawn) in zip(axes, maps.items(), strict=True):
        for rank, (name, curve) in enumerate(lines[label].items()):
            look = styles[name], rank, len(lines[label])
            drawing.curve(panel, curve[:, 0], curve[:, 1], *look, gid=name, label=literal(name, 32))
        for curve in list(drawn["curves"].values())[:1]:
            panel.plot(*np.array(curve).T[::2], color=INK, ls=":", gid="guess", label="a guess")
        panel.set(title=literal(label), xscale="log")
    axes[0].set_ylim(bottom=0)
    drawing.number_ticks(axes[0].xaxis, log=True)
    drawing.name_axes(axes, "Selections", "Median error (m)")
    drawing.shared_legend(axes)
    return figure


def _distinct(curves: dict[str, Any]) -> dict[str, Any]:
    """Those that differ from a guess. Equal ones go by the name of their smallest coalition."""
    names: dict[str, str] = {}
    for name in sorted(curves, key=lambda name: name.count("+")):
        if any(error != guess for _, error, guess in curves[name]):
            names.setdefault(str(curves[name]), name)
    return {short_name(name): np.array(curves[name]) for name in names.values()}


def _maps(results: Results, point: int) -> dict[str, Any]:
    maps = {each["protocol"]: each for each in results.audit_maps if each["point"] == point}
    if not maps:
        raise InputError("the audit located nobody; that takes `space` and the detector `energy`")
    return maps


def _best(rows: AuditRows) -> AuditRow:
    """The smallest coalition that locates best or, if none beats the prior, the largest."""

    def rank(row: AuditRow) -> tuple[float, int]:
        size = row.coalition.count("+")
        return (row.location_error_m, size) if audit_table.locates(row) else (np.inf, -size)

    return min(rows, key=rank)


def _draw(panel: Axes, drawn: dict[str, Any], estimates: Any) -> None:
    users = drawn["users"]
    size = 2 if len(users) > _MAX_LARGE_MARKS else 3 if in_column() else 5
    drawing.outline_area(panel, drawn["area"])
    errors = list(zip(users, estimates, strict=True))
    panel.add_collection(LineCollection(errors, colors=RED, lw=0.7, alpha=0.6))
    panel.set_aspect("equal")
    panel.locator_params(nbins=3)
    mark = partial(drawing.marks, panel, ms=size)
    mark(users, "o", INK, label="user", gid="users", zorder=3)
    mark(estimates, "x", RED, label="estimate", gid="estimates")
    mark(drawn["transmitters"], "^", GREY, label="transmitter", mew=0, alpha=0.5, zorder=1)
