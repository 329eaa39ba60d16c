"""Runs what a store lacks of an experiment, and writes its tables."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from specsim.core.settings import LabelledKind
from specsim.experiment import Experiment, Point
from specsim.study.analysis.export import write_experiment, write_tables
from specsim.study.execution import jobs
from specsim.study.execution.chunks import Simulator
from specsim.study.execution.engines import Engines
from specsim.study.execution.replays import replay
from specsim.study.execution.runner import Runner
from specsim.study.execution.stopping import next_check, unsettled
from specsim.study.kinds.base import StudyKind
from specsim.study.results import Results
from specsim.study.storage.folder import claimed, remove_tables_and_report
from specsim.study.storage.manifest import changed_plugins, register_experiment
from specsim.study.storage.records import Cell


def run_experiment(experiment: Experiment, runner: Runner, engines: Engines) -> Results:
    """`engines` says what makes each run. All else is the same wherever the runs come from."""
    for note in engines.notes():
        runner.watcher.notify(note)
    store = runner.open(partial(claimed, experiment))
    cells = _fill(experiment, _register(experiment, runner), runner, _Runs(experiment, engines))
    runner.finish()
    if runner.folder is None:
        return Results(store, None, lambda: replay(store, experiment, cells))
    replay(store, experiment, cells)
    results = Results(store, runner.folder)
    write_tables(runner.folder, results)
    return results


@dataclass(frozen=True)
class _Runs:
    experiment: Experiment
    engines: Engines

    def simulator(self, cell: Cell) -> Simulator:
        return jobs.simulator(*self._settings(cell))

    def seconds(self, cell: Cell) -> float:
        kind, point, method = self._settings(cell)
        return kind.seconds(point.scenario, method)

    def _settings(self, cell: Cell) -> tuple[StudyKind[Any, Any], Point, LabelledKind]:
        point = self.experiment.points[cell.point]
        method = next(each for each in point.scenario.methods if each.label == cell.label)
        return self.engines.kind(point.scenario, method, cell.runs), point, method


def _register(experiment: Experiment, runner: Runner) -> list[Cell]:
    store, folder = runner.store, runner.folder
    for title in changed_plugins(store, experiment):
        runner.watcher.notify(f"the code of {title} has changed, so its earlier runs are not used")
    yaml, shown = experiment.to_yaml(), store.fact("study") or {}
    if folder and (shown.get("yaml"), shown.get("code", {})) != (yaml, experiment.code):
        remove_tables_and_report(folder)
    cells = register_experiment(store, experiment, yaml, experiment.runs.most)
    if folder:
        write_experiment(folder, experiment, yaml)
    return cells


def _fill(experiment: Experiment, cells: list[Cell], runner: Runner, source: _Runs) -> list[Cell]:
    """The cells, each with the number of runs at which it stopped."""
    stopped_at: dict[int, int] = {}
    going, wanted = cells, 0
    while going:
        wanted = next_check(experiment.runs, wanted)
        going = [cell._replace(runs=wanted) for cell in going]
        stopped_at |= {cell.point: wanted for cell in going}
        runner.enqueue(going, source)
        runner.work_off()
        going = unsettled(runner.store, experiment.runs, going)
    cells = [cell._replace(runs=stopped_at[cell.point]) for cell in cells]
    with runner.store.transaction():
        runner.store.set_cells(cells)
    return cells
