"""Stored results. They need neither the experiment's files nor the folder they were made in."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, Literal

from specsim.core.errors import InputError
from specsim.study.analysis import findings, latex, summary_table, tables
from specsim.study.analysis.stored_study import StoredStudy
from specsim.study.storage.folder import as_folder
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


class Results(StoredStudy):
    """A study's results as they were when it was opened. Tables are read on first use."""

    def __init__(
        self, store: Store, folder: Path | None, replay: Callable[[], object] | None = None
    ) -> None:
        self.folder = folder
        self._replay = replay
        with store.transaction(writing=False):
            if (facts := store.fact("study")) is None:
                raise InputError(f"{folder} holds no results yet; run the experiment again")
            super().__init__(store, facts)
            self._plotted = store.fact("plotted")
            self._audit = store.fact("audit") or {}
            self.audit_maps: list[dict[str, Any]] = store.fact("audit maps") or []
            """For each point and protocol, the positions in run 0, and the errors' `curves`."""

    @cached_property
    def runs(self) -> DataFrame:
        """A row for each sweep point, protocol or policy, and run."""
        return _frame(*tables.runs(self))

    @cached_property
    def engines(self) -> DataFrame:
        """Which engine made each run of a protocol."""
        return _frame(*tables.engines(self))

    @cached_property
    def rounds(self) -> DataFrame:
        """A row for each round of each run."""
        return _frame(*tables.rounds(self))

    @cached_property
    def selections(self) -> DataFrame:
        """With `use`, a row for each selection of each network in each run."""
        return _frame(*tables.selections(self))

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

    def verdict(self) -> list[str]:
        """Any warnings, and then the answer in at most five sentences."""
        return findings.verdict(self)

    def to_latex(
        self, columns: Sequence[str] | None = None, labels: Mapping[str, str] | None = None
    ) -> str:
        """The summary as a booktabs table, with units and 95% intervals.

        `columns` chooses among its headings. `labels` renames protocols, swept values and headings.
        """
        return latex.as_latex(self, columns, labels)

    @cached_property
    def audit(self) -> DataFrame | None:
        return _frame(*self._audit["audit"]) if self._audit else None

    @cached_property
    def audit_rows(self) -> list[SimpleNamespace]:
        """The same without pandas, which takes long to import."""
        columns, rows = self._audit.get("audit", ((), ()))
        return [SimpleNamespace(**dict(zip(columns, row, strict=True))) for row in rows]

    @cached_property
    def traces(self) -> list[PlottedRun]:
        from specsim.simulation.tracing.trace import Trace

        if self._replay:
            self._replay()
            self._plotted = self.store.fact("plotted")
        return [
            PlottedRun(point, label, run, kind, Trace.from_bytes(self.store.trace(series, run)))
            for point, label, series, run, kind in self._plotted
        ]

    def __repr__(self) -> str:
        return summary_table.as_text(self, notes=self.notes)

    def _repr_html_(self) -> str:
        return summary_table.as_html(self)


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
