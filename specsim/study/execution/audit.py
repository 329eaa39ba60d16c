"""Runs what a store lacks of an experiment's audit, and makes its table."""

import json
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import astuple
from functools import partial
from math import nan
from operator import call
from typing import Any, NamedTuple

import pandas as pd

from specsim.audit.coalitions import Coalition, coalitions_of, is_covered
from specsim.audit.scoring import Score
from specsim.audit.training import (
    TrainedAttackers,
    attacks_of,
    check_audit_cost,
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
            [each.model_dump(mode="json"), plugin_of(type(each)).code.digest]
            for each in attacks_of(self.scenario)
        ]
        run = self.point.key(self.protocol)
        return json.dumps(["audit", run, self.coalitions, self.training_runs, attacks])

    def job(self, work: Callable[..., Any], *arguments: object) -> Job[Any]:
        return Job.of(partial(work, *arguments), self.point, self.protocol, _SECONDS_PER_RUN)


def run_audit(experiment: Experiment, runner: Runner) -> Results:
    """The table is `Results.audit`."""
    for note in check_audit_cost(experiment):
        runner.watcher.notify(note)
    subjects = _subjects(experiment, runner.watcher)
    store, folder = runner.open(partial(claimed, experiment)), runner.folder
    if not any(cell.runs for cell in store.cells()):
        register(experiment, runner, runs=0)
    cells = _fill(runner, subjects, experiment.runs.most)
    runner.finish()
    scores = {cell: _totals(store, cell) for cell in cells}
    pairs = zip(subjects, cells, strict=True)
    table = pd.DataFrame(row for it, cell in pairs for row in _rows(store, it, cell, scores[cell]))
    columns, rows = list(table.columns), table.astype(object).to_dict("split")["data"]
    with store.transaction():
        keys = (p.key(each) for p in experiment.points for each in p.scenario.methods)
        store.set_fact("audited", [store.series(key) for key in keys])
        store.set_fact("audit maps", list(_maps(store, scores)))
        store.set_fact("audit", {"audit": [columns, rows]})
    if folder:
        write_csv(folder / "audit.csv", columns, rows)
    return Results(store, folder)


def _fill(runner: Runner, subjects: list[_Subject], runs: int) -> list[Cell]:
    """Train attackers where runs are lacking, and score those runs. Each subject gets a cell."""
    store = runner.store
    with store.transaction():
        cells = [
            Cell(it.place, it.protocol.label, store.series(it.key), runs, False) for it in subjects
        ]
    lacking = {
        cell.series: each
        for each, cell in zip(subjects, cells, strict=True)
        if store.count(cell.series) < runs
    }
    to_score = runner.ask_for(cells)
    scoring: dict[int, Job[Record]] = {}
    if lacking:
        training_runs = sum(each.training_runs for each in lacking.values())
        runner.watcher.expect(training_runs)
        jobs = (
            (it.job(train_attackers, it.scenario, it.protocol, it.coalitions, it.training_runs),)
            for it in lacking.values()
        )
        seconds = (training_runs + len(lacking) * runs) * _SECONDS_PER_RUN
        with closing(runner.workers.map(call, jobs, seconds)) as answers:
            for series, attackers in zip(lacking, answers, strict=True):
                scoring[series] = lacking[series].job(_score, attackers)
                store.set_fact(f"audit notes {series}", attackers.notes)
                store.set_fact(f"audit unmeasured {series}", [*map("+".join, attackers.unmeasured)])
                if positions := attackers.positions(run=0):
                    store.set_fact(f"audit map {series}", positions)
                runner.watcher.advance(lacking[series].training_runs)
    runner.make(to_score, lambda cell: scoring[cell.series])
    return cells


def _score(attackers: TrainedAttackers, run: int) -> Record:
    stored = {"+".join(members): astuple(score) for members, score in attackers.scores(run).items()}
    return Record({}, {"scores": json.dumps(stored, default=lambda x: x.item()).encode()})


def _subjects(experiment: Experiment, watcher: Watcher) -> list[_Subject]:
    subjects: list[_Subject] = []
    for index, point in enumerate(experiment.points):
        scenario = point.scenario.as_selection("audit")
        for each in scenario.protocols:
            training_runs = training_runs_for(experiment.runs.most, scenario, each)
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


def _totals(store: Store, cell: Cell) -> dict[str, Score]:
    """By coalition. Scores are added in the order of the runs, however they came."""
    scores: dict[str, list[Score]] = {}
    for (stored,) in store.details(cell, "scores"):
        for coalition, counts in json.loads(stored).items():
            scores.setdefault(coalition, []).append(Score(*counts))
    return {coalition: Score.total(by_run) for coalition, by_run in scores.items()}


def _maps(store: Store, scores: dict[Cell, dict[str, Score]]) -> Iterator[dict[str, object]]:
    for cell, own in scores.items():
        if positions := store.fact(f"audit map {cell.series}"):
            curves = {name: score.curve() for name, score in own.items() if score.location_errors}
            yield {"point": cell.point, "protocol": cell.label, **positions, "curves": curves}


def _rows(
    store: Store, subject: _Subject, cell: Cell, scores: dict[str, Score]
) -> Iterator[dict[str, Any]]:
    """A row for each coalition."""
    plan, declared = subject.scenario.plan, subject.protocol.private_against
    unmeasured = store.fact(f"audit unmeasured {cell.series}")
    for coalition, score in scores.items():
        fractions, choice = score.fractions(), wilson(score.named, score.decided)
        row = {
            "protocol": cell.label,
            "coalition": coalition,
            "runs": score.runs,
            "failed": score.runs - score.decided,
            "selections": score.selections / score.runs,
            "names_choice": fractions.pop("names_choice"),
            "names_choice_low": choice.low,
            "names_choice_high": choice.high,
            "chance": plan.choose / plan.channels,
            **fractions,
            "measured": coalition not in unmeasured or fractions["sums_linked"] == 1,
            "built_in": not is_plugin(type(subject.protocol)),
            "contradicts": score.sums_read > 0 and is_covered(coalition.split("+"), declared),
            "note": "; ".join(store.fact(f"audit notes {cell.series}")),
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
