"""`runs: {until: ...}`. It looks only at set numbers of runs, so any study stops alike."""

from collections.abc import Sequence

from specsim.experiment.config.study_keys import Runs
from specsim.study.analysis.statistics import wilson
from specsim.study.analysis.tables import OF_CELL
from specsim.study.storage.manifest import Cell
from specsim.study.storage.store import Store

_LEAST_STEP = 20


def next_look(runs: Runs, done: int) -> int:
    """The number of runs at which a point is next looked at."""
    return min(runs.most, done + max(_LEAST_STEP, done // 8)) if runs.until else runs.most


def unsettled(store: Store, runs: Runs, cells: Sequence[Cell]) -> list[Cell]:
    """The cells of the points that need more. A point's cells stop together, and stay paired."""
    open_points = {
        cell.point
        for cell in cells
        if runs.until and cell.runs < runs.most and _half_width(store, cell) > runs.until
    }
    return [cell for cell in cells if cell.point in open_points]


def _half_width(store: Store, cell: Cell) -> float:
    right = store.value(f"SELECT sum(correct) FROM runs {OF_CELL}", cell.series, cell.runs)
    _, low, high = wilson(right, cell.runs)
    return (high - low) / 2
