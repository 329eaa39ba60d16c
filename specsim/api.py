"""`specsim.run` and `specsim.design`: the work and, where it is stored, its figures."""

import os
from collections.abc import Callable
from typing import TypeVar

from specsim import report as reporting
from specsim.core.errors import PluginError
from specsim.core.notes import warn
from specsim.core.text import print_note
from specsim.designer.families import SearchSpace
from specsim.designer.result import Design
from specsim.designer.runner import run_design
from specsim.experiment.config.overrides import Overrides
from specsim.experiment.experiment import Source, load, read_raw
from specsim.study import Results
from specsim.study.execution.experiment import run_experiment
from specsim.study.execution.runner import Runner, Watcher

T = TypeVar("T")


class _Warner(Watcher):
    """A program is told of warnings, and of a wait that would pass for a hang."""

    def notify(self, note: str) -> None:
        warn([note])
        if note.startswith("waiting for "):
            print_note(note)


def run(
    experiment: Source,
    jobs: int | None = None,
    out: str | os.PathLike[str] | None = None,
    force: bool = False,
    scheduler: str | None = None,
    report: bool = True,
    fresh: bool = False,
    engine: str = "auto",
) -> Results:
    """Run an experiment: a path, a bundled name, a dict, or what `load` returned.

    `jobs` is the number of processes: by default all cores, if the study is large enough.
    `scheduler` is the address of a Dask cluster. `out` is a folder to store the results in, or to
    add to; it gets figures and a page unless `report` is false. `force` replaces another
    experiment's results there, and `fresh` makes all runs again. `engine` is `auto`, `simpy` or
    `compiled`, and changes only how long the study takes.
    """
    loaded = load(experiment).current()
    warn(loaded.notes)
    with Runner(jobs, out, force, scheduler, fresh, _Warner()) as runner:
        results = _raising_as_plugins_do(lambda: run_experiment(loaded, runner, engine))
        if report and runner.folder:
            reporting.write_report(results, runner.folder)
    return results


def design(
    experiment: Source,
    jobs: int | None = None,
    out: str | os.PathLike[str] | None = None,
    *,
    overrides: Overrides = (),
    scheduler: str | None = None,
    report: bool = True,
    fresh: bool = False,
    force: bool = False,
) -> Design:
    """Find the cheapest design that meets the experiment's `design`.

    `overrides` are those of `load`, and the other arguments those of `run`. If nothing meets the
    target, the answer's `winner` is None.
    """
    space = SearchSpace(read_raw(experiment).changed(overrides))
    with Runner(jobs, out, force, scheduler, fresh, _Warner()) as runner:
        found = _raising_as_plugins_do(lambda: run_design(space, runner))
        if report and runner.folder:
            from specsim.report.writer import write_design_report

            write_design_report(found)
    return found


def _raising_as_plugins_do(work: Callable[[], T]) -> T:
    try:
        return work()
    except PluginError as error:
        if (raised := error.raised) is None:
            raise
        raised.add_note(str(error))
    raise raised  # callers catch their plugin's own exception
