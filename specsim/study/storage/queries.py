"""Counts, means and sorted values of stored runs. SQLite does the work, so memory stays flat."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from math import nan, sqrt
from typing import Any, Self

from specsim.simulation.outcome import Cause
from specsim.study.storage.older_formats import DERIVED_FIELDS
from specsim.study.storage.records import Cell
from specsim.study.storage.store import Store

Moments = tuple[float, float, int]
"""A mean, a standard deviation and a count."""

_COMMONEST_FIRST = "GROUP BY 1 ORDER BY count(*) DESC, min(run)"


def column(store: Store, field: str) -> str:
    """How to select a field of the runs, which a store of an older format may lack."""
    stored = field if field in store.columns("runs") else "NULL"
    return f"coalesce({stored}, {DERIVED_FIELDS[field]})" if field in DERIVED_FIELDS else stored


def stored_fields(store: Store) -> frozenset[str]:
    return store.columns("runs").union(DERIVED_FIELDS)


@dataclass(frozen=True)
class _Runs:
    """A cell's runs are called `a` in the queries, and its baseline's are called `b`."""

    store: Store
    source: str
    values: tuple[Any, ...]
    """Those of the source's `?`. All cells then share a query, which SQLite compiles once."""

    def _where(self, condition: str, *values: Any) -> Self:
        return type(self)(self.store, f"{self.source} AND {condition}", (*self.values, *values))

    def _rows(self, columns: str, order: str = "") -> Iterator[Any]:
        return self.store.rows(f"SELECT {columns} FROM {self.source} {order}", *self.values)

    def _select(self, *columns: str, values: Sequence[Any] = ()) -> Any:
        query = f"SELECT {', '.join(columns)} FROM {self.source}"
        return self.store.execute(query, *values, *self.values)[0]

    def counts(self, *conditions: str) -> list[int]:
        return [int(hits) for hits in self._select(*(f"total({each})" for each in conditions))]

    def _ratios(self, fractions: Iterable[tuple[str, str]]) -> list[float]:
        found = self._select(*(f"total({above}) / total({below})" for above, below in fractions))
        return [nan if ratio is None else ratio for ratio in found]

    def _fault_free(self, side: str, field: str) -> str:
        name = f"fault_free_{field}"
        return f"{side}.{name}" if name in self.store.columns("runs") else "NULL"

    def count(self) -> int:
        return self.counts("1")[0]

    def moments(self, *fields: str) -> list[Moments]:
        """Of the runs that have a value. It takes two passes, for accuracy."""
        found = self._select(*(f"avg({each}), count({each})" for each in fields))
        means, counts = found[::2], found[1::2]
        squares = (f"total(({each} - ?) * ({each} - ?))" for each in fields)
        twice = [value for mean in means for value in (mean, mean)]  # Python 3.12.3 warns of `?1`
        sums = zip(means, self._select(*squares, values=twice), counts, strict=True)
        return [
            (mean, sqrt(total / (count - 1 or nan)), count) if count else (nan, nan, 0)
            for mean, total, count in sums
        ]


class Sample(_Runs):
    """The runs of one cell, or some of them."""

    @classmethod
    def of(cls, store: Store, cell: Cell) -> Self:
        return cls(store, "runs a WHERE series = ? AND run < ?", (cell.series, cell.runs))

    def finished(self) -> Self:
        return self._where("status != 'failed'")

    def with_status(self, status: str) -> Self:
        return self._where(f"status = '{status}'")

    def with_cause(self, cause: str) -> Self:
        return self._where(f"{column(self.store, 'cause')} = '{Cause(cause)}'")

    def correct(self) -> Self:
        return self._where("correct")

    def most_often_chosen(self) -> Self:
        favourite = f"SELECT chosen FROM {self.source} {_COMMONEST_FIRST} LIMIT 1"
        return self._where(f"chosen = ({favourite})", *self.values)

    def repeated_without_faults(self) -> Self:
        """The runs that were made again without their faults, and finished then."""
        return self._where(f"{self._fault_free('a', 'duration_s')} IS NOT NULL")

    def fault_ratios(self, *fields: str) -> list[float]:
        """Totals with the faults, divided by those without."""
        return self._ratios((field, self._fault_free("a", field)) for field in fields)

    def measured(self, *fields: str) -> set[str]:
        """Those of the fields that have a value in some run."""
        stored = list(self.store.columns("runs").intersection(fields))
        counts = self._select(*(f"count({field})" for field in stored)) if stored else ()
        return {field for field, count in zip(stored, counts, strict=True) if count}

    def within(self, seconds: float) -> Self:
        return self._where("duration_s <= ?", seconds)

    def commonest(self, field: str) -> tuple[Any, int]:
        return next(iter(self.tally(field)), (None, 0))

    def tally(self, field: str) -> list[tuple[Any, int]]:
        """Each value and its number of runs, the commonest first."""
        return list(self._rows(f"{column(self.store, field)}, count(*)", _COMMONEST_FIRST))

    def ascending(self, field: str) -> Iterator[float]:
        return (row[0] for row in self._where(f"{field} IS NOT NULL")._rows(field, "ORDER BY 1"))


class Pairs(_Runs):
    """Each run of a cell, with its baseline's run of the same number."""

    @classmethod
    def of(cls, store: Store, cell: Cell, baseline: Cell) -> Self:
        join = "runs a JOIN runs b ON b.series = ? AND b.run = a.run"
        values = (baseline.series, cell.series, min(cell.runs, baseline.runs))
        return cls(store, f"{join} WHERE a.series = ? AND a.run < ?", values)

    def finished(self) -> Self:
        return self._where("a.status != 'failed' AND b.status != 'failed'")

    def agreement(self) -> list[int]:
        """How many pairs chose the same channel, and how many pairs there are."""
        return self.counts("a.chosen = b.chosen", "1")

    def agreement_on_several(self) -> list[int]:
        """As `agreement`, for the same channels in any order."""
        pairs = self._rows("a.selected, b.selected")
        alike = sum(set(one.split("|")) == set(other.split("|")) for one, other in pairs)
        return [alike, self.count()]

    def gained_and_lost(self, field: str) -> list[int]:
        """The pairs in which it was true only in the cell, only in the baseline, and all pairs."""
        return self.counts(f"a.{field} > b.{field}", f"a.{field} < b.{field}", "1")

    def successes_gained_and_lost(self, own: float | None, theirs: float | None) -> list[int]:
        """As `gained_and_lost`, for being correct within these deadlines."""
        a, b = (
            f"({side}.correct AND {f'{side}.duration_s <= {float(within)}' if within else 1})"
            for side, within in (("a", own), ("b", theirs))
        )
        return self.counts(f"{a} > {b}", f"{a} < {b}", "1")

    def differences(self, *fields: str) -> list[Moments]:
        return self.moments(*(f"a.{field} - b.{field}" for field in fields))

    def ratios(self, *fields: str) -> list[float]:
        return self._ratios((f"a.{field}", f"b.{field}") for field in fields)

    def repeated_without_faults(self) -> Self:
        """The pairs that were made again without their faults, and both finished then."""
        both = (self._fault_free(side, "duration_s") for side in "ab")
        return self._where(" AND ".join(f"{each} IS NOT NULL" for each in both))

    def fault_free_ratios(self, *fields: str) -> list[float]:
        return self._ratios((self._fault_free("a", it), self._fault_free("b", it)) for it in fields)
