"""Each cell's row of the summary, with its intervals."""

from collections.abc import Iterable, Mapping
from math import inf, nan
from typing import Any

from specsim.study.analysis.failures import by_cause
from specsim.study.analysis.statistics import (
    Estimate,
    mean_interval,
    paired_difference,
    percentiles,
    wilson,
)
from specsim.study.analysis.stored_study import StoredStudy
from specsim.study.storage.manifest import StoredPoint
from specsim.study.storage.queries import Moments, Pairs, Sample
from specsim.study.storage.records import COST_FIELDS, USAGE_FIELDS, Cell
from specsim.study.storage.store import Store

_OF_FINISHED = ("regret", "duration_s", "sensing_s")
_OF_ALL = ("compute_s", "messages", "retransmissions", "bytes")
_RATIOS = {name: f"{name.removesuffix('_s')}_ratio" for name in COST_FIELDS}


def of_learning(study: StoredStudy, cell: Cell) -> dict[str, Any]:
    sample = Sample.of(study.store, cell)
    [(mean, std, count)] = sample.moments("regret")
    row = {"runs": cell.runs, "regret": mean_interval(mean, std, count), "regret_std": std}
    judged_by = "regret"
    if sample.count_true("throughput IS NULL") == 0:  # release 0.2 did not measure it
        row |= _means(["throughput"], sample.moments("throughput"))
        # Regret goes by the means, and so is blind to a policy that foresees idle slots.
        judged_by = "regret" if study.points[cell.point].timeless else "throughput"
    return _flat(row | {"judged_by": judged_by, "guarantee": sample.commonest("guarantee")[0]})


def of_selection(study: StoredStudy, cell: Cell) -> dict[str, Any]:
    sample, point = Sample.of(study.store, cell), study.points[cell.point]
    row = _outcomes(sample, cell.runs, point)
    row |= _paired(study.store, cell, study.baselines.get(cell.point), point.choose)
    in_time = sample.correct().count_within(point.settings.get("deadline", inf))
    row["success"] = wilson(in_time, cell.runs)
    worst = "failed" if row["failed"] else "degraded"
    row["cause"], _, row["reason"] = next(by_cause(study.store, cell, worst), ("", 0, ""))
    if study.has_faults:
        row |= _fault_free(study, cell, row) | _fault_effect(sample, point)
    if sample.states_confidence():
        row |= _stopping(sample, cell.runs)
    if "energy" in point.settings:
        row |= _means(["energy_j"], sample.moments("energy_j"))
    return _flat(row)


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
    if point.drifts:
        row |= _when_chosen(finished if decided else sample)
        if point.choose > 1:  # the regret is then not that of the first channel alone
            row["chosen_idle"] = nan
    row["reason"] = ""  # keeps its place among the columns; it is found with the cause
    row["matches_plain"] = sample.count_true("matches_plain") / runs
    median, p95 = percentiles(finished.ascending("duration_s"), decided, (0.5, 0.95))
    row |= {"duration_median_s": median, "duration_p95_s": p95}
    row |= _means(_OF_FINISHED, finished.moments(*_OF_FINISHED))
    of_all = (*_OF_ALL, *(USAGE_FIELDS if "use" in point.settings else ()))
    return row | _means(of_all, sample.moments(*of_all))


def _choice(finished: Sample, point: StoredPoint) -> dict[str, Any]:
    chosen, times = finished.commonest("chosen")
    best = point.best
    return {
        "chosen": chosen,
        "chosen_runs": times,
        "chosen_idle": point.means[point.names.index(chosen)] if times else nan,
        "best": point.names[best[0]],
        "best_idle": point.means[best[0]],
        "best_ties": len(best),
    }


def _when_chosen(runs: Sample) -> dict[str, Any]:
    """Each run has its own best channel, so the idle fractions are means over runs."""
    [(best_idle, _, _)] = runs.moments("best_idle")
    [(chosen_idle, _, _)] = runs.most_often_chosen().moments("(best_idle - regret)")
    usual = {name: runs.commonest(name)[0] for name in ("best", "best_ties")}
    return usual | {"best_idle": best_idle, "chosen_idle": chosen_idle}


def _stopping(sample: Sample, runs: int) -> dict[str, Any]:
    """How often an algorithm became confident, rightly or not, and what the finished runs took."""
    row, finished = {"confident": wilson(sample.count_true("confident"), runs)}, sample.finished()
    row["confident_wrong"] = wilson(sample.count_true("confident AND NOT correct"), runs)
    for field in ("pulls", "rounds"):
        [row[f"{field}_median"]] = percentiles(finished.ascending(field), finished.count(), [0.5])
    return row


def _fault_free(study: StoredStudy, cell: Cell, row: Mapping[str, Any]) -> dict[str, Any]:
    """The price of the protocol alone: its costs over the baseline's, where nothing fails."""
    baseline = study.baselines.get(cell.point)
    pairs, ratios = row["pairs"], [row[name] for name in _RATIOS.values()]
    if baseline and study.points[cell.point].has_faults:
        pairs, ratios = Pairs.of(study.store, cell, baseline).without_faults(*_RATIOS)
    names = (f"fault_free_{name}" for name in _RATIOS.values())
    return {"fault_free_pairs": pairs, **dict(zip(names, ratios, strict=True))}


def _fault_effect(sample: Sample, point: StoredPoint) -> dict[str, Any]:
    """The effect of the faults alone: the protocol's costs over its own without them."""
    both = sample.finished().repeated_without_faults()
    names = (f"fault_{name}" for name in _RATIOS.values())
    row = {"has_faults": point.has_faults, "fault_pairs": both.count()}
    return row | dict(zip(names, both.fault_ratios(*_RATIOS), strict=True))


def _paired(store: Store, cell: Cell, baseline: Cell | None, choose: int) -> dict[str, Any]:
    """Differences from the baseline on common seeds. Costs go by the runs that both finished."""
    if baseline is None:
        missing = ("agreement", "correct_diff", *(f"{name}_diff" for name in _RATIOS))
        blank = dict.fromkeys(missing, Estimate()) | dict.fromkeys(_RATIOS.values(), nan)
        return {"baseline": None, "pairs": 0, **blank}
    common = Pairs.of(store, cell, baseline)
    both = common.finished()
    alike, pairs = both.agreement() if choose == 1 else both.agreement_on_several()
    row: dict[str, Any] = {"baseline": baseline.label, "pairs": pairs}
    row["agreement"] = wilson(alike, pairs)
    row["correct_diff"] = paired_difference(*common.gained_and_lost())
    row |= _means((f"{name}_diff" for name in _RATIOS), both.differences(*_RATIOS))
    return row | dict(zip(_RATIOS.values(), both.ratios(*_RATIOS), strict=True))
