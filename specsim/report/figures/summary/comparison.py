"""Protocols side by side at one sweep point."""

from collections.abc import Mapping

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from specsim.core.units import format_seconds
from specsim.report.colours import INK
from specsim.report.figures import drawing
from specsim.report.figures.lookup import at_point, known, styles_of, summary_at
from specsim.report.figures.summary.measures import Measure, further_columns, operation_columns
from specsim.report.figures.summary.shapes import TIMES, bars, name_rows
from specsim.report.style import Options, styled
from specsim.study.analysis.grid import Rows
from specsim.study.results import Results

_WAITING = Measure("waiting_s", "Mean time waiting", form=format_seconds)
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
    names += [name for name in ("throughput", "collisions") if name in rows[0]]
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
        measure = _WAITING if name == _WAITING.column else Measure.of(name)
        references = _references(rows, name)
        bars(own, measure, rows, styles, reach=max(references.values(), default=0))
        if references:
            _reference_lines(own, measure, references)
    return figure


def _references(rows: Rows, column: str) -> dict[str, float]:
    """Only throughput and collisions have any. With frames, there is no oracle."""
    other = "hopping" if f"hopping_{column}" in rows[0] else "random"  # which older results have
    found = {name: known(rows, f"{name}_{column}") for name in ("oracle", other)}
    return {name: fractions.mean() for name, fractions in found.items() if fractions.size}


def _reference_lines(ax: Axes, measure: Measure, references: Mapping[str, float]) -> None:
    for name, mean in references.items():
        label, dashes = f"{name} {measure.text(mean)}", "--" if name == "oracle" else ":"
        ax.axvline(mean, color=INK, lw=1, ls=dashes, label=label)
    for value in ax.texts:  # no line may strike it out
        value.set_bbox({"color": "white", "lw": 0, "pad": 0.5})
    placing: Options = {"loc": "lower right", "bbox_to_anchor": (1, 1), "borderaxespad": 0}
    ax.legend(ncols=2, fontsize="small", handlelength=1.4, columnspacing=0.8, **placing)
