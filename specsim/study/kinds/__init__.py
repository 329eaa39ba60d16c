"""How each kind of study makes its runs. This is the one place that chooses between them."""

from typing import Any

from specsim.experiment import Experiment
from specsim.experiment.scenarios import Learning, Selection
from specsim.study.kinds.base import StudyKind
from specsim.study.kinds.learning import LearningStudy
from specsim.study.kinds.selection import SelectionStudy

_KINDS: dict[str, StudyKind[Any, Any]] = {
    Selection.method_column: SelectionStudy(),
    Learning.method_column: LearningStudy(),
}


def kind_of(experiment: Experiment) -> StudyKind[Any, Any]:
    return _KINDS[experiment.points.kind.method_column]
