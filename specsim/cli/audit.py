"""`specsim audit`: what each node, coalition and eavesdropper learns."""

from contextlib import closing

from typer import Exit

from specsim.cli.options import (
    ExperimentName,
    Force,
    Formats,
    Jobs,
    NoReport,
    Out,
    RunCount,
    Seed,
    Settings,
    load_experiment,
    reporter,
)


def audit(
    experiment: ExperimentName,
    out: Out = None,
    settings: Settings = None,
    runs: RunCount = None,
    seed: Seed = None,
    jobs: Jobs = None,
    force: Force = False,
    no_report: NoReport = False,
    formats: Formats = None,
) -> None:
    """Measure what each node, coalition and eavesdropper learns."""
    from specsim.audit.training import check_effort
    from specsim.cli.audit_display import show_audit
    from specsim.cli.console import print_note
    from specsim.cli.progress import ProgressBar
    from specsim.study.execution.audit import audit_table
    from specsim.study.storage.audit_store import store_audit
    from specsim.study.storage.folder import check_folder, default_folder

    loaded = load_experiment(experiment, settings, runs, seed)
    for note in check_effort(loaded):
        print_note(note)
    folder = out or default_folder(loaded, print_note)
    check_folder(folder, loaded, force)
    try:
        with closing(ProgressBar()) as bar:
            table = audit_table(loaded, jobs, bar)
    except KeyboardInterrupt:
        print_note("interrupted; an audit is stored only when it is whole")
        raise Exit(130) from None
    finish = None if no_report else reporter(formats)
    store_audit(loaded, {"audit": table}, folder, force, finish, print_note)
    show_audit(table, loaded.axes)
    print_note(
        f"\nresults are in {folder}" + ("" if no_report else f"; open {folder / 'report.html'}")
    )
