"""Error against budget, beside the bound of Audibert, Bubeck and Munos (COLT 2010, Theorem 2)."""

from math import inf

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from specsim.core.errors import InputError
from specsim.core.streams import Floats
from specsim.report.figures import drawing
from specsim.report.figures.lookup import require_runs, with_points
from specsim.report.figures.paper.sweep_points import facets
from specsim.report.figures.summary.measures import ERROR, with_errors
from specsim.report.style import BLUE, Options, line_styles, literal, styled
from specsim.study.results import Results

_FIRST = ("successive-rejects", "sequential-halving", "uniform")
"""These have the same markers in every figure."""
_BOUND: Options = {"color": BLUE, "linestyle": "--", "linewidth": 1.1}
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
    summary, error = with_errors(require_runs(results, "protocol")), ERROR._replace(log=log)
    if "budget" not in results.axes:
        raise InputError("it shows error against budget; sweep `budget`")
    rows = with_points(summary[summary["protocol"] == summary["protocol"].iloc[0]], results)
    scenarios = {point: results.points[point].scenario for point in rows["point"]}
    places = {
        at: (own.algorithm.name, own.budget) for at, own in scenarios.items() if own.algorithm
    }
    rows = rows.assign(algorithm=[places[point][0] for point in rows["point"]])
    rows = rows.assign(budget=[places[point][1] for point in rows["point"]])
    styles = line_styles({name: name for name in (*_FIRST, *rows["algorithm"])})
    parts = facets(results, places, _MAX_PANELS, panels)
    title = f"Runs that miss the best channel, under {literal(rows['protocol'].iloc[0], 30)}"
    most = 4 if len(parts) > 6 else 3
    figure, axes = drawing.wrapped_panels(ax, len(parts), most, (1.1, 2), title, sharey=True)
    bounded = False
    for own, (heading, points) in zip(axes, parts.items(), strict=True):
        table, first = rows[rows["point"].isin(points)], results.points[points[0]]
        for name, each in table.sort_values("budget").groupby("algorithm"):
            look = styles[str(name)]._asdict()
            error.curve(own, each["budget"], each, True, label=name, ms=3, lw=1.2, **look)
        own.set(xscale="log", xlabel="Budget")
        error.scale(own, rows)
        own.set_ylim(None if log else -0.03, 1.2 if log else 1.03)  # the bound starts at 1
        if all(_bound_applies(results, point, points[0]) for point in points):
            bounded |= _draw_bound(own, first.means, table["budget"])
        own.set_title(", ".join(filter(None, [literal(heading, 24), f"K = {len(first.names)}"])))
        drawing.number_ticks(own.xaxis, log=True)
    shown = drawing.keys({name: styles[name] for name in rows["algorithm"]})
    if bounded:
        shown.append(drawing.key("bound for SR", **_BOUND))
    drawing.name_quantity(figure, axes, literal("Runs that miss the best channel"))
    drawing.shared_legend(figure if ax is None else axes[0], [*shown, *error.keys(rows)])
    return figure


def _bound_applies(results: Results, point: int, first: int) -> bool:
    """The theorem assumes exact, independent readings, and a panel has room for one instance."""
    scenario = results.points[point].scenario
    return (
        np.array_equal(results.points[point].means, results.points[first].means)
        and (scenario.channels.type, scenario.sensing.detector.type) == ("bernoulli", "perfect")
        and scenario.choose == scenario.users_per_channel == 1
        and not (scenario.users or scenario.assignment or scenario.protocols[0].noise)
        and not results.points[point].has_faults
    )


def _draw_bound(ax: Axes, means: ArrayLike, budgets: "pd.Series[int]") -> bool:
    """Draw the bound until it falls to 1%. With two best channels there is no bound."""
    count, decay = np.size(means), _decay(means)
    if decay == inf:
        return False
    end = max(budgets.max(), count + decay * np.log(50 * count * (count - 1)))
    x = np.geomspace(budgets.min(), end, 300)
    ax.plot(x, np.minimum(successive_rejects_bound(means, x), 1), label="bound", **_BOUND)
    return True
