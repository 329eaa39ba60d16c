"""Runs what a store lacks of an experiment, and writes its tables."""

from collections.abc import Callable
from functools import partial

from specsim.core.settings import LabelledKind
from specsim.experiment import Experiment, Point
from specsim.experiment.config.study_keys import Runs
from specsim.study.analysis.estimators import means
from specsim.study.analysis.export import write_resolved, write_tables
from specsim.study.analysis.statistics import wilson
from specsim.study.execution.engines import Engines
from specsim.study.execution.queue import RunSource
from specsim.study.execution.replays import replay
from specsim.study.execution.runner import Runner
from specsim.study.results import Results
from specsim.study.storage.folder import YAML_HEADING, claimed, remove_tables_and_report
from specsim.study.storage.manifest import changed_plugins, register_experiment
from specsim.study.storage.queries import Sample
from specsim.study.storage.records import Cell
from specsim.study.storage.store import Store

_MIN_STEP = 20


def run_experiment(
    experiment: Experiment, runner: Runner, engine: str = "auto", emulator: RunSource | None = None
) -> Results:
    """An `emulator` makes the runs in place of an engine. No seed can replay those."""
    engines = Engines(engine, experiment, stored=runner.folder is not None)
    notify = runner.watcher.notify
    for note in engines.notes(experiment):
        notify(note)
    store = runner.open(partial(claimed, experiment))
    cells = register(experiment, runner, experiment.runs.most)
    if emulator:
        store.set_fact("emulated", True)

    def subject(cell: Cell) -> tuple[Point, LabelledKind]:
        point = experiment.points[cell.point]
        return point, next(each for each in point.scenario.methods if each.label == cell.label)

    def make(cells: list[Cell]) -> None:
        for cell, runs in (lacking := runner.ask_for(cells)).items():
            point, method = subject(cell)
            engines.expect(point.scenario, method, len(runs))
        runner.make(lacking, emulator or (lambda cell: engines.job(*subject(cell), notify)))

    cells = _fill(experiment.runs, cells, store, make)
    runner.finish()
    replays = partial(replay, store, experiment, cells)
    if runner.folder is None:
        return Results(store, None, None if emulator else replays)
    if not emulator:
        replays()
    results = Results(store, runner.folder)
    write_tables(runner.folder, results)
    return results


def register(experiment: Experiment, runner: Runner, runs: int) -> list[Cell]:
    """Make the store and the folder show this experiment, and drop what it outdates."""
    store, folder = runner.store, runner.folder
    for title in changed_plugins(store, experiment):
        runner.watcher.notify(f"the code of {title} has changed, so its earlier runs are not used")
    yaml, shown = experiment.to_yaml(), store.fact("study") or {}
    if folder and (shown.get("yaml"), shown.get("code", {})) != (yaml, experiment.code):
        remove_tables_and_report(folder)
    cells = register_experiment(store, experiment, yaml, runs)
    if folder:
        write_resolved(folder / "experiment.yaml", experiment, YAML_HEADING + yaml)
    return cells


def _fill(
    runs: Runs, cells: list[Cell], store: Store, make: Callable[[list[Cell]], None]
) -> list[Cell]:
    """The cells, each with the number of runs at which it stopped.

    `runs.until` is checked at fixed numbers of runs, so a resumed study stops alike.
    """
    stopped_at: dict[int, int] = {}
    going, wanted = cells, 0
    while going:
        wanted = min(runs.most, wanted + max(_MIN_STEP, wanted // 8)) if runs.until else runs.most
        going = [cell._replace(runs=wanted) for cell in going]
        stopped_at |= {cell.point: wanted for cell in going}
        make(going)
        # A point's cells stop together, and stay paired.
        unsettled = {cell.point for cell in going if _needs_more(store, cell, runs)}
        going = [cell for cell in going if cell.point in unsettled]
    cells = [cell._replace(runs=stopped_at[cell.point]) for cell in cells]
    with store.transaction():
        store.set_cells(cells)
    return cells


def _needs_more(store: Store, cell: Cell, runs: Runs) -> bool:
    if not runs.until or cell.runs >= runs.most:
        return False
    sample = Sample.of(store, cell)
    if sample.measured("throughput"):
        [(_, low, high)] = means(sample, ["throughput"])
    else:
        _, low, high = wilson(sample.correct().count(), cell.runs)
    return (high - low) / 2 > runs.until
