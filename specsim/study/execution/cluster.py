"""A Dask cluster, whose workers may come and go."""

import logging
import pickle
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from importlib import import_module
from itertools import islice
from time import monotonic
from typing import Any, TypeVar

from specsim.core.errors import InputError

T = TypeVar("T")

_CONNECT_SECONDS = 10
_ANSWER_SECONDS = 60
_COUNT_EVERY_SECONDS = 0.5
_TASKS_PER_THREAD = 4
_SAME_EVERYWHERE = "install the same versions and plugins on every machine"


class Cluster(ExitStack):
    """What goes wrong with the cluster itself is an OSError of one line."""

    def __init__(self, address: str, notify: Callable[[str], None]) -> None:
        super().__init__()
        self._address, self._notify = address, notify
        self._threads: dict[str, int] | None = None
        self._counted_at = -_COUNT_EVERY_SECONDS
        self._client = self.enter_context(_connected(address))

    @property
    def threads(self) -> int:
        """How many tasks the cluster could work on when its workers were last counted."""
        return sum((self._threads or {}).values())

    def map(
        self, work: Callable[..., T], tasks: Iterable[tuple[Any, ...]]
    ) -> Generator[T, None, None]:
        """`work(*task)` for each task, in order. A task is drawn only once there is room for it."""
        import cloudpickle
        from distributed import KilledWorker

        remote, waiting = _remote_call(), iter(tasks)
        futures: deque[Any] = deque()
        while True:
            with self._scheduler_needed():
                self._count_workers()
                room = max(1, self.threads) * _TASKS_PER_THREAD - len(futures)
                for task in islice(waiting, max(0, room)):
                    call = cloudpickle.dumps((work, task))
                    futures.append(self._client.submit(remote, call, pure=False))
                if not futures:
                    return
                try:
                    error = futures[0].exception(timeout=_COUNT_EVERY_SECONDS)
                    answer = b"" if error else futures[0].result(timeout=_ANSWER_SECONDS)
                except TimeoutError:
                    continue
            if isinstance(error, CancelledError):
                raise self._lost() from error
            if isinstance(error, KilledWorker):
                raise OSError("several workers died on the same runs, perhaps for lack of memory")
            if isinstance(error, ImportError):
                raise OSError(f"a worker cannot make these runs: {error}; {_SAME_EVERYWHERE}")
            if error:
                raise error
            futures.popleft()
            yield pickle.loads(answer)

    def _count_workers(self) -> None:
        if monotonic() - self._counted_at < _COUNT_EVERY_SECONDS:
            return
        before = self._threads
        self._threads = self._client.nthreads(callback_timeout=_ANSWER_SECONDS)
        self._counted_at = monotonic()
        if self._threads == before:
            return
        self._compare_dask_versions()
        if not self._threads:
            self._notify(f"waiting for a worker; start one with `dask worker {self._address}`")
        elif before == {}:
            self._notify("a worker has joined")

    def _compare_dask_versions(self) -> None:
        """Dask only warns of these, and later fails in ways that do not name the cause."""
        from distributed.versions import get_versions

        here, scheduler = _dask_versions(get_versions()), self._client.scheduler
        ask = partial(self._client.sync, callback_timeout=_ANSWER_SECONDS)
        workers = ask(scheduler.broadcast, msg={"op": "versions"}, on_error="ignore")
        machines = {f"the worker {name}": each for name, each in workers.items()}
        for machine, reported in ({"the scheduler": ask(scheduler.versions)} | machines).items():
            for name, version in _dask_versions(reported).items():
                if version != here[name]:
                    raise _MismatchError(
                        f"{machine} has {name} {version}, and this machine has {here[name]}; "
                        f"{_SAME_EVERYWHERE}"
                    )

    @contextmanager
    def _scheduler_needed(self) -> Iterator[None]:
        try:
            yield
        except _MismatchError:
            raise
        except Exception as error:
            if isinstance(error, OSError | CancelledError) or self._client.status != "running":
                raise self._lost() from error
            raise

    def _lost(self) -> OSError:
        return OSError(f"the connection to the scheduler at '{self._address}' was lost")


class _MismatchError(OSError):
    """A machine of the cluster has other software than this one."""


@contextmanager
def _connected(address: str) -> Iterator[Any]:
    """Dask's own log and warnings are held back meanwhile, since they repeat our errors."""
    try:
        from distributed import Client
        from distributed.versions import VersionMismatchWarning
    except ImportError as error:
        raise InputError("a scheduler needs Dask; install specsim-dsa[dask]") from error
    if not address.strip():
        raise InputError("the scheduler's address is blank; write it like tcp://HOST:8786")
    with warnings.catch_warnings(), ExitStack() as stack:
        warnings.simplefilter("ignore", VersionMismatchWarning)
        for log in map(logging.getLogger, ("distributed", "distributed.client")):
            stack.callback(log.setLevel, log.level)
            log.setLevel(logging.CRITICAL)
        try:
            client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"no Dask scheduler answers at '{address}': {error}") from error
        try:
            yield client
        finally:
            with suppress(OSError):
                client.close()


def _dask_versions(reported: dict[str, Any]) -> dict[str, str]:
    packages = reported["packages"]
    return {"Python": ".".join(packages["python"].split(".")[:2]), "Dask": packages["distributed"]}


def _remote_call() -> Callable[[bytes], bytes]:
    """A nested function travels by value, so it runs on a worker with any specsim, or none.

    Where the work can be unpacked, its jobs compare the worker's versions with their own.
    """

    def call(pickled: bytes) -> bytes:
        try:
            work, task = pickle.loads(pickled)
        except Exception as error:
            raise ImportError(error) from error
        answer: bytes = import_module("cloudpickle").dumps(work(*task))
        return answer

    return call
