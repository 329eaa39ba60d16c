"""`specsim run`, `audit`, `design`, `report` and `check`."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from specsim.cli.options import (
    Engine,
    EngineChoice,
    ExperimentName,
    FigureStyle,
    Force,
    Formats,
    Fresh,
    Jobs,
    NoReport,
    Out,
    Plugins,
    RunCount,
    Scheduler,
    Seed,
    Settings,
    Style,
    load_experiment,
    overrides,
)

if TYPE_CHECKING:
    from specsim.study import Results

NOTHING_MEETS_THE_TARGET = 3


def run(
    experiment: ExperimentName,
    out: Out = None,
    settings: Settings = None,
    runs: RunCount = None,
    seed: Seed = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    force: Force = False,
    fresh: Fresh = False,
    no_report: NoReport = False,
    formats: Formats = None,
    style: FigureStyle = Style.WIDE,
    plugins: Plugins = None,
    engine: EngineChoice = Engine.AUTO,
) -> None:
    """Run an experiment, or add the runs that its results still lack."""
    from specsim.cli.console import print_note
    from specsim.cli.progress import running
    from specsim.study.execution.engines import Engines
    from specsim.study.execution.experiment import run_experiment
    from specsim.study.storage.folder import default_folder

    loaded = load_experiment(experiment, settings, runs, seed)
    folder = out or default_folder(loaded, print_note)
    with running(jobs, folder, force, scheduler, fresh) as runner:
        results = run_experiment(loaded, runner, Engines(loaded, engine))
        _show(results)
        page = "" if no_report else f"; open {_write_report(results, formats, style)}"
    print_note(f"\nresults are in {folder}{page}")


def audit(
    experiment: ExperimentName,
    out: Out = None,
    settings: Settings = None,
    runs: RunCount = None,
    seed: Seed = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    force: Force = False,
    fresh: Fresh = False,
    no_report: NoReport = False,
    formats: Formats = None,
    style: FigureStyle = Style.WIDE,
    plugins: Plugins = None,
) -> None:
    """Measure what each node, coalition and eavesdropper learns."""
    from specsim.cli.audit_display import show_audit
    from specsim.cli.console import print_note
    from specsim.cli.progress import running
    from specsim.study.execution.audit import run_audit
    from specsim.study.storage.folder import default_folder

    loaded = load_experiment(experiment, settings, runs, seed)
    folder = out or default_folder(loaded, print_note)
    with running(jobs, folder, force, scheduler, fresh) as runner:
        results = run_audit(loaded, runner)
        show_audit(results)
        page = "" if no_report else f"; open {_write_report(results, formats, style)}"
    print_note(f"\nresults are in {folder}{page}")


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
    from specsim.cli.progress import running
    from specsim.designer.families import SearchSpace
    from specsim.designer.runner import run_design
    from specsim.experiment.experiment import read_raw

    space = SearchSpace(read_raw(experiment).changed(overrides(settings, seed=seed)))
    folder = out or Path("results", f"{space.name}-design")
    with running(jobs, folder, False, scheduler, fresh, open_ended=True) as runner:
        found = run_design(space, runner)
        print(found.as_text(console.out.width), flush=True)
        if not no_report:
            from specsim.report.writer import write_design_figure

            write_design_figure(found, _with_png(formats), style)
    winner = f"; the winner is {folder / 'design.yaml'}" if found.winner else ""
    console.print_note(f"\nresults are in {folder}{winner}")
    if found.winner is None:
        raise Exit(NOTHING_MEETS_THE_TARGET)


def report(
    folder: Annotated[Path, Argument(metavar="DIR", help="A folder of results.")],
    formats: Formats = None,
    style: FigureStyle = Style.WIDE,
    label: Annotated[
        list[str] | None, Option(metavar="OLD=NEW", help="Rename this in the figures. Repeatable.")
    ] = None,
) -> None:
    """Draw the figures and the page again from stored results."""
    from specsim.cli.console import print_note
    from specsim.study import read
    from specsim.study.storage.folder import locked

    labels = _renamings(label or [])
    with locked(read(folder).folder or folder, print_note):
        results = read(folder)  # as they are now that nobody else writes
        for note in results.notes:
            print_note(note)
        _show(results)
        if results.audit is not None:
            from specsim.cli.audit_display import show_audit

            print()
            show_audit(results)
        print_note(f"\nopen {_write_report(results, formats, style, labels)}")


def check(
    experiment: ExperimentName,
    settings: Settings = None,
    runs: RunCount = None,
    seed: Seed = None,
    plugins: Plugins = None,
    engine: EngineChoice = Engine.AUTO,
) -> None:
    """Validate an experiment, and estimate its runs, messages and time on its engine."""
    from specsim.core.text import printable
    from specsim.core.units import format_seconds
    from specsim.study.execution.engines import Engines
    from specsim.study.execution.estimate import NoEstimateError, processor_seconds, workload

    loaded = load_experiment(experiment, settings, runs, seed)
    work, most = workload(loaded), "at most " if loaded.runs.until else ""
    print(f"{loaded.name} is valid")
    if loaded.axes:
        print(f"points:   {len(loaded.points):,}")
    print(f"runs:     {most}{work.runs:,}")
    if work.repeats:
        print(f"repeats:  {most}{work.repeats:,} of them are made again without faults")
    if work.messages:
        print(f"messages: {most}{work.messages:,}, if nothing fails")
    for line in Engines(loaded, engine).describe():
        print(f"engine:   {printable(line)}", flush=True)
    try:
        seconds = float(f"{processor_seconds(loaded, engine=engine):.1g}")
        print(f"time:     {most}about {format_seconds(seconds)} on one core")
    except NoEstimateError as reason:
        print(f"time:     cannot tell, since {printable(str(reason))}")


def _renamings(pairs: list[str]) -> dict[str, str]:
    from specsim.core.errors import InputError

    for pair in pairs:
        if "=" not in pair:
            raise InputError(f"--label {pair}: write the name and its new name as OLD=NEW")
    return {old.strip(): new for old, new in (pair.split("=", 1) for pair in pairs)}


def _with_png(formats: Formats) -> list[str]:
    return ["png", *map(str, formats or ())]


def _write_report(
    results: "Results", formats: Formats, style: Style, labels: Mapping[str, str] | None = None
) -> Path:
    from specsim.report import write_report

    assert results.folder is not None
    return write_report(results, results.folder, _with_png(formats), style=style, labels=labels)


def _show(results: "Results") -> None:
    from specsim.cli.console import out
    from specsim.study.analysis.summary_table import as_text

    print(as_text(results, out.width), flush=True)
