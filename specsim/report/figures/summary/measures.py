"""The columns of a summary that are plotted, and how each is shown."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.lines import Line2D
from numpy.typing import ArrayLike

from specsim.core.errors import InputError, suggest
from specsim.report.figures import drawing
from specsim.study.analysis.display import number, percent
from specsim.study.analysis.metrics import FRACTION, NUMBER, OF_POLICIES, OF_PROTOCOLS, Metric

_TRAFFIC = ("bytes", "messages")
"""They are zero under `local`, which is no reason to give up a logarithmic scale."""


class Measure(NamedTuple):
    column: str
    title: str
    is_fraction: bool = False
    form: Callable[[float], str] | None = None
    """How the tables write a value. Ticks do so too, so a new title cannot lose the unit."""
    log: bool = False
    """Whether a fraction is drawn on a logarithmic axis. Other measures choose by themselves."""

    @classmethod
    def of(cls, name: str, metrics: Mapping[str, Metric] = OF_PROTOCOLS) -> "Measure":
        metric = metrics[name]
        form = None if metric.unit is NUMBER else metric.unit.write
        title = metric.title or metric.heading.capitalize() or name
        return cls(name, title, metric.unit.name == FRACTION.name, form)

    def text(self, value: float) -> str:
        if not np.isfinite(value):
            return "\N{EN DASH}"
        if self.form:
            return self.form(value)
        return percent(value) if self.is_fraction else number(value)

    def bounds(self, rows: pd.DataFrame) -> tuple[pd.Series, pd.Series]:
        """The 95% interval, which is a point where the summary has none."""
        value = rows[self.column].astype(float)
        low, high = (
            rows.get(f"{self.column}_{end}", value).astype(float) for end in ("low", "high")
        )
        possible = (0, 1) if self.is_fraction else (None, None)
        low, high = (end.where(np.isfinite(end), value).clip(*possible) for end in (low, high))
        return low, high

    def spread(self, rows: pd.DataFrame) -> tuple[pd.Series, bool]:
        """The values that a scale must hold, and whether it is logarithmic."""
        values = rows[self.column].astype(float).dropna()
        sizes = values[values > 0] if self.column in _TRAFFIC else values
        log = not self.is_fraction and drawing.spans_decades(sizes)
        return sizes if log else values, log

    def scale(self, ax: Axes, rows: pd.DataFrame) -> None:
        """Give the y axis limits and ticks that suit these rows, and their hopping client."""
        (values, log), (low, high) = self.spread(rows), self.bounds(rows)
        if (hopping := f"hopping_{self.column}") in rows:
            beside = self._replace(column=hopping).bounds(rows)
            low, high = map(pd.concat, zip((low, high), beside, strict=True))
        if self.log and (high > 0).any():
            least = pd.concat([values[values > 0], high[high > 0]]).min()
            log, limits = True, (least / 2, high.max() * 1.5)
        elif log:
            limits = (values.min() / 1.5, high.max() * 1.5)
        elif values.empty:
            limits = (0, 1)
        elif self.is_fraction:
            # The room beyond the ends holds no tick, so none is below 0% or above 100%.
            least, most = low.min(), high.max()
            if least == most:
                least, most = max(0, least - 0.1), min(1, most + 0.1)
            room = 0.05 * (most - least)
            limits = (least - room, most + room)
        else:
            limits = (min(0, 1.1 * values.min()), 1.07 * max(0, high.max()) or 1)
        ax.set(yscale="log" if log else "linear", ylim=limits)
        self.ticks(ax.yaxis, log)

    def ticks(self, axis: Axis, log: bool) -> None:
        if log or not self.is_fraction:
            drawing.number_ticks(axis, log, self._tick)
        if self.is_fraction:
            drawing.percent_ticks(axis)

    def _tick(self, value: float) -> str:
        return self.form(value) if self.form and value else drawing.short_number(value)

    def curve(self, ax: Axes, x: ArrayLike, rows: pd.DataFrame, band: bool, **look: Any) -> Line2D:
        """Plot the values, with their intervals as a band or as bars.

        A zero that a logarithmic axis cannot hold is an open triangle at its interval's upper end.
        """
        values, (low, high) = rows[self.column].astype(float), self.bounds(rows)
        x, colour = np.asarray(x), look["color"]
        if band:
            ax.fill_between(x, low, high, color=colour, alpha=0.14, lw=0)
        else:
            ax.vlines(x, low, high, colors=colour, lw=0.9)
        if self.log:
            zero = (values == 0).to_numpy()
            ax.plot(x[zero], high[zero], "v", color=colour, mfc="white", zorder=4, gid="zeros")
            values = values.mask(zero)
        return ax.plot(x, values, zorder=3, **look)[0]

    def keys(self, rows: pd.DataFrame) -> list[Line2D]:
        """The legend's entry for the zeros that `curve` marks, if there are any."""
        key = drawing.key("none seen (95% upper limit)", ls="", marker="v", mfc="white")
        return [key] if self.log and (rows[self.column] == 0).any() else []


