"""`specsim design`."""

from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from specsim.cli.options import (
    ExperimentName,
    FigureStyle,
    Formats,
    Fresh,
    Jobs,
    NoReport,
    Plugins,
    Scheduler,
    Seed,
    Settings,
    Style,
    overrides,
    resumable,
)

if TYPE_CHECKING:
    from specsim.designer.result import Design

NOTHING_MEETS_THE_TARGET = 3


def design(
    experiment: ExperimentName,
    out: Annotated[
        Path | None,
        Option(metavar="DIR", help="The folder for the answer (default: results/NAME-design)."),
    ] = None,
    settings: Settings = None,
    seed: Seed = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    fresh: Fresh = False,
    no_report: NoReport = False,
    formats: Formats = None,
    style: FigureStyle = Style.WIDE,
    plugins: Plugins = None,
) -> None:
    """Find the cheapest design that meets an experiment's `design`."""
    from specsim.cli import console
    from specsim.cli.progress import ProgressBar
    from specsim.designer.runner import answer
    from specsim.designer.space import SearchSpace
    from specsim.experiment.experiment import read_raw

    space = SearchSpace(read_raw(experiment).changed(overrides(settings, seed=seed)))
    folder = out or Path("results", f"{space.name}-design")

    def finish(found: "Design") -> None:
        bar.close()
        print(found.as_text(console.out.width), flush=True)
        if not no_report:
            from specsim.report.writer import write_design_figure

            write_design_figure(found, ["png", *map(str, formats or ())], style)
        winner = f"; the winner is {folder / 'design.yaml'}" if found.winner else ""
        console.print_note(f"\nresults are in {folder}{winner}")

    with resumable(fresh), closing(ProgressBar(open_ended=True)) as bar:
        found = answer(space, jobs, folder, scheduler, fresh=fresh, watcher=bar, finish=finish)
    if found.winner is None:
        raise Exit(NOTHING_MEETS_THE_TARGET)
