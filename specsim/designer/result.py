"""What `specsim.design` returns, and the part of it that its folder keeps."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from math import inf, isnan, log
from pathlib import Path
from textwrap import fill
from typing import TYPE_CHECKING, Any

from specsim.core.text import printable
from specsim.experiment import Experiment
from specsim.experiment.config.question import Question
from specsim.experiment.recipe import Recipe
from specsim.study.analysis.metrics import OF_PROTOCOLS
from specsim.study.analysis.summary_table import Column, Table

if TYPE_CHECKING:
    from pandas import DataFrame

Row = dict[str, Any]

RUNS_AGAINST_LUCK = 100
"""With fewer, a candidate can easily look better than the winner."""
_NEAREST, _MOST_RIVALS = 3, 6


class Judgement(StrEnum):
    """The `verdict` of a candidate."""

    WINNER = "winner"
    CLOSEST = "closest"
    MISSES = "misses the target"
    UNCONFIRMED = "not confirmed"
    PASSED_OVER = "not pursued"


@dataclass(frozen=True, repr=False, kw_only=True)
class Answer:
    """It needs neither input files nor plugins. Release 0.2 kept no question and no recipe."""

    name: str
    description: str = ""
    question: Question | None = None
    asked: str = ""
    """The question in a sentence."""
    findings: list[str]
    """The answer, in at most five sentences."""
    caveats: Sequence[str] = ()
    effort: str = ""
    notes: Sequence[str] = ()
    """Those of the experiment that was found."""
    runs: int
    """How many runs the answer rests on."""
    rows: list[Row]
    cost_column: str
    recipe: Recipe | None = None
    folder: Path | None

    @property
    def paragraphs(self) -> list[str]:
        return list(filter(None, [" ".join(self.findings), *self.caveats, self.effort]))

    @cached_property
    def candidates(self) -> DataFrame:
        """A row for each candidate that was tried, the cheapest first."""
        from pandas import DataFrame

        return DataFrame(self.rows)

    @cached_property
    def contenders(self) -> list[Row]:
        """The winner or the closest, its nearest rivals, and the nearest of each other protocol.

        Near a winner are those of about its cost, and first the cheaper ones that had many runs.
        Without a winner, they are those that surely succeed most often.
        """
        cost, found = self.cost_column, (Judgement.WINNER, Judgement.CLOSEST)
        if not (best := next((row for row in self.rows if row["verdict"] in found), {})):
            return []

        def distance(row: Row) -> tuple[float, ...]:
            if best["verdict"] == Judgement.CLOSEST:
                return (-row["success_low"],)
            measured = max(row["runs"], row["local_runs"]) >= RUNS_AGAINST_LUCK
            apart = abs(log(row[cost] / best[cost])) if row[cost] > 0 < best[cost] else inf
            return not (measured and row[cost] < best[cost]), apart

        ranked = sorted((row for row in self.rows if row is not best), key=distance)
        # Protocols that decide alike lose alike, so one of them stands for the rest.
        nearest = _first_of_each("reason", _first_of_each("design", ranked))[:_NEAREST]
        shown = {row["protocol"] for row in (best, *nearest)}
        others = [row for row in _first_of_each("protocol", ranked) if row["protocol"] not in shown]
        return [best, *(nearest + others)[:_MOST_RIVALS]]

    def as_table(self, rows: Iterable[Row]) -> list[list[str]]:
        """These candidates as text, below a row of headings."""
        cost = OF_PROTOCOLS[self.cost_column]
        table = [["design", "budget", cost.heading or cost.title.lower(), "success", "verdict"]]
        for row in rows:
            spent = "-" if isnan(row[cost.name]) else cost.unit.write(row[cost.name])
            success = "-" if isnan(row["success"]) else f"{row['success']:.1%}"
            verdict = row["reason"] or row["verdict"]
            table.append([row["design"], f"{row['budget']:,}", spent, success, verdict])
        return table

    def as_text(self, width: int = 80, notes: Sequence[str] = ()) -> str:
        def wrapped(paragraph: str) -> str:
            lines = printable(paragraph).splitlines()
            return "\n".join(fill(line, width, break_on_hyphens=False) for line in lines)

        answer, *others = map(wrapped, [*self.paragraphs, *notes])
        if self.rows[1:]:
            texts = zip(*self.as_table(self.contenders), strict=True)
            name, *numbers, verdict = (Column(heading, cells) for heading, *cells in texts)
            others.insert(0, Table([name, verdict], numbers).laid_out(width))
        return "\n\n".join([answer, *others])

    def __repr__(self) -> str:
        return self.as_text(notes=self.notes)


@dataclass(frozen=True, repr=False, kw_only=True)
class Design(Answer):
    """The answer to an experiment's `design`."""

    winner: Experiment | None
    """The winner alone, with the seed and the runs that confirmed it. None if there is none."""
    closest: Experiment | None
    """What came closest, if there is no winner."""


def _first_of_each(column: str, rows: Iterable[Row]) -> list[Row]:
    firsts: dict[str, Row] = {}
    for row in rows:
        firsts.setdefault(row[column] or row["design"], row)  # release 0.2 kept no reasons
    return list(firsts.values())
