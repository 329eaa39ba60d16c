"""Error against budget, beside the bound of Audibert, Bubeck and Munos (COLT 2010, Theorem 2)."""

from math import inf

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from specsim.core.errors import InputError
from specsim.core.streams import Floats
from specsim.report.colours import BLUE, line_styles
from specsim.report.figures import drawing
from specsim.report.figures.facets import instances
from specsim.report.figures.lookup import numbers, summary_rows
from specsim.report.figures.summary.measures import ERROR
from specsim.report.figures.summary.shapes import by_label, curves
from specsim.report.style import literal, styled
from specsim.study.results import Results
from specsim.study.storage.manifest import StoredPoint

_FIRST = ("successive-rejects", "sequential-halving", "uniform")
"""These have the same markers in every figure."""
_MAX_PANELS = 12


def hardness(means: ArrayLike) -> float:
    """Return H2, the largest i / gap² over the ranked arms. The best has the second's gap."""
    best, *others = np.sort(means)[::-1]
    gaps = best - np.array(others)
    return float(np.max(np.arange(2, len(gaps) + 2) / gaps**2)) if gaps[0] else inf


def successive_rejects_bound(means: ArrayLike, budgets: ArrayLike) -> Floats:
    """K(K - 1)/2 exp(-(n - K) / (L H2)), for independent rewards between 0 and 1."""
    count = np.size(means)
    spare = np.asarray(budgets, np.float64) - count
    return np.asarray(count * (count - 1) / 2 * np.exp(-spare / _decay(means)))


def _decay(means: ArrayLike) -> float:
    return (1 / 2 + sum(1 / i for i in range(2, np.size(means) + 1))) * hardness(means)


@styled
def error_bound(
    results: Results,
    ax: Axes | None = None,
    *,
    log: bool = False,
    panels: drawing.PanelChoice = None,
) -> Figure:
    """The first protocol's errors, with a line for each algorithm and a panel for each instance."""
    rows, error = summary_rows(results, "protocol"), ERROR._replace(log=log)
    if "budget" not in results.axes:
        raise InputError("it shows error against budget; sweep `budget`")
    protocol = rows[0]["label"]
    rows = [
        {**row, "label": row["point"].scenario.algorithm.name, "x": row["point"].scenario.budget}
        for row in rows
        if row["label"] == protocol
    ]
    styles = line_styles({name: name for name in (*_FIRST, *(row["label"] for row in rows))})
    parts = instances(results, rows, _MAX_PANELS, panels)
    title = f"Runs that miss the best channel, under {literal(protocol, 30)}"
    most = 4 if len(parts) > 6 else 3
    figure, axes = drawing.wrapped_panels(ax, len(parts), most, (1.1, 2), title, sharey=True)
    for own, (heading, table) in zip(axes, parts.items(), strict=True):
        curves(own, error, by_label(table, styles), bands=True, linewidth=1.2, markersize=3)
        own.set(xscale="log", xlabel="Budget")
        error.scale(own, rows)
        own.set_ylim(None if log else -0.03, 1.2 if log else 1.03)  # the bound starts at 1
        means = table[0]["point"].means
        if all(_bound_applies(row["point"], means) for row in table):
            _draw_bound(own, means, numbers(table, "x"))
        own.set_title(", ".join(filter(None, [literal(heading, 24), f"K = {len(means)}"])))
        drawing.number_ticks(own.xaxis, log=True)
    drawing.name_quantity(axes, literal("Runs that miss the best channel"))
    drawing.shared_legend(axes)
    return figure


def _bound_applies(point: StoredPoint, means: ArrayLike) -> bool:
    """The theorem assumes exact, independent readings, and a panel has room for one instance."""
    scenario = point.scenario
    return (
        np.array_equal(point.means, means)
        and (scenario.channels.type, scenario.sensing.detector.type) == ("bernoulli", "perfect")
        and scenario.choose == scenario.users_per_channel == 1
        and not (scenario.users or scenario.assignment or scenario.protocols[0].noise)
        and not point.has_faults
    )


def _draw_bound(ax: Axes, means: ArrayLike, budgets: Floats) -> None:
    """Draw the bound until it falls to 1%. With two best channels there is no bound."""
    count, decay = np.size(means), _decay(means)
    if decay < inf:
        end = max(budgets.max(), count + decay * np.log(50 * count * (count - 1)))
        x = np.geomspace(budgets.min(), end, 300)
        bound = np.minimum(successive_rejects_bound(means, x), 1)
        ax.plot(x, bound, label="bound for SR", color=BLUE, ls="--", lw=1.1)
