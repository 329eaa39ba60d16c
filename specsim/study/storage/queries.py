"""Counts, means and sorted values of stored runs. SQLite does the work, so memory stays flat."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from math import nan, sqrt
from typing import Any, Self

from specsim.study.storage.older_formats import DERIVED_FIELDS
from specsim.study.storage.records import Cell
from specsim.study.storage.store import Store

Moments = tuple[float, float, int]
"""A mean, a standard deviation and a count."""


@dataclass(frozen=True)
class Sample:
    """Some runs of a cell, which the SQL calls `a`, and perhaps those of a baseline, called `b`."""

    store: Store
    sides: str
    source: str
    values: tuple[Any, ...]
    """Those of the source's `?`. All cells then share a query, which SQLite compiles once."""

    @classmethod
    def of(cls, store: Store, cell: Cell) -> Self:
        return cls(store, "a", "runs a WHERE series = ? AND run < ?", (cell.series, cell.runs))

    @classmethod
    def of_pairs(cls, store: Store, cell: Cell, baseline: Cell) -> Self:
        """Each run with the baseline's run of the same number."""
        join = "runs a JOIN runs b ON b.series = ? AND b.run = a.run"
        values = (baseline.series, cell.series, min(cell.runs, baseline.runs))
        return cls(store, "ab", f"{join} WHERE a.series = ? AND a.run < ?", values)

    def column(self, field: str, side: str = "a") -> str:
        """How to select a field of the runs, which a store of an older format may lack."""
        stored = f"{side}.{field}" if field in self.store.columns("runs") else "NULL"
        return f"coalesce({stored}, {DERIVED_FIELDS[field]})" if field in DERIVED_FIELDS else stored

    def where(self, condition: str, *values: Any) -> Self:
        return replace(self, source=f"{self.source} AND {condition}", values=self.values + values)

    def finished(self) -> Self:
        return self.where(" AND ".join(f"{side}.status != 'failed'" for side in self.sides))

    def repeated_without_faults(self) -> Self:
        """Those that were made again without their faults, and finished then."""
        durations = (self.column("fault_free_duration_s", side) for side in self.sides)
        return self.where(" AND ".join(f"{each} IS NOT NULL" for each in durations))

    def with_status(self, status: str) -> Self:
        return self.where("status = ?", status)

    def correct(self) -> Self:
        return self.where("correct")

    def within(self, seconds: float) -> Self:
        return self.where("duration_s <= ?", seconds)

    def rows(self, columns: str, order: str = "") -> Iterator[Any]:
        return self.store.rows(f"SELECT {columns} FROM {self.source} {order}", *self.values)

    def read(self, *fields: str) -> Iterator[Any]:
        return self.rows(", ".join(map(self.column, fields)), "ORDER BY run")

    def select(self, *columns: str, values: Sequence[Any] = ()) -> Any:
        """One row of aggregates."""
        query = f"SELECT {', '.join(columns)} FROM {self.source}"
        return self.store.execute(query, *values, *self.values)[0]

    def counts(self, *conditions: str) -> list[int]:
        return [int(hits) for hits in self.select(*(f"total({each})" for each in conditions))]

    def count(self) -> int:
        return self.counts("1")[0]

    def ratios(self, fractions: Iterable[tuple[str, str]]) -> list[float]:
        found = self.select(*(f"total({above}) / total({below})" for above, below in fractions))
        return [nan if ratio is None else ratio for ratio in found]

    def moments(self, *fields: str) -> list[Moments]:
        """Of the runs that have a value. It takes two passes, for accuracy."""
        found = self.select(*(f"avg({each}), count({each})" for each in fields))
        means, counts = found[::2], found[1::2]
        squares = (f"total(({each} - ?) * ({each} - ?))" for each in fields)
        twice = [value for mean in means for value in (mean, mean)]  # Python 3.12.3 warns of `?1`
        sums = zip(means, self.select(*squares, values=twice), counts, strict=True)
        return [
            (mean, sqrt(total / (count - 1 or nan)), count) if count else (nan, nan, 0)
            for mean, total, count in sums
        ]

    def measured(self, *fields: str) -> set[str]:
        """Those of the fields that have a value in some run."""
        stored = list(self.store.columns("runs").intersection(fields))
        counts = self.select(*(f"count({field})" for field in stored)) if stored else ()
        return {field for field, count in zip(stored, counts, strict=True) if count}

    def tally(self, field: str) -> list[tuple[Any, int]]:
        """Each value and its number of runs, the commonest first."""
        order = "GROUP BY 1 ORDER BY count(*) DESC, min(run)"
        return list(self.rows(f"{self.column(field)}, count(*)", order))

    def commonest(self, field: str) -> tuple[Any, int]:
        return next(iter(self.tally(field)), (None, 0))
