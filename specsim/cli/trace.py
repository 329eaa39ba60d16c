"""`specsim trace`: one run again, from its seed, in full detail."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

_WHICH, _WHAT = "Which run", "What to write"


def trace(
    source: Annotated[
        str, Argument(metavar="DIR|EXPERIMENT", help="A results folder, a path or a bundled name.")
    ],
    protocol: Annotated[
        str | None,
        Option(metavar="LABEL", help="Needed if there are several.", rich_help_panel=_WHICH),
    ] = None,
    run: Annotated[
        int, Option(min=0, metavar="N", help="As in runs.csv, from 0.", rich_help_panel=_WHICH)
    ] = 0,
    at: Annotated[
        list[str] | None,
        Option(metavar="KEY=VALUE", help="A swept key's value.", rich_help_panel=_WHICH),
    ] = None,
    settings: Annotated[
        list[str] | None,
        Option("--set", metavar="KEY=VALUE", help="Change a setting.", rich_help_panel=_WHICH),
    ] = None,
    log: Annotated[
        Path | None,
        Option(metavar="FILE", help="The message log, as CSV.", rich_help_panel=_WHAT),
    ] = None,
    plot: Annotated[
        Path | None, Option(metavar="FILE", help="The time series.", rich_help_panel=_WHAT)
    ] = None,
    sequence: Annotated[
        Path | None, Option(metavar="FILE", help="A round's sequence chart.", rich_help_panel=_WHAT)
    ] = None,
    round_number: Annotated[
        int | None,
        Option(
            "--round",
            min=1,
            metavar="N",
            help="Of the chart, from 1; by default the failing or the first.",
            rich_help_panel=_WHAT,
        ),
    ] = None,
    map_file: Annotated[
        Path | None, Option("--map", metavar="FILE", help="The topology.", rich_help_panel=_WHAT)
    ] = None,
) -> None:
    """Replay one run, and write its message log or its figures. By default it prints the log."""
    from specsim.cli.console import print_note
    from specsim.replay import Replay

    replay = Replay.find(source, settings or (), at or (), protocol, run)
    wanted = {"plot": plot, "sequence": sequence, "map": map_file}
    print_note(
        replay.write(log, {name: path for name, path in wanted.items() if path}, round_number)
    )
