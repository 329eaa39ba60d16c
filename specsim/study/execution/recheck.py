"""Whether runs that other software stored are still what this experiment gives.

A corrected reader or an upgraded library changes runs, and leaves their settings and keys as
they were. So such runs are not trusted until their channels and a sample of them agree.
"""

from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from math import isclose
from pathlib import Path
from typing import Any, NamedTuple

from specsim.core.libraries import as_text, libraries
from specsim.core.version import __version__
from specsim.experiment import Experiment, Point
from specsim.study.execution.chunks import Chunk, compute
from specsim.study.execution.jobs import Job, simulator
from specsim.study.execution.workers import Workers
from specsim.study.kinds import kind_of
from specsim.study.storage.folder import Notify, claimed
from specsim.study.storage.manifest import StoredPoint
from specsim.study.storage.records import Record
from specsim.study.storage.store import Store

_SAMPLE_SECONDS = 2.0
_SHORTEST_RUN_SECONDS = 1e-3
_NOT_COMPARED = {"cpu_s", "version", "libraries", "reason", "guarantee"}  # the last two are prose


class _Doubtful(NamedTuple):
    """A series that was begun by another version of specsim, or with other libraries."""

    series: int
    point: Point
    job: Job[Record]
    maker: str
    seconds: float
    """A guess for one run on SimPy. The compiled engine may have made the stored ones."""


@contextmanager
def rechecked(
    folder: Path, experiment: Experiment, force: bool, fresh: bool, workers: Workers, notify: Notify
) -> Iterator[Store]:
    """The folder's store, `claimed`, once its runs agree. Later commands need not look again."""

    def why_outdated(store: Store) -> str:
        return why_runs_differ(store, experiment, experiment.points, workers)

    with claimed(folder, experiment, force, fresh, notify, why_outdated) as store:
        if agreeing := [each.series for each in _doubtful(store, experiment, experiment.points)]:
            store.set_fact(_agreement(), [*(store.fact(_agreement()) or ()), *agreeing])
            notify("other versions made the stored runs; a sample was made again, and agrees")
        yield store


def why_runs_differ(
    store: Store, experiment: Experiment, points: Iterable[Point], workers: Workers
) -> str:
    """The first difference between the stored runs of these points and today's. It only reads."""
    doubtful = list(_doubtful(store, experiment, points))
    for each, difference in _differences(store, doubtful, workers) if doubtful else ():
        return f"was made with {each.maker}, and the same experiment now differs: {difference}"
    return ""


def _agreement() -> str:
    return f"agrees with specsim {__version__}, {as_text(libraries())}"


def _doubtful(store: Store, experiment: Experiment, points: Iterable[Point]) -> Iterator[_Doubtful]:
    kind, agreeing = kind_of(experiment), set(store.fact(_agreement()) or ())
    makers = {
        first["digest"]: (first["series"], maker)
        for first in store.first_runs()
        if first["series"] not in agreeing and (maker := _other_maker(first))
    }
    for point in points if makers else ():
        for method in point.scenario.methods:
            if found := makers.pop(point.key(method), None):
                job, seconds = simulator(kind, point, method), kind.seconds(point.scenario, method)
                yield _Doubtful(found[0], point, job, found[1], seconds)


def _other_maker(run: dict[str, Any]) -> str:
    if run["version"] != __version__:
        return f"specsim {run['version']}"
    return "" if (used := run.get("libraries")) in (None, as_text(libraries())) else used


def _differences(
    store: Store, doubtful: list[_Doubtful], workers: Workers
) -> Iterator[tuple[_Doubtful, str]]:
    described = store.points()
    places = {cell.series: cell.point for cell in store.cells()}
    for place, each in {places.get(each.series): each for each in doubtful}.items():
        if place is not None:  # the store describes only the points of its latest command
            stored = StoredPoint.from_bytes(described[place])
            yield from ((each, text) for text in _in_channels(stored, each.point))

    chunks, seconds = [], 0.0
    for each in doubtful:
        one = max(store.mean_cpu_seconds(each.series), each.seconds, _SHORTEST_RUN_SECONDS)
        count = min(max(1, int(_SAMPLE_SECONDS / len(doubtful) / one)), store.count(each.series))
        chunks.append(Chunk(each.job, each.series, range(count)))
        seconds += count * one
    with closing(workers.map(compute, (([chunk],) for chunk in chunks), seconds)) as answers:
        for each, [(series, runs, records)] in zip(doubtful, answers, strict=True):
            for run, record in zip(runs, records, strict=True):
                for text in _in_fields(store.run(series, run), record.fields):
                    yield each, f"in run {run} of {each.job.subject}, {text}"


def _in_channels(stored: StoredPoint, point: Point) -> Iterator[str]:
    spectrum = point.scenario.spectrum
    yield from _changed("the number of channels", len(stored.names), len(spectrum.names))
    yield from _changed("the slot in seconds", stored.slot, float(point.scenario.slot))
    for then, now in zip(stored.names, spectrum.names, strict=False):
        yield from _changed("the name of a channel", then, now)
    for name, idle, mean in zip(stored.names, stored.means, spectrum.means.tolist(), strict=False):
        yield from _changed(f"the idle fraction of {name}", idle, mean)


def _in_fields(stored: dict[str, Any], made: dict[str, Any]) -> Iterator[str]:
    for name, value in made.items():
        if name not in _NOT_COMPARED and stored.get(name) is not None:
            yield from _changed(f"`{name}`", stored[name], value)


def _changed(what: str, then: Any, now: Any) -> Iterator[str]:
    """Machines may round the last digits otherwise."""
    if isinstance(then, float) and now is not None:
        if not isclose(then, now, rel_tol=1e-9, abs_tol=1e-12):
            yield f"{what} was {then:.6g}, and is {now:.6g}"
    elif then != now:
        yield f"{what} was {then!s:.60}, and is {now!s:.60}"
