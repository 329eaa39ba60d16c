"""Stored results. They need neither the experiment's files nor the folder they were made in."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from specsim.core.errors import InputError
from specsim.study.analysis import tables
from specsim.study.storage.folder import as_folder
from specsim.study.storage.manifest import Cell, StoredPoint
from specsim.study.storage.store import STORE_NAME, Store

if TYPE_CHECKING:
    from pandas import DataFrame

    from specsim.simulation.tracing.trace import Trace


@dataclass(frozen=True)
class PlottedRun:
    """A run that was replayed in detail."""

    point: int
    protocol: str
    run: int
    kind: Literal["typical", "failed"]
    trace: Trace


class Results:
    """A study's results as they were when it was opened. Tables are read on first use."""

    def __init__(
        self, store: Store, folder: Path | None, replay: Callable[[], object] | None = None
    ) -> None:
        self.store = store
        self.folder = folder
        self._replay = replay
        with store.transaction("DEFERRED"):
            facts = store.fact("study")
            if facts is None:
                raise InputError(f"{folder} holds no results yet; run the experiment again")
            asked = [Cell(*row) for row in store.rows("SELECT * FROM cells ORDER BY rowid")]
            self.cells = [
                cell._replace(runs=min(cell.runs, store.count(cell.series))) for cell in asked
            ]
            self._points = store.execute("SELECT description FROM points ORDER BY point")
            self._plotted = store.fact("plotted")
            self._audit = store.fact("audit") or {}
            audited = set(store.fact("audited") or ())
        self.audit_differs = not audited <= {cell.series for cell in asked}
        self.complete = self.cells == asked
        self.name: str = facts["name"]
        self.axes: tuple[str, ...] = tuple(facts["axes"])
        self.method_column: str = facts["contender_column"]
        self.learning = self.method_column == "policy"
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
    def runs(self) -> DataFrame:
        """A row for each sweep point, protocol or policy, and run."""
        return _frame(*tables.runs(self))

    @cached_property
    def rounds(self) -> DataFrame:
        """A row for each round of each run."""
        return _frame(*tables.rounds(self))

    @cached_property
    def nodes(self) -> DataFrame:
        """What each node sent and computed, as means over the runs."""
        return _frame(*tables.nodes(self))

    @cached_property
    def curves(self) -> DataFrame:
        """Each policy's mean regret over time."""
        return _frame(*tables.curves(self))

    def summary(self) -> DataFrame:
        """A row for each sweep point and protocol or policy, with 95% intervals."""
        return _frame(*tables.summary(self))

    @cached_property
    def summaries(self) -> dict[Cell, dict[str, Any]]:
        from specsim.study.analysis.summary import summarise

        return summarise(self)

    def verdict(self) -> list[str]:
        """What the results say, in plain sentences."""
        from specsim.study.analysis.findings import verdict

        return verdict(self)

    @cached_property
    def audit_tables(self) -> dict[str, DataFrame]:
        return {name: _frame(*table) for name, table in self._audit.items()}

    @property
    def audit(self) -> DataFrame | None:
        return self.audit_tables.get("audit")

    @cached_property
    def traces(self) -> list[PlottedRun]:
        from specsim.simulation.tracing.trace import Trace

        if self._replay:
            self._replay()
            self._plotted = self.store.fact("plotted")
        query = "SELECT trace FROM traces WHERE series = ? AND run = ?"
        return [
            PlottedRun(point, label, run, kind, Trace.from_bytes(self.store.value(query, key, run)))
            for point, label, key, run, kind in self._plotted
        ]

    def __repr__(self) -> str:
        from specsim.study.analysis.display import as_text

        return as_text(self)

    def _repr_html_(self) -> str:
        from specsim.study.analysis.display import as_html

        return as_html(self)


def read(folder: str | os.PathLike[str]) -> Results:
    """Open the results that `specsim run`, or `run(out=...)`, stored in a folder."""
    path = as_folder(folder)
    if path.name == STORE_NAME:
        path = path.parent
    if not os.path.isfile(path / STORE_NAME):  # noqa: PTH113 (Path's raises on a long name)
        raise InputError(f"{path} holds no {STORE_NAME}; name a folder that `specsim run` wrote")
    return Results(Store(path / STORE_NAME), path)


def _frame(columns: list[str], rows: Any) -> DataFrame:
    from pandas import DataFrame

    return DataFrame(list(rows), columns=columns)
