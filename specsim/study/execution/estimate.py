"""How much work an experiment means: its runs and messages counted, and a few runs timed."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from random import Random
from statistics import fmean
from time import monotonic
from typing import NamedTuple

from specsim.experiment import Experiment
from specsim.experiment.scenarios import Scenario, Selection
from specsim.study.execution import engines
from specsim.study.execution.jobs import Job, simulator
from specsim.study.execution.queue import timed_run
from specsim.study.execution.workers import prepare_worker
from specsim.study.kinds import messages, repeats
from specsim.study.storage.folder import Notify
from specsim.study.storage.records import Record

_PATIENCE_SECONDS = 15.0
_SHORT_STUDY_SECONDS = 10.0
_SECONDS_FOR_MORE_POINTS = 1.0
_SECONDS_FOR_MORE_RUNS = 0.05
_LONG_RUN_SECONDS = 0.2
_MOST_RUNS = 10
_TOLERATED_FACTOR = 10
_LIGHT_LOSS = 0.1
_SHORT_PATIENCE_SECONDS = 60


class NoEstimateError(Exception):
    """The message says why the time cannot be told."""


class _Series(NamedTuple):
    """The runs of one method at one sweep point, with their repeats."""

    label: str
    job: Job[Record]
    runs: int
    predictable: bool


class Workload:
    """The runs, those that are repeated without their faults, and the messages if none is lost."""

    def __init__(self, experiment: Experiment, engine: str = "auto") -> None:
        self.engines = engines.Engines.for_all_of(experiment, engine)
        self.runs = self.repeats = self.messages = 0
        self._series: list[_Series] = []
        self._compiled = False
        runs = experiment.runs.most
        for point in experiment.points:
            scenario, again = point.scenario, repeats(point.scenario, runs)
            for method in scenario.methods:
                job = simulator(kind := self.engines.kind(scenario, method), point, method)
                predictable = not job.plugins and _is_predictable(scenario)
                self._series.append(_Series(method.label, job, runs + again, predictable))
                self._compiled |= isinstance(kind, engines.CompiledStudy)
                self.runs += runs
                self.repeats += again
            if isinstance(scenario, Selection):
                self.messages += runs * sum(messages(scenario, it) for it in scenario.protocols)

    def seconds(self, notify: Notify = print, patience: float = _PATIENCE_SECONDS) -> float:
        """The time on one core. Trial runs correct the formula, which knows only simple cases."""
        seconds = sum(each.runs * each.job.seconds for each in self._series)
        if seconds >= _SHORT_STUDY_SECONDS or not all(each.predictable for each in self._series):
            by_label: dict[str, list[_Series]] = defaultdict(list)
            for each in self._series:
                if each.job.seconds > patience and not each.predictable:
                    raise NoEstimateError(f"a run of {each.label} looks too long to try")
                by_label[each.label].append(each)
            if self._compiled:
                engines.prepare_engine(notify)
            with _stopwatch(patience, self._compiled) as time:
                timed = _sample(list(by_label.values()), time)
            seconds = sum(_total(own, timed) for own in by_label.values())
        return seconds + (engines.seconds_to_start() if self._compiled else 0)


def _is_predictable(scenario: Scenario) -> bool:
    """Whether the formula counts all that can take time, plugins aside."""
    if not isinstance(scenario, Selection):
        return False
    link = scenario.topology.link
    unknown = (
        not scenario.spectrum.iid,
        scenario.algorithm.states_confidence,
        scenario.use,
        scenario.liars,
        scenario.topology.needs_routes() or scenario.topology.links,
        link.bursts or link.medium or link.mtu or link.queue or link.plain.loss > _LIGHT_LOSS,
        any(each.mtbf or each.mttr for each in scenario.outages),
        scenario.patience > _SHORT_PATIENCE_SECONDS,  # messages are repeated for so long
    )
    return not any(unknown)


def _sample(
    by_label: Sequence[Sequence[_Series]], time: Callable[[_Series], float]
) -> dict[_Series, float]:
    """Each method at its first and last unpredictable points, and others while there is time."""
    unknown = [[each for each in own if not each.predictable] for own in by_label]
    ends = dict.fromkeys(each for own in unknown for each in (*own[:1], *own[-1:]))
    timed = {each: time(each) for each in ends}
    untried = (each for own in by_label for each in own if each not in timed)
    others = [it for it in untried if it.job.seconds < _LONG_RUN_SECONDS or not it.predictable]
    Random(0).shuffle(others)
    stop = monotonic() + _SECONDS_FOR_MORE_POINTS
    return timed | {each: time(each) for each in others if monotonic() < stop}


def _total(own: Sequence[_Series], timed: dict[_Series, float]) -> float:
    """Where no run was timed, the guess is corrected by the other points."""
    corrections = [timed[each] / each.job.seconds for each in own if each in timed] or [1.0]
    unknown = any(each not in timed and not each.predictable for each in own)
    if unknown and max(corrections) > _TOLERATED_FACTOR * min(corrections):
        raise NoEstimateError(f"the runs of {own[0].label} differ too much between sweep points")
    correction = fmean(corrections)
    return sum(each.runs * timed.get(each, each.job.seconds * correction) for each in own)


@contextmanager
def _stopwatch(patience: float, compiled: bool) -> Iterator[Callable[[_Series], float]]:
    """Times runs in another process, which can be ended once `patience` has run out."""
    from joblib.externals.loky import ProcessPoolExecutor

    def time(series: _Series) -> float:
        try:
            trial = executor.submit(_seconds_per_run, series.job, series.job.seconds)
            return float(trial.result(max(0, deadline - monotonic())))
        except TimeoutError:
            why = f"the trial runs were stopped after {patience:g} s, during {series.label}"
            raise NoEstimateError(why) from None
        except Exception as error:
            raise NoEstimateError(f"a trial run of {series.label} failed: {error}") from error

    executor = ProcessPoolExecutor(1, initializer=prepare_worker)
    try:
        # Starting the process and the engine is no part of the trials.
        executor.submit(engines.load_engine if compiled else int).result()
        deadline = monotonic() + patience
        yield time
    finally:
        executor.shutdown(kill_workers=True)


def _seconds_per_run(job: Job[Record], guess: float) -> float:
    if guess < _LONG_RUN_SECONDS:
        job(0)  # it pays for imports and compiling, which would outweigh a short run
    took: list[float] = []
    while len(took) < _MOST_RUNS and sum(took) < _SECONDS_FOR_MORE_RUNS:
        took.append(timed_run(job, len(took) + 1).fields["cpu_s"])
    return fmean(took)
