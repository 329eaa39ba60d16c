"""A refusal that shows the file, and offers settings that may read it."""

from collections.abc import Iterable, Mapping

from specsim.core.errors import SettingError
from specsim.core.text import printable
from specsim.spectrum.recordings.cells import Row

Offer = Mapping[str, object]
"""Settings to change. None takes one away."""

_ROWS, _COLUMNS, _CELL = 4, 8, 24


class UnclearError(SettingError):
    """The file fits no reading, or several. The model tries each offer before it is shown."""

    def __init__(self, problem: str, offers: Iterable[Offer] = (), key: str = "file") -> None:
        super().__init__(problem, key)
        self.problem, self.offers = problem, list(offers)

    def __str__(self) -> str:
        written = (
            ", ".join(f"no `{k}`" if v is None else f"`{k}: {v}`" for k, v in offer.items())
            for offer in self.offers
        )
        return self.advising("It can be read with", list(written))

    def advising(self, lead: str, choices: list[str]) -> str:
        lead += " one of these" * (len(choices) > 1)
        return "\n  ".join([f"{self.problem}\n{lead}:", *choices]) if choices else self.problem


def preview(rows: list[Row]) -> str:
    """The first rows, under the numbers of their columns."""
    shown = [[printable(it[:_CELL]) for it in row.cells[:_COLUMNS]] for row in rows[:_ROWS]]
    count = max(map(len, shown))
    table = [[str(it + 1) for it in range(count)], *(it + [""] * (count - len(it)) for it in shown)]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    leads = ["column", *(f"line {row.line}" for row in rows)]
    return "\n".join(
        f"  {lead:<9} {'  '.join(map(str.ljust, cells, widths))}".rstrip()
        for lead, cells in zip(leads, table, strict=False)
    )
