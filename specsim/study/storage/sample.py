"""Counts, means and sorted values of stored runs. SQLite does the work, so memory stays flat."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import nan, sqrt
from typing import Any, Self

from specsim.study.storage.records import Cell
from specsim.study.storage.store import Store

Moments = tuple[float, float, int]
"""A mean, a standard deviation and a count."""


@dataclass(frozen=True)
class _Runs:
    """A cell's runs are called `a` in the queries, and its baseline's are called `b`."""

    store: Store
    source: str

    def _where(self, condition: str) -> Self:
        return type(self)(self.store, f"{self.source} AND {condition}")

    def _select(self, *columns: str, values: Sequence[Any] = ()) -> Any:
        return self.store.execute(f"SELECT {', '.join(columns)} FROM {self.source}", *values)[0]

    def _count(self, *conditions: str, values: Sequence[Any] = ()) -> list[int]:
        totals = (f"total({each})" for each in conditions)
        return [int(hits) for hits in self._select(*totals, values=values)]

    def _moments(self, measures: Sequence[str]) -> list[Moments]:
        """It takes two passes, for accuracy."""
        count, *means = self._select("count(*)", *(f"avg({each})" for each in measures))
        if not count:
            return [(nan, nan, 0)] * len(measures)
        squares = (
            f"total(({each} - ?{n}) * ({each} - ?{n}))" for n, each in enumerate(measures, 1)
        )
        sums = zip(means, self._select(*squares, values=means), strict=True)
        return [(mean, sqrt(total / (count - 1 or nan)), count) for mean, total in sums]


class Sample(_Runs):
    """The runs of one cell, or some of them."""

    @classmethod
    def of(cls, store: Store, cell: Cell) -> Self:
        return cls(store, f"runs a WHERE series = {cell.series} AND run < {cell.runs}")

    def finished(self) -> Self:
        return self._where("status != 'failed'")

    def with_status(self, status: str) -> Self:
        return self._where(f"status = '{status}'")

    def count(self) -> int:
        return self._count("1")[0]

    def count_true(self, field: str) -> int:
        return self._count(field)[0]

    def count_within(self, seconds: float) -> int:
        return self._count("duration_s <= ?", values=[seconds])[0]

    def moments(self, *fields: str) -> list[Moments]:
        return self._moments(fields)

    def commonest(self, field: str) -> tuple[Any, int]:
        order = "GROUP BY 1 ORDER BY 2 DESC, min(run) LIMIT 1"
        found = self.store.execute(f"SELECT {field}, count(*) FROM {self.source} {order}")
        return found[0] if found else (None, 0)

    def ascending(self, field: str) -> Iterator[float]:
        return (row[0] for row in self.store.rows(f"SELECT {field} FROM {self.source} ORDER BY 1"))


class Pairs(_Runs):
    """Each run of a cell, with its baseline's run of the same number."""

    @classmethod
    def of(cls, store: Store, cell: Cell, baseline: Cell) -> Self:
        join = f"runs a JOIN runs b ON b.series = {baseline.series} AND b.run = a.run"
        runs = min(cell.runs, baseline.runs)
        return cls(store, f"{join} WHERE a.series = {cell.series} AND a.run < {runs}")

    def finished(self) -> Self:
        return self._where("a.status != 'failed' AND b.status != 'failed'")

    def agreement(self) -> list[int]:
        """How many pairs chose the same channel, and how many pairs there are."""
        return self._count("a.chosen = b.chosen", "1")

    def gained_and_lost(self) -> list[int]:
        """How often only the cell was correct, how often only the baseline, and of how many."""
        return self._count("a.correct > b.correct", "a.correct < b.correct", "1")

    def differences(self, *fields: str) -> list[Moments]:
        return self._moments([f"a.{field} - b.{field}" for field in fields])

    def ratios(self, *fields: str) -> list[float]:
        found = self._select(*(f"total(a.{field}) / total(b.{field})" for field in fields))
        return [nan if ratio is None else ratio for ratio in found]
