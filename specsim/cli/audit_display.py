"""An audit in the terminal."""

from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd
from rich import box
from rich.table import Column, Table
from rich.text import Text

from specsim.audit.coalitions import short_name
from specsim.cli.console import out, print_note
from specsim.core.text import printable

_LEGEND = (
    "choice: runs in which the coalition names the chosen user, with the 95% interval. order: "
    "rejections that it knows, beyond guessing. seen, linked: others' {} that it recovers, and "
    "that it ties to their owner. A zero means that no attack here succeeded; it is no proof."
)


def show_audit(table: pd.DataFrame, axes: Sequence[str]) -> None:
    """A table for each sweep point, and then the notes."""
    together = not table.totals_seen.equals(table.sums_seen)
    points = table.groupby(list(axes), sort=False, dropna=False) if axes else [((), table)]
    for values, rows in points:
        where = [f"{key} = {value}" for key, value in zip(axes, values, strict=True)]
        chance = f"{rows.runs.iloc[0]:,} runs; chance is {rows.chance.iloc[0]:.1%}"
        out.print(printable("; ".join([*where, chance])), style="bold")
        out.print(_table(rows, together))
    out.print(_LEGEND.format("sums (and channel totals)" if together else "sums"))
    for note in _notes(table):
        print_note(note)


def _table(rows: pd.DataFrame, together: bool) -> Table:
    names = (Column(heading, overflow="fold") for heading in ("protocol", "coalition"))
    headings = ("choice", "", "order", "seen", "linked")
    numbers = (Column(heading, justify="right", no_wrap=True) for heading in headings)
    table = Table(*names, *numbers, box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for label, own in rows.groupby("protocol", sort=False):
        for place, row in enumerate(own.itertuples()):
            name = "" if place else printable(str(label))
            coalition = printable(short_name(str(row.coalition)))
            table.add_row(Text(name), Text(coalition), *_cells(row, together))
    return table


def _cells(row: Any, together: bool) -> Iterator[Text]:
    """What leaks stands out."""
    if row.failed == row.runs:
        yield from (Text("-"), Text(""))
    else:
        yield _percent(row.names_choice, row.names_choice_low > row.chance)
        yield Text(f"{100 * row.names_choice_low:.0f}-{row.names_choice_high:.0%}", "dim")
    yield _percent(row.order_recovered, row.order_recovered > 0)
    for sums, totals in ((row.sums_seen, row.totals_seen), (row.sums_linked, row.totals_linked)):
        cell = _percent(sums, sums > 0)
        yield Text.assemble(cell, " (", _percent(totals, totals > 0), ")") if together else cell


def _percent(fraction: float, leaks: bool) -> Text:
    text = "<1%" if 0 < fraction < 0.005 else ">99%" if 0.995 <= fraction < 1 else f"{fraction:.0%}"
    return Text(text, "bold red" if leaks else "dim")


def _notes(table: pd.DataFrame) -> Iterator[str]:
    for label, rows in table.groupby("protocol", sort=False):
        yield from (f"{label}: {note}" for note in rows.note.dropna().unique() if note)
        one_a_point = rows[rows.coalition == rows.coalition.iloc[0]]
        if failed := one_a_point.failed.sum():
            yield (
                f"{label}: {failed:,} of {one_a_point.runs.sum():,} runs failed; "
                "they count towards the order and the sums, and not towards the choice"
            )
