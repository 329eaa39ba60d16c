"""`specsim.run`: a study and, where it is stored, its report."""

import os

from specsim import report as reporting
from specsim import study
from specsim.core.errors import PluginError
from specsim.experiment.experiment import Source


def run(
    experiment: Source,
    jobs: int | None = None,
    out: str | os.PathLike[str] | None = None,
    force: bool = False,
    scheduler: str | None = None,
    report: bool = True,
    fresh: bool = False,
) -> study.Results:
    """Run an experiment: a path, a bundled name, a dict, or what `load` returned.

    `jobs` is the number of processes: by default all cores, if the study is large enough.
    `scheduler` is the address of a Dask cluster. `out` is a folder to store the results in, or to
    add to; it gets figures and a page unless `report` is false. `force` replaces another
    experiment's results there, and `fresh` makes all runs again.
    """

    def finish(results: study.Results) -> None:
        if report and results.folder:
            reporting.write_report(results, results.folder)

    try:
        return study.run(experiment, jobs, out, force, scheduler, fresh=fresh, finish=finish)
    except PluginError as error:
        if (raised := error.raised) is None:
            raise
        raised.add_note(str(error))
    raise raised  # callers catch their plugin's own exception
