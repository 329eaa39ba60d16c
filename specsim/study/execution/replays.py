"""Chooses the few runs that get plotted, and simulates them again in detail."""

from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import median, mode

from specsim.experiment import Experiment
from specsim.experiment.scenarios import Selection
from specsim.study.kinds import SelectionStudy
from specsim.study.storage.queries import Sample
from specsim.study.storage.records import Cell
from specsim.study.storage.store import Store

_CANDIDATES = 200
_CHEAP_SECONDS = 2.0


def replay(store: Store, experiment: Experiment, cells: Sequence[Cell]) -> None:
    """At the first point, at the last if that is cheap, and at the first with a failure."""
    from specsim.simulation.tracing.recorder import record_trace

    kind, last = SelectionStudy(), experiment.points[-1].scenario
    if not isinstance(last, Selection):
        return
    points = {0, next((cell.point for cell in cells if _first_failure(store, cell) is not None), 0)}
    if sum(kind.seconds(last, each) for each in last.protocols) < _CHEAP_SECONDS:
        points.add(len(experiment.points) - 1)
    plotted = []
    for point in sorted(points):
        scenario = experiment.points[point].scenario.as_selection("trace")
        for cell, run, why in _chosen(store, [cell for cell in cells if cell.point == point]):
            if not store.trace(cell.series, run):
                trace = record_trace(scenario, scenario.protocol(cell.label), run)
                store.add_trace(cell.series, run, trace.to_bytes())
            plotted.append([point, cell.label, cell.series, run, why])
    store.set_fact("plotted", plotted)


def _chosen(store: Store, cells: Sequence[Cell]) -> Iterator[tuple[Cell, int, str]]:
    typical = _typical(store, cells)
    for cell in cells:
        yield cell, typical, "typical"
        if (failure := _first_failure(store, cell)) is not None:
            yield cell, failure, "failed"


def _first_failure(store: Store, cell: Cell) -> int | None:
    run: int | None = Sample.of(store, cell).with_status("failed").select("min(run)")[0]
    return run


def _typical(store: Store, cells: Sequence[Cell]) -> int:
    """The run in which most protocols end as they usually do, and nearest their median times."""
    unusual: Counter[int] = Counter()
    distance: Counter[int] = Counter()
    for cell in cells:
        first = cell._replace(runs=min(cell.runs, _CANDIDATES))
        rows = list(Sample.of(store, first).read("status", "correct", "duration_s"))
        usual, middle = mode(row[:2] for row in rows), median(row[2] for row in rows)
        for run, row in enumerate(rows):
            unusual[run] += row[:2] != usual
            distance[run] += abs(row[2] - middle) / (middle or 1)
    return min(unusual, key=lambda run: (unusual[run], distance[run]))
