"""An experiment's audit as a table, computed by several processes."""

from collections import defaultdict
from typing import Any, NamedTuple

import pandas as pd

from specsim.audit.coalitions import Coalition, coalitions_of
from specsim.audit.scoring import Score
from specsim.audit.training import TrainedAttackers, train, training_runs_for
from specsim.core.errors import InputError
from specsim.experiment import Experiment
from specsim.experiment.scenarios import Selection
from specsim.protocols.base import Protocol
from specsim.study.analysis.statistics import wilson
from specsim.study.execution.runner import Watcher
from specsim.study.execution.workers import Workers

_RUNS_A_TASK = 10
_WORTH_WORKERS_RUNS = 100


class _Subject(NamedTuple):
    values: dict[str, object]
    scenario: Selection
    protocol: Protocol
    coalitions: list[Coalition]


def audit_table(
    experiment: Experiment, jobs: int | None = None, watcher: Watcher | None = None
) -> pd.DataFrame:
    """A row for each sweep point, protocol and coalition. It does not depend on `jobs`."""
    watcher = watcher or Watcher()
    subjects, runs = _subjects(experiment, watcher), range(experiment.runs.most)
    rehearsals = training_runs_for(len(runs))
    parts = [runs[start : start + _RUNS_A_TASK] for start in runs[::_RUNS_A_TASK]]
    plays = len(subjects) * (rehearsals + len(runs))
    examinations: list[TrainedAttackers] = []
    totals: list[dict[Coalition, Score]] = [defaultdict(Score) for _ in subjects]
    with Workers(1 if jobs is None and plays < _WORTH_WORKERS_RUNS else jobs, None) as pool:
        watcher.expect(plays)
        for examination in pool.map(train, ((*each[1:], rehearsals) for each in subjects)):
            examinations.append(examination)
            watcher.advance(rehearsals)
        tasks = ((each, part) for each in examinations for part in parts)
        for task, scores in enumerate(pool.map(TrainedAttackers.scores, tasks)):
            for members, score in (pair for run in scores for pair in run.items()):
                totals[task // len(parts)][members] += score
            watcher.advance(len(scores))
    return pd.DataFrame(
        subject.values | _row(examination, members, score)
        for subject, examination, total in zip(subjects, examinations, totals, strict=True)
        for members, score in total.items()
    )


def _subjects(experiment: Experiment, watcher: Watcher) -> list[_Subject]:
    subjects: list[_Subject] = []
    for point in experiment.points:
        if not isinstance(scenario := point.scenario, Selection):
            raise InputError("policies send no messages; audit an experiment that has `protocols`")
        for protocol in scenario.protocols:
            coalitions = coalitions_of(scenario, protocol)
            subjects.append(_Subject(point.values, scenario, protocol, coalitions))
    if not any(each.coalitions for each in subjects):
        raise InputError(
            "audit.coalitions: no protocol has all the members of any of them on its network; "
            "list the nodes of one protocol together"
        )
    for label in dict.fromkeys(each.protocol.label for each in subjects if not each.coalitions):
        watcher.tell(f"{label}: left out, since none of the listed coalitions is on its network")
    return [each for each in subjects if each.coalitions]


def _row(examination: TrainedAttackers, members: Coalition, score: Score) -> dict[str, Any]:
    shares, choice = score.shares(), wilson(score.named, score.decided)
    return {
        "protocol": examination.protocol.label,
        "coalition": "+".join(members),
        "runs": score.runs,
        "failed": score.runs - score.decided,
        "names_choice": shares.pop("names_choice"),
        "names_choice_low": choice.low,
        "names_choice_high": choice.high,
        "chance": 1 / examination.scenario.plan.channels,
        **shares,
        "note": "; ".join(examination.notes),
    }
