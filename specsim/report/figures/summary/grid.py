"""The shape of a sweep, and its axes on a figure."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real

import pandas as pd
from matplotlib.axes import Axes

from specsim.report.figures import drawing
from specsim.report.figures.methods import value_text
from specsim.report.style import literal
from specsim.study import Results

Level = tuple[object, ...]

_SECONDS = ("delay", "jitter", "slot", "patience", "deadline", "grace", "from", "until", "for")
_MEANS = ("mtbf", "mttr", "reselect_every", "mean_idle", "mean_busy")
_UNITS = dict.fromkeys((*_SECONDS, *_MEANS), "s") | {"rate": "bit/s", "width": "Hz", "snr": "dB"}


@dataclass(frozen=True)
class Dimension:
    """One swept key, or several that move in step, and the values that they take."""

    keys: tuple[str, ...]
    levels: tuple[Level, ...]

    @property
    def numbers(self) -> list[float] | None:
        """The first key's values, if they are numbers that tell the levels apart."""
        first = [level[0] for level in self.levels]
        numbers = [float(v) for v in first if isinstance(v, Real) and not isinstance(v, bool)]
        return numbers if len(set(numbers)) == len(first) else None

    @property
    def title(self) -> str:
        first, *others = map(_with_unit, self.keys)
        if others and self.numbers:
            return literal(f"{first}, in step with {', '.join(others)}", 70)
        return literal(", ".join([first, *others]), 70)

    @property
    def names(self) -> list[str]:
        count = 1 if self.numbers else None
        return [", ".join(map(value_text, level[:count])) for level in self.levels]

    def places(self, rows: pd.DataFrame) -> list[int]:
        """The level of each row."""
        place = {level: index for index, level in enumerate(self.levels)}
        return [place[level] for level in zip(*(rows[key] for key in self.keys), strict=True)]

    def describe(self, place: int) -> str:
        shown = zip(self.keys[: 1 if self.numbers else None], self.levels[place], strict=False)
        return ", ".join(f"{_with_unit(key)} = {value_text(value)}" for key, value in shown)

    def scale(self, ax: Axes) -> None:
        """As the x axis, on which a level stands at its number, or else at its place."""
        if numbers := self.numbers:
            log = len(numbers) > 2 and drawing.spans_decades(numbers, 15)
            ax.set_xscale("log" if log else "linear")
            ax.autoscale(axis="x")
            if not log:
                ax.locator_params("x", nbins=5, integer=all(map(float.is_integer, numbers)))
            drawing.number_ticks(ax.xaxis, log)
        else:
            ax.set_xlim(-0.5, len(self.levels) - 0.5)
            self.name_ticks(ax, room=36)

    def name_ticks(self, ax: Axes, room: int) -> None:
        """`room` is the characters that fit side by side."""
        drawing.name_ticks(ax.xaxis, self.names, most=12, length=28)
        if min(len(self.levels), 12) * (1 + max(map(len, self.names))) > room:
            for label in ax.get_xticklabels():
                label.set(rotation=40, ha="right", rotation_mode="anchor")


def dimensions(results: Results) -> list[Dimension]:
    """Of the keys that take more than one value. The one that best suits an x axis is first."""

    def levels(keys: Sequence[str]) -> tuple[Level, ...]:
        return tuple({tuple(point.values[key] for key in keys): 0 for point in results.points})

    groups: list[list[str]] = []
    for key in (key for key in results.axes if len(levels([key])) > 1):
        last = groups[-1] if groups else []
        if len(levels([*last, key])) < len(levels(last)) * len(levels([key])):
            last.append(key)
        else:
            groups.append([key])
    found = [Dimension(tuple(keys), levels(keys)) for keys in groups]
    return sorted(found, key=lambda each: (each.numbers is None, -len(each.levels)))


def _with_unit(key: str) -> str:
    unit = _UNITS.get(key.rpartition(".")[2])
    return f"{key} ({unit})" if unit else key
