"""An audit in the terminal."""

import pandas as pd
from rich import box
from rich.table import Column, Table
from rich.text import Text

from specsim.audit.coalitions import short_name
from specsim.cli.console import out, print_note
from specsim.core.text import printable
from specsim.study.analysis import audit_table
from specsim.study.results import Results
from specsim.study.storage.manifest import written_values


def show_audit(results: Results) -> None:
    """A table for each sweep point, and then the notes."""
    table, axes = results.audit, results.axes
    assert table is not None
    totals = audit_table.has_totals(table)
    points = table.groupby(list(axes), sort=False, dropna=False) if axes else [((), table)]
    for values, rows in points:
        written = written_values(results.points, dict(zip(axes, values, strict=True)))
        where = [f"{key} = {text}" for key, text in written.items()]
        out.print(printable("; ".join([*where, audit_table.extent(rows)])), style="bold")
        out.print(_table(rows, totals))
    meanings = (f"{heading}: {meaning}" for heading, meaning in audit_table.legend(table).items())
    out.print(" ".join([*meanings, audit_table.NO_PROOF]))
    for note in audit_table.notes(table):
        print_note(note)


def _table(rows: pd.DataFrame, totals: bool) -> Table:
    names = (Column(heading, overflow="fold") for heading in ("protocol", "coalition"))
    located = audit_table.has_locations(rows)
    headings = ["choice", "", "order", "seen", "linked", *["located"] * located]
    numbers = (Column(heading, justify="right", no_wrap=True) for heading in headings)
    table = Table(*names, *numbers, box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for label, own in rows.groupby("protocol", sort=False):
        for place, row in enumerate(own.itertuples()):
            name = "" if place else printable(str(label))
            coalition = printable(short_name(str(row.coalition)))
            choice, interval = audit_table.choice(row)
            scores = (
                choice,
                audit_table.ShownScore(interval),
                audit_table.score(row.order_recovered),  # type: ignore[arg-type]
                *audit_table.seen_and_linked(row, totals),
                *([audit_table.located(row)] if located else []),
            )
            cells = (Text(text, "bold red" if leaks else "dim") for text, leaks in scores)
            table.add_row(Text(name), Text(coalition), *cells)
    return table
