"""`specsim audit`: what each node, coalition and eavesdropper learns."""

from contextlib import closing

from specsim.cli.options import (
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
    reporter,
    resumable,
)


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
    from specsim.audit.training import check_audit_cost
    from specsim.cli.audit_display import show_audit
    from specsim.cli.console import print_note
    from specsim.cli.progress import ProgressBar
    from specsim.study.execution.audit import run_audit
    from specsim.study.storage.folder import default_folder

    loaded = load_experiment(experiment, settings, runs, seed)
    for note in check_audit_cost(loaded):
        print_note(note)
    folder = out or default_folder(loaded, print_note)
    finish = None if no_report else reporter(formats, style)
    with resumable(fresh), closing(ProgressBar()) as bar:
        results = run_audit(
            loaded, jobs, folder, force, scheduler, fresh=fresh, watcher=bar, finish=finish
        )
    show_audit(results.audit_tables["audit"], loaded.axes)
    print_note(
        f"\nresults are in {folder}" + ("" if no_report else f"; open {folder / 'report.html'}")
    )
