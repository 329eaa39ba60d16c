"""The cost and the success of the candidates that a design tried."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from specsim.core.errors import InputError
from specsim.designer.confirmation import Confirmation
from specsim.designer.result import Design
from specsim.report.figures import drawing
from specsim.report.style import INK, MUTED, RED, line_styles, literal, styled
from specsim.study.analysis.metrics import OF_PROTOCOLS

_ENOUGH_RUNS = 30


def frontier(rows: pd.DataFrame, cost: str, target: float) -> pd.DataFrame:
    """The candidates that succeed more often than all cheaper ones, of those with enough runs.

    One that is above the target counts only if its whole interval is, since the best of many
    estimates is too high.
    """
    maybe_luck = (rows["success"] >= target) & (rows["success_low"] < target)
    known = rows[(rows["runs"] >= _ENOUGH_RUNS) & ~maybe_luck]
    known = known.sort_values([cost, "success"], ascending=[True, False])
    return known[known["success"] > known["success"].cummax().shift(fill_value=-1)]


@styled
def cost_against_success(design: Design, ax: Axes | None = None) -> Figure:
    """Plot each candidate that was tried, with the target, the frontier and the winner."""
    cost, target = design.cost_column, design.question.success
    if not design.rows or (rows := design.candidates.dropna(subset=cost)).empty:
        raise InputError("no candidate finished a run, so there is nothing to draw")
    figure, (ax,) = drawing.panels(ax, 1, 1, 4, "What success costs")
    styles = line_styles(dict(zip(rows["protocol"], rows["type"], strict=True)))
    bar = Confirmation(design.question, 1).bar
    bounded = (rows["local_correct"] < bar) & (rows["local_runs"] > rows["runs"])
    known = (rows["runs"] >= _ENOUGH_RUNS) & ~bounded
    unknown = ~(known | bounded)
    for place, (label, own) in enumerate(rows.groupby("protocol", sort=False)):
        colour, marker, _ = styles[str(label)]
        many, few = own[known[own.index]], own.loc[unknown[own.index], cost]
        ax.vlines(many[cost], many["success_low"], many["success_high"], colour, lw=0.6, alpha=0.5)
        # Open markers, since two protocols can have the same cost and the same success.
        name = literal(label, 24)
        ax.plot(many[cost], many["success"], marker, color=colour, mfc="none", label=name)
        ruled_out = own[bounded[own.index]]
        ax.plot(ruled_out[cost], ruled_out["local_correct"], "1", color=colour)
        heights = [0.02 + 0.025 * place] * len(few)
        ax.plot(few, heights, "|", color=colour, transform=ax.get_xaxis_transform())
    if bounded.any():
        ax.plot([], [], "1", color=MUTED, label="success without\na network")
    best = frontier(rows[~bounded], cost, target)
    ax.step(best[cost], best["success"], where="post", color=INK, lw=1, label="frontier")
    ax.axhline(target, color=RED, ls="--", lw=1, label=f"target ({100 * target:g}%)")
    ax.axhline(bar, color=RED, ls=":", lw=0.8, label="least that the\nruns can confirm")
    for _, row in rows[rows["verdict"].isin(["winner", "closest"])].iterrows():
        ax.plot(row[cost], row["success"], "o", ms=9, mfc="none", mec=INK, label=row["verdict"])
    lowest = [*rows.loc[known, "success_low"], *rows.loc[bounded, "local_correct"]]
    bottom = min([max(0, 3 * target - 2), *lowest])
    margin, strip = 0.04 * (1 - bottom), 0.0
    if unknown.any():
        strip = (0.04 + 0.03 * len(styles)) * (1 - bottom)
        label = f"cost only (under\n{_ENOUGH_RUNS} runs)"
        ax.axhspan(bottom - margin - strip, bottom - margin, color=MUTED, alpha=0.2, label=label)
    log = drawing.spans_decades(rows[cost], 10)
    ax.set(
        xscale="log" if log else "linear", xlabel=OF_PROTOCOLS[cost].axis_title, ylabel="Success"
    )
    ax.set_ylim(bottom - margin - strip, 1 + margin)
    ax.set_yticks([tick for tick in ax.get_yticks() if max(0, bottom - margin) <= tick < 1.001])
    drawing.number_ticks(ax.xaxis, log)
    if cost == "nodes" and not log:
        ax.locator_params("x", integer=True, min_n_ticks=1)
    drawing.percent_ticks(ax.yaxis)
    drawing.legend_beside(ax)
    return figure
