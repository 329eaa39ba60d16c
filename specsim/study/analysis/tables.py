"""The tables of a study as columns and a stream of rows, for DataFrames and CSV files alike."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, get_args

import numpy as np

from specsim.protocols.costs import Operation
from specsim.study.analysis.statistics import mean_interval
from specsim.study.storage import records
from specsim.study.storage.manifest import Cell

if TYPE_CHECKING:
    from specsim.study.results import Results

Rows = Iterator[Sequence[Any]]
Table = tuple[list[str], Rows]

OF_CELL = "WHERE series = ? AND run < ?"
_COSTS = ("messages", "retransmissions", "bytes", "compute_s")


def runs(results: Results) -> Table:
    fields: tuple[str, ...] = records.LEARNING_FIELDS
    if not results.learning:
        uses = any("use" in point.settings for point in results.points)
        fields = (*records.SELECTION_FIELDS, *(records.USAGE_FIELDS if uses else ()))
    names = ["run", *([] if "seed" in results.axes else ["seed"]), "version", *fields]
    booleans = [place for place, name in enumerate(names) if name in records.BOOLEAN_FIELDS]

    def rows() -> Rows:
        for cell, lead in _cells(results):
            seed = str(int(results.points[cell.point].settings["seed"]))
            selected = ", ".join(seed if name == "seed" else name for name in names)
            for row in map(list, _select(results, cell, selected, "runs")):
                for place in booleans:
                    row[place] = bool(row[place])
                yield lead + row

    return _columns(results, names), rows()


def rounds(results: Results) -> Table:
    def rows() -> Rows:
        for cell, lead in () if results.learning else _cells(results):
            channels = results.points[cell.point].names
            for run, times, gone in _select(results, cell, "run, rounds, rejections", "details"):
                for number, round_ in enumerate(records.rounds_in(times, gone, channels), 1):
                    yield [*lead, run, number, *round_]

    return _columns(results, ["run", "round", "start_s", "end_s", "active", "rejected"]), rows()


def nodes(results: Results) -> Table:
    names = [*_COSTS, *get_args(Operation)]

    def rows() -> Rows:
        for cell, lead in () if results.learning else _cells(results):
            totals: dict[tuple[str, str], dict[str, float]] = defaultdict(
                lambda: defaultdict(float)
            )
            for (costs,) in _select(results, cell, "costs", "details"):
                for cost in records.costs_in(costs):
                    total = totals[cost.node, cost.role]
                    for name, amount in (*zip(_COSTS, cost[2:6], strict=True), *cost[6].items()):
                        total[name] += amount
            for node, total in totals.items():
                yield [*lead, *node, *(total[name] / cell.runs for name in names)]

    return _columns(results, ["node", "role", *names]), rows()


def curves(results: Results) -> Table:
    def rows() -> Rows:
        for cell, lead in _cells(results) if results.learning else ():
            slots = mean = squares = np.zeros(1)
            for run, stored in _select(results, cell, "run, curve", "details"):
                slots, regret = records.curve_in(stored)
                step = regret - mean  # Welford's update
                mean = mean + step / (run + 1)
                squares = squares + step * (regret - mean)
            spread = np.sqrt(squares / (cell.runs - 1 or np.nan))
            for slot, centre, std in zip(slots, mean.tolist(), spread.tolist(), strict=True):
                yield [*lead, int(slot), centre, std, *mean_interval(centre, std, cell.runs)[1:]]

    return _columns(results, ["slot", "mean", "std", "low", "high"]), rows()


def summary(results: Results) -> Table:
    found = results.summaries
    names = list(dict.fromkeys(name for row in found.values() for name in row))
    rows = (
        lead + [found[cell].get(name, np.nan) for name in names] for cell, lead in _cells(results)
    )
    return _columns(results, names), rows


def _columns(results: Results, names: Sequence[str]) -> list[str]:
    """A finding that bears the name of a swept key, such as `liars`, is told apart from it."""
    own = (f"{name}_found" if name in results.axes else name for name in names)
    return [*results.axes, results.method_column, *own]


def _cells(results: Results) -> Iterator[tuple[Cell, list[Any]]]:
    for cell in results.cells:
        if cell.runs:
            values = results.points[cell.point].values
            yield cell, [*(values[key] for key in results.axes), cell.label]


def _select(results: Results, cell: Cell, columns: str, table: str) -> Iterator[Any]:
    query = f"SELECT {columns} FROM {table} {OF_CELL} ORDER BY run"
    return results.store.rows(query, cell.series, cell.runs)
