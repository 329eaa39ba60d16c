"""The kinds of study. This is the one place that chooses between them."""

from typing import Any

from specsim.experiment import Experiment
from specsim.experiment.scenarios import Learning, Selection
from specsim.study.analysis.stored_study import StudyKind
from specsim.study.kinds.learning import LearningStudy
from specsim.study.kinds.selection import SelectionStudy

KINDS: dict[str, StudyKind[Any, Any]] = {
    Selection.method_column: SelectionStudy(),
    Learning.method_column: LearningStudy(),
}


def kind_of(experiment: Experiment) -> StudyKind[Any, Any]:
    return KINDS[experiment.points.kind.method_column]
