"""Runs what a store lacks of an experiment's audit, and makes its table."""

import json
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import astuple
from functools import partial
from math import nan
from operator import call
from typing import Any, NamedTuple

from specsim.audit.coalitions import Coalition, coalitions_of, is_covered
from specsim.audit.limits import check_audit_cost
from specsim.audit.scoring import Score
from specsim.audit.training import (
    TrainedAttackers,
    attacks_of,
    train_attackers,
    training_runs_for,
)
from specsim.core.errors import InputError
from specsim.core.registry import is_plugin, plugin_of
from specsim.experiment import Experiment, Point
from specsim.experiment.scenarios import Selection
from specsim.protocols.base import Protocol
from specsim.study.analysis.export import write_csv
from specsim.study.analysis.statistics import wilson
from specsim.study.execution.experiment import register
from specsim.study.execution.jobs import Job
from specsim.study.execution.runner import Runner, Watcher
from specsim.study.results import Results
from specsim.study.storage.folder import claimed
from specsim.study.storage.records import Cell, Record
from specsim.study.storage.store import Store

_SECONDS_PER_RUN = 0.03  # a first guess, which the queue corrects
_FRACTIONS = "sums_seen", "sums_linked", "order_recovered", "totals_seen", "totals_linked"


class _Subject(NamedTuple):
    """One protocol at one sweep point."""

    place: int
    point: Point
    scenario: Selection
    protocol: Protocol
    coalitions: list[Coalition]
    training_runs: int

    @property
    def key(self) -> str:
        """Attackers that differ in any of these are other attackers, with scores of their own."""
        attacks = [
            [each.model_dump(mode="json"), plugin_of(type(each)).digest]
            for each in attacks_of(self.scenario)
        ]
        run = self.point.key(self.protocol)
        return json.dumps(["scores", run, self.coalitions, self.training_runs, attacks])

    def job(self, work: Callable[..., Any], *arguments: object) -> Job[Any]:
        return Job.of(partial(work, *arguments), self.point, self.protocol, _SECONDS_PER_RUN)


class _Found(NamedTuple):
    scores: dict[str, Score]
    notes: list[str]
    unmeasured: list[str]
    positions: dict[str, object] | None


def run_audit(experiment: Experiment, runner: Runner) -> Results:
    """The table is `Results.audit`."""
    for note in check_audit_cost(experiment):
        runner.watcher.notify(note)
    subjects = _subjects(experiment, runner.watcher)
    store, folder = runner.open(partial(claimed, experiment)), runner.folder
    if not any(cell.runs for cell in store.cells()):
        register(experiment, runner, runs=0)
    with store.transaction():
        cells = {
            Cell(it.place, it.protocol.label, store.series(it.key), experiment.runs.most, False): it
            for it in subjects
        }
    _fill(runner, cells)
    runner.finish()
    found = {cell: _read(store, cell) for cell in cells}
    table = [row for cell, it in cells.items() for row in _rows(it, found[cell])]
    columns = list(dict.fromkeys(name for row in table for name in row))
    rows = [[row.get(name, nan) for name in columns] for row in table]
    with store.transaction():
        keys = (p.key(each) for p in experiment.points for each in p.scenario.methods)
        store.set_fact("audited", [store.series(key) for key in keys])
        store.set_fact("audit maps", list(_maps(found)))
        store.set_fact("audit", {"audit": [columns, rows]})
    if folder:
        write_csv(folder / "audit.csv", columns, rows)
    return Results(store, folder)


def _fill(runner: Runner, subjects: dict[Cell, _Subject]) -> None:
    """Train attackers where runs are lacking, and score those runs."""
    if not (lacking := runner.ask_for(list(subjects))):
        return
    untrained = {cell: subjects[cell] for cell in lacking}
    training_runs = sum(each.training_runs for each in untrained.values())
    runner.watcher.expect(training_runs)
    jobs = (
        (it.job(train_attackers, it.scenario, it.protocol, it.coalitions, it.training_runs),)
        for it in untrained.values()
    )
    seconds = (training_runs + sum(map(len, lacking.values()))) * _SECONDS_PER_RUN
    scoring: dict[Cell, Job[Record]] = {}
    with closing(runner.workers.map(call, jobs, seconds)) as answers:
        for (cell, subject), attackers in zip(untrained.items(), answers, strict=True):
            scoring[cell] = subject.job(_score, attackers)
            runner.watcher.advance(subject.training_runs)
    runner.make(lacking, scoring.__getitem__)


