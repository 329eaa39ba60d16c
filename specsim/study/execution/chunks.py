"""What a worker does. A chunk carries its scenario's loaded channels, so it needs no file."""

from collections.abc import Callable, Sequence
from time import thread_time
from typing import NamedTuple

from specsim.core.libraries import as_text, libraries
from specsim.core.version import __version__
from specsim.study.storage.records import Record

Simulator = Callable[[int], Record]
"""Makes the run of a given number. It must be possible to pickle it."""


class Chunk(NamedTuple):
    """Consecutive runs of one series."""

    simulator: Simulator
    series: int
    runs: range


ChunkResult = list[tuple[int, range, list[Record]]]


def compute(batch: Sequence[Chunk]) -> ChunkResult:
    return [(series, runs, [timed_run(job, run) for run in runs]) for job, series, runs in batch]


def timed_run(simulator: Simulator, run: int) -> Record:
    started = thread_time()
    record = simulator(run)
    record.fields.setdefault("cpu_s", thread_time() - started)
    record.fields.update(version=__version__, libraries=as_text(libraries()))
    return record
