"""Fits any finished figure into one column of a paper, by measuring what was drawn."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from itertools import combinations, pairwise
from re import sub
from textwrap import fill

from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.text import Text
from matplotlib.ticker import FixedLocator
from matplotlib.transforms import Bbox

SMALLEST_FONT = 6
"""In points."""

_PANEL_SCALE = 0.58
"""The height of the panels alone, as a fraction of the height that a wide figure asks for."""
_SPARE_HEIGHT = 3
_MAX_LEGEND_COLUMNS = 5
_LONG_WORD = 14


def fit_column(figure: Figure) -> None:
    """Move legends off the panels, wrap labels and thin ticks, until nothing overlaps.

    The width is given, so whatever needs more room makes the figure taller.
    """
    height = _PANEL_SCALE * figure.get_figheight()
    panels = [ax for ax in figure.axes if ax.get_label() != "<colorbar>"]
    legends = {ax: legend for ax in panels if (legend := ax.get_legend())}
    shared = list(figure.legends)
    if len(legends) == len(panels) == 1:
        shared.append(legends.pop(panels[0]))
    for legend in (*shared, *legends.values()):
        legend.remove()
    for text in figure.findobj(Text):
        text.set_fontsize(max(float(text.get_fontsize()), SMALLEST_FONT))
    shrinks = _fit_height(figure, panels, height)
    for ax in figure.axes:
        _wrap(ax.yaxis.label, shrinks * ax.bbox.height)
        _wrap(_title(ax), ax.bbox.width)
        _wrap(ax.xaxis.label, ax.bbox.width)
        _turn_names(ax.xaxis)
    for ax, legend in legends.items():
        _legend_above(ax, legend)
    if shared:
        below = partial(figure.legend, loc="outside lower center", borderaxespad=0.2)
        _widest_legend(below, shared, 0.97 * figure.bbox.width)
    _fit_height(figure, panels, height)
    _lay_out(figure)
    for ax in figure.axes:
        _thin_ticks(ax.xaxis)
        _thin_ticks(ax.yaxis)
        _thin_notes(ax)


def _lay_out(figure: Figure) -> None:
    if engine := figure.get_layout_engine():
        engine.execute(figure)


def _fit_height(figure: Figure, panels: Sequence[Axes], inches: float) -> float:
    """Make the figure so high that its panels get these inches in the next layout.

    Return the factor by which that layout will change their height.
    """

    def stacked() -> float:
        pixels = Counter[int]()
        for ax in panels:
            pixels[round(ax.bbox.x0)] += round(ax.bbox.height)
        return max(pixels.values()) / figure.dpi

    figure.set_figheight(figure.get_figheight() + _SPARE_HEIGHT)  # so that no panel collapses
    _lay_out(figure)
    figure.set_figheight(figure.get_figheight() + inches - stacked())
    return inches / stacked()


def _title(ax: Axes) -> Text:
    """Matplotlib hands out a heading's artist only when the heading is set."""
    return ax.set_title(ax.get_title("left"))


def _wrap(text: Text, pixels: float) -> None:
    def length() -> float:
        box = text.get_window_extent()
        return box.height if text.get_rotation() else box.width

    lines = text.get_text().splitlines()
    for width in range(max(map(len, lines), default=0) - 1, 5, -1):
        if length() <= pixels:
            break
        # A word is cut only if it is long, since half a name or a number misleads.
        wrapped = (fill(line, width, break_long_words=False) for line in lines)
        text.set_text(sub(rf"(\S{{{max(width, _LONG_WORD)}}})(?=\S)", "\\1\n", "\n".join(wrapped)))


def _legend_above(ax: Axes, old: Legend) -> None:
    """It goes between the panel and the panel's heading."""
    above = partial(ax.legend, loc="lower left", bbox_to_anchor=(0, 1), borderaxespad=0)
    height = _widest_legend(above, [old], 0.95 * ax.bbox.width).get_window_extent().height
    ax.set_title(ax.get_title("left"), pad=3 + 72 * height / ax.figure.dpi)


def _widest_legend(make: Callable[..., Legend], old: Sequence[Legend], pixels: float) -> Legend:
    """Make one legend of the old ones' entries, in as many columns as fit."""
    handles = [handle for legend in old for handle in legend.legend_handles]
    labels = [text.get_text().replace("\n", " ") for legend in old for text in legend.get_texts()]
    for columns in range(min(len(labels), _MAX_LEGEND_COLUMNS), 1, -1):
        legend = make(handles, labels, ncols=columns)
        if legend.get_window_extent().width <= pixels:
            return legend
        legend.remove()
    legend = make(handles, labels)
    texts = legend.get_texts()
    beside = legend.get_window_extent().width - max(t.get_window_extent().width for t in texts)
    for text in texts:
        _wrap(text, pixels - beside)
    return legend


def _tick_labels(axis: Axis) -> dict[float, Text]:
    """Return the labels that are drawn, by their places. Matplotlib keeps more, out of view."""
    low, high = sorted(axis.get_view_interval())
    margin = 1e-9 * (high - low)
    return {
        place: label
        for place, label in zip(axis.get_majorticklocs(), axis.get_ticklabels(), strict=False)
        if low - margin <= place <= high + margin and label.get_text() and axis.axes.axison
    }


def _crowded(labels: Sequence[Text], across: bool) -> bool:
    """Whether neighbours touch. Slanted labels may lie closer than their boxes suggest."""
    if not labels:
        return False
    line = float(labels[0].get_fontsize()) * labels[0].figure.dpi / 72
    boxes = [label.get_window_extent() for label in labels]
    if labels[0].get_rotation() % 90:
        lines = 1 + max(label.get_text().count("\n") for label in labels)
        return any(abs(b.x1 - a.x1) < 1.7 * line * lines for a, b in pairwise(boxes))
    gap = 0.2 * line if across and not labels[0].get_rotation() else 0
    return any(a.padded(gap).overlaps(b.padded(gap)) for a, b in pairwise(boxes))


def _turn_names(axis: Axis) -> None:
    """Names cannot be guessed from their neighbours, so they are turned before any is dropped."""
    labels = list(_tick_labels(axis).values())
    named = any(not label.get_text()[0].isdigit() for label in labels)
    if named and isinstance(axis.get_major_locator(), FixedLocator) and _crowded(labels, True):
        for label in labels:
            label.set(rotation=90, ha="right", va="center", rotation_mode="anchor")


def _thin_ticks(axis: Axis) -> None:
    shown = _tick_labels(axis)
    places, labels, step = list(shown), list(shown.values()), 1
    while _crowded(labels[::step], axis is axis.axes.xaxis):
        step += 1
    if step > 1:
        axis.set_ticks(places[::step], [label.get_text() for label in labels[::step]])


def _thin_notes(ax: Axes) -> None:
    """Drop a note that covers an earlier one. An image's cells keep all their numbers or none."""
    boxes: dict[Text, Bbox] = {text: text.get_window_extent() for text in ax.texts}
    covering = [b for a, b in combinations(boxes, 2) if boxes[a].overlaps(boxes[b])]
    for text in boxes if covering and ax.images else covering:
        text.set_visible(False)
