"""Writes a results folder's figures and its page."""

import re
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from io import BytesIO
from itertools import count
from pathlib import Path

from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from specsim import report
from specsim.core.errors import InputError, suggest
from specsim.designer.folder import FIGURE_NAME, PAGE_NAME
from specsim.designer.result import Answer
from specsim.report.contents import DESIGN_CAPTION, FigureSpec, figure_specs
from specsim.report.figures.drawing import NoSuchPanelError
from specsim.report.figures.paper.table import costs_table
from specsim.report.figures.summary.measures import ERROR
from specsim.report.page.layout import Download
from specsim.report.page.of_design import render_design
from specsim.report.page.of_study import render_page
from specsim.report.page.render import PageImage
from specsim.report.style import DPI, check_style
from specsim.study.analysis.display import key_in_words
from specsim.study.analysis.metrics import OF_NODES, OF_POLICIES, OF_PROTOCOLS
from specsim.study.results import Results
from specsim.study.storage.folder import FIGURE_LIST, figures_written

# Without a date, the same results give the same files.
FORMATS = {"png": None, "pdf": {"CreationDate": None}, "svg": {"Date": None}}
_COSTS = "table-of-costs"
_MAX_NAME_LENGTH = 80
_METRICS = (*OF_PROTOCOLS.values(), *OF_POLICIES.values(), *OF_NODES.values())
_TITLES = [ERROR.title, *(each.title for each in _METRICS if each.title)]


def write_report(
    results: Results,
    folder: Path | str,
    formats: Sequence[str] = ("png",),
    *,
    style: str = "wide",
    labels: Mapping[str, str] | None = None,
    panels: Sequence[str] = (),
    log: bool = False,
) -> Path:
    """Write `figures/` and `report.html`, and return the page's path.

    Formats that an earlier report wrote there are drawn again too, so that none goes stale. The
    other options are for the files in `figures/`. The page shows its usual figures, with the names
    that its tables use, and its links save those files. A figure draws those of `panels` that it
    has, or else its usual ones.
    """
    if labels:
        _check_labels(labels, _names_in(results))
    earlier = {name.rpartition(".")[2] for name in figures_written(Path(folder))} & FORMATS.keys()
    painter = _Painter([*formats, *earlier], style, labels, panels, log)
    images, skipped = painter.images(figure_specs(results))
    files, costs = [file for image in images for file in image.downloads], None
    if any(image.name == _COSTS for image in images):
        costs = costs_table(results)
        files.append(Download.of_csv(_COSTS, [costs[0], *(row.values() for row in costs)]))
    _replace_figures(Path(folder), files)
    page, html = Path(folder) / "report.html", render_page(results, images, skipped, costs)
    page.write_text(html, encoding="utf-8", errors="backslashreplace")
    return page


def write_design_report(
    design: Answer,
    formats: Sequence[str] = ("png",),
    *,
    style: str = "wide",
    labels: Mapping[str, str] | None = None,
    check: bool = True,
) -> Path:
    """Write the figure and the page into the design's folder, and return the page's path.

    Without `check`, `labels` may hold names that the design lacks.
    """
    folder = design.folder
    assert folder is not None
    if labels and check:
        _check_labels(labels, ["Success", *_TITLES, *(row["protocol"] for row in design.rows)])
    earlier = [each for each in FORMATS if (folder / f"{FIGURE_NAME}.{each}").is_file()]
    draw = partial(report.cost_against_success, design)
    spec = FigureSpec("results", FIGURE_NAME, DESIGN_CAPTION, draw)
    images, _ = _Painter([*formats, *earlier], style, labels).images([spec])
    for file in (file for image in images for file in image.downloads):
        (folder / file.name).write_bytes(file.content)
    if design.question is None and "png" in earlier:  # it cannot be drawn again
        kept = Download(name := f"{FIGURE_NAME}.png", (folder / name).read_bytes())
        caption = "The success of the candidates against their cost."
        images.append(PageImage("results", FIGURE_NAME, caption, kept.content, [kept]))
    page = folder / PAGE_NAME
    page.write_text(render_design(design, images), encoding="utf-8", errors="backslashreplace")
    return page


