"""What `specsim.design` returns."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from pathlib import Path
from textwrap import fill
from typing import TYPE_CHECKING, Any

from specsim.core.text import printable
from specsim.experiment import Experiment
from specsim.experiment.config.question import Question

if TYPE_CHECKING:
    from pandas import DataFrame


class Judgement(StrEnum):
    """The `verdict` of a candidate."""

    WINNER = "winner"
    CLOSEST = "closest"
    MISSES = "misses the target"
    TOO_NEAR = "too near the target"
    ALIKE = "as inaccurate as another"
    DEARER = "saves little or nothing"
    UNCONFIRMED = "not confirmed"
    UNDECIDED = "undecided"


@dataclass(frozen=True, repr=False)
class Design:
    """The answer to an experiment's `design`."""

    name: str
    question: Question
    winner: Experiment | None
    """The winner alone, with the seed and the runs that confirmed it. None if there is none."""
    closest: Experiment | None
    """What came closest, if there is no winner."""
    runs: int
    """How many runs the answer rests on."""
    paragraphs: list[str]
    rows: list[dict[str, Any]]
    cost_column: str
    folder: Path | None

    @cached_property
    def candidates(self) -> DataFrame:
        """A row for each candidate that was tried, the cheapest first."""
        from pandas import DataFrame

        return DataFrame(self.rows)

    def as_text(self, width: int = 80, notes: Sequence[str] = ()) -> str:
        def wrapped(paragraph: str) -> str:
            lines = printable(paragraph).splitlines()
            return "\n".join(fill(line, width, break_on_hyphens=False) for line in lines)

        return "\n\n".join(map(wrapped, [*self.paragraphs, *notes]))

    def __repr__(self) -> str:
        found = self.winner or self.closest
        return self.as_text(notes=found.notes if found else ())
