"""Puts the page together from stored results and their figures."""

from base64 import b64encode
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from importlib.resources import files
from typing import NamedTuple

import pandas as pd
from jinja2 import Environment, StrictUndefined

from specsim.core.text import printable
from specsim.report.figures.lookup import recorded_points, styles_of
from specsim.report.inputs import InputNames
from specsim.report.page import tables
from specsim.report.page.layout import Download, PageTable, is_long
from specsim.study.analysis import audit_table
from specsim.study.analysis.audit_table import Leak
from specsim.study.analysis.display import joined
from specsim.study.results import Results

_TITLES = {
    "results": "Results",
    "sweep": "Across the sweep",
    "numbers": "Every sweep point",
    "channels": "The channels",
    "points": "At single sweep points",
    "typical": "Typical runs",
    "failed": "Failed runs",
    "audit": "Privacy audit",
    "protocols": "Which protocols are secure",
}
_UNFINISHED = "This study is unfinished. Run the same command again to add the missing runs."
_DECLARED = (
    "This is what each protocol declares about the sums, if the client and the users do not "
    "collude. Its traffic may still show which channel is chosen. A privacy audit measures both."
)
_NO_WATERFALL = "These results are from an earlier version, which stored no waterfall."


class PageImage(NamedTuple):
    section: str
    name: str
    caption: str
    png: bytes
    downloads: Sequence[Download] = ()
    """The figure in its other formats."""


@dataclass
class Section:
    anchor: str
    title: str
    notes: list[str] = field(default_factory=list)
    tables: list[PageTable] = field(default_factory=list)
    images: list[PageImage] = field(default_factory=list)


def render_page(
    results: Results,
    images: Iterable[PageImage],
    notes: Iterable[tuple[str, str]],
    costs: pd.DataFrame | None,
) -> str:
    """`notes` are each a section and a sentence for it."""
    inputs = InputNames(results.checksums)
    sections = _sections(results, costs)
    for image in images:
        sections[image.section].images.append(image)
    for anchor, note in notes:
        sections[anchor].notes.append(note)

    def shown(value: object) -> object:
        return printable(inputs.in_text(value)) if type(value) in (str, Leak) else value  # type: ignore[arg-type]

    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, finalize=shown
    )
    environment.filters["base64"] = lambda content: b64encode(content).decode()
    environment.tests |= {"long": is_long, "leak": lambda cell: isinstance(cell, Leak)}
    template = files(__package__).joinpath("page.html.jinja").read_text(encoding="utf-8")
    has_runs, listing = bool(results.summaries), inputs.in_yaml(results.experiment_yaml)
    return environment.from_string(template).render(
        name=results.name,
        description=results.description.splitlines(),
        extent=_extent(results),
        secure=_secure(sections["protocols"].tables),
        findings=results.verdict() if has_runs else [],
        notes=[*results.notes, _UNFINISHED] if has_runs and not results.complete else results.notes,
        sections=[each for each in sections.values() if each.tables or each.images or each.notes],
        colours={label: style.color for label, style in styles_of(results).items()},
        listing=listing,
        experiment=Download("experiment.yaml", listing.encode(errors="backslashreplace")),
        commands=_commands(results),
        needed=inputs.needed,
        inputs=tables.inputs(results),
        input_names=inputs,
        versions=", ".join(f"{name} {number}" for name, number in results.versions.items()),
    )


def _sections(results: Results, costs: pd.DataFrame | None) -> dict[str, Section]:
    """A sweep's table is long, so it comes after the sweep's figures."""
    sections = {anchor: Section(anchor, title) for anchor, title in _TITLES.items()}
    if results.summaries:
        sections["numbers" if results.axes else "results"].tables.append(tables.summary(results))
        if (failures := tables.failures(results)).rows:
            sections["failed"].tables.append(failures)
    if costs is not None:
        sections["results"].tables.append(tables.costs(costs))
    for point in recorded_points(results):
        sections["channels"].tables.append(tables.channels(results, point))
        if results.points[point].waterfall is None:
            sections["channels"].notes = [_NO_WATERFALL]
    if results.audit is not None:
        sections["audit"].tables.append(tables.audit(results, results.audit))
        sections["audit"].notes += [audit_table.NO_PROOF, *audit_table.notes(results.audit)]
    if not results.has_policies:
        sections["protocols"].tables.append(tables.privacy(results))
        sections["protocols"].notes.append(_DECLARED)
    return sections


def _extent(results: Results) -> str:
    column = results.method_column
    channels = sorted({len(point.names) for point in results.points})
    counts = [
        (sum(cell.runs for cell in results.cells), "run", "runs"),
        (len(results.labels), column, "policies" if column == "policy" else "protocols"),
        (len(results.points) if results.axes else 0, "sweep point", "sweep points"),
    ]
    parts = [f"{count:,} {one if count == 1 else many}" for count, one, many in counts if count]
    fewest = f"{channels[0]:,} to " if len(channels) > 1 else ""
    return " · ".join([*parts, f"{fewest}{channels[-1]:,} channels"])


def _secure(privacy: Sequence[PageTable]) -> str:
    """The table of what protocols declare, in one line."""
    answers: dict[str, set[str]] = {}
    for row in (row for table in privacy for row in table.rows):
        answers.setdefault(row.name, set()).add(row.cells[1])
    words = {"yes": "Secure", "no": "Not secure", "not declared": "Not declared"}
    labels: dict[str, list[str]] = {}
    for label, (first, *others) in answers.items():
        labels.setdefault("Secure at some points" if others else words[first], []).append(label)
    return " ".join(f"{word}: {joined(each)}." for word, each in labels.items())


def _commands(results: Results) -> list[str]:
    commands = ["specsim run experiment.yaml"] if results.summaries else []
    if results.audit is not None:
        commands.append(f"specsim audit experiment.yaml --runs {results.audit.runs.max()}")
    return commands