_FIRST_PANELS = (
    *("correct", "success", "confident", "confident_wrong", "pulls_median", "finished", "in_time"),
    *("throughput", "collisions", "duration_median_s", "bytes", "energy_j", "regret"),
)
_OF_OPERATION = (
    *("throughput", "collisions", "correct_selections", "total_bytes", "total_energy_j"),
    *("vacate_mean_s", "clashes"),
)
_TRIVIAL = {"finished": 1, "confident_wrong": 0, "bytes": 0, "regret": 0, "messages": 0}
ERROR = Measure("error", "Runs with a wrong choice or none", is_fraction=True)


def with_errors(rows: pd.DataFrame) -> pd.DataFrame:
    """Add the error rate and its interval to a summary of protocols."""
    if "correct" not in rows:
        return rows
    low, high = Measure.of("correct").bounds(rows)
    return rows.assign(error=1 - rows["correct"], error_low=1 - high, error_high=1 - low)


def measure_of(summary: pd.DataFrame, column: str) -> Measure:
    numbers = summary.select_dtypes("number").columns
    if column not in numbers:
        raise InputError(f"the summary has no numbers named '{column}'; {suggest(column, numbers)}")
    if column in (metrics := _metrics_in(summary)):
        return Measure.of(column, metrics)
    return ERROR if column == ERROR.column else Measure(column, column)


def _metrics_in(summary: pd.DataFrame) -> dict[str, Metric]:
    metrics = OF_PROTOCOLS if "correct" in summary else OF_POLICIES
    return {name: metric for name, metric in metrics.items() if name in summary}


def further_columns(summary: pd.DataFrame) -> list[str]:
    """Any other number that runs measure and the summary prints gets a panel after the usual."""
    metrics, numbers = _metrics_in(summary), summary.select_dtypes("number").columns
    printed = (name for name, metric in metrics.items() if metric.source and metric.heading)
    of_use = (name for name, metric in metrics.items() if metric.source == "usage")
    usual = (*_FIRST_PANELS, "messages", "compute_s", *of_use)
    return [
        name for name in printed if name in numbers and name not in usual and summary[name].any()
    ]


def operation_columns(summary: pd.DataFrame) -> list[str]:
    """Where runs select more than once, these replace the columns of the first selection."""
    if "selections" not in summary or not (summary["selections"] > 1).any():
        return []
    present = [name for name in _OF_OPERATION if name in summary]
    trivial = {"throughput": None, "collisions": None, "correct_selections": 1}
    return [name for name in present if (summary[name].dropna() != trivial.get(name, 0)).any()]


def main_measures(summary: pd.DataFrame) -> list[Measure]:
    """Return the measures to plot, without trivial ones such as bytes where none were sent."""
    if "correct" not in summary:
        by_throughput = (summary["judged_by"] == "throughput").any()
        names = ["throughput", "regret"] if by_throughput else ["regret"]
        return [Measure.of(name, OF_POLICIES) for name in names + further_columns(summary)]
    if names := operation_columns(summary):
        return list(map(Measure.of, names))
    names = [
        name
        for name in (*_FIRST_PANELS, *further_columns(summary), "messages")
        if name in summary and (summary[name].dropna() != _TRIVIAL.get(name)).any()
    ]
    if "in_time" not in summary:  # without a deadline, it equals `correct`
        names.remove("success")
    if len(names) % 2 and "messages" in names:  # it only fills the last row
        names.remove("messages")
    return list(map(Measure.of, names))
