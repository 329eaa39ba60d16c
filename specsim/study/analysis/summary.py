"""The summary of each cell. The store does the adding and sorting, so memory stays flat."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from math import nan, sqrt
from typing import TYPE_CHECKING, Any

from specsim.study.analysis.statistics import (
    Estimate,
    mean_interval,
    paired_shares,
    percentiles,
    wilson,
)
from specsim.study.storage.manifest import Cell, StoredPoint
from specsim.study.storage.records import USAGE_FIELDS
from specsim.study.storage.store import Store

if TYPE_CHECKING:
    from specsim.study.results import Results

_FINISHED = "a.status != 'failed'"
_OF_FINISHED = ("regret", "duration_s", "sensing_s")
_OF_ALL = ("compute_s", "messages", "retransmissions", "bytes")
_RATIOS = {"duration_s": "duration_ratio", "messages": "messages_ratio", "bytes": "bytes_ratio"}


@dataclass(frozen=True)
class _Sample:
    """Runs, called `a`; in a paired sample, `b` is the baseline's run of the same number."""

    store: Store
    source: str

    @classmethod
    def of(cls, store: Store, cell: Cell, baseline: Cell | None = None) -> _Sample:
        runs = min(cell.runs, (baseline or cell).runs)
        join = f"JOIN runs b ON b.series = {baseline.series} AND b.run = a.run" if baseline else ""
        return cls(store, f"runs a {join} WHERE a.series = {cell.series} AND a.run < {runs}")

    def where(self, condition: str) -> _Sample:
        return _Sample(self.store, f"{self.source} AND {condition}")

    def select(self, *columns: str, values: Any = ()) -> Any:
        return self.store.execute(f"SELECT {', '.join(columns)} FROM {self.source}", *values)[0]

    def count(self, *conditions: str) -> list[int]:
        return [int(hits) for hits in self.select(*(f"total({each})" for each in conditions))]

    def moments(self, *measures: str) -> list[tuple[float, float, int]]:
        """The mean, standard deviation and count of each, in two passes for accuracy."""
        count, *means = self.select("count(*)", *(f"avg({each})" for each in measures))
        if not count:
            return [(nan, nan, 0)] * len(measures)
        squares = (
            f"total(({each} - ?{n}) * ({each} - ?{n}))" for n, each in enumerate(measures, 1)
        )
        sums = zip(means, self.select(*squares, values=means), strict=True)
        return [(mean, sqrt(total / (count - 1 or nan)), count) for mean, total in sums]

    def means(self, measures: Mapping[str, str]) -> dict[str, Estimate]:
        found = zip(measures, self.moments(*measures.values()), strict=True)
        return {name: mean_interval(*moments) for name, moments in found}

    def commonest(self, column: str) -> tuple[Any, int]:
        order = "GROUP BY 1 ORDER BY 2 DESC, min(a.run) LIMIT 1"
        found = self.store.execute(f"SELECT {column}, count(*) FROM {self.source} {order}")
        return found[0] if found else (None, 0)


def summarise(results: Results) -> dict[Cell, dict[str, Any]]:
    cells = [cell for cell in results.cells if cell.runs]
    baselines = {cell.point: cell for cell in cells if cell.baseline}
    rows = {}
    for cell in cells:
        sample = _Sample.of(results.store, cell)
        if results.learning:
            row = _regret(sample)
        else:
            row = _selection(sample, cell.runs, results.points[cell.point])
            row |= _paired(results.store, cell, baselines.get(cell.point))
        rows[cell] = _flat({"runs": cell.runs} | row)
    return rows


def _flat(row: Mapping[str, Any]) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in row.items():
        if isinstance(value, Estimate):
            flat |= zip((name, f"{name}_low", f"{name}_high"), value, strict=True)
        else:
            flat[name] = value
    return flat


def _regret(sample: _Sample) -> dict[str, Any]:
    [(mean, std, count)] = sample.moments("regret")
    guarantee, _ = sample.commonest("guarantee")
    return {"regret": mean_interval(mean, std, count), "regret_std": std, "guarantee": guarantee}


def _selection(sample: _Sample, runs: int, point: StoredPoint) -> dict[str, Any]:
    ok, degraded, right, matching = sample.count(
        "status = 'ok'", "status = 'degraded'", "correct", "matches_plain"
    )
    finished, decided = sample.where(_FINISHED), ok + degraded
    row: dict[str, Any] = {"ok": ok, "degraded": degraded, "failed": runs - decided}
    row |= {"right": right, "wrong": decided - right}
    row |= {"finished": wilson(decided, runs), "correct": wilson(right, runs)}
    if deadline := point.settings.get("deadline"):
        [in_time] = finished.select(
            "count(CASE WHEN duration_s <= ? THEN 1 END)", values=[deadline]
        )
        row["in_time"] = wilson(in_time, runs)
    row |= _choice(finished, point)
    worst = "failed" if decided < runs else "degraded"
    row["reason"] = sample.where(f"status = '{worst}'").commonest("reason")[0] or ""
    row["matches_plain"] = matching / runs
    times = sample.store.rows(f"SELECT duration_s FROM {finished.source} ORDER BY 1")
    median, p95 = percentiles((time for (time,) in times), decided, (0.5, 0.95))
    row |= {"duration_median_s": median, "duration_p95_s": p95}
    row |= finished.means({name: name for name in _OF_FINISHED})
    usage = USAGE_FIELDS if "use" in point.settings else ()
    return row | sample.means({name: name for name in (*_OF_ALL, *usage)})


def _choice(finished: _Sample, point: StoredPoint) -> dict[str, Any]:
    chosen, times = finished.commonest("chosen")
    highest = max(point.means)
    return {
        "chosen": chosen,
        "chosen_runs": times,
        "chosen_idle": point.means[point.names.index(chosen)] if times else nan,
        "best": point.names[point.means.index(highest)],
        "best_idle": highest,
        "best_ties": point.means.count(highest),
    }


def _paired(store: Store, cell: Cell, baseline: Cell | None) -> dict[str, Any]:
    """Differences from the baseline on common seeds. Costs go by the runs that both finished."""
    if baseline is None:
        missing = ("agreement", "correct_diff", *(f"{name}_diff" for name in _RATIOS))
        blank = dict.fromkeys(missing, Estimate()) | dict.fromkeys(_RATIOS.values(), nan)
        return {"baseline": None, "pairs": 0, **blank}
    common = _Sample.of(store, cell, baseline)
    both = common.where(f"{_FINISHED} AND b.status != 'failed'")
    pairs, alike = both.count("1", "a.chosen = b.chosen")
    changes = common.count("a.correct > b.correct", "a.correct < b.correct", "1")
    row: dict[str, Any] = {"baseline": baseline.label, "pairs": pairs}
    row |= {"agreement": wilson(alike, pairs), "correct_diff": paired_shares(*changes)}
    row |= both.means({f"{name}_diff": f"a.{name} - b.{name}" for name in _RATIOS})
    ratios = both.select(*(f"total(a.{name}) / total(b.{name})" for name in _RATIOS))
    named = zip(_RATIOS.values(), ratios, strict=True)
    return row | {name: nan if ratio is None else ratio for name, ratio in named}
