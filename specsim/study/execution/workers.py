"""Where batches are computed: here, in local processes, or on a Dask cluster."""

import gc
import multiprocessing
import os
import signal
import threading
import time
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor
from contextlib import ExitStack, closing, contextmanager
from itertools import starmap
from math import inf
from multiprocessing import resource_tracker
from typing import Any, TypeVar

from specsim.core.errors import InputError
from specsim.study.execution.cluster import Cluster
from specsim.study.execution.queue import Computed, RunQueue, compute

T = TypeVar("T")

_WORTH_WORKERS_SECONDS = 3.0
MAX_JOBS = 1024


class Workers(ExitStack):
    """With neither `jobs` nor a `scheduler`, all cores, once there is enough to do."""

    def __init__(
        self, jobs: int | None, scheduler: str | None, notify: Callable[[str], None]
    ) -> None:
        super().__init__()
        if jobs is not None and jobs not in range(1, MAX_JOBS + 1):
            raise InputError(f"jobs is a number from 1 to {MAX_JOBS}; leave it out for all cores")
        self._jobs = jobs and int(jobs)
        self._cluster = (
            None if scheduler is None else self.enter_context(Cluster(scheduler, notify))
        )
        self._parallel: Any = None
        self._count = 1
        # Work that comes in small pieces is worth all cores too, once they add up.
        self._seconds_so_far = 0.0

    def compute(self, queue: RunQueue) -> Generator[Computed, None, None]:
        """Batches come back in order, so the stored runs of a series never have a gap."""
        started = time.monotonic()
        while queue and self._stays_here(queue.seconds):
            yield compute(queue.take(1))
        self._seconds_so_far += time.monotonic() - started
        if queue:
            yield from self.map(compute, self._batches(queue), inf)

    def _stays_here(self, seconds: float) -> bool:
        if self._cluster or self._parallel:
            return False
        if self._jobs:
            return self._jobs == 1
        return seconds + self._seconds_so_far < _WORTH_WORKERS_SECONDS

    def map(
        self, work: Callable[..., T], tasks: Iterable[tuple[Any, ...]], seconds: float
    ) -> Generator[T, None, None]:
        """`work(*task)` for each task, in order. `seconds` is a guess of the time for them all."""
        if self._stays_here(seconds):
            yield from starmap(work, tasks)
            return
        if self._cluster:
            yield from self._cluster.map(work, tasks)
            return
        from joblib import delayed

        parallel = self._parallel or self._start()
        try:
            with ExitStack() as stack:
                with _ctrl_c_held_back():
                    answers = stack.enter_context(closing(parallel(starmap(delayed(work), tasks))))
                yield from answers
        except BrokenExecutor as error:
            raise OSError("a worker was killed, perhaps for lack of memory") from error

    def _batches(self, queue: RunQueue) -> Iterator[tuple[Any, ...]]:
        while queue:
            yield (queue.take(max(1, self._cluster.threads) if self._cluster else self._count),)

    def _start(self) -> Any:
        from joblib import Parallel, cpu_count, parallel_config

        self._count = self._jobs or cpu_count()
        self.enter_context(
            parallel_config("loky", initializer=prepare_worker, inner_max_num_threads=1)
        )
        self.enter_context(warnings.catch_warnings())
        warnings.filterwarnings("ignore", ".*adjusting the input task iterator")
        self._parallel = self.enter_context(
            Parallel(self._count, return_as="generator", batch_size=1)
        )
        return self._parallel


@contextmanager
def _ctrl_c_held_back() -> Iterator[None]:
    """Workers that start meanwhile inherit this, so Ctrl-C cannot break into their imports."""
    if os.name != "posix":
        yield
        return
    resource_tracker.ensure_running()  # starting it later would lift the block
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def prepare_worker() -> None:
    """A local worker leaves Ctrl-C to its parent, and does not outlive it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.freeze()  # loky collects every second, and would walk through all that is imported
    parent = getattr(multiprocessing.parent_process(), "pid", None) or os.getppid()

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    if os.name == "posix":
        threading.Thread(target=watch, daemon=True).start()
