"""The ways in which the runs of one protocol or policy at one sweep point are summarised."""

from collections.abc import Callable, Iterable, Iterator, Sequence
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
from specsim.study.storage.queries import Sample
from specsim.study.storage.records import Cell
from specsim.study.storage.store import Store

Fields = Sequence[str]


class CellRuns:
    """The runs behind one row of the summary, and those of its baseline."""

    def __init__(
        self, store: Store, cell: Cell, point: StoredPoint, baseline: Cell | None, has_faults: bool
    ) -> None:
        self.store, self.cell, self.point = store, cell, point
        self.baseline = baseline.label if baseline else None
        self.has_faults = has_faults
        """Whether any point of the study has faults."""
        self.deadline = point.scenario.deadline
        self.all = Sample.of(store, cell)
        self.finished = self.all.finished()
        self.pairs = Sample.of_pairs(store, cell, baseline or cell._replace(runs=0))
        self.finished_pairs = self.pairs.finished()

    @cached_property
    def states_confidence(self) -> bool:
        return bool(self.all.measured("confident"))


class Estimator(NamedTuple):
    estimate: Callable[[CellRuns, Fields], Iterable[Any]]
    """It gets the fields of all the metrics that share it, so that one query serves them."""
    meaning: str = ""
    """What the summary has of a metric that each run measures."""
    interval: str = ""
    """The method of the 95% interval, if there is one."""


def means(runs: Sample, fields: Fields) -> list[Estimate]:
    return [mean_interval(*each) for each in runs.moments(*fields)]


def mean_gains(pairs: Sample, fields: Fields) -> list[Estimate]:
    return means(pairs, [f"a.{field} - b.{field}" for field in fields])


def gain_in_fraction(pairs: Sample, own: str, theirs: str) -> Estimate:
    """How much more often a condition holds in a run than another does in its baseline's."""
    return paired_difference(*pairs.counts(f"{own} > {theirs}", f"{own} < {theirs}", "1"))


def _fractions(runs: CellRuns, conditions: Fields) -> Iterator[Estimate]:
    """Runs that were stored before a metric was added have no value, and do not count."""
    known = runs.all.counts(*(f"({each}) IS NOT NULL" for each in conditions))
    return map(wilson, runs.all.counts(*conditions), known)


def _fractions_in_time(runs: CellRuns, conditions: Fields) -> list[Estimate]:
    hits = runs.all.within(runs.deadline or inf).counts(*conditions)
    return [wilson(each, runs.cell.runs) for each in hits]


def _percentiles(fraction: float, runs: CellRuns, fields: Fields) -> Iterator[Estimate]:
    for field in fields:
        known = runs.finished.where(f"{field} IS NOT NULL")
        ascending = (value for (value,) in known.rows(field, "ORDER BY 1"))
        yield percentile(ascending, known.count(), fraction)


def _trouble(runs: CellRuns, fields: Fields) -> list[str]:
    worst = "failed" if runs.finished.count() < runs.cell.runs else "degraded"
    cause, _count, reason = next(by_cause(runs.store, runs.cell, worst), ("", 0, ""))
    return [cause if field == "cause" else reason for field in fields]


def _choice(runs: CellRuns, fields: Fields) -> list[Any]:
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
        [(idle, _std, _count)] = sample.where("chosen = ?", chosen).moments("(best_idle - regret)")
        # With several choices, the regret is not that of the first channel alone.
        found["chosen_idle"] = idle if point.scenario.choose == 1 else nan
    return [found[field] for field in fields]


def _judge(runs: CellRuns, _: Fields) -> list[str]:
    """Regret goes by the means, and so is blind to a policy that foresees idle slots."""
    by_regret = runs.point.timeless or not runs.all.measured("throughput")
    return ["regret" if by_regret else "throughput"]


def _agreement(runs: CellRuns, _: Fields) -> list[Estimate]:
    pairs = runs.finished_pairs
    if runs.point.scenario.choose == 1:
        return [wilson(*pairs.counts("a.chosen = b.chosen", "1"))]
    selected = pairs.rows("a.selected, b.selected")
    alike = sum(set(one.split("|")) == set(other.split("|")) for one, other in selected)
    return [wilson(alike, pairs.count())]


def _ratios(runs: CellRuns, fields: Fields) -> list[float]:
    return runs.finished_pairs.ratios((f"a.{field}", f"b.{field}") for field in fields)


def _fault_free_ratios(runs: CellRuns, fields: Fields) -> list[float]:
    if not runs.point.has_faults:
        return _ratios(runs, fields)
    pairs, names = runs.pairs.repeated_without_faults(), [f"fault_free_{it}" for it in fields]
    return pairs.ratios((pairs.column(name, "a"), pairs.column(name, "b")) for name in names)


def _fault_ratios(runs: CellRuns, fields: Fields) -> list[float]:
    both = runs.finished.repeated_without_faults()
    return both.ratios((field, both.column(f"fault_free_{field}")) for field in fields)


def _repeats(runs: CellRuns, fields: Fields) -> list[int]:
    faults = runs.point.has_faults
    pairs = runs.pairs.repeated_without_faults() if faults else runs.finished_pairs
    found = {
        "has_faults": faults,
        "fault_free_pairs": pairs.count(),
        "fault_pairs": runs.finished.repeated_without_faults().count(),
    }
    return [found[field] for field in fields]


_T, _PAIRED_T, _RANKS = "Student's t", "Paired Student's t", "Order statistics"

COUNT = Estimator(lambda runs, conditions: runs.all.counts(*conditions))
FRACTION = Estimator(_fractions, "the fraction of all runs", "Wilson")
FRACTION_IN_TIME = Estimator(_fractions_in_time, interval="Wilson")
MEAN = Estimator(lambda runs, fields: means(runs.all, fields), "the mean over all runs", _T)
MEAN_OF_FINISHED = Estimator(
    lambda runs, fields: means(runs.finished, fields), "the mean over the finished runs", _T
)
DEVIATION = Estimator(lambda runs, fields: [std for _, std, _ in runs.all.moments(*fields)])
MEDIAN = Estimator(partial(_percentiles, 0.5), "the median of the finished runs", _RANKS)
P95 = Estimator(partial(_percentiles, 0.95), "the 95th percentile of the finished runs", _RANKS)
COMMONEST = Estimator(
    lambda runs, fields: [runs.all.commonest(field)[0] for field in fields], "the most common value"
)
TROUBLE = Estimator(
    _trouble, "the most common one of the failed runs or, if none failed, of the degraded ones"
)
CHOICE = Estimator(_choice, "the most common one")
JUDGE = Estimator(_judge)
BASELINE = Estimator(lambda runs, _: [runs.baseline])
PAIRING = Estimator(lambda runs, _: [runs.finished_pairs.count()])
AGREEMENT = Estimator(_agreement, interval="Wilson")
DIFFERENCE_OF_FRACTIONS = Estimator(
    lambda runs, fields: [gain_in_fraction(runs.pairs, f"a.{it}", f"b.{it}") for it in fields],
    interval="Wald, after adding one pair in favour of each protocol",
)
DIFFERENCE = Estimator(lambda runs, fields: mean_gains(runs.finished_pairs, fields), "", _PAIRED_T)
GAIN = Estimator(lambda runs, fields: mean_gains(runs.pairs, fields), "", _PAIRED_T)
RATIO = Estimator(_ratios)
FAULT_FREE_RATIO = Estimator(_fault_free_ratios)
FAULT_RATIO = Estimator(_fault_ratios)
REPEATS = Estimator(_repeats)
