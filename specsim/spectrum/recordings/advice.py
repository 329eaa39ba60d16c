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
    columns = range(min(max(len(row.cells) for row in rows[:_ROWS]), _COLUMNS))
    table = [["column  ", *(str(it + 1) for it in columns)]]
    for row in rows[:_ROWS]:
        table.append([f"line {row.line}", *(printable(row.cell(it)[:_CELL]) for it in columns)])
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return "\n".join("  ".join(["", *map(str.ljust, it, widths)]).rstrip() for it in table)
