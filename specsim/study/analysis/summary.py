"""Each cell's row of the summary, with its intervals."""

from collections.abc import Iterable, Mapping
from math import nan
from typing import Any

from specsim.study.analysis.statistics import (
    Estimate,
    mean_interval,
    paired_difference,
    percentiles,
    wilson,
)
from specsim.study.analysis.study import StoredStudy
from specsim.study.storage.manifest import StoredPoint
from specsim.study.storage.records import USAGE_FIELDS, Cell
from specsim.study.storage.sample import Moments, Pairs, Sample
from specsim.study.storage.store import Store

_OF_FINISHED = ("regret", "duration_s", "sensing_s")
_OF_ALL = ("compute_s", "messages", "retransmissions", "bytes")
_RATIOS = {"duration_s": "duration_ratio", "messages": "messages_ratio", "bytes": "bytes_ratio"}


def of_learning(study: StoredStudy, cell: Cell) -> dict[str, Any]:
    sample = Sample.of(study.store, cell)
    [(mean, std, count)] = sample.moments("regret")
    row = {"runs": cell.runs, "regret": mean_interval(mean, std, count), "regret_std": std}
    return _flat(row | {"guarantee": sample.commonest("guarantee")[0]})


def of_selection(study: StoredStudy, cell: Cell) -> dict[str, Any]:
    row = _outcomes(Sample.of(study.store, cell), cell.runs, study.points[cell.point])
    return _flat(row | _paired(study.store, cell, study.baselines.get(cell.point)))


def _flat(row: Mapping[str, Any]) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in row.items():
        if isinstance(value, Estimate):
            flat |= zip((name, f"{name}_low", f"{name}_high"), value, strict=True)
        else:
            flat[name] = value
    return flat


def _means(names: Iterable[str], moments: Iterable[Moments]) -> dict[str, Estimate]:
    return {name: mean_interval(*each) for name, each in zip(names, moments, strict=True)}


def _outcomes(sample: Sample, runs: int, point: StoredPoint) -> dict[str, Any]:
    ok, degraded = (sample.with_status(status).count() for status in ("ok", "degraded"))
    finished, decided, right = sample.finished(), ok + degraded, sample.count_true("correct")
    row: dict[str, Any] = {"runs": runs, "ok": ok, "degraded": degraded, "failed": runs - decided}
    row |= {"right": right, "wrong": decided - right}
    row |= {"finished": wilson(decided, runs), "correct": wilson(right, runs)}
    if deadline := point.settings.get("deadline"):
        row["in_time"] = wilson(finished.count_within(deadline), runs)
    row |= _choice(finished, point)
    worst = "failed" if decided < runs else "degraded"
    row["reason"] = sample.with_status(worst).commonest("reason")[0] or ""
    row["matches_plain"] = sample.count_true("matches_plain") / runs
    median, p95 = percentiles(finished.ascending("duration_s"), decided, (0.5, 0.95))
    row |= {"duration_median_s": median, "duration_p95_s": p95}
    row |= _means(_OF_FINISHED, finished.moments(*_OF_FINISHED))
    of_all = (*_OF_ALL, *(USAGE_FIELDS if "use" in point.settings else ()))
    return row | _means(of_all, sample.moments(*of_all))


def _choice(finished: Sample, point: StoredPoint) -> dict[str, Any]:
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
    common = Pairs.of(store, cell, baseline)
    both = common.finished()
    alike, pairs = both.agreement()
    row: dict[str, Any] = {"baseline": baseline.label, "pairs": pairs}
    row["agreement"] = wilson(alike, pairs)
    row["correct_diff"] = paired_difference(*common.gained_and_lost())
    row |= _means((f"{name}_diff" for name in _RATIOS), both.differences(*_RATIOS))
    return row | dict(zip(_RATIOS.values(), both.ratios(*_RATIOS), strict=True))