class _Painter:
    """Draws each figure for the page, and again for its files if they are to look different."""

    def __init__(
        self,
        formats: Sequence[str],
        style: str,
        labels: Mapping[str, str] | None,
        panels: Sequence[str] = (),
        log: bool = False,
    ) -> None:
        check_style(style)
        for name in formats:
            if name not in FORMATS:
                raise InputError(f"figures cannot be written as '{name}'; {suggest(name, FORMATS)}")
        self._formats = [name for name in FORMATS if name in formats]
        self._look = {"style": style, "labels": labels} if style != "wide" or labels else {}
        self._panels, self._log = [panels] if isinstance(panels, str) else list(panels), log
        self._drawn: set[str] = set()
        self._offered: dict[str, None] = {}

    def images(self, specs: Iterable[FigureSpec]) -> tuple[list[PageImage], list[tuple[str, str]]]:
        """Also return the section of each figure that cannot be drawn, and a note of why."""
        pending, skipped = dict[str, Future[PageImage]](), []
        with ThreadPoolExecutor(1) as encoder:  # it packs one figure while the next is drawn
            for spec in specs:
                named = spec._replace(name=_file_name(spec.name, pending))
                try:
                    pending[named.name] = encoder.submit(_packed, named, *self._draw(spec))
                except InputError as error:
                    skipped.append((spec.section, f"No {spec.name} figure: {error}."))
        for name in self._panels:
            if name not in self._drawn:
                raise InputError(f"no figure has a panel '{name}'; {suggest(name, self._offered)}")
        return [each.result() for each in pending.values()], skipped

    def _draw(self, spec: FigureSpec) -> tuple[Image.Image, dict[str, Image.Image | bytes]]:
        """Return the page's picture, and the figure in each format."""
        pixels = _pixels(usual := spec.draw())
        figure, files = self._restyled(spec) or usual, dict[str, Image.Image | bytes]()
        for each in self._formats:
            if each == "png":
                files[each] = pixels if figure is usual else _pixels(figure)
            else:
                figure.savefig(vectors := BytesIO(), format=each, metadata=FORMATS[each])
                files[each] = vectors.getvalue()
        return pixels, files

    def _restyled(self, spec: FigureSpec) -> Figure | None:
        options = self._look | ({"log": True} if self._log and spec.takes("log") else {})
        panels = self._panels.copy() if spec.takes("panels") else []
        while panels:
            try:
                figure = spec.draw(panels=panels, **options)
            except NoSuchPanelError as error:
                panels = [each for each in panels if each != error.name]
                self._offered |= dict.fromkeys(error.known)
            else:
                self._drawn.update(panels)
                return figure
        return spec.draw(**options) if options else None


def _names_in(results: Results) -> list[str]:
    names = [*results.labels, *results.axes, *_TITLES]
    names += [key_in_words(key, results.axes) for key in results.axes]
    for point in results.points:
        names += [*point.names, *(each for each in point.values.values() if isinstance(each, str))]
    return names


def _check_labels(labels: Iterable[str], names: Sequence[str]) -> None:
    """A misspelt name would rename nothing, and nobody would be told."""
    for name in labels:
        if name not in names:
            advice = suggest(name, dict.fromkeys(names))
            raise InputError(
                f"no protocol, policy, channel, swept key or measure is named '{name}'; {advice}"
            )


def _file_name(wanted: str, taken: Iterable[str]) -> str:
    """Return an unused name that is safe on every file system, even one that ignores case."""
    stem = re.sub(r"[^a-z0-9]+", "-", wanted.lower())[:_MAX_NAME_LENGTH].strip("-")
    names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
    return next(name for name in names if name not in taken)


def _pixels(figure: Figure) -> Image.Image:
    """`savefig` would draw it twice."""
    _spare_measuring(figure)
    figure.set_dpi(max(figure.dpi, DPI))
    buffer, size = FigureCanvasAgg(figure).print_to_buffer()  # type: ignore[no-untyped-call]
    image = Image.frombuffer("RGBA", size, buffer).convert("RGB")
    image.info["dpi"] = figure.dpi, figure.dpi
    return image


def _packed(
    spec: FigureSpec, pixels: Image.Image, files: Mapping[str, Image.Image | bytes]
) -> PageImage:
    downloads = [
        Download(f"{spec.name}.{suffix}", each if isinstance(each, bytes) else _png(each))
        for suffix, each in files.items()
    ]
    # The page also holds the files, so the copy that it shows has 256 colours, to be small.
    shown = pixels.quantize(method=Image.Quantize.FASTOCTREE, dither=Image.Dither.NONE)
    return PageImage(spec.section, spec.name, spec.caption, _png(shown), downloads)


def _png(image: Image.Image) -> bytes:
    image.save(content := BytesIO(), "png", dpi=image.info["dpi"], compress_level=2)
    return content.getvalue()


def _spare_measuring(figure: Figure) -> None:
    """Matplotlib works out all ticks again to place a label, even an empty one, or to size a spine.

    Only a finished figure can do without that, since a label that is added later needs its place.
    """
    for ax in figure.axes:
        for part in (*ax.spines.values(), ax.patch):
            part.set_in_layout(False)
        for axis in (ax.xaxis, ax.yaxis):
            if not axis.get_label_text():
                axis.set_label_coords(0.5, 0.5)


def _replace_figures(folder: Path, files: Sequence[Download]) -> None:
    """An index lists our files before they are written, so that the user's are left alone."""
    index, earlier, names = folder / FIGURE_LIST, figures_written(folder), [it.name for it in files]
    index.parent.mkdir(parents=True, exist_ok=True)
    with index.open("a") as listed:  # a full disk must not empty it
        listed.writelines(f"{name}\n" for name in names)
    for file in files:
        (index.parent / file.name).write_bytes(file.content)
    for name in earlier.difference(names):
        (index.parent / name).unlink(missing_ok=True)
    index.write_text("".join(f"{name}\n" for name in names))
