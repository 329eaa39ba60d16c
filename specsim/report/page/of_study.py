"""The page of an experiment's results, and of its audit."""

from collections.abc import Iterable

from specsim.experiment.recipe import Recipe
from specsim.report.figures.lookup import recorded_points, styles_of
from specsim.report.inputs import InputNames
from specsim.report.page import tables
from specsim.report.page.render import Page, PageImage, Section
from specsim.study.analysis import audit_findings, audit_table
from specsim.study.analysis.display import joined
from specsim.study.analysis.grid import Rows
from specsim.study.results import Results

_TITLES = {
    "results": "Results",
    "sweep": "Across the sweep",
    "numbers": "All the numbers",
    "channels": "The channels",
    "points": "At single sweep points",
    "typical": "Typical runs",
    "failed": "Failed runs",
    "audit": "Privacy audit",
    "protocols": "From whom the sums are kept",
}
_UNFINISHED = "This study is unfinished. Run the same command again to add the missing runs."
_DECLARED = (
    "This is what each protocol declares about the sums, if the client and the users do not "
    "collude. Its traffic may still show which channel is chosen. A privacy audit measures both."
)
_NO_WATERFALL = "These results are from an earlier version, which stored no waterfall."
_MOST_FILES_IN_TITLE = 2


def render_page(
    results: Results,
    images: Iterable[PageImage],
    notes: Iterable[tuple[str, str]],
    costs: Rows | None,
) -> str:
    """`notes` are each a section and a sentence for it."""
    sections = _sections(results, costs)
    for image in images:
        sections[image.section].images.append(image)
    for anchor, note in notes:
        sections[anchor].notes.append(note)
    has_runs = bool(results.summaries)
    return Page(
        title=_title(results),
        extent=_extent(results),
        findings=_findings(results),
        table=tables.answer(results) if has_runs else None,
        notes=[*results.notes, _UNFINISHED] if has_runs and not results.complete else results.notes,
        description=results.description,
        privacy="" if results.has_policies else _privacy(results),
        sections=sorted(sections.values(), key=lambda it: not has_runs and it.anchor != "audit"),
        colours={label: style.color for label, style in styles_of(results).items()},
        recipe=Recipe.stored_in(results.store.fact("study")),
        commands=_commands(results),
    ).as_html()


def _findings(results: Results) -> list[str]:
    """Beside a run's answer, only an audit that contradicts a declaration comes first."""
    if not results.audit_rows:
        return results.verdict() if results.summaries else []
    if not results.summaries:
        return audit_findings.findings(results.audit_rows)
    return [*audit_findings.contradictions(results.audit_rows), *results.verdict()]


def _sections(results: Results, costs: Rows | None) -> dict[str, Section]:
    sections = {anchor: Section(anchor, title) for anchor, title in _TITLES.items()}
    if results.summaries:
        sections["numbers"].tables.append(tables.summary(results))
        if (repeats := tables.repeats(results)).rows:
            sections["numbers"].tables.append(repeats)
        if (failures := tables.failures(results)).rows:
            sections["failed"].tables.append(failures)
    if costs is not None:
        sections["results"].tables.append(tables.costs(costs))
    for point in recorded_points(results):
        sections["channels"].tables.append(tables.channels(results, point))
        if results.points[point].waterfall is None:
            sections["channels"].notes = [_NO_WATERFALL]
    if audit := results.audit_rows:
        sections["audit"].tables.append(tables.audit(results))
        found = audit_findings.findings(audit) if results.summaries else []
        sections["audit"].notes += [*found, audit_table.NO_PROOF, *audit_table.notes(audit)]
    if not results.has_policies:
        sections["protocols"].tables.append(tables.privacy(results))
        sections["protocols"].notes.append(_DECLARED)
    return sections


def _title(results: Results) -> str:
    """Many recordings are studied by one experiment, so its name alone does not tell them apart."""
    inputs = InputNames(results.checksums)
    files = dict.fromkeys(str(point.scenario.channels.file) for point in results.points)
    names = [inputs.in_text(file).rpartition("/")[2] for file in files if file in results.checksums]
    if not (names and recorded_points(results)):
        return results.name
    many = len(names) > _MOST_FILES_IN_TITLE
    return f"{results.name}: {f'{len(names)} recordings' if many else joined(names)}"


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


def _privacy(results: Results) -> str:
    """The table of what protocols declare, in one line."""
    declared: dict[str, set[str]] = {}
    for each in (each for point in results.points for each in point.scenario.protocols):
        declared.setdefault(each.label, set()).add(audit_findings.kept_from(each.private_against))
    labels: dict[str, list[str]] = {}
    for label, (first, *others) in declared.items():
        labels.setdefault("it depends on the sweep point" if others else first, []).append(label)
    answers = " ".join(f"{joined(each)}: {words}." for words, each in labels.items())
    return f"From whom are the sums kept? {answers}"


def _commands(results: Results) -> list[str]:
    commands = ["specsim run experiment.yaml"] if results.summaries else []
    if results.audit_rows:
        commands.append(f"specsim audit experiment.yaml --runs {results.audit_rows[0].runs}")
    return commands
