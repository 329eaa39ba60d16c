"""The report as one HTML page that needs no other file, and runs no script."""

import re
from base64 import b64encode
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from importlib.resources import files
from typing import Any, NamedTuple

import pandas as pd
from jinja2 import Environment, StrictUndefined

from specsim.core.text import printable
from specsim.report.figures.lookup import styles_of
from specsim.study.analysis.display import summary_table
from specsim.study.analysis.failures import by_cause
from specsim.study.results import Results

MAX_ROWS = 500

_TITLES = {
    "results": "Results",
    "sweep": "Across the sweep",
    "points": "At single sweep points",
    "typical": "Typical runs",
    "failed": "Failed runs",
    "audit": "Privacy audit",
    "experiment": "The experiment",
}
_UNFINISHED = "This study is unfinished. Run the same command again to add the missing runs."
_NUMBER = re.compile("[-+\N{EN DASH}\N{MULTIPLICATION SIGN}]?(\\d.*)?")


class PageImage(NamedTuple):
    section: str
    name: str
    caption: str
    png: bytes

    @property
    def encoded(self) -> str:
        return b64encode(self.png).decode()


class PageTable(NamedTuple):
    title: str
    headers: Sequence[str]
    rows: Sequence[Sequence[str]]
    caption: str = ""

    @property
    def numeric(self) -> list[bool]:
        return [all(map(_NUMBER.fullmatch, column)) for column in zip(*self.rows, strict=True)]

    @property
    def label_column(self) -> int | None:
        names = [header.lower() for header in self.headers]
        return next((names.index(name) for name in ("protocol", "policy") if name in names), None)


@dataclass
class Section:
    anchor: str
    title: str
    listing: str = ""
    tables: list[PageTable] = field(default_factory=list)
    images: list[PageImage] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def render_page(
    results: Results,
    images: Iterable[PageImage],
    notes: Iterable[tuple[str, str]],
    formats: Sequence[str],
    costs: pd.DataFrame | None,
) -> str:
    """`notes` are each a section and a sentence for it."""
    sections = {anchor: Section(anchor, title) for anchor, title in _TITLES.items()}
    for image in images:
        sections[image.section].images.append(image)
    for anchor, note in notes:
        sections[anchor].notes.append(note)
    if has_runs := not results.summary().empty:
        sections["results"].tables += _of_runs(results)
    if costs is not None:
        sections["results"].tables.append(_of_frame("Costs", costs, "figures/table-of-costs.csv"))
    if results.audit is not None:
        sections["audit"].tables.append(_of_frame("", results.audit, "audit.csv"))
    experiment = sections["experiment"]
    experiment.listing = results.experiment_yaml
    if results.checksums:
        checksums = list(results.checksums.items())
        experiment.tables.append(PageTable("Input files", ["file", "SHA-256"], checksums))
    versions = [list(map(str, results.versions.values()))]
    experiment.tables.append(PageTable("Versions", list(results.versions), versions))
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, finalize=_printable
    )
    template = files("specsim.report").joinpath("page.html.jinja").read_text(encoding="utf-8")
    return environment.from_string(template).render(
        name=results.name,
        extent=_extent(results),
        findings=results.verdict() if has_runs else [],
        notes=[*results.notes, *[_UNFINISHED] * (has_runs and not results.complete)],
        sections=[each for each in sections.values() if each.tables or each.images or each.notes],
        colours={label: style.color for label, style in styles_of(results).items()},
        formats=formats,
    )


def _printable(value: object) -> object:
    return printable(value) if type(value) is str else value


def _extent(results: Results) -> str:
    summary, column = results.summary(), results.method_column
    channels = sorted({len(point.names) for point in results.points})
    counts = [
        (0 if summary.empty else int(summary["runs"].sum()), "run", "runs"),
        (len(results.labels), column, "policies" if column == "policy" else "protocols"),
        (len(results.points) if results.axes else 0, "sweep point", "sweep points"),
    ]
    parts = [f"{count:,} {one if count == 1 else many}" for count, one, many in counts if count]
    fewest = f"{channels[0]:,} to " * (len(channels) > 1)
    return " · ".join([*parts, f"{fewest}{channels[-1]:,} channels"])


def _of_runs(results: Results) -> list[PageTable]:
    headers, rows = summary_table(results)
    tables = [_cut("", headers, rows, "summary.csv")]
    failures = [
        [
            *(results.points[cell.point].values[key] for key in results.axes),
            cell.label,
            cell.runs,
            count,
            cause,
            reason,
        ]
        for cell, row in results.summaries.items()
        if row.get("failed")
        for cause, count, reason in by_cause(results, cell, "failed")
    ]
    if failures:
        columns = [*results.axes, "protocol", "runs", "failed", "cause", "its most common reason"]
        frame = pd.DataFrame(failures, columns=columns)
        tables.append(_of_frame("Failed runs, by cause", frame, "runs.csv"))
    return tables


def _of_frame(title: str, frame: pd.DataFrame, file: str) -> PageTable:
    cells = frame.head(MAX_ROWS + 1).itertuples(index=False)
    rows = [list(map(_text, row)) for row in cells]
    return _cut(title, [str(name) for name in frame.columns], rows, file)


def _text(cell: Any) -> str:
    if pd.isna(cell):
        return ""
    if isinstance(cell, float):
        return f"{cell:,.0f}" if abs(cell) >= 1000 else f"{cell:.4g}"
    return str(cell)


def _cut(title: str, headers: Sequence[str], rows: Sequence[Sequence[str]], file: str) -> PageTable:
    caption = f"These are the first {MAX_ROWS} rows; {file} has them all." * (len(rows) > MAX_ROWS)
    return PageTable(title, headers, rows[:MAX_ROWS], caption)
