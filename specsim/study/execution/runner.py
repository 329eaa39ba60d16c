"""Runs what a store lacks of an experiment."""

import os
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

from specsim.core.settings import LabelledKind
from specsim.experiment import Experiment, Point, load
from specsim.experiment.experiment import Source
from specsim.study.analysis.export import write_experiment, write_tables
from specsim.study.analysis.stored_study import StudyKind
from specsim.study.execution.engines import Engines
from specsim.study.execution.jobs import simulator
from specsim.study.execution.queue import RunQueue
from specsim.study.execution.replays import replay
from specsim.study.execution.stopping import next_check, unsettled
from specsim.study.execution.workers import Workers
from specsim.study.results import Results
from specsim.study.storage.folder import as_folder, claimed, remove_tables_and_report
from specsim.study.storage.manifest import changed_plugins, register_experiment
from specsim.study.storage.records import Cell
from specsim.study.storage.store import Store


class Watcher:
    """Hears how a study is getting on, and by default says nothing."""

    def notify(self, note: str) -> None: ...

    def expect(self, runs: int) -> None:
        """This many more runs are to be made."""

    def advance(self, runs: int) -> None:
        """This many more runs are stored."""


def run(
    experiment: Source,
    jobs: int | None = None,
    out: str | os.PathLike[str] | None = None,
    force: bool = False,
    scheduler: str | None = None,
    *,
    fresh: bool = False,
    engine: str = "auto",
    watcher: Watcher | None = None,
    finish: Callable[[Results], object] | None = None,
) -> Results:
    """Run an experiment. With `out`, store it there, and call `finish` before letting go of it."""
    loaded, watcher = load(experiment).current(), watcher or Watcher()
    engines = Engines(loaded, engine)
    for note in engines.notes():
        watcher.notify(note)
    with Workers(jobs, scheduler, watcher.notify) as workers:
        if out is None:
            store = Store()
            cells = _fill(store, loaded, _begin(store, loaded, None), engines, workers, watcher)
            return Results(store, None, lambda: replay(store, loaded, cells))
        folder = as_folder(out)
        with claimed(folder, loaded, force, fresh, watcher.notify) as store:
            for title in changed_plugins(store, loaded):
                watcher.notify(f"the code of {title} has changed, so its earlier runs are not used")
            cells = _fill(store, loaded, _begin(store, loaded, folder), engines, workers, watcher)
            replay(store, loaded, cells)
            results = Results(store, folder)
            write_tables(folder, results)
            if finish:
                finish(results)
    return results


def _begin(store: Store, experiment: Experiment, folder: Path | None) -> list[Cell]:
    yaml, shown = experiment.to_yaml(), store.fact("study") or {}
    if folder and (shown.get("yaml"), shown.get("code", {})) != (yaml, experiment.code):
        remove_tables_and_report(folder)
    cells = register_experiment(store, experiment, yaml, experiment.runs.most)
    if folder:
        write_experiment(folder, experiment, yaml)
    return cells


def _fill(
    store: Store,
    experiment: Experiment,
    cells: list[Cell],
    engines: Engines,
    workers: Workers,
    watcher: Watcher,
) -> list[Cell]:
    """The cells, each with the number of runs at which it stopped."""
    queue, wanted, made = _queue(store, experiment, engines), 0, 0
    stopped_at: dict[int, int] = {}
    going = cells
    while going:
        wanted = next_check(experiment.runs, wanted)
        going = [cell._replace(runs=wanted) for cell in going]
        stopped_at |= {cell.point: wanted for cell in going}
        made += (lacking := queue.add(going))
        watcher.expect(lacking)
        work_off(store, queue, workers, watcher)
        going = unsettled(store, experiment.runs, going)
    cells = [cell._replace(runs=stopped_at[cell.point]) for cell in cells]
    with store.transaction():
        store.set_cells(cells)
    report_reuse(cells, made, watcher)
    return cells


def _queue(store: Store, experiment: Experiment, engines: Engines) -> RunQueue:
    def settings(cell: Cell) -> tuple[StudyKind[Any, Any], Point, LabelledKind]:
        point = experiment.points[cell.point]
        method = next(each for each in point.scenario.methods if each.label == cell.label)
        return engines.kind(point.scenario, method, cell.runs), point, method

    def guess(cell: Cell) -> float:
        kind, point, method = settings(cell)
        return kind.seconds(point.scenario, method)

    return RunQueue(store, lambda cell: simulator(*settings(cell)), guess)


def work_off(store: Store, queue: RunQueue, workers: Workers, watcher: Watcher) -> None:
    """Make the queue's runs, and store each batch as it comes."""
    with closing(workers.compute(queue)) as batches:
        for computed in batches:
            with store.transaction():
                for series, runs, records in computed:
                    store.add(series, runs, records)
            queue.learn_from(computed)
            watcher.advance(sum(len(runs) for _, runs, _ in computed))


def report_reuse(cells: list[Cell], made: int, watcher: Watcher) -> None:
    needed = {cell.series: cell.runs for cell in sorted(cells, key=lambda cell: cell.runs)}
    if reused := sum(needed.values()) - made:
        watcher.notify(f"runs: {reused:,} already stored, {made:,} added")
