"""The page of a design."""

from collections.abc import Iterable, Sequence

from specsim.designer.result import RUNS_AGAINST_LUCK, Answer, Row
from specsim.report.page.layout import PageRow, PageTable
from specsim.report.page.render import Page, PageImage, Section

_MEANINGS = {
    "design": "m is the threshold, N the number of aggregators, k the sums in a block, and e the "
    "liars that it tolerates.",
    "success": "The runs that were correct and in time. It is left out where fewer than "
    f"{RUNS_AGAINST_LUCK} runs leave it open whether the target is met.",
}


def render_design(design: Answer, images: Iterable[PageImage]) -> str:
    search = Section("search", "The search", [design.effort] if design.effort else [])
    if design.rows:
        search.tables.append(_table(design, design.rows, "candidates"))
    return Page(
        title=design.name,
        question=design.asked,
        extent=f"{len(design.rows):,} candidates · {design.runs:,} runs",
        findings=design.findings,
        table=_table(design, design.contenders, "rivals") if design.rows else None,
        notes=[*design.caveats, *design.notes],
        description=design.description,
        sections=[Section("results", "Cost and success", images=list(images)), search],
        recipe=design.recipe,
        commands=["specsim design experiment.yaml"],
    ).as_html()


def _table(design: Answer, candidates: Sequence[Row], stem: str) -> PageTable:
    (name, *headings), *texts = design.as_table(candidates)
    rows = [PageRow("", first, cells) for first, *cells in texts]
    columns = {heading: _MEANINGS.get(heading, "") for heading in headings}
    whole: list[Iterable[object]] = []
    if stem == "candidates":
        whole = [design.candidates.columns, *design.candidates.itertuples(index=False)]
    return PageTable(stem, name, columns, rows, whole=whole, name_meaning=_MEANINGS[name])
