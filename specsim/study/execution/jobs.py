"""Work that may run a plugin's code: how it gets to a worker, and whose fault an error is."""

import pickle
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from sys import modules
from types import FrameType
from typing import Any, Generic, Self, TypeVar

from specsim.bandits.algorithms import AlgorithmError
from specsim.core.code import Plugin
from specsim.core.errors import InputError, PluginError, listing
from specsim.core.libraries import difference, software
from specsim.core.modules import package_checksum
from specsim.core.settings import LabelledKind
from specsim.experiment import Point
from specsim.study.kinds import StudyKind
from specsim.study.storage.records import Record

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Job(Generic[T]):
    """A function of a run's number, or of nothing. Pickled, it takes the user's own code along."""

    work: Callable[..., T]
    plugins: list[Plugin]
    subject: str
    """Such as `plain with seed 3`."""
    carried: list[Plugin]
    """The plugins that the work holds: also those of the scenario's other protocols or policies."""
    seconds: float
    """A first guess of the time for one run."""

    @classmethod
    def of(cls, work: Callable[..., T], point: Point, method: LabelledKind, seconds: float) -> Self:
        at = ", ".join(f"{key}={value}" for key, value in point.values.items())
        subject = f"{method.label} with seed {point.scenario.seed}" + (f" at {at}" if at else "")
        carried = point.plugins(*point.scenario.methods)
        return cls(work, point.plugins(method), subject, carried, seconds)

    def __call__(self, *run: int) -> T:
        try:
            return self.work(*run)
        except Exception as error:
            during = f"in run {run[0]} of {self.subject}" if run else f"in a run of {self.subject}"
            if isinstance(error, AlgorithmError):  # it already names the algorithm or its rule
                raise AlgorithmError(f"{during}, {error}") from error
            if blame := _blame(error, self.plugins, during):
                if isinstance(error, InputError):
                    raise InputError(blame) from error
                raise PluginError(blame, error) from error
            if self.plugins:
                during += f", which uses {listing(each.title for each in self.plugins)}"
            error.add_note(f"This happened {during}.")
            raise

    def __reduce__(self) -> tuple[Any, ...]:
        import cloudpickle

        packages = dict(item for each in self.carried for item in each.packages.items())
        try:
            with _by_value({module for each in self.carried for module in each.modules}):
                pickled = cloudpickle.dumps(vars(self))
        except Exception as error:  # raised here, it would be buried in the pool's own error
            used = listing(each.title for each in self.carried) or self.subject
            problem = f"{used} cannot be sent to a worker ({error}); use one job and no scheduler"
            return partial, (_refuse, problem)
        return _SentJob, (pickled, software(), packages)


def simulator(kind: StudyKind, point: Point, method: LabelledKind) -> Job[Record]:
    subject: tuple[Any, Any] = point.scenario, method  # they are of the kind's own types
    return Job.of(partial(kind.run, *subject), point, method, kind.seconds(*subject))


@dataclass(frozen=True)
class _SentJob:
    """It is unpacked when it is called, since an error in unpickling would end the worker."""

    pickled: bytes
    software: Mapping[str, str]
    packages: Mapping[str, str]

    def __call__(self, *run: int) -> Any:
        return self._job(*run)

    @cached_property
    def _job(self) -> Job[Any]:
        if problem := self._difference():
            raise OSError(f"a worker {problem}; install the same everywhere, and start it again")
        return Job(**pickle.loads(self.pickled))

    def _difference(self) -> str:
        if found := difference(software(), self.software):
            return f"has {found}"
        for package, checksum in self.packages.items():
            try:
                if package_checksum(package) != checksum:
                    return f"has other code in {package} than the program that runs the study"
            except (ImportError, InputError):
                return f"lacks {package}, or imported it before it was changed"
        return ""


def _refuse(problem: str, *_: int) -> None:
    raise InputError(problem)


@contextmanager
def _by_value(names: set[str]) -> Iterator[None]:
    """Meanwhile these modules' code is pickled whole, so a worker needs none of their files."""
    import cloudpickle

    added = [modules[name] for name in names - cloudpickle.list_registry_pickle_by_value()]
    for module in added:
        cloudpickle.register_pickle_by_value(module)
    try:
        yield
    finally:
        for module in added:
            cloudpickle.unregister_pickle_by_value(module)


def _blame(error: BaseException, plugins: list[Plugin], during: str) -> str:
    """Names the plugin whose code was running last. It is empty if none was."""
    where, suspects = "", plugins
    for frame, line in _innermost_first(error):
        function = frame.f_globals.get("__name__"), frame.f_code.co_qualname
        if owners := [each for each in suspects if function in each.functions]:
            where, suspects = where or f"{frame.f_code.co_filename}:{line}", owners
    who = " or ".join(each.title for each in suspects)
    return where and f"{who} raised {type(error).__name__} at {where}, {during}: {error}"


def _innermost_first(error: BaseException) -> list[tuple[FrameType, int]]:
    """SimPy raises a copy of a process's error, with the first one as its cause."""
    earlier = _innermost_first(error.__cause__) if error.__cause__ else []
    return earlier + list(traceback.walk_tb(error.__traceback__))[::-1]
