"""A stored study, and what each kind of study must be able to do."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar, Generic, TypeVar

from specsim.core.settings import LabelledKind
from specsim.experiment.scenarios import Scenario
from specsim.study.storage.manifest import StoredPoint
from specsim.study.storage.records import Cell, Record
from specsim.study.storage.store import Store

S = TypeVar("S", bound=Scenario)
M = TypeVar("M", bound=LabelledKind)


class StudyKind(ABC, Generic[S, M]):
    """How the runs of one kind of scenario are made, estimated, stored and summarised."""

    details: ClassVar[tuple[str, ...]]
    """What is stored of each run besides its fields."""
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

    @abstractmethod
    def fields(self, study: "StoredStudy") -> Sequence[str]:
        """The stored fields that the table of runs shows."""

    @abstractmethod
    def summarise(self, study: "StoredStudy", cell: Cell) -> dict[str, Any]:
        """The cell's row of the summary."""

    @abstractmethod
    def columns(self, summary: Mapping[str, Any]) -> dict[str, str]:
        """That row as people see it, by heading."""

    @abstractmethod
    def findings(self, study: "StoredStudy") -> Iterable[str]:
        """What the summary says, in sentences."""


class StoredStudy:
    """What a store showed when it was opened. Build it inside a transaction."""

    def __init__(self, store: Store, kind: StudyKind[Any, Any], facts: Mapping[str, Any]) -> None:
        self.store, self.kind = store, kind
        asked = store.cells()
        self.cells = [
            cell._replace(runs=min(cell.runs, store.count(cell.series))) for cell in asked
        ]
        self._points = store.points()
        self.audit_differs = not set(store.fact("audited") or ()) <= {c.series for c in asked}
        self.complete = self.cells == asked
        self.name: str = facts["name"]
        self.description: str = facts.get("description", "")
        self.axes: tuple[str, ...] = tuple(facts["axes"])
        self.method_column: str = facts["contender_column"]
        self.labels = tuple(dict.fromkeys(cell.label for cell in asked))
        self.figures: tuple[str, ...] = tuple(facts["figures"])
        self.notes: tuple[str, ...] = tuple(facts["notes"])
        self.until: float | None = facts["until"]
        self.experiment_yaml: str = facts["yaml"]
        self.versions: dict[str, str] = facts["versions"]
        self.checksums: dict[str, str] = facts["checksums"]

    @cached_property
    def points(self) -> list[StoredPoint]:
        return [StoredPoint.from_bytes(stored) for stored in self._points]

    @cached_property
    def has_faults(self) -> bool:
        """Whether any sweep point has outages or liars."""
        return any(point.has_faults for point in self.points)

    @cached_property
    def baselines(self) -> dict[int, Cell]:
        """The cell with which the others are compared, by sweep point."""
        return {cell.point: cell for cell in self.cells if cell.runs and cell.baseline}

    @cached_property
    def summaries(self) -> dict[Cell, dict[str, Any]]:
        return {cell: self.kind.summarise(self, cell) for cell in self.cells if cell.runs}

    def verdict(self) -> list[str]:
        """What the results say, in plain sentences."""
        sentences = []
        if not self.complete:
            sentences.append("The study was cut short. Run the same command again to finish it.")
        if self.audit_differs:
            sentences.append("The audit covers other protocols or sweep values than these runs.")
        return [*sentences, *(self.kind.findings(self) if self.summaries else ())]
