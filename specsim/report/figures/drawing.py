"""What several figures share: panels, legends, and numbers and names on axes."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import pairwise, starmap
from math import ceil, log10
from textwrap import fill
from typing import Any, TypeVar

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis, XAxis
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.gridspec import SubplotSpec
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle
from matplotlib.text import Annotation
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator
from matplotlib.transforms import ScaledTranslation
from numpy.typing import ArrayLike

from specsim.core.errors import InputError, listing
from specsim.core.streams import Floats
from specsim.report.colours import FAINT, INK, MUTED, LineStyle
from specsim.report.style import Options, font_size, in_column, literal, new_figure, on_given_axes
from specsim.simulation.tracing.trace import evenly

PanelChoice = Sequence[str | int] | str | int | None
"""Panels by their names, or by their places counted from 0. None means the usual ones."""
_Part = TypeVar("_Part")
_STEP_APART, _MOST_APART = 2.6, 16  # in points
_TIME_UNITS = (("h", 3600, 7200), ("min", 60, 600), ("s", 1, 1), ("ms", 1e-3, 0))


class NoSuchPanelError(InputError):
    def __init__(self, name: str | int, known: Sequence[str]) -> None:
        super().__init__(f"this figure has no panel '{name}'; choose from {listing(known)}")
        self.name, self.known = name, known


def panels(
    ax: Axes | None, rows: int, columns: int, height: float, title: str = "", **grid: Any
) -> tuple[Figure, list[Axes]]:
    """Return axes row by row, in a new figure with that title or in place of the given axes."""
    sharing = {name: grid.pop(name) for name in ("sharex", "sharey") if name in grid}
    if ax is None:
        figure = new_figure(height)
        cells = figure.add_gridspec(rows, columns, **grid).subplots(squeeze=False, **sharing)
        if title and not in_column():
            figure.suptitle(title, x=0.01, ha="left")
        return figure, list(cells.flat)
    figure, place = ax.figure.figure, ax.get_subplotspec()
    if rows == columns == 1:
        return figure, [ax]
    if place is None:
        raise InputError("this figure has several panels; give it axes made by `subplots`")
    cells = place.subgridspec(rows, columns, **grid).subplots(squeeze=False, **sharing)
    ax.remove()
    return figure, list(cells.flat)


def wrapped_panels(
    ax: Axes | None, count: int, most: int, heights: tuple[float, float], title: str, **grid: Any
) -> tuple[Figure, list[Axes]]:
    """Return `count` axes in even rows of up to `most`. `heights` are the margin's and a row's."""
    rows, (margin, row) = ceil(count / (min(most, 2) if in_column() else most)), heights
    columns = ceil(count / rows)
    figure, axes = panels(ax, rows, columns, margin + rows * row, title, **grid)
    for place in range(count, len(axes)):
        axes[place].remove()
        axes[place - columns].tick_params(labelbottom=True)  # a shared axis would hide them
    return figure, axes[:count]


def columns_of(axes: Sequence[Axes]) -> int:
    """How many of these panels stand side by side."""
    grid = axes[0].get_gridspec()
    return grid.ncols if grid and len(axes) > 1 else 1


def joined_panels(first: Axes, *others: Axes) -> Axes:
    """Give the first panel the room of all, up to the last."""
    start, end = first.get_subplotspec(), others[-1].get_subplotspec()
    assert start is not None
    assert end is not None
    first.set_subplotspec(SubplotSpec(start.get_gridspec(), start.num1, end.num2))
    for each in others:
        each.remove()
    return first


def name_axes(axes: Sequence[Axes], x: str, y: str = "") -> None:
    """Write `x` below the lowest panel of each column, and `y` beside the first of each row."""
    columns = columns_of(axes)
    for ax in axes[-columns:]:
        ax.set_xlabel(fill(x, 95 // columns))
    for ax in axes[::columns] if y else ():
        ax.set_ylabel(fill(y, 24))


def chosen(
    parts: Mapping[str, _Part], wanted: PanelChoice, also: Mapping[str, str] | None = None
) -> dict[str, _Part]:
    """Return the panels that are wanted, in that order. Case and spaces in names do not count.

    `also` gives further names for panels, such as with a swept key in place of its words.
    """

    def plain(name: object) -> str:
        return "".join(str(name).lower().split())

    if wanted is None:
        return dict(parts)
    names = {plain(other): name for other, name in (also or {}).items()}
    names |= {plain(name): name for name in parts}
    names = dict(zip(map(str, range(len(parts))), parts, strict=True)) | names
    found = {}
    for each in [wanted] if isinstance(wanted, str | int) else wanted:
        if (name := each if each in parts else names.get(plain(each))) is None:
            raise NoSuchPanelError(each, list(parts))
        found[str(name)] = parts[str(name)]
    if not found:
        raise InputError(f"`panels` is empty; choose from {listing(parts)}")
    return found


def name_quantity(axes: Sequence[Axes], quantity: str) -> None:
    """A column's figure has no title, so what all its panels show is written beside them."""
    if in_column() and len(axes) == 1:
        axes[0].set_ylabel(quantity)
    elif in_column() and not on_given_axes():
        axes[0].figure.supylabel(quantity)


