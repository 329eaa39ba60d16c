"""The style of every figure. It leaves the user's back end and rcParams as they were."""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from io import BytesIO
from itertools import cycle
from typing import Any, NamedTuple

import matplotlib.style
from matplotlib import font_manager
from matplotlib.backend_bases import RendererBase
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from specsim.core.text import printable

Options = dict[str, Any]
"""Keyword arguments for matplotlib."""

DPI = 150
WIDTH = 7.2
"""In inches. It spans both columns of a journal's page."""

INK, MUTED, FAINT, GRID = "#1f2328", "#59636e", "#afb8c1", "#e6e9ed"
# Okabe and Ito's colours without their yellow, and then the darker of Paul Tol's muted ones.
BLUE, ORANGE, GREEN, RED = "#0072b2", "#e69f00", "#009e73", "#d55e00"
PURPLE, SKY, INDIGO, WINE, OLIVE = "#cc79a7", "#56b4e9", "#332288", "#882255", "#999933"
PALETTE = (BLUE, ORANGE, GREEN, RED, PURPLE, SKY, INDIGO, WINE, OLIVE)
GREY = "#7d8590"

_BY_TYPE = {
    "local": INK,
    "plain": GREY,
    "additive": ORANGE,
    "threshold": BLUE,
    "packed": SKY,
    "centralized": GREEN,
    "ring": PURPLE,
    "paillier": RED,
    "ucb": GREY,
    "thompson": INK,
    "dp-ftpl-gauss": BLUE,
    "dp-ftpl-beta": SKY,
    "dp-ftpl-new": INDIGO,
    "gdp-elim-new": GREEN,
    "dp-se": OLIVE,
    "dp-ucb": ORANGE,
    "dp-ucb-bound": RED,
    "dp-ucb-int": PURPLE,
}
_MARKERS = "osD^vPXph<>*"
_DASHES = ("-", "--", ":", "-.")
_WIDER_SCRIPTS = ("Noto Sans CJK SC", "Hiragino Sans", "Microsoft YaHei", "Arial Unicode MS")

_STYLE: Options = {
    "font.size": 9,
    "text.color": INK,
    "axes.titlesize": 9.5,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.titley": 1.0,
    "axes.labelcolor": INK,
    "axes.edgecolor": FAINT,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "axes.prop_cycle": f"cycler(color={list(PALETTE)})",
    "grid.color": GRID,
    "xtick.color": FAINT,
    "ytick.color": FAINT,
    "xtick.labelcolor": MUTED,
    "ytick.labelcolor": MUTED,
    "xtick.labelsize": 8.5,
    "ytick.labelsize": 8.5,
    "lines.linewidth": 1.6,
    "lines.markersize": 4.5,
    "legend.frameon": False,
    "legend.fontsize": 8.5,
    "figure.titlesize": 10.5,
    "figure.titleweight": "bold",
    "figure.labelsize": 9,
    "image.cmap": "cividis",
    "savefig.dpi": DPI,
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    "svg.hashsalt": "specsim",
}


@cache
def _fonts() -> list[str]:
    installed = set(font_manager.get_font_names())
    return ["DejaVu Sans", *(name for name in _WIDER_SCRIPTS if name in installed)]


@contextmanager
def style() -> Iterator[None]:
    """What is drawn inside has the style, whatever the user's own is."""
    ours = _STYLE | {"font.family": _fonts()}
    with matplotlib.style.context(ours, after_reset=True), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield


styled = style()
"""Decorates a function that draws."""


class StyledFigure(Figure):
    """Matplotlib makes ticks and embeds fonts when it draws, so the style must be there again."""

    def draw(self, renderer: RendererBase) -> None:
        with style():
            super().draw(renderer)

    def savefig(self, *arguments: Any, **options: Any) -> None:
        with style():
            super().savefig(*arguments, **options)

    def _repr_png_(self) -> bytes:
        """A notebook shows it even if pyplot was never imported."""
        image = BytesIO()
        self.savefig(image, format="png", dpi=110)
        return image.getvalue()


def new_figure(height: float = 3.6) -> Figure:
    """Return an empty figure that pyplot does not manage. The height is in inches."""
    figure = StyledFigure(figsize=(WIDTH, height), layout="constrained")
    FigureCanvasAgg(figure)
    return figure


def literal(text: object, most: int = 60) -> str:
    """Shorten a user's text, and escape it so that matplotlib shows it as it was written."""
    shown = " ".join(printable(str(text)).split())
    if len(shown) > most:
        shown = f"{shown[: most // 2]}…{shown[1 - most // 2 :]}"
    return ("\u200b" if shown.startswith("_") else "") + shown.replace("$", r"\$")


class LineStyle(NamedTuple):
    """`ax.plot(x, y, **style._asdict())`"""

    color: str
    marker: str
    linestyle: str


def line_styles(types: Mapping[str, str]) -> dict[str, LineStyle]:
    """Return a line style for each label, given each label's type.

    A type has the same colour in every experiment. Further labels of that type take the unused
    colours. If there are too few, they take their type's colour with other dashes.
    """
    by_type = {kind: [label for label in types if types[label] == kind] for kind in types.values()}
    taken = {_BY_TYPE.get(kind) for kind in by_type}
    free = [each for each in PALETTE if each not in taken]
    enough = len(types) - len(taken - {None}) <= len(free)
    spare, marker = cycle(free or PALETTE), dict(zip(types, cycle(_MARKERS)))
    found = {}
    for kind, labels in by_type.items():
        own = _BY_TYPE.get(kind) or next(spare)
        for rank, label in enumerate(sorted(labels, key=lambda label: label != kind)):
            if enough:
                found[label] = LineStyle(next(spare) if rank else own, marker[label], "-")
            else:
                found[label] = LineStyle(own, marker[label], _DASHES[rank % len(_DASHES)])
    return {label: found[label] for label in types}
