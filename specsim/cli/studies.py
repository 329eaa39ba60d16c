"""`specsim run`, `audit`, `design`, `report` and `check`."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option

from specsim.cli import options
from specsim.cli.options import StudyOptions, overrides, with_study_options
from specsim.core.choices import Engine, Style
from specsim.core.errors import InputError
from specsim.core.text import print_note, printable

if TYPE_CHECKING:
    from specsim.designer.result import Answer
    from specsim.experiment import Experiment
    from specsim.study import Results
    from specsim.study.execution.runner import Runner

NOTHING_MEETS_THE_TARGET = 3


@with_study_options
def run(
    study: StudyOptions, runs: options.RunCount = None, engine: options.EngineChoice = Engine.AUTO
) -> None:
    """Run an experiment, or add the runs that its results still lack."""
    from specsim.study.execution.experiment import run_experiment

    loaded = _load(study.experiment, overrides(study.settings, runs=runs, seed=study.seed))
    carry_out(partial(run_experiment, engine=engine), show_summary, study, loaded)


@with_study_options
def audit(study: StudyOptions, runs: options.RunCount = None) -> None:
    """Measure what each node, coalition and eavesdropper learns."""
    from specsim.cli.audit_display import show_audit
    from specsim.study.execution.audit import run_audit

    loaded = _load(study.experiment, overrides(study.settings, runs=runs, seed=study.seed))
    carry_out(run_audit, show_audit, study, loaded)


def carry_out(
    work: "Callable[[Experiment, Runner], Results]",
    show: "Callable[[Results], None]",
    study: StudyOptions,
    loaded: "Experiment",
) -> None:
    from specsim.cli.progress import running
    from specsim.study.storage.folder import default_folder

    folder = study.out or default_folder(loaded, print_note)
    with running(study, folder) as runner:
        show(results := work(loaded, runner))
        page = None if study.no_report else _write_report(results, study.formats, style=study.style)
    print_note(f"\nresults are in {folder}" + (f"; open {page}" if page else ""))


@with_study_options
def design(study: StudyOptions) -> None:
    """Find the cheapest design that meets an experiment's `design`."""
    from specsim.cli.console import out
    from specsim.cli.progress import running
    from specsim.designer.families import SearchSpace
    from specsim.designer.folder import default_folder
    from specsim.designer.runner import run_design
    from specsim.experiment.experiment import read_raw

    changes = overrides(study.settings, seed=study.seed)
    space = SearchSpace(read_raw(study.experiment).changed(changes))
    folder = study.out or default_folder(space.name, print_note)
    with running(study, folder, open_ended=True) as runner:
        found = run_design(space, runner)
        print(found.as_text(out.width), flush=True)
        page = None if study.no_report else _write_design(found, study.formats, style=study.style)
    winner = f"; the winner is {folder / 'design.yaml'}" if found.winner else ""
    print_note(f"\nresults are in {folder}{winner}" + (f"; open {page}" if page else ""))
    if found.winner is None:
        raise Exit(NOTHING_MEETS_THE_TARGET)


def report(
    folder: Annotated[Path, Argument(metavar="DIR", help="A folder of results.")],
    formats: options.Formats = None,
    style: options.FigureStyle = Style.WIDE,
    label: Annotated[
        list[str] | None, Option(metavar="OLD=NEW", help="Rename this in the figures. Repeatable.")
    ] = None,
    panels: Annotated[
        list[str] | None,
        Option(metavar="NAMES", help="Draw only these panels, in the figures that have them."),
    ] = None,
    log: Annotated[
        bool, Option("--log", help="Draw sweeps and error rates on a logarithmic axis.")
    ] = False,
) -> None:
    """Draw the figures and the page again from stored results, or from a design's folder."""
    from specsim.cli.console import out
    from specsim.designer.folder import holds_design, read_answer
    from specsim.study import read
    from specsim.study.storage.folder import as_folder, locked
    from specsim.study.storage.store import STORE_NAME

    look: dict[str, Any] = {"style": style, "labels": _renamings(label or [])}
    has_runs = ((folder := as_folder(folder)) / STORE_NAME).exists()
    if holds_design(folder):
        if (panels or log) and not has_runs:
            raise InputError("--panels and --log do not apply to the figure of a design")
        with locked(folder, print_note):
            answer = read_answer(folder)
            print(answer.as_text(out.width, answer.notes), flush=True)
            print_note(f"\nopen {_write_design(answer, formats, check=not has_runs, **look)}")
        if not has_runs:
            return
        print()
    # A panel such as `budget=200, deadline=1s` has commas of its own.
    names = [it for each in panels or () for it in ([each] if "=" in each else each.split(","))]
    with locked(read(folder).folder or folder, print_note):
        results = read(folder)  # as they are now that nobody else writes
        for note in results.notes:
            print_note(note)
        if results.summaries or not results.audit_rows:
            show_summary(results)
        if results.audit_rows:
            from specsim.cli.audit_display import show_audit

            print(end="\n" * bool(results.summaries))
            show_audit(results)
        print_note(f"\nopen {_write_report(results, formats, panels=names, log=log, **look)}")


def check(
    experiment: options.ExperimentName,
    settings: options.Settings = None,
    runs: options.RunCount = None,
    seed: options.Seed = None,
    plugins: options.Plugins = None,
    engine: options.EngineChoice = Engine.AUTO,
) -> None:
    """Validate an experiment, and estimate its runs, messages and time on its engine."""
    from specsim.core.units import format_seconds
    from specsim.study.execution.estimate import NoEstimateError, Workload

    loaded = _load(experiment, overrides(settings, runs=runs, seed=seed))
    work, most = Workload(loaded, engine), "at most " if loaded.runs.until else ""
    print(f"{loaded.name} is valid")
    if loaded.axes:
        print(f"points:   {len(loaded.points):,}")
    print(f"runs:     {most}{work.runs:,}")
    if work.repeats:
        print(f"repeats:  {most}{work.repeats:,} of them are made again without faults")
    if work.messages:
        print(f"messages: {most}{work.messages:,}, if nothing fails")
    for line in work.engines.describe(loaded):
        print(f"engine:   {printable(line)}", flush=True)
    try:
        seconds = float(f"{work.seconds(print_note):.1g}")
        print(f"time:     {most}about {format_seconds(seconds)} on one core")
    except NoEstimateError as reason:
        print(f"time:     cannot tell, since {printable(str(reason))}")


def _load(name: str, changes: list[str]) -> "Experiment":
    from specsim.experiment import load

    experiment = load(name, changes)
    for note in experiment.notes:
        print_note(note)
    return experiment


def _renamings(pairs: list[str]) -> dict[str, str]:
    for pair in pairs:
        if "=" not in pair:
            raise InputError(f"--label {pair}: write the name and its new name as OLD=NEW")
    return {old.strip(): new for old, new in (pair.split("=", 1) for pair in pairs)}


def _write_design(answer: "Answer", formats: options.Formats, **look: Any) -> Path:
    from specsim.report.writer import write_design_report

    return write_design_report(answer, ["png", *map(str, formats or ())], **look)


def _write_report(results: "Results", formats: options.Formats, **look: Any) -> Path:
    from specsim.report import write_report

    assert results.folder is not None
    return write_report(results, results.folder, ["png", *map(str, formats or ())], **look)


def show_summary(results: "Results") -> None:
    from specsim.cli.console import out
    from specsim.study.analysis.summary_table import as_text

    print(as_text(results, out.width), flush=True)
