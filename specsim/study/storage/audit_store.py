"""Keeps an audit's tables in a results folder, with or without the runs of a study."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from specsim.experiment import Experiment
from specsim.study.analysis.export import write_csv, write_experiment
from specsim.study.results import Results
from specsim.study.storage.folder import Tell, claimed, ignore, remove_audit_tables
from specsim.study.storage.manifest import register_experiment

if TYPE_CHECKING:
    from pandas import DataFrame


def store_audit(
    experiment: Experiment,
    tables: Mapping[str, DataFrame],
    folder: Path,
    force: bool = False,
    finish: Callable[[Results], object] | None = None,
    tell: Tell = ignore,
) -> Results:
    """Replace the folder's audit by these tables, whose names start with `audit`."""
    stored = {name: _plain(table) for name, table in tables.items()}
    with claimed(folder, experiment, force, tell) as store:
        if not store.fact("study") or not store.value("SELECT max(runs) FROM cells"):
            register_experiment(store, experiment, experiment.to_yaml(), runs=0)
            write_experiment(folder, store.fact("study")["yaml"])
        remove_audit_tables(folder, store.fact("audit"))
        with store.transaction():
            keys = (p.key(each) for p in experiment.points for each in p.scenario.methods)
            store.set_fact("audited", [store.series(key) for key in keys])
            store.set_fact("audit", stored)
        for name, (columns, rows) in stored.items():
            write_csv(folder / f"{name}.csv", columns, rows)
        results = Results(store, folder)
        if finish:
            finish(results)
    return results


def _plain(table: DataFrame) -> tuple[list[str], list[list[object]]]:
    split = table.astype(object).where(table.notna(), None).to_dict("split")
    return split["columns"], split["data"]
