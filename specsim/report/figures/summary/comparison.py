"""Protocols side by side at one sweep point."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from specsim.core.units import format_seconds
from specsim.report.colours import MUTED
from specsim.report.figures import drawing
from specsim.report.figures.lookup import at_point, known, styles_of, summary_at
from specsim.report.figures.summary.measures import Measure, further_columns, operation_columns
from specsim.report.figures.summary.shapes import TIMES, bars, name_rows
from specsim.report.style import Options, styled
from specsim.study.analysis.display import percent
from specsim.study.analysis.grid import Rows
from specsim.study.results import Results

_WAITING = Measure("waiting_s", "Mean time waiting", form=format_seconds)
_OF_USE = ("throughput", "collisions")
_APART = (
    *("fault_free_duration_ratio", "fault_free_bytes_ratio"),
    *("fault_duration_ratio", "fault_bytes_ratio"),
)


@styled
def comparison(
    results: Results, ax: Axes | None = None, *, point: int = 0, panels: drawing.PanelChoice = None
) -> Figure:
    """Each protocol's success, time and traffic, with 95% intervals."""
    rows = summary_at(results, "protocol", point)
    rows = [{**row, "waiting_s": round(row["duration_s"] - row["sensing_s"], 9)} for row in rows]
    names = ["finished", "correct", *TIMES, "messages", "bytes"]
    names += [name for name in _OF_USE if name in rows[0]]
    if "in_time" in rows[0]:
        names += ["in_time", "success"]
    names += further_columns(rows)
    if results.points[point].has_faults:
        names += [name for name in _APART if known(rows, name).size]
    if whole := operation_columns(rows):
        names = whole if panels is None else whole + names
    shown, styles = drawing.chosen(dict.fromkeys(names), panels), styles_of(results)
    title, heights = at_point("Protocols compared", results, point), (0.3, 0.62 + 0.22 * len(rows))
    figure, axes = drawing.wrapped_panels(ax, len(shown), 2, heights, title, sharey=True)
    name_rows(axes, [row["label"] for row in rows])
    for name, own in zip(shown, axes, strict=True):
        bars(own, _WAITING if name == _WAITING.column else Measure.of(name), rows, styles)
        if name in _OF_USE:
            _reference_lines(own, rows, name)
    return figure


def _reference_lines(ax: Axes, rows: Rows, column: str) -> None:
    other = "hopping" if f"hopping_{column}" in rows[0] else "random"  # which older results have
    for name, dashes in (("oracle", "--"), (other, ":")):
        if (fractions := known(rows, f"{name}_{column}")).size:  # with frames, there is no oracle
            mean = fractions.mean()
            ax.axvline(mean, color=MUTED, lw=1, ls=dashes, label=f"{name} {percent(mean)}")
    placing: Options = {"loc": "lower right", "bbox_to_anchor": (1, 1), "borderaxespad": 0}
    if ax.lines:
        ax.legend(ncols=2, fontsize="small", handlelength=1.4, columnspacing=0.8, **placing)
