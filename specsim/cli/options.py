"""The arguments that several commands share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import wraps
from inspect import Signature, signature
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option

from specsim.core.choices import Engine, FigureFormat, Style

ExperimentName = Annotated[str, Argument(metavar="EXPERIMENT", help="A path or a bundled name.")]
Settings = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a setting. Repeatable.")
]
RunCount = Annotated[
    str | None, Option("--runs", metavar="N", help="Make this many runs of each protocol.")
]
Seed = Annotated[str | None, Option("--seed", metavar="N", help="Replace the experiment's seed.")]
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
    list[FigureFormat] | None,
    Option("--format", case_sensitive=False, help="Also write figures in this format. Repeatable."),
]


def _use_plugins(context: Context, files: list[Path] | None) -> list[Path] | None:
    for path in {path.resolve(): path for path in files or ()}.values():
        from specsim.core.plugin_file import plugin_file

        context.with_resource(plugin_file(path))
    return files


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


@dataclass(frozen=True)
class StudyOptions:
    """Those that `run`, `audit` and `design` all have."""

    experiment: ExperimentName
    out: Annotated[
        Path | None,
        Option(metavar="DIR", help="The results folder (default: results/NAME or NAME-design)."),
    ] = None
    settings: Settings = None
    seed: Seed = None
    jobs: Annotated[
        int | None, Option(metavar="N", help="The number of processes (default: all cores).")
    ] = None
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run on this Dask cluster.")
    ] = None
    fresh: Fresh = False
    force: Force = False
    no_report: NoReport = False
    formats: Formats = None
    style: FigureStyle = Style.WIDE
    plugins: Plugins = None


def with_study_options(command: Callable[..., None]) -> Callable[..., None]:
    """Typer sees each field of `StudyOptions` in place of the command's first parameter."""
    shared, (_, *own) = signature(StudyOptions).parameters, signature(command).parameters.values()

    @wraps(command)
    def spread(**given: Any) -> None:
        command(StudyOptions(**{name: given.pop(name) for name in shared}), **given)

    spread.__signature__ = Signature([*shared.values(), *own])  # type: ignore[attr-defined]
    return spread


def overrides(settings: Sequence[str] | None, **options: str | None) -> list[str]:
    """`--set`, followed by the options that are short for it, such as `--seed`."""
    short = (f"{key}={value}" for key, value in options.items() if value is not None)
    return [*(settings or ()), *short]
