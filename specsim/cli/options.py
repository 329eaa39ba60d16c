"""The arguments that several commands share."""

import sys
from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Context, Option

from specsim.core.text import printable

if TYPE_CHECKING:
    from specsim.experiment import Experiment


class Format(StrEnum):
    PNG = "png"
    PDF = "pdf"
    SVG = "svg"


class Engine(StrEnum):
    AUTO = "auto"
    SIMPY = "simpy"
    COMPILED = "compiled"


class Style(StrEnum):
    WIDE = "wide"
    COLUMN = "column"


ExperimentName = Annotated[str, Argument(metavar="EXPERIMENT", help="A path or a bundled name.")]
Out = Annotated[
    Path | None,
    Option("--out", metavar="DIR", help="The folder for the results (default: results/NAME)."),
]
Settings = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a setting. Repeatable.")
]
RunCount = Annotated[
    str | None, Option("--runs", metavar="N", help="Make this many runs of each protocol.")
]
Seed = Annotated[str | None, Option("--seed", metavar="N", help="Replace the experiment's seed.")]
Jobs = Annotated[
    int | None, Option("--jobs", metavar="N", help="The number of processes (default: all cores).")
]
Scheduler = Annotated[
    str | None, Option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
]
Force = Annotated[bool, Option("--force", help="Replace another experiment's results in --out.")]
Fresh = Annotated[bool, Option("--fresh", help="Discard the stored runs, and make them all again.")]
NoReport = Annotated[bool, Option("--no-report", help="Draw no figures and no page.")]
EngineChoice = Annotated[
    Engine,
    Option("--engine", case_sensitive=False, help="What makes the runs. The results are the same."),
]
FigureStyle = Annotated[
    Style,
    Option(
        "--style", case_sensitive=False, help="`column` draws figures 3.5 inches wide, untitled."
    ),
]
Formats = Annotated[
    list[Format] | None,
    Option("--format", case_sensitive=False, help="Also write figures in this format. Repeatable."),
]


def _use_plugins(context: Context, files: list[Path] | None) -> None:
    for path in {path.resolve(): path for path in files or ()}.values():
        from specsim.core.plugin_file import plugin_file

        context.with_resource(plugin_file(path))


# The option does its work by itself, for as long as the command lasts.
Plugins = Annotated[
    list[Path] | None,
    Option(
        "--plugin",
        metavar="FILE",
        callback=_use_plugins,
        help="Use the types that this Python file defines. Repeatable.",
    ),
]


def overrides(settings: Sequence[str] | None, **options: str | int | None) -> list[str]:
    """`--set`, followed by the options that are short for it, such as `--seed`."""
    short = (f"{key}={value}" for key, value in options.items() if value is not None)
    return [*(settings or ()), *short]


def load_experiment(
    name: str,
    settings: Sequence[str] | None = None,
    runs: str | int | None = None,
    seed: str | int | None = None,
) -> "Experiment":
    """Load the experiment with the command line's changes, and print its notes."""
    from specsim.experiment import load

    experiment = load(name, overrides(settings, runs=runs, seed=seed))
    for note in experiment.notes:
        print(printable(note), file=sys.stderr)
    return experiment
