"""What policies lose while they learn. Each one's guarantee stands beside its regret."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from specsim.bandits.policies.policy import Scope
from specsim.report.figures import drawing
from specsim.report.figures.lookup import at_point, rows_at, styles_of, summary_at
from specsim.report.figures.summary.comparison import bars, name_rows
from specsim.report.figures.summary.measures import main_measures
from specsim.report.style import MUTED, LineStyle, Options, font_size, in_column, literal, styled
from specsim.study.results import Results

_MAX_PER_PANEL = 8
_FINAL = "Mean regret at the horizon"


@styled
def regret(
    results: Results, ax: Axes | None = None, *, point: int = 0, panels: drawing.PanelChoice = None
) -> Figure:
    """Mean regret over time, with one standard deviation. Many policies are split by guarantee."""
    summary = summary_at(results, "policy", point)
    curves, styles = rows_at(results.curves, results, point), styles_of(results)
    private = summary["guarantee"] != Scope.NONE
    split = len(summary) > _MAX_PER_PANEL and summary["guarantee"][private].nunique() > 1
    groups = list(summary[private].groupby("guarantee", sort=False)) if split else [("", summary)]
    parts = drawing.chosen({str(name): rows for name, rows in groups}, panels)
    title = at_point("Regret while learning", results, point)
    row = 1.4 if in_column() else 2.2
    heights = (0.7, row) if split else (3.6, 0.12 * len(summary))
    figure, axes = drawing.wrapped_panels(
        ax, len(parts), 3, heights, title, sharex=True, sharey=True
    )
    for (guarantee, group), own in zip(parts.items(), axes, strict=True):
        for policy, scope in zip(group["policy"], group["guarantee"], strict=True):
            _curve(own, curves, policy, styles[policy], "" if split else f": {_in_symbols(scope)}")
        if split:
            own.set_title(_in_symbols(guarantee), size=font_size(8))
        own.legend(fontsize="small" if split else None, loc="upper left")
        references = [
            _curve(own, curves, name, styles[name], ": not private")
            for name in (summary["policy"][~private] if split else ())
        ]
    drawing.name_axes(axes, "Slot", "Mean regret ± s.d.")
    _scale(axes[0], curves, summary)
    if references:
        drawing.shared_legend(
            figure if ax is None else own, references if ax is None else own.lines
        )
    return figure


@styled
def final_regret(results: Results, ax: Axes | None = None, *, point: int = 0) -> Figure:
    """Mean regret at the horizon, best first. Where throughput decides, it stands beside it."""
    rows = summary_at(results, "policy", point)
    measures = main_measures(rows)
    rows = rows.sort_values(measures[0].column, ascending=measures[0].column == "regret")
    title, height = at_point("Policies compared", results, point), 1.1 + 0.23 * len(rows)
    figure, axes = drawing.panels(ax, 1, len(measures), height, title, sharey=True)
    for own, measure in zip(axes, measures, strict=True):
        final = measure._replace(title=_FINAL) if measure.column == "regret" else measure
        bars(own, rows, final, results)
    name_rows(axes, list(rows["policy"]))
    beside: Options = {"xycoords": ("axes fraction", "data"), "va": "center"}
    for place, guarantee in enumerate(rows["guarantee"]):
        own.annotate(_in_symbols(guarantee), (1.02, place), size=font_size(8), c=MUTED, **beside)
    return figure


def _in_symbols(guarantee: str) -> str:
    text = "not private" if guarantee == Scope.NONE else guarantee
    return literal(text.replace("epsilon", "ε").replace("delta", "δ"))


def _curve(ax: Axes, curves: pd.DataFrame, policy: str, style: LineStyle, remark: str) -> Line2D:
    curve, label = curves[curves["policy"] == policy], literal(policy, 28) + remark
    slots, mean, spread = curve["slot"], curve["mean"], curve["std"].fillna(0)
    (line,) = ax.plot(slots, mean, label=label, markevery=[len(slots) - 1], **style._asdict())
    low = np.maximum(mean - spread, 0)
    ax.fill_between(slots, low, mean + spread, color=style.color, alpha=0.15, lw=0)
    return line


def _scale(ax: Axes, curves: pd.DataFrame, summary: pd.DataFrame) -> None:
    """Linear axes, unless they would flatten the best policies."""
    horizon, top = curves["slot"].max(), (curves["mean"] + curves["std"].fillna(0)).max()
    if log := drawing.spans_decades(summary["regret"], 20):
        ax.set(xscale="log", xlim=(max(1, horizon / 1e4), 1.3 * horizon))
        ax.set(yscale="log", ylim=(summary["regret"].min() / 30, 8 * top))
    else:
        ax.set(xlim=(0, 1.02 * horizon), ylim=(0, 1.25 * top or 1))
    drawing.number_ticks(ax.xaxis, log)
    drawing.number_ticks(ax.yaxis, log)
