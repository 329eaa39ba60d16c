"""`runs: {until: ...}`. It checks at fixed numbers of runs, so a resumed study stops alike."""

from collections.abc import Sequence

from specsim.experiment.config.study_keys import Runs
from specsim.study.analysis.statistics import wilson
from specsim.study.storage.queries import Sample
from specsim.study.storage.records import Cell
from specsim.study.storage.store import Store

_MIN_STEP = 20


def next_check(runs: Runs, done: int) -> int:
    """The number of runs at which a point is next checked."""
    return min(runs.most, done + max(_MIN_STEP, done // 8)) if runs.until else runs.most


def unsettled(store: Store, runs: Runs, cells: Sequence[Cell]) -> list[Cell]:
    """The cells of the points that need more. A point's cells stop together, and stay paired."""
    open_points = {
        cell.point
        for cell in cells
        if runs.until and cell.runs < runs.most and _half_width(store, cell) > runs.until
    }
    return [cell for cell in cells if cell.point in open_points]


def _half_width(store: Store, cell: Cell) -> float:
    right = Sample.of(store, cell).correct().count()
    _, low, high = wilson(right, cell.runs)
    return (high - low) / 2
