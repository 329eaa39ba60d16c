"""What policies lose while they learn. Each one's guarantee stands beside its regret."""

from operator import itemgetter

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from specsim.bandits.policies.policy import Scope
from specsim.report.colours import MUTED
from specsim.report.figures import drawing
from specsim.report.figures.lookup import at_point, numbers, styles_of, summary_at
from specsim.report.figures.summary.measures import main_measures
from specsim.report.figures.summary.shapes import bars, name_rows
from specsim.report.style import Options, font_size, in_column, literal, styled
from specsim.study.analysis.grid import Row, grouped
from specsim.study.results import Results

_MAX_PER_PANEL = 8
_FINAL = "Mean regret at the horizon"


@styled
def regret(
    results: Results, ax: Axes | None = None, *, point: int = 0, panels: drawing.PanelChoice = None
) -> Figure:
    """Mean regret over time, with one standard deviation. Many policies are split by guarantee."""
    rows, styles = summary_at(results, "policy", point), styles_of(results)
    curves = results.curves.fillna({"std": 0})
    for key, value in results.points[point].values.items():
        curves = curves[curves[key] == value]
    groups = grouped(rows, itemgetter("guarantee"))
    references = groups.pop(Scope.NONE, [])
    split = len(rows) > _MAX_PER_PANEL and len(groups) > 1
    parts = drawing.chosen(groups if split else {"": list(rows)}, panels)
    title = at_point("Regret while learning", results, point)
    heights = (0.7, 1.4 if in_column() else 2.2) if split else (3.6, 0.12 * len(rows))
    figure, axes = drawing.wrapped_panels(
        ax, len(parts), 3, heights, title, sharex=True, sharey=True
    )

    def draw(own: Axes, row: Row, with_guarantee: bool) -> Line2D:
        curve, style = curves[curves["policy"] == row["label"]], styles[row["label"]]
        slots, mean, spread = curve["slot"], curve["mean"], curve["std"]
        own.fill_between(
            slots, (mean - spread).clip(0), mean + spread, fc=(style.color, 0.15), lw=0
        )
        label = literal(row["label"], 28) + f": {_in_symbols(row['guarantee'])}" * with_guarantee
        look: Options = {"label": label, "markevery": [-1]}
        return drawing.curve(own, slots, mean, style, rows.index(row), len(rows), **look)

    for (guarantee, group), own in zip(parts.items(), axes, strict=True):
        lines = [draw(own, row, not split) for row in group]
        shared = [draw(own, row, True) for row in references if split]
        own.set_title(_in_symbols(guarantee), size=font_size(8))
        handles = lines + shared if ax and own is axes[-1] else lines
        own.legend(handles=handles, fontsize="small" if split else None, loc="upper left")
    if shared and not ax:
        drawing.shared_legend(axes, shared)
    drawing.name_axes(axes, "Slot", "Mean regret ± s.d.")
    horizon, top = curves["slot"].max(), (curves["mean"] + curves["std"]).max()
    # Linear axes, unless they would flatten the best policies.
    if log := drawing.spans_decades(final := numbers(rows, "regret"), 20):
        own.set(xscale="log", xlim=(max(1, horizon / 1e4), 1.3 * horizon))
        own.set(yscale="log", ylim=(final.min() / 30, 8 * top))
    else:
        own.set(xlim=(0, 1.02 * horizon), ylim=(0, 1.25 * top or 1))
    drawing.number_ticks(own.xaxis, log)
    drawing.number_ticks(own.yaxis, log)
    return figure


@styled
def final_regret(results: Results, ax: Axes | None = None, *, point: int = 0) -> Figure:
    """Mean regret at the horizon, best first. Where throughput decides, it stands beside it."""
    measures = main_measures(rows := summary_at(results, "policy", point))
    rows = sorted(rows, key=itemgetter(measures[0].column), reverse=measures[0].column != "regret")
    title, height = at_point("Policies compared", results, point), 1.1 + 0.23 * len(rows)
    # The guarantees have a panel of their own, so that no value can take their place.
    widths = [*[1] * len(measures), 0.01]
    figure, (*axes, beside) = drawing.panels(
        ax, 1, len(widths), height, title, sharey=True, width_ratios=widths
    )
    name_rows(axes, [row["label"] for row in rows])
    spread = drawing.spans_decades(numbers(rows, "regret"), 100)
    for own, measure in zip(axes, measures, strict=True):
        final = measure._replace(title=_FINAL, log=spread)
        bars(own, final if measure.column == "regret" else measure, rows, styles_of(results))
    for place, row in enumerate(rows):
        drawing.note(beside, _in_symbols(row["guarantee"]), (0, place), 8, c=MUTED, va="center")
    beside.set_axis_off()
    return figure


def _in_symbols(guarantee: str) -> str:
    text = "not private" if guarantee == Scope.NONE else guarantee
    return literal(text.replace("epsilon", "ε").replace("delta", "δ"))
