"""Writes a results folder's figures and its page."""

import re
from collections.abc import Iterable, Sequence
from io import BytesIO
from itertools import count
from pathlib import Path

from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from specsim.core.errors import InputError, suggest
from specsim.report.contents import plates
from specsim.report.figures.paper import costs_table
from specsim.report.page import Picture, render_page
from specsim.report.style import DPI
from specsim.study import Results
from specsim.study.analysis.export import write_csv
from specsim.study.storage.folder import FIGURE_LEDGER, figures_written

# Without a date, the same results give the same files.
FORMATS = {"png": None, "pdf": {"CreationDate": None}, "svg": {"Date": None}}
_COSTS = "table-of-costs"
_LONGEST_NAME = 80


def write_report(results: Results, folder: Path | str, formats: Sequence[str] = ("png",)) -> Path:
    """Write `figures/` and `report.html`, and return the page's path.

    Formats that an earlier report wrote there are drawn again too, so that none goes stale.
    """
    for name in formats:
        if name not in FORMATS:
            raise InputError(f"figures cannot be written as '{name}'; {suggest(name, FORMATS)}")
    page, figures = Path(folder) / "report.html", _Figures(Path(folder))
    formats = [name for name in FORMATS if name in {*formats, *figures.earlier_formats}]
    pictures: list[Picture] = []
    refusals = []
    for plate in plates(results):
        try:
            figure = plate.draw()
        except InputError as error:
            refusals.append((plate.section, f"No {plate.name} figure: {error}."))
            continue
        name = _file_name(plate.name, [picture.name for picture in pictures])
        pictures.append(Picture(plate.section, name, plate.caption, _encoded(figure, "png")))
        for each in formats:
            content = pictures[-1].png if each == "png" else _encoded(figure, each)
            figures.claim(f"{name}.{each}").write_bytes(content)
    costs = None
    if any(picture.name == _COSTS for picture in pictures):
        costs = costs_table(results)
        write_csv(
            figures.claim(f"{_COSTS}.csv"), list(costs.columns), costs.itertuples(index=False)
        )
    html = render_page(results, pictures, refusals, formats, costs)
    page.write_text(html, encoding="utf-8", errors="backslashreplace")
    figures.remove_stale()
    return page


def _file_name(wanted: str, taken: Iterable[str]) -> str:
    """Safe on every file system, also one that ignores case."""
    stem = re.sub(r"[^a-z0-9]+", "-", wanted.lower())[:_LONGEST_NAME].strip("-")
    names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
    return next(name for name in names if name not in taken)


def _encoded(figure: Figure, format: str) -> bytes:
    content = BytesIO()
    if format == "png":
        figure.set_dpi(DPI)
        # `savefig` would draw it twice.
        FigureCanvasAgg(figure).print_png(content)  # type: ignore[no-untyped-call]
    else:
        figure.savefig(content, format=format, metadata=FORMATS[format])
    return content.getvalue()


class _Figures:
    """The folder of figures. A ledger there tells ours from the user's."""

    def __init__(self, results: Path) -> None:
        self._ledger = results / FIGURE_LEDGER
        self._folder = self._ledger.parent
        self._folder.mkdir(parents=True, exist_ok=True)
        self._earlier = figures_written(results)
        self._written: list[str] = []
        self.earlier_formats = {name.rpartition(".")[2] for name in self._earlier}

    def claim(self, name: str) -> Path:
        with self._ledger.open("a") as ledger:
            print(name, file=ledger)
        self._written.append(name)
        return self._folder / name

    def remove_stale(self) -> None:
        for name in self._earlier.difference(self._written):
            (self._folder / name).unlink(missing_ok=True)
        self._ledger.write_text("".join(f"{name}\n" for name in self._written))
