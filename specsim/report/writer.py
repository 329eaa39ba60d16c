"""Writes a results folder's figures and its page."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from io import BytesIO
from itertools import count
from pathlib import Path

from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from specsim.core.errors import InputError, suggest
from specsim.designer.folder import FIGURE_NAME
from specsim.designer.result import Design
from specsim.report.contents import figure_specs
from specsim.report.figures.design import cost_against_success
from specsim.report.figures.paper.table import costs_table
from specsim.report.page.layout import Download
from specsim.report.page.render import PageImage, render_page
from specsim.report.style import DPI, check_style
from specsim.study.analysis.export import write_csv
from specsim.study.results import Results
from specsim.study.storage.folder import FIGURE_LIST, figures_written

# Without a date, the same results give the same files.
FORMATS = {"png": None, "pdf": {"CreationDate": None}, "svg": {"Date": None}}
_COSTS = "table-of-costs"
_MAX_NAME_LENGTH = 80


def write_report(
    results: Results,
    folder: Path | str,
    formats: Sequence[str] = ("png",),
    *,
    style: str = "wide",
    labels: Mapping[str, str] | None = None,
) -> Path:
    """Write `figures/` and `report.html`, and return the page's path.

    Formats that an earlier report wrote there are drawn again too, so that none goes stale.
    `style` and `labels` are for the files in `figures/`. The page keeps its wide figures, and the
    names that its tables use.
    """
    check_style(style)
    _check_labels(results, labels or {})
    for name in formats:
        if name not in FORMATS:
            raise InputError(f"figures cannot be written as '{name}'; {suggest(name, FORMATS)}")
    page, figures = Path(folder) / "report.html", _FigureFolder(Path(folder))
    formats = [name for name in FORMATS if name in {*formats, *figures.earlier_formats}]
    images: list[PageImage] = []
    skipped = []
    for spec in figure_specs(results):
        try:
            figure = spec.draw()
        except InputError as error:
            skipped.append((spec.section, f"No {spec.name} figure: {error}."))
            continue
        name = _file_name(spec.name, [image.name for image in images])
        png = _encoded(figure, "png")
        if restyled := style != "wide" or bool(labels):
            figure = spec.draw(style=style, labels=labels)
        downloads = []
        for each in formats:
            content = png if each == "png" and not restyled else _encoded(figure, each)
            figures.add(f"{name}.{each}").write_bytes(content)
            if content is not png:
                downloads.append(Download(f"{name}.{each}", content))
        images.append(PageImage(spec.section, name, spec.caption, png, downloads))
    costs = None
    if any(image.name == _COSTS for image in images):
        costs = costs_table(results)
        write_csv(figures.add(f"{_COSTS}.csv"), list(costs.columns), costs.itertuples(index=False))
    html = render_page(results, images, skipped, costs)
    page.write_text(html, encoding="utf-8", errors="backslashreplace")
    figures.remove_stale()
    return page


def write_design_figure(
    design: Design, formats: Iterable[str] = ("png",), style: str = "wide"
) -> None:
    """Draw cost against success into the design's folder, unless no candidate finished a run."""
    assert design.folder is not None
    with suppress(InputError):
        figure = cost_against_success(design, style=style)
        for each in formats:
            (design.folder / f"{FIGURE_NAME}.{each}").write_bytes(_encoded(figure, each))


def _check_labels(results: Results, labels: Iterable[str]) -> None:
    """A misspelt name would rename nothing, and nobody would be told."""
    names = [*results.labels, *results.axes]
    for point in results.points if labels else ():
        names += [*point.names, *(each for each in point.values.values() if isinstance(each, str))]
    for name in labels:
        if name not in names:
            advice = suggest(name, dict.fromkeys(names))
            raise InputError(
                f"no protocol, policy, channel or swept key is named '{name}'; {advice}"
            )


def _file_name(wanted: str, taken: Iterable[str]) -> str:
    """Return an unused name that is safe on every file system, even one that ignores case."""
    stem = re.sub(r"[^a-z0-9]+", "-", wanted.lower())[:_MAX_NAME_LENGTH].strip("-")
    names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
    return next(name for name in names if name not in taken)


def _encoded(figure: Figure, format: str) -> bytes:
    content = BytesIO()
    _spare_measuring(figure)
    if format == "png":
        figure.set_dpi(max(figure.dpi, DPI))
        # `savefig` would draw it twice.
        FigureCanvasAgg(figure).print_png(content)  # type: ignore[no-untyped-call]
    else:
        figure.savefig(content, format=format, metadata=FORMATS[format])
    return content.getvalue()


def _spare_measuring(figure: Figure) -> None:
    """Matplotlib works out all ticks again to place a label, even an empty one, or to size a spine.

    Only a finished figure can do without that, since a label that is added later needs its place.
    """
    for ax in figure.axes:
        for spine in ax.spines.values():
            spine.set_in_layout(False)
        for axis in (ax.xaxis, ax.yaxis):
            if not axis.get_label_text():
                axis.set_label_coords(0.5, 0.5)


class _FigureFolder:
    """The folder of figures. An index file there lists ours, so that the user's are left alone."""

    def __init__(self, results: Path) -> None:
        self._index = results / FIGURE_LIST
        self._folder = self._index.parent
        self._folder.mkdir(parents=True, exist_ok=True)
        self._earlier = figures_written(results)
        self._written: list[str] = []
        self.earlier_formats = {name.rpartition(".")[2] for name in self._earlier}

    def add(self, name: str) -> Path:
        with self._index.open("a") as index:
            print(name, file=index)
        self._written.append(name)
        return self._folder / name

    def remove_stale(self) -> None:
        for name in self._earlier.difference(self._written):
            (self._folder / name).unlink(missing_ok=True)
        self._index.write_text("".join(f"{name}\n" for name in self._written))
