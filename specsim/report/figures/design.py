"""The cost and the success of the candidates that a design tried."""

from textwrap import fill

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from specsim.core.errors import InputError
from specsim.designer.confirmation import Confirmation
from specsim.designer.result import Answer, Row
from specsim.report.colours import INK, MUTED, RED, Styles, line_styles
from specsim.report.figures import drawing
from specsim.report.figures.summary.measures import Measure
from specsim.report.style import Options, font_size, in_column, literal, renamed, styled

_ENOUGH_RUNS = 30
_NEAR = 1.5
"""A contender's cost is within this factor of the answer's."""


def frontier(rows: pd.DataFrame, cost: str, target: float) -> pd.DataFrame:
    """The candidates that succeed more often than all cheaper ones, of those with enough runs.

    One that is above the target counts only if its whole interval is, since the best of many
    estimates is too high.
    """
    maybe_luck = (rows["success"] >= target) & (rows["success_low"] < target)
    known = rows[(rows["runs"] >= _ENOUGH_RUNS) & ~maybe_luck].dropna(subset="success")
    known = known.sort_values([cost, "success"], ascending=[True, False])
    return known[known["success"] > known["success"].cummax().shift(fill_value=-1)]


@styled
def cost_against_success(design: Answer, ax: Axes | None = None) -> Figure:
    """The contenders with the target and the winner, above the costs of all that were tried."""
    cost = design.cost_column
    if not design.rows or (rows := design.candidates.dropna(subset=cost)).empty:
        raise InputError("no candidate finished a run, so there is nothing to draw")
    if design.question is None:
        raise InputError("this folder does not hold its question")
    best, target = design.contenders[0], design.question.success
    bar = Confirmation(design.question, 1).bar
    styles = line_styles(dict(sorted(zip(rows["protocol"], rows["type"], strict=True))))
    heights = [3, 0.15 + 0.17 * len(styles)]
    figure, (top, strip) = drawing.panels(
        ax, 2, 1, sum(heights) + 1.5, "What success costs", height_ratios=heights
    )
    bounded = (rows["local_correct"] < bar) & (rows["local_runs"] > rows["runs"])
    rows = rows.assign(bounded=bounded, shown=rows["local_correct"].where(bounded, rows["success"]))
    near = rows.dropna(subset="shown")
    if best["verdict"] == "winner":
        near = near[near[cost].between(best[cost] / _NEAR, best[cost] * _NEAR)]
    bottom = max(0, min(4 * target - 3, 2 * best["success_low"] - target))
    _contenders(top, near, cost, styles, bottom)
    steps = frontier(rows[~bounded], cost, target)
    top.step(steps[cost], steps["success"], where="post", color=INK, lw=0.8, label="frontier")
    top.axhline(target, color=RED, ls="--", lw=1, label=f"target ({100 * target:g}%)")
    top.axhline(bar, color=RED, ls=":", lw=0.8, label="least that the\nruns can confirm")
    measure = Measure.of(cost)
    _cost_axis(top, (rows if near.empty else near)[cost], measure)
    top.set(ylabel=literal("Success"), ylim=(bottom - 0.04 * (1 - bottom), 1 + 0.2 * (1 - bottom)))
    top.set_yticks([tick for tick in top.get_yticks() if bottom - 1e-9 <= tick < 1.001])
    drawing.percent_ticks(top.yaxis)
    labels = sorted({*near["protocol"], best["protocol"]})
    with drawing.set_apart(top, labels.index(best["protocol"]), len(labels)):
        _name_the_answer(top, best, measure)
    _all_costs(strip, rows, measure, styles, top.get_xlim())
    if in_column():
        drawing.shared_legend([top])
    else:
        drawing.legend_beside(top)
    return figure


def _contenders(ax: Axes, rows: pd.DataFrame, cost: str, styles: Styles, bottom: float) -> None:
    groups = rows.groupby("protocol")
    for rank, (label, own) in enumerate(groups):
        colour, marker, _ = styles[str(label)]
        low, above = own[own["shown"] < bottom], own[own["shown"] >= bottom]
        ruled_out, run = above[above["bounded"]], above[~above["bounded"]]
        with drawing.set_apart(ax, rank, len(groups)):
            ax.vlines(run[cost], run["success_low"], run["success_high"], colour, lw=0.7, alpha=0.6)
            ax.plot(run[cost], run["success"], marker, color=colour, label=literal(label, 24))
            ax.plot(ruled_out[cost], ruled_out["shown"], marker, color=colour, mfc="none")
            ax.plot(low[cost], [bottom] * len(low), "1", color=colour, ms=7)
    if (rows["bounded"] & (rows["shown"] >= bottom)).any():
        drawing.key(ax, "correct without\na network", ls="", marker="o", mfc="none")
    if (rows["shown"] < bottom).any():
        drawing.key(ax, "lower still", ls="", marker="1", ms=7)


def _cost_axis(ax: Axes, costs: "pd.Series[float]", measure: Measure) -> None:
    low, high = costs.min(), costs.max()
    if log := drawing.spans_decades(costs, 5):
        ax.set(xscale="log", xlim=(low / 1.15, high * 1.15))
    else:
        margin = max(0.08 * (high - low), 0.03 * high) or 1
        ax.set_xlim(low - margin, high + margin)
        ax.locator_params("x", nbins=6, integer=measure.column == "nodes", min_n_ticks=1)
    measure.ticks(ax.xaxis, log)


def _name_the_answer(ax: Axes, best: Row, measure: Measure) -> None:
    if pd.isna(cost := best[measure.column]):
        return
    place = cost, best["success"]
    ax.plot(*place, "o", ms=font_size(11), mfc="none", mec=INK, label=best["verdict"])
    design = renamed(best["protocol"]) + best["design"].removeprefix(best["protocol"])
    name = f"{design}, budget {best['budget']:,}: {measure.text(cost)}"
    text = fill(literal(name, 120), 48 if in_column() else 70)
    look: Options = {"ha": "center", "va": "top", "size": font_size(8.5), "weight": "bold"}
    pointer = {"arrowstyle": "-", "color": MUTED, "lw": 0.7, "shrinkB": 6}
    ax.annotate(text, place, (0.5, 0.99), textcoords="axes fraction", arrowprops=pointer, **look)


def _all_costs(
    ax: Axes, rows: pd.DataFrame, measure: Measure, styles: Styles, above: tuple[float, float]
) -> None:
    for place, (label, style) in enumerate(styles.items()):
        costs = rows.loc[rows["protocol"] == label, measure.column]
        ax.plot(costs, [place] * len(costs), "|", color=style.color, ms=6)
    ax.axvspan(*above, color=MUTED, alpha=0.15, lw=0)
    _cost_axis(ax, rows[measure.column], measure)
    drawing.name_ticks(ax.yaxis, list(styles), length=16)
    ax.set(xlabel=literal(measure.title), ylim=(len(styles) - 0.4, -0.6))
    title = "All that were tried; the shaded part is above"
    ax.set_title(title, size=font_size(8), weight="normal")
