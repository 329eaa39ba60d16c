"""`specsim inspect`: what a recording or a table says of its channels."""

from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from specsim.cli.options import FigureStyle, Plugins
from specsim.core.choices import Style

# The settings of `recording` and `table` channels that are options too: what each takes, and why.
_SETTINGS = {
    "band": ("LOW:HIGH", "Read only this band, like 88MHz:108MHz."),
    "width": ("W", "The channel width. The default gives about 20."),
    "plan": ("NAME", "A channel plan: a bundled name or a path."),
    "threshold": ("DB", "The power above which a channel is busy (default: noise + 5 dB)."),
    "from": ("TIME", "Begin here, such as 10min or 50%."),
    "until": ("TIME", "End here."),
    "linear": (None, "The power is linear, not in dB."),
    "values": ("idle|busy|power", "What the cells of a table hold."),
    "interval": ("TIME", "The time between the rows of a table."),
    "columns": ("PATTERN", "How a table names its columns, like {receiver}_{channel}."),
    "header": (None, "A table starts with a header."),
    "encoding": ("NAME", "The file's encoding, if it is not UTF-8."),
    "file-format": ("TYPE", "Its format, if it has no signature."),
    "newest-first": (None, "It begins with its newest sweep."),
    "layout": ("scan|long|rows|columns", "How a plain file or a table is arranged."),
    "unit": ("Hz|kHz|MHz|GHz", "The unit of its frequencies."),
    "time-column": ("COLUMN", "Its times: a title, or a number from 1."),
    "frequency-column": ("COLUMN", "Its frequencies, or its channel numbers."),
    "level-column": ("COLUMN", "Its levels."),
}


def inspect(
    recording: Annotated[
        Path, Argument(help="A recording, a quoted pattern of files, or a table with --values.")
    ],
    csv: Annotated[bool, Option("--csv", help="Print CSV in place of a table.")] = False,
    plot: Annotated[Path | None, Option(metavar="FILE", help="Draw the waterfall.")] = None,
    fit: Annotated[
        Path | None, Option(metavar="FILE", help="Write `markov` channels fitted to it.")
    ] = None,
    style: FigureStyle = Style.WIDE,
    plugins: Plugins = None,
    **settings: str | bool | None,
) -> None:
    """Show how often each channel of a recording or a table is idle."""
    from specsim.cli.inspect_display import show_file

    given = {name.removesuffix("_"): value for name, value in settings.items() if value is not None}
    show_file(recording, given, plugins or [], as_csv=csv, plot=plot, fit=fit, style=style)


def _parameter(flag: str, takes: str | None, text: str) -> Parameter:
    name = flag.replace("-", "_") + "_"  # since `from` is a keyword
    kind: Any = (str if takes else bool) | None
    option = Annotated[kind, Option(f"--{flag}", metavar=takes, help=text)]
    return Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=option)


# Typer sees an option for each setting in place of `**settings`.
*_own, _ = signature(inspect).parameters.values()
_options = (_parameter(flag, *about) for flag, about in _SETTINGS.items())
inspect.__signature__ = Signature([*_own, *_options])  # type: ignore[attr-defined]
