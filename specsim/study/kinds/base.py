"""What each kind of study must be able to do."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, Generic, TypeVar

import numpy as np

from specsim.core.settings import LabelledKind
from specsim.experiment.scenarios import Scenario
from specsim.study.analysis.metrics import Metric
from specsim.study.storage.records import Record

S = TypeVar("S", bound=Scenario)
M = TypeVar("M", bound=LabelledKind)
_STORED = {str, int, float, bool, type(None)}


class StudyKind(ABC, Generic[S, M]):
    """How the runs of one kind of scenario are made, and how long that takes."""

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


def measure(metrics: Mapping[str, Metric], source: str, result: object) -> dict[str, Any]:
    """A run's value of each metric that has this source."""
    fields = {name: getattr(result, name) for name, it in metrics.items() if it.source == source}
    return fields | {name: _storable(it) for name, it in fields.items() if type(it) not in _STORED}


def _storable(value: Any) -> Any:
    """Names are joined. Of a NumPy integer, SQLite would store the bytes."""
    return "|".join(value) if isinstance(value, tuple) else np.asarray(value).item()