@contextmanager
def set_apart(ax: Axes, rank: int, count: int) -> Iterator[None]:
    """Move what is drawn meanwhile a little sideways, so that its bars hide no others."""
    before = {*ax.lines, *ax.collections}
    yield
    step = min(_STEP_APART, _MOST_APART / count) * font_size(9) / 9
    shift = ScaledTranslation((rank - (count - 1) / 2) * step / 72, 0, ax.figure.dpi_scale_trans)
    for artist in {*ax.lines, *ax.collections} - before:  # only now, since the limits follow data
        artist.set_transform(ax.transData + shift)


def curve(
    ax: Axes, x: ArrayLike, y: ArrayLike, style: LineStyle, rank: int, count: int, **look: Any
) -> Line2D:
    """Curves often coincide, so each has smaller marks than the last, and dashes on top of all."""
    size = np.linspace(3.8, 6, count)[-1 - rank] * (0.7 if in_column() else 1)
    look = style._asdict() | {"markersize": size, "zorder": 3} | look
    (whole,) = ax.plot(x, y, **look)
    if look["linestyle"] == "-" and count > 1:
        in_turn = 4 * (count - rank), (4, 4 * (count - 1))  # the others' dashes fill its gaps
        whole.set_zorder(2.9)
        look.update(linestyle=in_turn, label=None, gid=None)
        ax.plot(x, y, **look)
    return whole


def marks(ax: Axes, places: ArrayLike, marker: str, color: str, **look: Any) -> None:
    """Mark each pair of x and y. There may be none."""
    ax.plot(*np.reshape(places, (-1, 2)).T, marker, color=color, **look)


def note(
    ax: Axes, text: str, at: Any, size: float, aside: tuple[float, float] = (0, 0), **look: Any
) -> Annotation:
    """Write near a place. `aside` is in points."""
    look |= {"textcoords": "offset points", "size": font_size(size)}
    return ax.annotate(text, at, aside, annotation_clip=False, **look)


def key(ax: Axes, label: str, color: str = MUTED, **look: Any) -> None:
    """Add an entry to the legend, which otherwise lists what was drawn with a label."""
    ax.add_artist(Line2D([], [], label=label, color=color, **look))


def swatch(ax: Axes, label: str, color: Any, **look: Any) -> None:
    """Add an entry for an area."""
    ax.fill([], [], label=label, facecolor=color, **look)


def legend_beside(ax: Axes, **options: Any) -> None:
    """Put the legend to the right of the axes, where it hides nothing."""
    if ax.get_legend_handles_labels()[0]:
        ax.legend(loc="upper left", bbox_to_anchor=(1.01, 1), borderaxespad=0, **options)


