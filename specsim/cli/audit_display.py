"""An audit in the terminal."""

from rich import box
from rich.table import Column, Table
from rich.text import Text

from specsim.audit.coalitions import short_name
from specsim.cli.console import out
from specsim.core.text import print_note, printable
from specsim.study.analysis import audit_table
from specsim.study.analysis.audit_findings import findings
from specsim.study.results import Results
from specsim.study.storage.manifest import written_values


def show_audit(results: Results) -> None:
    """The findings, a table for each sweep point, and then the notes."""
    table, axes = results.audit_rows, results.axes
    for sentence in findings(table):
        out.print(printable(sentence))
    out.print()
    totals, legend = audit_table.has_totals(table), audit_table.legend(table)
    for values, rows in audit_table.by_columns(table, *axes).items():
        written = written_values(results.points, dict(zip(axes, values, strict=True)))
        where = [f"{key} = {text}" for key, text in written.items()]
        out.print(printable("; ".join([*where, audit_table.extent(rows)])), style="bold")
        out.print(_table(rows, list(legend), totals))
    meanings = (f"{heading}: {meaning}" for heading, meaning in legend.items())
    out.print(" ".join([*meanings, audit_table.NO_PROOF]))
    for note in audit_table.notes(table):
        print_note(note)


def _table(rows: audit_table.AuditRows, headings: list[str], totals: bool) -> Table:
    names = (Column(heading, overflow="fold") for heading in ("protocol", "coalition"))
    numbers = (Column(heading, justify="right", no_wrap=True) for heading in headings)
    table = Table(*names, *numbers, box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for (label,), own in audit_table.by_columns(rows, "protocol").items():
        for place, row in enumerate(own):
            name = "" if place else printable(label)
            coalition = printable(short_name(row.coalition)).replace("+", " + ")
            scores = audit_table.scores(row, totals)
            cells = (_styled(scores[heading]) for heading in headings)
            table.add_row(Text(name), Text(coalition), *cells)
    return table


def _styled(cell: str) -> Text:
    return Text(str(cell), "bold red" if isinstance(cell, audit_table.Leak) else "dim")
