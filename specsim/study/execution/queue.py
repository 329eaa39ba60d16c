"""The runs that are still to be made, cut into batches of about equal time."""

from collections import defaultdict, deque
from collections.abc import Callable
from statistics import median_low
from time import thread_time

from specsim.core.libraries import as_text, libraries
from specsim.core.version import __version__
from specsim.study.execution.jobs import Job
from specsim.study.storage.records import Cell, Record

# Long enough to hide the cost of sending a batch, and short enough to lose to a crash.
_BATCH_SECONDS = (0.1, 0.5)
_BATCHES_PER_WORKER = 4
_RUNS_TO_MEASURE = 3

RunSource = Callable[[Cell], Job[Record]]
"""Gives the job that makes a cell's runs. It carries its channels, so a worker needs no file."""
Batch = list[tuple[Cell, range, Job[Record]]]
Computed = list[tuple[Cell, range, list[Record]]]


def compute(batch: Batch) -> Computed:
    """What a worker does."""
    return [(cell, runs, [timed_run(job, run) for run in runs]) for cell, runs, job in batch]


def timed_run(job: Job[Record], run: int) -> Record:
    started = thread_time()
    record = job(run)
    record.fields.setdefault("cpu_s", thread_time() - started)
    record.fields.update(version=__version__, libraries=as_text(libraries()))
    return record


class RunQueue:
    """Guesses each run's time, and corrects the guesses for each label by what runs took."""

    def __init__(self) -> None:
        self._waiting: deque[tuple[Cell, range, RunSource]] = deque()
        self._guesses: dict[int, float] = {}
        self._guessed_left: dict[str, float] = defaultdict(float)
        self._corrections: dict[str, float] = {}

    def __bool__(self) -> bool:
        return bool(self._waiting)

    def add(self, cell: Cell, runs: range, source: RunSource) -> None:
        guess = self._guesses[cell.series] = source(cell).seconds
        self._guessed_left[cell.label] += guess * len(runs)
        self._waiting.append((cell, runs, source))

    @property
    def seconds(self) -> float:
        corrections = self._corrections
        return sum(left * corrections.get(label, 1) for label, left in self._guessed_left.items())

    def take(self, workers: int) -> Batch:
        shortest, longest = _BATCH_SECONDS
        room = min(max(self.seconds / (workers * _BATCHES_PER_WORKER), shortest), longest)
        batch: Batch = []
        while self._waiting and room > 0:
            cell, runs, source = self._waiting.popleft()
            guess = self._guesses[cell.series]
            each = guess * self._corrections.get(cell.label, 1)
            count = min(len(runs), int(room / each) + 1)
            if cell.label not in self._corrections:
                count, room = min(count, _RUNS_TO_MEASURE), 0
            batch.append((cell, runs[:count], source(cell)))
            if runs[count:]:
                self._waiting.appendleft((cell, runs[count:], source))
            self._guessed_left[cell.label] -= count * guess
            room -= count * each
        return batch

    def learn_from(self, computed: Computed) -> None:
        for cell, _, records in computed:
            # The median leaves out the imports and compiling that a first run pays for.
            took = median_low(record.fields["cpu_s"] for record in records)
            self._corrections[cell.label] = max(took, 1e-4) / self._guesses[cell.series]
