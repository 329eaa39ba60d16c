"""The tables of a study as columns and a stream of rows, for DataFrames and CSV files alike."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from specsim.core.libraries import as_text
from specsim.protocols.costs import OPERATIONS
from specsim.simulation.outcome import SelectionRecord
from specsim.study.analysis.metrics import OF_NODES
from specsim.study.analysis.statistics import mean_interval
from specsim.study.analysis.stored_study import StoredStudy
from specsim.study.storage import records
from specsim.study.storage.queries import Sample
from specsim.study.storage.records import Cell

Rows = Iterable[Sequence[Any]]
Table = tuple[list[str], Rows]

_COSTS = [name for name, metric in OF_NODES.items() if not metric.optional]
_ENERGY = [name for name, metric in OF_NODES.items() if metric.optional]


def runs(study: StoredStudy) -> Table:
    metrics = [each for each in study.metrics.values() if each.source]
    unmeasured = {each.name for each in metrics if each.optional}
    for cell in study.cells:
        unmeasured -= Sample.of(study.store, cell).measured(*unmeasured)
    fields = ["version", *(each.name for each in metrics if each.name not in unmeasured)]
    booleans = [fields.index(it.name) for it in metrics if it.is_boolean and it.name in fields]
    seeds, in_format_1 = [] if "seed" in study.axes else ["seed"], as_text(study.versions)

    def rows(cell: Cell) -> Rows:
        seed = [study.points[cell.point].scenario.seed] if seeds else []
        for run, *row, libraries in Sample.of(study.store, cell).read("run", *fields, "libraries"):
            for place in booleans:
                row[place] = None if row[place] is None else bool(row[place])
            yield [run, *seed, *row, libraries or in_format_1]

    return _table(study, ["run", *seeds, *fields, "libraries"], rows)


def engines(study: StoredStudy) -> Table:
    """It is no column of `runs`, since it can change when a run is repeated."""

    def rows(cell: Cell) -> Rows:
        return () if study.has_policies else Sample.of(study.store, cell).read("run", "engine")

    return _table(study, ["run", "engine"], rows)


def rounds(study: StoredStudy) -> Table:
    def rows(cell: Cell) -> Rows:
        channels = study.points[cell.point].names
        for run, times, gone in study.store.details(cell, "run", "rounds", "rejections"):
            for number, round_ in enumerate(records.rounds_in(times, gone, channels), 1):
                yield [run, number, *round_]

    return _table(study, ["run", "round", "start_s", "end_s", "active", "rejected"], rows)


def selections(study: StoredStudy) -> Table:
    """Only runs with `use` have any, and none of format 1 or 2."""

    def rows(cell: Cell) -> Rows:
        for run, stored in study.store.details(cell, "run", "selections"):
            for each in records.selections_in(stored):
                own = each._asdict() | {"selected": "|".join(each.selected) or None}
                yield [run, *own.values()]

    return _table(study, ["run", *SelectionRecord._fields], rows)


def nodes(study: StoredStudy) -> Table:
    """A protocol's own operations get columns after the built-in ones."""
    means = {cell: node_means(study, cell) for cell in study.cells}
    found = (name for by_node in means.values() for own in by_node.values() for name in own)
    absent = dict.fromkeys([*_COSTS, *OPERATIONS, *found], 0.0)
    if any(point.scenario.energy for point in study.points):
        absent |= dict.fromkeys(_ENERGY, np.nan)
    names = sorted(absent, key=lambda name: name in _ENERGY)

    def rows(cell: Cell) -> Rows:
        for node, own in means[cell].items():
            yield [*node, *(own.get(name, absent[name]) for name in names)]

    return _table(study, ["node", "role", *names], rows)


def node_means(study: StoredStudy, cell: Cell) -> dict[tuple[str, str], dict[str, float]]:
    """What each node sends, spends and computes in a mean run, by its name and role."""
    totals: dict[tuple[str, str], dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for (costs,) in study.store.details(cell, "costs"):
        for cost in records.costs_in(costs):
            total = totals[cost.node, cost.role]
            amounts = ((name, getattr(cost, name)) for name in _COSTS)
            for name, amount in (*amounts, *cost.operations.items()):
                total[name] += amount
    if study.points[cell.point].scenario.energy:
        for total in totals.values():
            total |= dict.fromkeys(_ENERGY, 0.0)
        for (energy,) in study.store.details(cell, "energy"):
            for spent in records.energy_in(energy):
                for name in _ENERGY:
                    totals[spent.node, spent.role][name] += getattr(spent, name)
    return {
        node: {name: amount / cell.runs for name, amount in total.items()}
        for node, total in totals.items()
    }


def curves(study: StoredStudy) -> Table:
    def rows(cell: Cell) -> Rows:
        slots = mean = squares = np.zeros(int(study.has_policies))
        for run, stored in study.store.details(cell, "run", "curve"):
            slots, regret = records.curve_in(stored)
            step = regret - mean  # Welford's update
            mean = mean + step / (run + 1)
            squares = squares + step * (regret - mean)
        spread = np.sqrt(squares / (cell.runs - 1 or np.nan))
        for slot, centre, std in zip(slots, mean.tolist(), spread.tolist(), strict=True):
            yield [int(slot), centre, std, *mean_interval(centre, std, cell.runs)[1:]]

    return _table(study, ["slot", "mean", "std", "low", "high"], rows)


def summary(study: StoredStudy) -> Table:
    found = study.summaries
    names = list(dict.fromkeys(name for row in found.values() for name in row))
    return _table(study, names, lambda cell: [[found[cell].get(name, np.nan) for name in names]])


def _table(study: StoredStudy, names: Sequence[str], rows_of: Callable[[Cell], Rows]) -> Table:
    """The rows of each cell that has runs, after its swept values and its label."""

    def rows() -> Rows:
        for cell in (cell for cell in study.cells if cell.runs):
            values = study.points[cell.point].values
            lead = [*(values[key] for key in study.axes), cell.label]
            yield from ([*lead, *row] for row in rows_of(cell))

    # A finding that bears the name of a swept key, such as `liars`, is told apart from it.
    own = (f"{name}_found" if name in study.axes else name for name in names)
    return [*study.axes, study.method_column, *own], rows()