def shared_legend(axes: Sequence[Axes], handles: Sequence[Artist] = ()) -> None:
    """Put one legend below all panels, or inside the first if the figure is the caller's."""
    entries = {}
    for each in handles or [each for ax in axes for each in ax.get_legend_handles_labels()[0]]:
        # Panels repeat their series. Two long names may be cut alike, but their colours differ.
        entries[str(each.get_label()), each.get_color() if isinstance(each, Line2D) else ""] = each
    shown = list(entries.values())
    if shown and on_given_axes():
        axes[0].legend(handles=shown)
    elif shown:
        longest = max(len(line) for label, _ in entries for line in label.split("\n"))
        columns = max(1, min(len(shown), 100 // (longest + 8)))
        axes[0].figure.legend(handles=shown, loc="outside lower center", ncols=columns)


def paragraph(text: str, width: int = 72) -> str:
    return fill(literal(text, 3 * width), width, break_long_words=False, break_on_hyphens=False)


def short_number(value: float) -> str:
    """Such as 0.003 or 60,000, as in the tables. What is too wide for a tick has an exponent."""
    return f"{value:,.10g}" if 1e3 <= abs(value) < 1e9 else f"{value:.4g}"


def number_ticks(
    axis: Axis, log: bool = False, write: Callable[[float], str] = short_number
) -> None:
    """Set the limits first. Plain labels draw much faster than powers of ten."""
    if log:
        low, high = sorted(axis.get_view_interval())
        decades = log10(high / low)
        steps = LogLocator(subs=(1, 2, 5)) if decades < 2.2 else LogLocator(numticks=7)
        axis.set_major_locator(MaxNLocator(4) if decades < 0.7 else steps)
        axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(_Spaced(lambda value, _: write(value)))


class _Spaced(FuncFormatter):
    """Along a narrow x axis, it labels only as many ticks as have room."""

    def format_ticks(self, values: list[float]) -> list[str]:
        texts, axis = super().format_ticks(values), self.axis
        if not isinstance(axis, XAxis):
            return texts
        low, high = sorted(axis.get_view_interval())
        seen = [at for at, value in enumerate(values) if low <= value <= high]
        pixels = axis.axes.get_xaxis_transform().transform([(it, 0) for it in (*values, low)])[:, 0]
        size = float(axis.majorTicks[0].label1.get_fontsize())
        character = 0.62 * size * axis.axes.figure.dpi / 72

        def apart(one: int, other: int) -> bool:
            needed = character * (len(texts[one]) + len(texts[other]) + 1) / 2
            return bool(abs(pixels[one] - pixels[other]) >= needed)

        choices = (seen[::-step] for step in range(1, len(seen)))
        kept = next((each for each in choices if all(starmap(apart, pairwise(each)))), seen[-1:])
        return [text * (at in kept or at not in seen) for at, text in enumerate(texts)]


def percent_ticks(axis: Axis) -> None:
    axis.set_major_formatter(FuncFormatter(lambda fraction, _: f"{100 * fraction:.5g}%"))


def name_ticks(axis: Axis, names: Sequence[object], most: int = 40, length: int = 28) -> None:
    """Write a name at each whole number, or at as many as have room."""
    stride = -(-len(names) // most)
    places = range(0, len(names), stride) if most > 3 else evenly(len(names), most)
    axis.set_tick_params(length=0, gridOn=False)
    axis.set_ticks(list(places), [literal(names[place], length) for place in places])


def slant_names(ax: Axes) -> None:
    for label in ax.get_xticklabels():
        label.set(rotation=40, ha="right", rotation_mode="anchor")


def heat_cells(
    ax: Axes, cells: Floats, norm: Normalize, write: Callable[[float], str] | None
) -> None:
    """Colour each cell, with the first row on top, and `write` its value in it."""
    ax.imshow(cells, norm=norm, aspect="auto", interpolation="nearest")
    ax.spines[:].set_visible(False)
    look: Options = {"size": font_size(7), "ha": "center", "va": "center_baseline"}
    for (row, column), value in np.ndenumerate(cells):
        if write and (text := write(value)):
            ink = "white" if np.isfinite(value) and norm(value) < 0.55 else INK
            ax.text(column, row, text, c=ink, in_layout=False, **look)


def colour_bar(axes: Sequence[Axes], aspect: float) -> Axis:
    """Put the scale of `heat_cells` beside the panels."""
    bar = axes[0].figure.colorbar(axes[0].images[0], ax=axes, aspect=aspect, pad=0.02)
    bar.outline.set_visible(False)
    return bar.ax.yaxis


def outline_area(ax: Axes, area: tuple[float, float]) -> None:
    """Begin a map."""
    ax.add_patch(Rectangle((0, 0), *area, fill=False, color=FAINT, lw=0.8))
    ax.grid(False)


def time_unit(duration: float) -> tuple[str, float]:
    """The unit for an axis of so many seconds, and the seconds in it."""
    return next((unit, seconds) for unit, seconds, start in _TIME_UNITS if duration >= start)


def spans_decades(values: Any, ratio: float = 30) -> bool:
    """Whether a logarithmic axis suits these."""
    numbers = np.asarray(values, float)
    numbers = numbers[np.isfinite(numbers)]
    return bool(numbers.size and numbers.min() > 0 and numbers.max() >= ratio * numbers.min())


def natural_key(name: str) -> list[str | int]:
    """Sorts user-2 before user-10."""
    parts = re.split(r"(\d{1,18})", name, flags=re.ASCII)
    return [int(part) if place % 2 else part for place, part in enumerate(parts)]
