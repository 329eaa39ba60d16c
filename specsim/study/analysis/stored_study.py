"""A stored study: its sweep points, its protocols or policies, and their summaries."""

from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property
from typing import Any

from specsim.study.analysis.estimators import CellRuns, Estimator
from specsim.study.analysis.metrics import OF_POLICIES, OF_PROTOCOLS, Metric
from specsim.study.analysis.statistics import Estimate
from specsim.study.storage.manifest import StoredPoint
from specsim.study.storage.older_formats import DERIVED_FIELDS
from specsim.study.storage.records import Cell
from specsim.study.storage.store import Store


class StoredStudy:
    """What a store showed when it was opened. Build it inside a transaction."""

    def __init__(self, store: Store, facts: Mapping[str, Any]) -> None:
        self.store = store
        asked = store.cells()
        self.cells = [
            cell._replace(runs=min(cell.runs, store.count(cell.series))) for cell in asked
        ]
        self._points = store.execute("SELECT description FROM points ORDER BY point")
        self.audit_differs = not set(store.fact("audited") or ()) <= {c.series for c in asked}
        self.complete = self.cells == asked
        self.name: str = facts["name"]
        self.description: str = facts.get("description", "")
        self.axes: tuple[str, ...] = tuple(facts["axes"])
        self.method_column: str = facts["contender_column"]
        self.has_policies = self.method_column == "policy"
        self.metrics = OF_POLICIES if self.has_policies else OF_PROTOCOLS
        self.labels = tuple(dict.fromkeys(cell.label for cell in asked))
        self.figures: tuple[str, ...] = tuple(facts["figures"])
        self.notes: tuple[str, ...] = tuple(facts["notes"])
        self.until: float | None = facts["until"]
        self.experiment_yaml: str = facts["yaml"]
        self.versions: dict[str, str] = facts["versions"]
        self.checksums: dict[str, str] = facts["checksums"]

    @cached_property
    def points(self) -> list[StoredPoint]:
        return [StoredPoint.from_bytes(stored) for (stored,) in self._points]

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
        return {cell: self._summary(cell) for cell in self.cells if cell.runs}

    def _summary(self, cell: Cell) -> dict[str, Any]:
        """What depends on a metric that is newer than the store, or is unmeasured, is left out."""
        point, baseline = self.points[cell.point], self.baselines.get(cell.point)
        runs = CellRuns(self.store, cell, point, baseline, self.has_faults)
        metrics = self.metrics.values()
        optional = {each.name for each in metrics if each.optional}
        lacking = {each.name for each in metrics if each.source}
        lacking -= self.store.columns("runs").union(DERIVED_FIELDS)
        lacking |= optional - runs.all.measured(*optional)
        sharing: dict[Estimator, list[Metric]] = defaultdict(list)
        for each in metrics:
            if each.summary and lacking.isdisjoint(each.columns) and each.when(runs):
                sharing[each.summary].append(each)
        found: dict[Metric, Any] = {}
        for estimator, own in sharing.items():
            values = estimator.estimate(runs, [each.of or each.name for each in own])
            found.update(zip(own, values, strict=True))
        row: dict[str, Any] = {}
        for each in filter(found.__contains__, metrics):
            name, value = each.name, found[each]
            if isinstance(value, Estimate):
                row |= zip((name, f"{name}_low", f"{name}_high"), value, strict=True)
            else:
                row[name] = value
        return row
