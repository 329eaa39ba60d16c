"""How much work an experiment means: its runs and messages counted, and a few runs timed."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from random import Random
from statistics import fmean
from time import monotonic, thread_time
from typing import NamedTuple

from specsim.experiment import Experiment
from specsim.study.execution.chunks import Simulator
from specsim.study.execution.jobs import simulator
from specsim.study.execution.workers import prepare_worker
from specsim.study.kinds import kind_of

_PATIENCE_SECONDS = 15.0
_SECONDS_FOR_MORE_POINTS = 2.0
_SECONDS_FOR_MORE_RUNS = 0.05
_LONG_RUN_SECONDS = 0.5
_MOST_RUNS = 10
_TOLERATED_FACTOR = 10


class NoEstimateError(Exception):
    """The message says why the time cannot be told."""


@dataclass
class Workload:
    runs: int = 0
    messages: int = 0
    """Without faults or repeats."""


class _Series(NamedTuple):
    """The runs of one method at one sweep point."""

    point: int
    label: str
    simulator: Simulator
    guess: float


def workload(experiment: Experiment) -> Workload:
    total, runs, kind = Workload(), experiment.runs.most, kind_of(experiment)
    for point in experiment.points:
        for method in point.scenario.methods:
            total.runs += runs
            total.messages += runs * kind.messages(point.scenario, method)
    return total


def processor_seconds(experiment: Experiment, patience: float = _PATIENCE_SECONDS) -> float:
    """The time on one core, from trial runs, since no formula knows every model and plugin."""
    kind = kind_of(experiment)
    by_label: dict[str, list[_Series]] = defaultdict(list)
    for index, point in enumerate(experiment.points):
        for method in point.scenario.methods:
            job = simulator(kind, point, method)
            guess = kind.seconds(point.scenario, method)
            if guess > patience:
                raise NoEstimateError(f"a run of {method.label} looks too long to try")
            by_label[method.label].append(_Series(index, method.label, job, guess))
    with _stopwatch(patience) as time:
        timed = _sample(list(by_label.values()), time)
    return experiment.runs.most * sum(_total(own, timed) for own in by_label.values())


def _sample(
    by_label: Sequence[Sequence[_Series]], time: Callable[[_Series], float]
) -> dict[_Series, float]:
    """Each method at its first and last points, and at others while there is time."""
    ends = dict.fromkeys(each for own in by_label for each in (own[0], own[-1]))
    timed = {each: time(each) for each in ends}
    others = [each for own in by_label for each in own[1:-1]]
    Random(0).shuffle(others)
    stop = monotonic() + _SECONDS_FOR_MORE_POINTS
    for each in others:
        if monotonic() > stop:
            break
        timed[each] = time(each)
    return timed


def _total(own: Sequence[_Series], timed: dict[_Series, float]) -> float:
    """One run at each point. Where none was timed, the guess is corrected by the other points."""
    corrections = [timed[each] / each.guess for each in own if each in timed]
    if len(corrections) < len(own) and max(corrections) > _TOLERATED_FACTOR * min(corrections):
        raise NoEstimateError(f"the runs of {own[0].label} differ too much between sweep points")
    correction = fmean(corrections)
    return sum(timed.get(each, each.guess * correction) for each in own)


@contextmanager
def _stopwatch(patience: float) -> Iterator[Callable[[_Series], float]]:
    """Times runs in another process, which can be ended once `patience` has run out."""
    from joblib.externals.loky import ProcessPoolExecutor

    def time(series: _Series) -> float:
        try:
            trial = executor.submit(_seconds_per_run, series)
            seconds: float = trial.result(max(0, deadline - monotonic()))
        except TimeoutError:
            why = f"the trial runs were stopped after {patience:g} s, in one of {series.label}"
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
        series.simulator(0)  # it pays for imports and compiling, which would outweigh a short run
    started, runs = thread_time(), 0
    while runs < _MOST_RUNS and thread_time() - started < _SECONDS_FOR_MORE_RUNS:
        runs += 1
        series.simulator(runs)
    return (thread_time() - started) / runs
