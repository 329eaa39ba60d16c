"""How much work an experiment means: its runs and messages counted, and a few runs timed."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from random import Random
from statistics import fmean
from time import monotonic
from typing import NamedTuple

from specsim.experiment import Experiment
from specsim.study.execution.chunks import timed_run
from specsim.study.execution.engines import CompiledStudy, Engines, load_engine, prepare_engine
from specsim.study.execution.jobs import Job, simulator
from specsim.study.execution.workers import prepare_worker
from specsim.study.kinds import kind_of
from specsim.study.storage.folder import Notify
from specsim.study.storage.records import Record

_PATIENCE_SECONDS = 15.0
_SHORT_STUDY_SECONDS = 10.0
_SECONDS_FOR_MORE_POINTS = 1.0
_SECONDS_FOR_MORE_RUNS = 0.05
_LONG_RUN_SECONDS = 0.2
_MOST_RUNS = 10
_TOLERATED_FACTOR = 10


class NoEstimateError(Exception):
    """The message says why the time cannot be told."""


@dataclass
class Workload:
    runs: int = 0
    repeats: int = 0
    """The runs that are made a second time, without their faults."""
    messages: int = 0
    """Those of the runs, if none is lost."""


class _Series(NamedTuple):
    """The runs of one method at one sweep point."""

    point: int
    label: str
    job: Job[Record]
    guess: float
    predictable: bool
    runs: int
    """With the repeats."""
    compiled: bool


def workload(experiment: Experiment) -> Workload:
    total, runs, kind = Workload(), experiment.runs.most, kind_of(experiment)
    for point in experiment.points:
        repeats = kind.repeats(point.scenario, runs)
        for method in point.scenario.methods:
            total.runs += runs
            total.repeats += repeats
            total.messages += runs * kind.messages(point.scenario, method)
    return total


def processor_seconds(
    experiment: Experiment,
    patience: float = _PATIENCE_SECONDS,
    engine: str = "auto",
    notify: Notify = lambda note: None,
) -> float:
    """The time on one core. Trial runs correct the formula, which knows only simple cases."""
    every = list(_series(experiment, Engines(experiment, engine)))
    guess = sum(each.runs * each.guess for each in every)
    if guess < _SHORT_STUDY_SECONDS and all(each.predictable for each in every):
        return guess
    by_label: dict[str, list[_Series]] = defaultdict(list)
    for each in every:
        if each.guess > patience and not each.predictable:
            raise NoEstimateError(f"a run of {each.label} looks too long to try")
        by_label[each.label].append(each)
    if any(each.compiled for each in every):
        prepare_engine(notify)
    with _stopwatch(patience) as time:
        timed = _sample(list(by_label.values()), time)
    return sum(_total(own, timed) for own in by_label.values())


def _series(experiment: Experiment, engines: Engines) -> Iterator[_Series]:
    most = experiment.runs.most
    for index, point in enumerate(experiment.points):
        scenario = point.scenario
        for method in scenario.methods:
            kind = engines.kind(scenario, method)
            runs = most + kind.repeats(scenario, most)
            job = simulator(kind, point, method)
            predictable = not job.plugins and kind.is_predictable(scenario, method)
            compiled = isinstance(kind, CompiledStudy)
            yield _Series(index, method.label, job, job.seconds, predictable, runs, compiled)


def _sample(
    by_label: Sequence[Sequence[_Series]], time: Callable[[_Series], float]
) -> dict[_Series, float]:
    """Each method at its first and last unpredictable points, and others while there is time."""
    unknown = [[each for each in own if not each.predictable] for own in by_label]
    ends = dict.fromkeys(each for own in unknown for each in (*own[:1], *own[-1:]))
    timed = {each: time(each) for each in ends}
    untried = (each for own in by_label for each in own if each not in timed)
    others = [each for each in untried if each.guess < _LONG_RUN_SECONDS or not each.predictable]
    Random(0).shuffle(others)
    stop = monotonic() + _SECONDS_FOR_MORE_POINTS
    for each in others:
        if monotonic() > stop:
            break
        timed[each] = time(each)
    return timed


def _total(own: Sequence[_Series], timed: dict[_Series, float]) -> float:
    """Where no run was timed, the guess is corrected by the other points."""
    corrections = [timed[each] / each.guess for each in own if each in timed] or [1.0]
    unknown = any(each not in timed and not each.predictable for each in own)
    if unknown and max(corrections) > _TOLERATED_FACTOR * min(corrections):
        raise NoEstimateError(f"the runs of {own[0].label} differ too much between sweep points")
    correction = fmean(corrections)
    return sum(each.runs * timed.get(each, each.guess * correction) for each in own)


@contextmanager
def _stopwatch(patience: float) -> Iterator[Callable[[_Series], float]]:
    """Times runs in another process, which can be ended once `patience` has run out."""
    from joblib.externals.loky import ProcessPoolExecutor

    deadline: float

    def time(series: _Series) -> float:
        nonlocal deadline
        try:
            if series.compiled:  # loading the engine is no part of the trials
                left = deadline - monotonic()
                executor.submit(load_engine).result()
                deadline = monotonic() + left
            trial = executor.submit(_seconds_per_run, series)
            seconds: float = trial.result(max(0, deadline - monotonic()))
        except TimeoutError:
            why = f"the trial runs were stopped after {patience:g} s, during {series.label}"
            raise NoEstimateError(why) from None
        except Exception as error:
            raise NoEstimateError(f"a trial run of {series.label} failed: {error}") from error
        return seconds

    executor = ProcessPoolExecutor(1, initializer=prepare_worker)
    try:
        executor.submit(int).result()  # starting the process is no part of the trials
        deadline = monotonic() + patience
        yield time
    finally:
        executor.shutdown(kill_workers=True)


def _seconds_per_run(series: _Series) -> float:
    if series.guess < _LONG_RUN_SECONDS:
        series.job(0)  # it pays for imports and compiling, which would outweigh a short run
    took: list[float] = []
    while len(took) < _MOST_RUNS and sum(took) < _SECONDS_FOR_MORE_RUNS:
        took.append(timed_run(series.job, len(took) + 1).fields["cpu_s"])
    return fmean(took)
