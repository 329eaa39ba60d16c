"""`specsim trace`: one run again, from its seed, in full detail."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from specsim.cli.options import FigureStyle, Plugins, Settings
from specsim.core.choices import Style
from specsim.core.text import print_note


def trace(
    source: Annotated[
        str, Argument(metavar="DIR|EXPERIMENT", help="A results folder, a path or a bundled name.")
    ],
    protocol: Annotated[
        str | None, Option(metavar="LABEL", help="The protocol to replay, if there are several.")
    ] = None,
    run: Annotated[int, Option(min=0, metavar="N", help="The run's number in runs.csv.")] = 0,
    at: Annotated[
        list[str] | None, Option(metavar="KEY=VALUE", help="Choose the value of a swept key.")
    ] = None,
    settings: Settings = None,
    log: Annotated[Path | None, Option(metavar="FILE", help="Write the messages as CSV.")] = None,
    plot: Annotated[Path | None, Option(metavar="FILE", help="Draw the time series.")] = None,
    sequence: Annotated[
        Path | None, Option(metavar="FILE", help="Draw the sequence chart of one round.")
    ] = None,
    round_number: Annotated[
        int | None,
        Option(
            "--round",
            min=1,
            metavar="N",
            help="The round to chart. The default is the one that failed, or else the first.",
        ),
    ] = None,
    map_file: Annotated[
        Path | None, Option("--map", metavar="FILE", help="Draw the topology.")
    ] = None,
    space: Annotated[
        Path | None, Option(metavar="FILE", help="Draw the transmitters and radios of `space`.")
    ] = None,
    plugins: Plugins = None,
    style: FigureStyle = Style.WIDE,
) -> None:
    """Replay one run, and write its message log or its figures. By default it prints the log."""
    from specsim.replay import Replay

    replay = Replay.find(source, settings or (), at or (), protocol, run)
    for note in replay.scenario.notes():
        print_note(note)
    wanted = {"plot": plot, "sequence": sequence, "map": map_file, "space": space}
    figures = {name: path for name, path in wanted.items() if path}
    for note in replay.write(log, figures, round_number, style):
        print_note(note)
