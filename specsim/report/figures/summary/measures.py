"""The columns of a summary that are plotted, and how each is shown."""

from collections.abc import Callable, Mapping
from numbers import Real
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis

from specsim.core.errors import InputError, suggest
from specsim.core.streams import Floats
from specsim.report.figures import drawing
from specsim.report.figures.lookup import known, numbers
from specsim.study.analysis.display import number, percent
from specsim.study.analysis.grid import Rows
from specsim.study.analysis.metrics import FRACTION, NUMBER, OF_POLICIES, OF_PROTOCOLS, Metric

_TRAFFIC = ("bytes", "messages")
"""They are zero under `local`, which is no reason to give up a logarithmic scale."""
_FIRST_PANELS = (
    *("correct", "success", "confident", "confident_wrong", "pulls_median", "finished", "in_time"),
    *("throughput", "collisions", "duration_median_s", "bytes", "energy_j", "regret"),
)
_OF_OPERATION = (
    *("throughput", "collisions", "correct_selections", "total_bytes", "total_energy_j"),
    *("vacate_mean_s", "clashes"),
)
_TRIVIAL = {"finished": 1, "confident_wrong": 0, "bytes": 0, "regret": 0, "messages": 0}


class Measure(NamedTuple):
    column: str
    title: str
    is_fraction: bool = False
    form: Callable[[float], str] | None = None
    """How the tables write a value. Ticks do so too, so a new title cannot lose the unit."""
    log: bool = False
    """Whether the axis is logarithmic. A curve of an amount may also choose that by itself."""

    @classmethod
    def of(cls, name: str, metrics: Mapping[str, Metric] = OF_PROTOCOLS) -> "Measure":
        metric = metrics[name]
        form = None if metric.unit is NUMBER else metric.unit.write
        return cls(name, metric.title or name, metric.unit.name == FRACTION.name, form)

    def text(self, value: float) -> str:
        if self.is_fraction and 0 < value < 0.01:  # an axis that ends below 1% shows two digits
            return f"{100 * value:.2g}%"
        write = self.form or (percent if self.is_fraction else number)
        return write(value) if np.isfinite(value) else "\N{EN DASH}"

    def bounds(self, rows: Rows) -> Floats:
        """The lower and the upper ends of the 95% intervals. They meet where there is none."""
        ends = np.array([numbers(rows, f"{self.column}_{end}") for end in ("low", "high")])
        ends = np.where(np.isfinite(ends), ends, values := numbers(rows, self.column))
        return ends.clip(-np.inf if (values < 0).any() else 0, 1 if self.is_fraction else np.inf)

    def spread(self, rows: Rows) -> tuple[Floats, bool]:
        """The values that a scale must hold, and whether it is logarithmic."""
        values = known(rows, self.column)
        sizes = values[values > 0] if self.column in _TRAFFIC else values
        log = not self.is_fraction and drawing.spans_decades(sizes)
        return sizes if log else values, log

    def scale(self, ax: Axes, rows: Rows) -> None:
        """Give the y axis limits and ticks that suit these rows, and their hopping client."""
        values, log = self.spread(rows)
        ends = np.hstack([self.bounds(rows), self.hopping.bounds(rows)])
        low, high = ends[:, np.isfinite(ends[0])]
        if self.log and (high > 0).any():
            heights = np.append(values, high)
            log, limits = True, (heights[heights > 0].min() / 2, high.max() * 1.5)
        elif log:
            limits = (low[low > 0].min(initial=values.min()) / 1.5, high.max() * 1.5)
        elif not values.size:
            limits = (0, 1)
        elif self.is_fraction:
            # The room beyond the ends holds no tick, so none is below 0% or above 100%.
            least, most = low.min(), high.max()
            if least == most:
                least, most = max(0, least - 0.1), min(1, most + 0.1)
            room = 0.05 * (most - least)
            limits = (least - room, most + room)
        else:
            top = 1.07 * max(0, high.max()) or 1
            limits = (min(0, 1.1 * values.min()) - 0.035 * top, top)  # a mark at 0 stays whole
        ax.set(yscale="log" if log else "linear", ylim=limits)
        self.ticks(ax.yaxis, log)

    @property
    def hopping(self) -> "Measure":
        """The same of the client that never selects."""
        return self._replace(column=f"hopping_{self.column}")

    def ticks(self, axis: Axis, log: bool) -> None:
        if log or not self.is_fraction:
            drawing.number_ticks(axis, log, self._tick)
        if self.is_fraction:
            drawing.percent_ticks(axis)

    def _tick(self, value: float) -> str:
        return self.form(value) if self.form and value else drawing.short_number(value)


ERROR = Measure("error", "Runs with a wrong choice or none", is_fraction=True)


def _number_columns(rows: Rows) -> list[str]:
    def has_numbers(name: str) -> bool:
        values = [row[name] for row in rows if row[name] is not None]
        return bool(values) and all(type(it) is not bool and isinstance(it, Real) for it in values)

    return list(filter(has_numbers, rows[0]))


def chosen_measures(rows: Rows, measure: str | None, panels: drawing.PanelChoice) -> list[Measure]:
    """Unless one measure is asked for, any column of numbers can have a panel."""
    usual = [_measure_of(rows, measure)] if measure else main_measures(rows)
    if panels is None:
        return usual
    columns = [measure] if measure else [*(each.column for each in usual), *_number_columns(rows)]
    return [_measure_of(rows, name) for name in drawing.chosen(dict.fromkeys(columns), panels)]


def _measure_of(rows: Rows, column: str) -> Measure:
    if column not in (names := _number_columns(rows)):
        raise InputError(f"the summary has no numbers named '{column}'; {suggest(column, names)}")
    if column in (metrics := _metrics(rows)):
        return Measure.of(column, metrics)
    return ERROR if column == ERROR.column else Measure(column, column)


def _metrics(rows: Rows) -> Mapping[str, Metric]:
    return OF_PROTOCOLS if "correct" in rows[0] else OF_POLICIES


def further_columns(rows: Rows) -> list[str]:
    """Any other number that runs measure and the summary prints gets a panel after the usual."""
    names = set(_number_columns(rows)) - {*_FIRST_PANELS, "messages", "compute_s"}
    printed = (each for each in _metrics(rows).values() if each.heading and each.name in names)
    measured = (each.name for each in printed if each.source not in (None, "usage"))
    return [name for name in measured if known(rows, name).any()]


def operation_columns(rows: Rows) -> list[str]:
    """Where runs select more than once, these replace the columns of the first selection."""
    if not (known(rows, "selections") > 1).any():
        return []
    trivial = {"throughput": None, "collisions": None, "correct_selections": 1}
    return [name for name in _OF_OPERATION if (known(rows, name) != trivial.get(name, 0)).any()]


def main_measures(rows: Rows) -> list[Measure]:
    """Return the measures to plot, without trivial ones such as bytes where none were sent."""
    if "correct" not in rows[0]:
        by_throughput = any(row["judged_by"] == "throughput" for row in rows)
        names = ["throughput", "regret"] if by_throughput else ["regret"]
        return [Measure.of(name, OF_POLICIES) for name in names + further_columns(rows)]
    if names := operation_columns(rows):
        return list(map(Measure.of, names))
    names = [*_FIRST_PANELS, *further_columns(rows), "messages"]
    names = [name for name in names if (known(rows, name) != _TRIVIAL.get(name)).any()]
    if "in_time" not in rows[0]:  # without a deadline, it equals `correct`
        names.remove("success")
    if len(names) % 2 and "messages" in names:  # it only fills the last row
        names.remove("messages")
    return list(map(Measure.of, names))
