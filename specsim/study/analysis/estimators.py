"""The ways in which the runs of one protocol or policy at one sweep point are summarised."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property, partial
from math import inf, nan
from typing import Any, NamedTuple

from specsim.study.analysis.failures import by_cause
from specsim.study.analysis.statistics import (
    Estimate,
    mean_interval,
    paired_difference,
    percentile,
    wilson,
)
from specsim.study.storage.manifest import StoredPoint
from specsim.study.storage.queries import Moments, Pairs, Sample
from specsim.study.storage.records import Cell
from specsim.study.storage.store import Store

Fields = Sequence[str]
Found = Mapping[str, Any]


class CellRuns:
    """The runs behind one row of the summary, and those of its baseline."""

    def __init__(
        self, store: Store, cell: Cell, point: StoredPoint, baseline: Cell | None, has_faults: bool
    ) -> None:
        self.store, self.cell, self.point, self.baseline = store, cell, point, baseline
        self.has_faults = has_faults
        """Whether any point of the study has faults."""
        self.deadline = point.scenario.deadline
        self.all = Sample.of(store, cell)
        self.finished = self.all.finished()
        self.pairs = Pairs.of(store, cell, baseline) if baseline else None

    @cached_property
    def states_confidence(self) -> bool:
        return bool(self.all.measured("confident"))


class Estimator(NamedTuple):
    estimate: Callable[[CellRuns, Fields], Found]
    """It gets the fields of all the metrics that share it, so that one query serves them."""
    meaning: str = ""
    """What the summary has of a metric that each run measures."""
    interval: str = ""
    """The method of the 95% interval, if there is one."""


def _by_field(fields: Fields, values: Iterable[Any]) -> Found:
    return dict(zip(fields, values, strict=True))


def _means(fields: Fields, moments: Iterable[Moments]) -> Found:
    return _by_field(fields, (mean_interval(*each) for each in moments))


def _counts(runs: CellRuns, conditions: Fields) -> Found:
    return _by_field(conditions, runs.all.counts(*conditions))


def _fractions(runs: CellRuns, conditions: Fields) -> Found:
    """Runs that were stored before a metric was added have no value, and do not count."""
    known = runs.all.counts(*(f"({each}) IS NOT NULL" for each in conditions))
    return _by_field(conditions, map(wilson, runs.all.counts(*conditions), known))


def _fractions_in_time(runs: CellRuns, conditions: Fields) -> Found:
    hits = runs.all.within(runs.deadline or inf).counts(*conditions)
    return _by_field(conditions, (wilson(each, runs.cell.runs) for each in hits))


def _mean(runs: CellRuns, fields: Fields) -> Found:
    return _means(fields, runs.all.moments(*fields))


def _mean_of_finished(runs: CellRuns, fields: Fields) -> Found:
    return _means(fields, runs.finished.moments(*fields))


def _deviation(runs: CellRuns, fields: Fields) -> Found:
    return _by_field(fields, (std for _, std, _ in runs.all.moments(*fields)))


def _percentile(fraction: float, runs: CellRuns, fields: Fields) -> Found:
    counts = runs.finished.counts(*(f"{field} IS NOT NULL" for field in fields))
    return {
        field: percentile(runs.finished.ascending(field), count, fraction)
        for field, count in zip(fields, counts, strict=True)
    }


def _commonest(runs: CellRuns, fields: Fields) -> Found:
    return {field: runs.all.commonest(field)[0] for field in fields}


def _trouble(runs: CellRuns, _: Fields) -> Found:
    worst = "failed" if runs.finished.count() < runs.cell.runs else "degraded"
    cause, _count, reason = next(by_cause(runs.store, runs.cell, worst), ("", 0, ""))
    return {"cause": cause, "reason": reason}


def _choice(runs: CellRuns, _: Fields) -> Found:
    point, best = runs.point, runs.point.best
    chosen, times = runs.finished.commonest("chosen")
    found = {
        "chosen": chosen,
        "chosen_runs": times,
        "chosen_idle": point.means[point.names.index(chosen)] if times else nan,
        "best": point.names[best[0]],
        "best_idle": point.means[best[0]],
        "best_ties": len(best),
    }
    if point.drifts:  # each run has its own best channel
        sample = runs.finished if times else runs.all
        found |= {name: sample.commonest(name)[0] for name in ("best", "best_ties")}
        [(found["best_idle"], _std, _count)] = sample.moments("best_idle")
        [(idle, _std, _count)] = sample.most_often_chosen().moments("(best_idle - regret)")
        # With several choices, the regret is not that of the first channel alone.
        found["chosen_idle"] = idle if point.scenario.choose == 1 else nan
    return found


def _judge(runs: CellRuns, _: Fields) -> Found:
    """Regret goes by the means, and so is blind to a policy that foresees idle slots."""
    by_regret = runs.point.timeless or not runs.all.measured("throughput")
    return {"judged_by": "regret" if by_regret else "throughput"}


def _baseline(runs: CellRuns, _: Fields) -> Found:
    return {"baseline": runs.baseline.label if runs.baseline else None}


def _pairing(runs: CellRuns, _: Fields) -> Found:
    return {"pairs": runs.pairs.finished().count() if runs.pairs else 0}


def _agreement(runs: CellRuns, _: Fields) -> Found:
    if not runs.pairs:
        return {"agreement": Estimate()}
    both = runs.pairs.finished()
    counts = both.agreement() if runs.point.scenario.choose == 1 else both.agreement_on_several()
    return {"agreement": wilson(*counts)}


def _difference_of_fractions(runs: CellRuns, fields: Fields) -> Found:
    if not runs.pairs:
        return dict.fromkeys(fields, Estimate())
    return {field: paired_difference(*runs.pairs.gained_and_lost(field)) for field in fields}


def _difference(runs: CellRuns, fields: Fields) -> Found:
    if not runs.pairs:
        return dict.fromkeys(fields, Estimate())
    return _means(fields, runs.pairs.finished().differences(*fields))


def _gain(runs: CellRuns, fields: Fields) -> Found:
    if not runs.pairs:
        return dict.fromkeys(fields, Estimate())
    return _means(fields, runs.pairs.differences(*fields))


def _ratio(runs: CellRuns, fields: Fields) -> Found:
    if not runs.pairs:
        return dict.fromkeys(fields, nan)
    return _by_field(fields, runs.pairs.finished().ratios(*fields))


def _fault_free_ratio(runs: CellRuns, fields: Fields) -> Found:
    if not (runs.pairs and runs.point.has_faults):
        return _ratio(runs, fields)
    return _by_field(fields, runs.pairs.repeated_without_faults().fault_free_ratios(*fields))


def _fault_ratio(runs: CellRuns, fields: Fields) -> Found:
    return _by_field(fields, runs.finished.repeated_without_faults().fault_ratios(*fields))


def _repeats(runs: CellRuns, _: Fields) -> Found:
    faults, pairs = runs.point.has_faults, runs.pairs
    both = pairs and (pairs.repeated_without_faults() if faults else pairs.finished())
    return {
        "has_faults": faults,
        "fault_free_pairs": both.count() if both else 0,
        "fault_pairs": runs.finished.repeated_without_faults().count(),
    }


COUNT = Estimator(_counts)
FRACTION = Estimator(_fractions, "the fraction of all runs", "Wilson")
FRACTION_IN_TIME = Estimator(_fractions_in_time, interval="Wilson")
MEAN = Estimator(_mean, "the mean over all runs", "Student's t")
MEAN_OF_FINISHED = Estimator(_mean_of_finished, "the mean over the finished runs", "Student's t")
DEVIATION = Estimator(_deviation, "the standard deviation")
MEDIAN = Estimator(partial(_percentile, 0.5), "the median of the finished runs", "Order statistics")
P95 = Estimator(
    partial(_percentile, 0.95), "the 95th percentile of the finished runs", "Order statistics"
)
COMMONEST = Estimator(_commonest, "the most common value")
TROUBLE = Estimator(
    _trouble, "the most common one of the failed runs or, if none failed, of the degraded ones"
)
CHOICE = Estimator(_choice, "the most common one")
JUDGE = Estimator(_judge)
BASELINE = Estimator(_baseline)
PAIRING = Estimator(_pairing)
AGREEMENT = Estimator(_agreement, interval="Wilson")
DIFFERENCE_OF_FRACTIONS = Estimator(
    _difference_of_fractions,
    interval="Wald, after adding one pair in favour of each protocol",
)
DIFFERENCE = Estimator(_difference, interval="Paired Student's t")
GAIN = Estimator(_gain, interval="Paired Student's t")
RATIO = Estimator(_ratio)
FAULT_FREE_RATIO = Estimator(_fault_free_ratio)
FAULT_RATIO = Estimator(_fault_ratio)
REPEATS = Estimator(_repeats)
