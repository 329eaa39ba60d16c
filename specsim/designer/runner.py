"""Answers a question: searches its candidates, and reports what was found."""

from specsim.designer.explanation import explain
from specsim.designer.families import SearchSpace
from specsim.designer.folder import claimed, write_answer
from specsim.designer.result import Design, Judgement
from specsim.designer.search import Finding, Search
from specsim.designer.table import candidate_rows
from specsim.designer.trials import COST_COLUMNS, Trials
from specsim.experiment import Experiment, load
from specsim.study.execution.runner import Runner


def run_design(space: SearchSpace, runner: Runner) -> Design:
    recipe, store = space.recipe(), runner.open(claimed)
    trials = Trials(runner)
    search = Search(space.families, space.question, trials)
    found = search.answer() if space.families else None
    runner.finish()
    alone = found and _as_experiment(space, found)
    for note in (notes := alone.notes if alone else ()):
        runner.watcher.notify(note)
    wins = found and found.verdict is Judgement.WINNER
    design = Design(
        name=space.name,
        description=space.description,
        question=space.question,
        winner=alone if wins else None,
        closest=None if wins else alone,
        runs=runner.runs,
        **explain(space, search, trials, found),
        notes=notes,
        rows=candidate_rows(search, found) if found else [],
        cost_column=COST_COLUMNS[space.question.minimize],
        recipe=recipe,
        folder=runner.folder,
    )
    if runner.folder:
        write_answer(runner.folder, store, design)
    return design


def _as_experiment(space: SearchSpace, found: Finding) -> Experiment:
    about = {
        "name": f"{space.name[:40]}-{found.verdict}",
        "description": f"The {found.verdict} of {space.name}: {found.candidate}.",
        "runs": found.tally.runs,
    }
    _, written = found.candidate.points.written(found.candidate.index)
    channels = written.entries["channels"].plain()  # a scenario does not give back data in memory
    return load(about | found.candidate.settings | {"channels": channels})