def _score(trained: TrainedAttackers, run: int) -> Record:
    """The first run also keeps what is said once for all runs."""
    audited = trained.audit(run)
    scores = {"+".join(members): astuple(score) for members, score in audited.scores.items()}
    unmeasured = list(map("+".join, trained.unmeasured))
    stored = [scores] if run else [scores, trained.notes, unmeasured, audited.positions()]
    return Record({}, {"scores": json.dumps(stored, default=lambda x: x.item()).encode()})


def _subjects(experiment: Experiment, watcher: Watcher) -> list[_Subject]:
    subjects: list[_Subject] = []
    training_runs = training_runs_for(experiment.runs.most)
    for index, point in enumerate(experiment.points):
        scenario = point.scenario.as_selection("audit")
        for each in scenario.protocols:
            coalitions = coalitions_of(scenario, each)
            subjects.append(_Subject(index, point, scenario, each, coalitions, training_runs))
    if not any(each.coalitions for each in subjects):
        raise InputError(
            "audit.coalitions: no protocol has all the members of any of them on its network; "
            "list the nodes of one protocol together"
        )
    for label in dict.fromkeys(each.protocol.label for each in subjects if not each.coalitions):
        watcher.notify(f"{label}: left out, since none of the listed coalitions is on its network")
    return [each for each in subjects if each.coalitions]


def _read(store: Store, cell: Cell) -> _Found:
    """Scores are added in the order of the runs, however they came."""
    runs = [json.loads(stored) for (stored,) in store.details(cell, "scores")]
    coalitions, *of_all_runs = runs[0]
    totals = {each: Score.total(Score(*run[0][each]) for run in runs) for each in coalitions}
    return _Found(totals, *of_all_runs)


def _maps(found: dict[Cell, _Found]) -> Iterator[dict[str, object]]:
    for cell, (scores, _, _, positions) in found.items():
        if positions:
            curves = {name: score.curve() for name, score in scores.items() if score.errors[-1]}
            yield {"point": cell.point, "protocol": cell.label, **positions, "curves": curves}


def _rows(subject: _Subject, found: _Found) -> Iterator[dict[str, Any]]:
    """A row for each coalition."""
    plan, declared = subject.scenario.plan, subject.protocol.private_against
    for coalition, score in found.scores.items():
        fractions, choice = score.fractions(), wilson(score.named, score.decided)
        row = {
            "protocol": subject.protocol.label,
            "coalition": coalition,
            "runs": score.runs,
            "failed": score.runs - score.decided,
            "selections": score.selections / score.runs,
            "names_choice": fractions.pop("names_choice"),
            "names_choice_low": choice.low,
            "names_choice_high": choice.high,
            "chance": plan.choose / plan.channels,
            **fractions,
            "measured": coalition not in found.unmeasured or fractions["sums_linked"] == 1,
            "built_in": not is_plugin(type(subject.protocol)),
            "contradicts": score.sums_read > 0 and is_covered(coalition.split("+"), declared),
            "note": "; ".join(found.notes),
            **(score.medians() if subject.scenario.in_space else {}),
        }
        yield subject.point.values | (row if row["measured"] else _only_leaks(row))


def _only_leaks(row: dict[str, Any]) -> dict[str, Any]:
    """Where messages went unread, a leak is still a leak, but finding none says nothing."""
    empty = [name for name in _FRACTIONS if not row[name]]
    if not row["names_choice_low"] > row["chance"]:
        empty += ["names_choice", "names_choice_low", "names_choice_high"]
    if "location_error_m" in row and not row["location_error_m"] < row["location_prior_m"]:
        empty.append("location_error_m")
    return row | dict.fromkeys(empty, nan)
