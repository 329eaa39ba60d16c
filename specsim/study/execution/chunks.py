"""What a worker does. A chunk carries its scenario's loaded channels, so it needs no file."""

from collections.abc import Sequence
from time import thread_time
from typing import NamedTuple

from specsim.core.libraries import as_text, libraries
from specsim.core.version import __version__
from specsim.study.execution.jobs import Job
from specsim.study.storage.records import Record


class Chunk(NamedTuple):
    """Consecutive runs of one series."""

    job: Job[Record]
    series: int
    runs: range


ChunkResult = list[tuple[int, range, list[Record]]]


def compute(batch: Sequence[Chunk]) -> ChunkResult:
    return [(series, runs, [timed_run(job, run) for run in runs]) for job, series, runs in batch]


def timed_run(job: Job[Record], run: int) -> Record:
    started = thread_time()
    record = job(run)
    record.fields.setdefault("cpu_s", thread_time() - started)
    record.fields.update(version=__version__, libraries=as_text(libraries()))
    return record
