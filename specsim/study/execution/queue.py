"""The runs that are still to be made, cut into batches of about equal time."""

from collections import deque
from collections.abc import Callable
from statistics import median_low

from specsim.study.execution.chunks import Chunk, ChunkResult
from specsim.study.execution.jobs import Job
from specsim.study.storage.records import Cell, Record

# Long enough to hide the cost of sending a batch, and short enough to lose to a crash.
_BATCH_SECONDS = (0.1, 0.5)
_BATCHES_PER_WORKER = 4
_RUNS_TO_MEASURE = 3

RunSource = Callable[[Cell], Job[Record]]
"""Gives the job that makes a cell's runs."""


class RunQueue:
    """Guesses each run's time, and corrects the guesses for each label by what runs took."""

    def __init__(self) -> None:
        self._waiting: deque[tuple[Cell, range, RunSource]] = deque()
        self._guesses: dict[int, tuple[str, float]] = {}
        self._guessed_left: dict[str, float] = {}
        self._corrections: dict[str, float] = {}

    def __bool__(self) -> bool:
        return bool(self._waiting)

    def add(self, cell: Cell, runs: range, source: RunSource) -> None:
        guess = source(cell).seconds
        self._guesses[cell.series] = cell.label, guess
        self._guessed_left[cell.label] = self._guessed_left.get(cell.label, 0) + guess * len(runs)
        self._waiting.append((cell, runs, source))

    @property
    def seconds(self) -> float:
        corrections = self._corrections
        return sum(left * corrections.get(label, 1) for label, left in self._guessed_left.items())

    def take(self, workers: int) -> list[Chunk]:
        shortest, longest = _BATCH_SECONDS
        room = min(max(self.seconds / (workers * _BATCHES_PER_WORKER), shortest), longest)
        batch: list[Chunk] = []
        while self._waiting and room > 0:
            cell, runs, source = self._waiting.popleft()
            label, guess = self._guesses[cell.series]
            each = guess * self._corrections.get(label, 1)
            count = min(len(runs), int(room / each) + 1)
            if label not in self._corrections:
                count, room = min(count, _RUNS_TO_MEASURE), 0
            batch.append(Chunk(source(cell), cell.series, runs[:count]))
            if runs[count:]:
                self._waiting.appendleft((cell, runs[count:], source))
            self._guessed_left[label] -= count * guess
            room -= count * each
        return batch

    def learn_from(self, computed: ChunkResult) -> None:
        for series, _, records in computed:
            label, guess = self._guesses[series]
            # The median leaves out the imports and compiling that a first run pays for.
            took = median_low(record.fields["cpu_s"] for record in records)
            self._corrections[label] = max(took, 1e-4) / guess
