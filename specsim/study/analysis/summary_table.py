"""The summary for people: in a terminal, and in a notebook. The page and LaTeX share its table."""

from collections.abc import Mapping, Sequence
from html import escape
from io import StringIO
from math import isnan
from textwrap import fill
from typing import Any, NamedTuple

from specsim.core.text import printable
from specsim.study.analysis import estimators
from specsim.study.analysis.findings import verdict
from specsim.study.analysis.metrics import Metric
from specsim.study.analysis.stored_study import StoredStudy

_MAX_ROWS = 200
_UNLIMITED = 1_000_000


class Column(NamedTuple):
    metric: Metric
    baseline: str
    """The label that its heading names, if any."""

    @property
    def name(self) -> str:
        return self.metric.heading.format(baseline=self.baseline)

    @property
    def heading(self) -> str:
        return f"{self.name} (95% CI)" if self.metric.prints_interval else self.name

    @property
    def meaning(self) -> str:
        meaning = self.metric.meaning_in_summary.replace("`", "")
        if not self.metric.prints_interval:
            return meaning
        if self._is_symmetric:
            return f"{meaning} After ± stands the half-width of its 95% confidence interval."
        return f"{meaning} The brackets give the 95% confidence interval."

    @property
    def _is_symmetric(self) -> bool:
        return self.metric.summary in (estimators.MEAN, estimators.MEAN_OF_FINISHED)

    def text(self, row: Mapping[str, Any]) -> str:
        name, write = self.metric.name, self.metric.unit.write
        if (value := row[name]) != value:
            return "-"
        if not self.metric.prints_interval or isnan(high := row[f"{name}_high"]):
            return write(value)
        if self._is_symmetric:
            return f"{write(value)} ± {write(high - value)}"
        low, high = (write(end).removesuffix("%") for end in (row[f"{name}_low"], high))
        return f"{write(value)} ({low}-{high})"


class SummaryTable(NamedTuple):
    keys: list[str]
    """The swept keys, and then `protocol` or `policy`. They lead each row."""
    columns: list[Column]
    rows: list[list[str]]

    @property
    def headings(self) -> list[str]:
        return [*self.keys, *(column.heading for column in self.columns)]


def summary_table(study: StoredStudy) -> SummaryTable:
    """A row of text for each sweep point and protocol or policy."""
    printed = [each for each in study.metrics.values() if each.heading]
    if study.complete and not study.until:  # the title then gives the number of runs
        printed.remove(study.metrics["runs"])
    printed.sort(key=lambda metric: metric.is_cost)
    texts = {cell: _texts(row, printed) for cell, row in study.summaries.items()}
    found = dict.fromkeys(column for row in texts.values() for column in row)
    columns = sorted(found, key=lambda column: printed.index(column.metric))
    rows = []
    for cell, row in texts.items():
        values = study.points[cell.point].written
        keys = [*(values[key] for key in study.axes), cell.label]
        rows.append([*keys, *(row.get(column, "-") for column in columns)])
    return SummaryTable([*study.axes, study.method_column], columns, rows)


def _texts(row: Mapping[str, Any], metrics: Sequence[Metric]) -> dict[Column, str]:
    columns = (
        Column(each, row["baseline"] if "{baseline}" in each.heading else "")
        for each in metrics
        if each.name in row and each.printed_when(row)
    )
    return {column: column.text(row) for column in columns}


def as_text(study: StoredStudy, width: int = 80, notes: Sequence[str] = ()) -> str:
    """Nothing is cut to fit: a table that is too wide becomes two, of outcomes and of costs."""
    summary, blocks = summary_table(study), [_title(study)]
    headings, rows, keys = summary.headings, summary.rows, len(summary.keys)
    cut = keys + sum(not column.metric.is_cost for column in summary.columns)
    table = [[printable(text).replace("\n", "\\n") for text in row] for row in [headings, *rows]]
    table = table[: _MAX_ROWS + 1]
    fitting = (_laid_out(table, keys, gap) for gap in (2, 1))
    if rows and (whole := next((t for t in fitting if _width(t) <= width), None)):
        blocks.append(whole)
    elif rows and not study.has_policies:
        blocks.append(_laid_out([row[:cut] for row in table], keys))
        blocks.append(_laid_out([row[:keys] + row[cut:] for row in table], keys))
    elif rows:
        blocks.append(_laid_out(table, keys))
    if len(rows) > _MAX_ROWS:
        blocks.append(f"The full summary has {len(rows) - _MAX_ROWS:,} more rows.")
    for sentences in (verdict(study), notes):
        lines = (fill(printable(each), width, break_on_hyphens=False) for each in sentences)
        blocks.append("\n".join(lines))
    return "\n\n".join(filter(None, blocks))


def _title(study: StoredStudy) -> str:
    counts = sorted({cell.runs for cell in study.cells})
    if not counts[-1]:
        return f"{study.name}: no runs are stored"
    runs = " to ".join(dict.fromkeys(f"{count:,}" for count in (counts[0], counts[-1])))
    points = f" at each of {len(study.points):,} points" if len(study.points) > 1 else ""
    noun = "run" if runs == "1" else "runs"
    return f"{study.name}: {runs} {noun} of each {study.method_column}{points}"


def _laid_out(table: Sequence[Sequence[str]], keys: int, gap: int = 2) -> str:
    """The first `keys` columns are set left. The rest are set right, with wrapped headings."""
    from rich.box import Box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text  # which rich never reads as markup

    rule = Box("    \n    \n -  \n" + "    \n" * 5, ascii=True)
    drawn = Table(box=rule, show_edge=False, padding=(0, gap - 1, 0, 0), pad_edge=False)
    for place, (heading, *cells) in enumerate(zip(*table, strict=True)):
        if place >= keys:
            width = max(map(len, [*cells, *heading.split()]))
            parts = heading.replace(" (", "\n(").split("\n")
            heading = "\n".join(fill(part, width, break_on_hyphens=False) for part in parts)
        drawn.add_column(Text(heading), justify="left" if place < keys else "right", no_wrap=True)
    for row in table[1:]:
        drawn.add_row(*map(Text, row))
    text = StringIO()
    Console(file=text, width=_UNLIMITED, color_system=None, force_jupyter=False).print(drawn)
    return "\n".join(line.rstrip() for line in text.getvalue().splitlines())


def _width(text: str) -> int:
    return max(map(len, text.splitlines()))


def as_html(study: StoredStudy) -> str:
    summary = summary_table(study)
    headings, rows = summary.headings, summary.rows

    def tagged(tag: str, texts: Sequence[str]) -> str:
        return "".join(f"<{tag}>{escape(printable(text))}</{tag}>" for text in texts)

    body = "".join(f"<tr>{tagged('td', row)}</tr>" for row in rows[:_MAX_ROWS])
    unshown = len(rows) - _MAX_ROWS
    more = [f"summary() has {unshown:,} more rows."] if unshown > 0 else []
    return (
        # These classes keep Jupyter from reading a `$` in a name as mathematics.
        f'<div class="tex2jax_ignore mathjax_ignore"><table>{tagged("caption", [_title(study)])}'
        f"<thead><tr>{tagged('th', headings)}</tr></thead><tbody>{body}</tbody></table>"
        f"{tagged('p', [*more, *verdict(study), *study.notes])}</div>"
    )
