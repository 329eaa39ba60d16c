"""Runs what a store lacks of an experiment's audit, and makes its table."""

import json
import os
from collections.abc import Callable, Iterator
from contextlib import closing, nullcontext
from dataclasses import astuple
from functools import partial
from operator import call
from typing import Any, NamedTuple

import pandas as pd

from specsim.audit.coalitions import Coalition, coalitions_of
from specsim.audit.scoring import Score
from specsim.audit.training import TrainedAttackers, train_attackers, training_runs_for
from specsim.core.errors import InputError
from specsim.experiment import Experiment
from specsim.experiment.scenarios import Selection
from specsim.protocols.base import Protocol
from specsim.study.analysis.export import write_csv, write_experiment
from specsim.study.analysis.statistics import wilson
from specsim.study.execution.jobs import Job
from specsim.study.execution.queue import RunQueue
from specsim.study.execution.runner import Watcher, report_reuse, work_off
from specsim.study.execution.workers import Workers
from specsim.study.results import Results
from specsim.study.storage.folder import as_folder, claimed
from specsim.study.storage.manifest import register_experiment
from specsim.study.storage.records import Cell, Record
from specsim.study.storage.store import Store

_SECONDS_PER_RUN = 0.03  # a first guess, which the queue corrects


class _Subject(NamedTuple):
    """One protocol at one sweep point."""

    point: int
    key: str
    values: dict[str, object]
    scenario: Selection
    protocol: Protocol
    coalitions: list[Coalition]
    job: Callable[[Callable[..., Any]], Job[Any]]

    def training(self, runs: int) -> Job[TrainedAttackers]:
        return self.job(
            partial(train_attackers, self.scenario, self.protocol, self.coalitions, runs)
        )


def run_audit(
    experiment: Experiment,
    jobs: int | None = None,
    out: str | os.PathLike[str] | None = None,
    force: bool = False,
    scheduler: str | None = None,
    *,
    fresh: bool = False,
    watcher: Watcher | None = None,
    finish: Callable[[Results], object] | None = None,
) -> Results:
    """Audit an experiment. The arguments are those of `run`, and the table is `Results.audit`."""
    watcher, folder = watcher or Watcher(), None if out is None else as_folder(out)
    subjects = _subjects(experiment, watcher)
    with (
        Workers(jobs, scheduler, watcher.notify) as workers,
        claimed(folder, experiment, force, fresh, watcher.notify)
        if folder
        else nullcontext(Store()) as store,
    ):
        if not any(cell.runs for cell in store.cells()):
            register_experiment(store, experiment, yaml := experiment.to_yaml(), runs=0)
            if folder:
                write_experiment(folder, experiment, yaml)
        cells = _fill(store, subjects, experiment.runs.most, workers, watcher)
        pairs = zip(subjects, cells, strict=True)
        table = pd.DataFrame(row for subject, cell in pairs for row in _rows(store, subject, cell))
        columns, rows = list(table.columns), table.astype(object).to_dict("split")["data"]
        with store.transaction():
            keys = (p.key(each) for p in experiment.points for each in p.scenario.methods)
            store.set_fact("audited", [store.series(key) for key in keys])
            store.set_fact("audit maps", list(_maps(store, cells)))
            store.set_fact("audit", {"audit": [columns, rows]})
        if folder:
            write_csv(folder / "audit.csv", columns, rows)
        results = Results(store, folder)
        if finish:
            finish(results)
    return results


def _fill(
    store: Store, subjects: list[_Subject], runs: int, workers: Workers, watcher: Watcher
) -> list[Cell]:
    """Train attackers where runs are lacking, and score those runs. Each subject gets a cell."""
    training_runs, cells = training_runs_for(runs), []
    with store.transaction():
        for each in subjects:
            # Attackers that differ in any of these are other attackers, with a series of their own.
            key = json.dumps(["audit", each.key, each.coalitions, training_runs])
            cells.append(Cell(each.point, each.protocol.label, store.series(key), runs, False))
    lacking = {
        cell.series: each
        for each, cell in zip(subjects, cells, strict=True)
        if store.count(cell.series) < runs
    }
    trained: dict[int, TrainedAttackers] = {}
    queue = RunQueue(
        store,
        lambda cell: lacking[cell.series].job(partial(_score, trained[cell.series])),
        lambda _: _SECONDS_PER_RUN,
    )
    made, training = queue.add(cells), len(lacking) * training_runs
    watcher.expect(training + made)
    seconds = (training + made) * _SECONDS_PER_RUN
    if lacking:
        jobs = ((each.training(training_runs),) for each in lacking.values())
        with closing(workers.map(call, jobs, seconds)) as answers:
            for series, attackers in zip(lacking, answers, strict=True):
                trained[series] = attackers
                store.set_fact(f"audit notes {series}", attackers.notes)
                if positions := attackers.positions(run=0):
                    store.set_fact(f"audit map {series}", positions)
                watcher.advance(training_runs)
    work_off(store, queue, workers, watcher)
    report_reuse(cells, made, watcher)
    return cells


def _score(attackers: TrainedAttackers, run: int) -> Record:
    stored = {"+".join(members): astuple(score) for members, score in attackers.scores(run).items()}
    return Record({}, {"scores": json.dumps(stored, default=lambda x: x.item()).encode()})


def _subjects(experiment: Experiment, watcher: Watcher) -> list[_Subject]:
    subjects: list[_Subject] = []
    for index, point in enumerate(experiment.points):
        scenario = point.scenario.as_selection("audit")
        for each in scenario.protocols:
            members = coalitions_of(scenario, each)
            key, job = point.key(each), partial(Job.of, point=point, method=each)
            subjects.append(_Subject(index, key, point.values, scenario, each, members, job))
    if not any(each.coalitions for each in subjects):
        raise InputError(
            "audit.coalitions: no protocol has all the members of any of them on its network; "
            "list the nodes of one protocol together"
        )
    for label in dict.fromkeys(each.protocol.label for each in subjects if not each.coalitions):
        watcher.notify(f"{label}: left out, since none of the listed coalitions is on its network")
    return [each for each in subjects if each.coalitions]


def _maps(store: Store, cells: list[Cell]) -> Iterator[dict[str, object]]:
    for cell in cells:
        if positions := store.fact(f"audit map {cell.series}"):
            yield {"point": cell.point, "protocol": cell.label, **positions}


def _rows(store: Store, subject: _Subject, cell: Cell) -> Iterator[dict[str, Any]]:
    """A row for each coalition. Scores are added in the order of the runs, however they came."""
    scores: dict[str, list[Score]] = {}
    for (stored,) in store.details(cell, "scores"):
        for coalition, counts in json.loads(stored).items():
            scores.setdefault(coalition, []).append(Score(*counts))
    for coalition, by_run in scores.items():
        score = Score.total(by_run)
        fractions, choice = score.fractions(), wilson(score.named, score.decided)
        yield subject.values | {
            "protocol": cell.label,
            "coalition": coalition,
            "runs": score.runs,
            "failed": score.runs - score.decided,
            "names_choice": fractions.pop("names_choice"),
            "names_choice_low": choice.low,
            "names_choice_high": choice.high,
            "chance": 1 / subject.scenario.plan.channels,
            **fractions,
            "note": "; ".join(store.fact(f"audit notes {cell.series}")),
            **(score.medians() if subject.scenario.in_space else {}),
        }
