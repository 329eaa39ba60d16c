"""Answers a question: searches its candidates, and reports what was found."""

from collections.abc import Iterable
from math import inf, isnan, nan
from typing import Any

from specsim.designer.explanation import explain
from specsim.designer.families import SearchSpace
from specsim.designer.folder import claimed, write_answer
from specsim.designer.result import Design, Judgement
from specsim.designer.search import Finding, Search
from specsim.designer.trials import COST_COLUMNS, Trials
from specsim.experiment import Experiment, load
from specsim.study.execution.runner import Runner

_SEARCHED_KEYS = ("threshold", "aggregators", "comparators", "secrets_per_block", "tolerate_liars")


def run_design(space: SearchSpace, runner: Runner) -> Design:
    runner.open(claimed)
    trials = Trials(runner)
    search = Search(space.families, space.question, trials)
    found = search.answer()
    runner.finish()
    alone = found and _as_experiment(space, found)
    for note in alone.notes if alone else ():
        runner.watcher.notify(note)
    wins = found and found.verdict is Judgement.WINNER
    column = COST_COLUMNS[space.question.minimize]
    design = Design(
        space.name,
        space.question,
        winner=alone if wins else None,
        closest=None if wins else alone,
        runs=runner.runs,
        paragraphs=explain(space, search, trials, found),
        rows=_rows(search.findings.values(), column),
        cost_column=column,
        folder=runner.folder,
    )
    if runner.folder:
        write_answer(runner.folder, design)
    return design


def _as_experiment(space: SearchSpace, found: Finding) -> Experiment:
    about = {
        "name": f"{space.name[:40]}-{found.verdict}",
        "description": f"The {found.verdict} of {space.name}: {found.candidate}.",
        "runs": found.tally.runs,
    }
    return load(about | found.candidate.settings | {"channels": found.candidate.channels})


def _rows(findings: Iterable[Finding], cost: str) -> list[dict[str, Any]]:
    rows = list(map(_row, findings))
    return sorted(rows, key=lambda row: inf if isnan(row[cost]) else row[cost])


def _row(found: Finding) -> dict[str, Any]:
    candidate, tally, local, verdict = found
    scenario, protocol = candidate.scenario, candidate.protocol
    aggregators, nodes = protocol.private_against or (None, None)
    row: dict[str, Any] = {**candidate.swept, "protocol": protocol.label, "type": protocol.type}
    row |= {key: getattr(protocol, key, None) for key in _SEARCHED_KEYS}
    row |= {"algorithm": row.get("algorithm", scenario.algorithm.type), "budget": scenario.budget}
    row |= {"private_against_aggregators": aggregators, "private_against_nodes": nodes}
    row |= {"verdict": str(verdict), "seed": scenario.seed, "runs": tally.runs}
    row |= {"wrong": tally.wrong, "late": tally.late, "failed": tally.failed}
    for name, estimate in {"success": tally.success, **tally.costs}.items():
        ends = [name] if name == "nodes" else [name, f"{name}_low", f"{name}_high"]
        row |= zip(ends, estimate, strict=False)
    row["local_runs"], row["local_correct"] = (local.runs, local.accuracy) if local else (0, nan)
    return row
