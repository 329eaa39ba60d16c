"""What each kind of study must be able to do."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np

from specsim.core.settings import LabelledKind
from specsim.experiment.scenarios import Scenario
from specsim.study.analysis.metrics import Metric
from specsim.study.storage.records import Record

S = TypeVar("S", bound=Scenario)
M = TypeVar("M", bound=LabelledKind)


class StudyKind(ABC, Generic[S, M]):
    """How the runs of one kind of scenario are made, and how long that takes."""

    traced: ClassVar[bool] = False
    """Whether a few runs are replayed in detail for the figures."""

    @abstractmethod
    def run(self, scenario: S, method: M, run: int) -> Record: ...

    @abstractmethod
    def seconds(self, scenario: S, method: M) -> float:
        """A rough guess of the processor time of one run."""

    def is_predictable(self, scenario: S, method: M) -> bool:
        """Whether `seconds` counts all that can take time, plugins aside."""
        return False

    def repeats(self, scenario: S, runs: int) -> int:
        """How many of so many runs are made a second time, without their faults."""
        return 0

    def messages(self, scenario: S, method: M) -> int:
        """How many messages a run sends if nothing fails."""
        return 0


def measure(metrics: Mapping[str, Metric], **sources: object) -> dict[str, Any]:
    """A run's value of each metric that these sources measure."""
    return {
        name: _storable(getattr(source, name))
        for name, metric in metrics.items()
        if metric.source and (source := sources.get(metric.source))
    }


def _storable(value: Any) -> Any:
    if isinstance(value, tuple):
        return "|".join(value)
    return value.item() if isinstance(value, np.generic) else value  # SQLite would store its bytes
