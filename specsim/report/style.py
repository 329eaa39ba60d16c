"""The style of every figure. It leaves the user's back end and rcParams as they were."""

import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache, wraps
from io import BytesIO
from typing import Any, ParamSpec, Protocol, cast, overload

import matplotlib.style
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from specsim.core.choices import Style
from specsim.core.errors import InputError, suggest
from specsim.core.text import printable
from specsim.report.colours import FAINT, GRID, INK, MUTED, PALETTE
from specsim.report.column import SMALLEST_FONT, fit_column

Options = dict[str, Any]
"""Keyword arguments for matplotlib."""

DPI = 150
WIDTH = 7.2
"""In inches. It spans both columns of a journal's page."""
_COLUMN_DPI = 300
_COLUMN_WIDTH = 3.5
_WIDER_SCRIPTS = ("Noto Sans CJK SC", "Hiragino Sans", "Microsoft YaHei", "Arial Unicode MS")

_STYLE: Options = {
    "font.size": 9,
    "text.color": INK,
    "text.hinting": "no_hinting",  # text draws a third faster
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
_COLUMN: Options = {
    "font.size": 7,
    "axes.titlesize": 7,
    "axes.titleweight": "normal",
    "axes.titlepad": 3,
    "axes.labelpad": 2,
    "axes.linewidth": 0.6,
    "grid.linewidth": 0.5,
    "xtick.labelsize": 6.5,
    "ytick.labelsize": 6.5,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "xtick.major.size": 2,
    "ytick.major.size": 2,
    "xtick.major.pad": 2,
    "ytick.major.pad": 2,
    "lines.linewidth": 1.1,
    "lines.markersize": 3.2,
    "legend.fontsize": 6.5,
    "legend.borderpad": 0.2,
    "legend.columnspacing": 1,
    "legend.handlelength": 1.6,
    "legend.handletextpad": 0.5,
    "legend.labelspacing": 0.3,
    "figure.labelsize": 7,
    "figure.constrained_layout.hspace": 0,
    "savefig.dpi": _COLUMN_DPI,
}
_FONT_KEYS = r"^(font|mathtext)\.|(label|title|font)(size|weight)$"


@cache
def _fonts() -> list[str]:
    installed = set(font_manager.get_font_names())
    return ["DejaVu Sans", *(name for name in _WIDER_SCRIPTS if name in installed)]


@dataclass(frozen=True)
class StyleRequest:
    """What the caller asked of the figure that is being drawn."""

    column: bool = False
    labels: Mapping[str, str] = field(default_factory=dict)
    fonts: Options = field(default_factory=dict)
    """The user's own font settings, for a figure on the user's axes."""


_USUAL = StyleRequest()
_REQUEST = ContextVar("request", default=_USUAL)


@contextmanager
def _applied(request: StyleRequest) -> Iterator[None]:
    ours = _STYLE | {"font.family": _fonts()} | (_COLUMN if request.column else {}) | request.fonts
    token = _REQUEST.set(request)
    try:
        with matplotlib.style.context(ours, after_reset=True), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing from")
            yield
    finally:
        _REQUEST.reset(token)


def check_style(style: str) -> None:
    if style not in list(Style):
        raise InputError(f"there is no style '{style}'; {suggest(style, map(str, Style))}")


_Own = ParamSpec("_Own")


class Styled(Protocol[_Own]):
    """Types cannot add keywords to a signature, so only calls without ours are checked in full."""

    @overload
    def __call__(self, *given: _Own.args, **options: _Own.kwargs) -> Figure: ...
    @overload
    def __call__(self, *given: Any, style: str, **options: Any) -> Figure: ...
    @overload
    def __call__(self, *given: Any, labels: Mapping[str, str] | None, **options: Any) -> Figure: ...


def styled(draw: Callable[_Own, Figure]) -> Styled[_Own]:
    """Give a function that draws a figure our style, and the options `style` and `labels`."""

    @wraps(draw)
    def drawn(
        *given: Any, style: str = "wide", labels: Mapping[str, str] | None = None, **options: Any
    ) -> Figure:
        check_style(style)
        on_axes = any(isinstance(each, Axes) for each in (*given, *options.values()))
        own = matplotlib.rcParams.find_all(_FONT_KEYS) if on_axes else {}
        fonts = {str(key): value for key, value in own.items()}
        names = {str(old): str(new) for old, new in (labels or {}).items()}
        with _applied(StyleRequest(style == Style.COLUMN, names, fonts)):
            figure = draw(*given, **options)
            if in_column() and not on_axes:
                fit_column(figure)
        return figure

    return cast("Styled[_Own]", drawn)


def in_column() -> bool:
    """Whether the figure is for one column of a paper."""
    return _REQUEST.get().column


def on_given_axes() -> bool:
    """Whether the figure is the caller's, so that nothing may be drawn outside our panels."""
    return bool(_REQUEST.get().fonts)


def font_size(points: float) -> float:
    """Scale a size that suits the wide style to the fonts in use."""
    scaled = points * float(matplotlib.rcParams["font.size"]) / float(_STYLE["font.size"])
    return max(scaled, min(points, SMALLEST_FONT))


class StyledFigure(Figure):
    """Matplotlib makes ticks and embeds fonts when it draws, so the style must be there again."""

    request = _USUAL

    def draw(self, renderer: RendererBase) -> None:
        with _applied(self.request):
            super().draw(renderer)

    def savefig(self, *arguments: Any, **options: Any) -> None:
        with _applied(self.request):
            super().savefig(*arguments, **options)

    def _repr_png_(self) -> bytes:
        """A notebook shows it even if pyplot was never imported."""
        image = BytesIO()
        self.savefig(image, format="png", dpi=110)
        return image.getvalue()


def new_figure(height: float = 3.6) -> Figure:
    """Return an empty figure that pyplot does not manage. The height is its wide style's."""
    width, dpi = (_COLUMN_WIDTH, _COLUMN_DPI) if in_column() else (WIDTH, None)
    figure = StyledFigure(figsize=(width, height), dpi=dpi, layout="constrained")
    figure.request = _REQUEST.get()
    FigureCanvasAgg(figure)
    return figure


def renamed(name: object) -> str:
    """Return what the caller's `labels` call it. Use it for a name inside a longer text."""
    return _REQUEST.get().labels.get(str(name), str(name))


def literal(text: object, most: int = 60) -> str:
    """Rename or else shorten a user's text, and escape it so that matplotlib shows it as it is."""
    shown = " ".join(printable(renamed(text)).split())
    if len(shown) > most and not any(new in shown for new in _REQUEST.get().labels.values() if new):
        shown = f"{shown[: most // 2]}…{shown[1 - most // 2 :]}"
    return ("\u200b" if shown.startswith("_") else "") + shown.replace("$", r"\$")
