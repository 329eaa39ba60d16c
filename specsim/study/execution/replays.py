"""Chooses the few runs that get plotted, and plays them again in detail."""

from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import median, mode

from specsim.experiment import Experiment
from specsim.experiment.scenarios import Selection
from specsim.study.analysis.tables import OF_CELL
from specsim.study.execution.estimate import seconds_per_run
from specsim.study.storage.manifest import Cell
from specsim.study.storage.store import Store

_CANDIDATES = 200
_CHEAP_SECONDS = 2.0


def replay(store: Store, experiment: Experiment, cells: Sequence[Cell]) -> None:
    """At the first point, at the last if that is cheap, and at the first with a failure."""
    from specsim.simulation.tracing.recorder import record_trace

    last = experiment.points[-1].scenario
    if not isinstance(last, Selection):
        return
    points = {0, next((cell.point for cell in cells if _failure(store, cell) is not None), 0)}
    if sum(seconds_per_run(last, each) for each in last.protocols) < _CHEAP_SECONDS:
        points.add(len(experiment.points) - 1)
    plotted = []
    for point in sorted(points):
        scenario = experiment.points[point].scenario
        assert isinstance(scenario, Selection)
        for cell, run, kind in _telling(store, [cell for cell in cells if cell.point == point]):
            if not store.value(
                "SELECT 1 FROM traces WHERE series = ? AND run = ?", cell.series, run
            ):
                trace = record_trace(scenario, scenario.protocol(cell.label), run).to_bytes()
                store.execute("INSERT INTO traces VALUES (?, ?, ?)", cell.series, run, trace)
            plotted.append([point, cell.label, cell.series, run, kind])
    store.set_fact("plotted", plotted)


def _telling(store: Store, cells: Sequence[Cell]) -> Iterator[tuple[Cell, int, str]]:
    typical = _typical(store, cells)
    for cell in cells:
        yield cell, typical, "typical"
        if (failure := _failure(store, cell)) is not None:
            yield cell, failure, "failed"


def _typical(store: Store, cells: Sequence[Cell]) -> int:
    """The run in which most protocols end as they usually do, and nearest their median times."""
    unusual: Counter[int] = Counter()
    distance: Counter[int] = Counter()
    query = f"SELECT status, correct, duration_s FROM runs {OF_CELL} ORDER BY run"
    for cell in cells:
        rows = store.execute(query, cell.series, min(cell.runs, _CANDIDATES))
        usual, middle = mode(row[:2] for row in rows), median(row[2] for row in rows)
        for run, row in enumerate(rows):
            unusual[run] += row[:2] != usual
            distance[run] += abs(row[2] - middle) / (middle or 1)
    return min(unusual, key=lambda run: (unusual[run], distance[run]))


def _failure(store: Store, cell: Cell) -> int | None:
    query = f"SELECT run FROM runs {OF_CELL} AND status = 'failed' ORDER BY run LIMIT 1"
    first: int | None = store.value(query, cell.series, cell.runs)
    return first
