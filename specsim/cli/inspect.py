"""`specsim inspect`: what a recording or a table says of its channels."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from specsim.cli.options import FigureStyle, Plugins
from specsim.core.choices import Style
from specsim.core.errors import InputError


def inspect(
    recording: Annotated[
        Path, Argument(help="A recording, a quoted pattern of files, or a table with --values.")
    ],
    band: Annotated[
        str | None, Option(metavar="LOW:HIGH", help="Read only this band, like 88MHz:108MHz.")
    ] = None,
    width: Annotated[
        str | None, Option(metavar="W", help="The channel width. The default gives about 20.")
    ] = None,
    plan: Annotated[
        str | None, Option(metavar="NAME", help="A channel plan: a bundled name or a path.")
    ] = None,
    threshold: Annotated[
        str | None,
        Option(
            metavar="DB", help="The power above which a channel is busy (default: noise + 5 dB)."
        ),
    ] = None,
    start: Annotated[
        str | None, Option("--from", metavar="TIME", help="Begin here, such as 10min or 50%.")
    ] = None,
    until: Annotated[str | None, Option(metavar="TIME", help="End here.")] = None,
    linear: Annotated[bool, Option("--linear", help="The power is linear, not in dB.")] = False,
    csv: Annotated[bool, Option("--csv", help="Print CSV in place of a table.")] = False,
    plot: Annotated[Path | None, Option(metavar="FILE", help="Draw the waterfall.")] = None,
    fit: Annotated[
        Path | None, Option(metavar="FILE", help="Write `markov` channels fitted to it.")
    ] = None,
    values: Annotated[
        str | None,
        Option(metavar="idle|busy|power", help="What the cells of a table hold."),
    ] = None,
    interval: Annotated[
        str | None, Option(metavar="TIME", help="The time between the rows of a table.")
    ] = None,
    columns: Annotated[
        str | None,
        Option(metavar="PATTERN", help="How a table names its columns, like {receiver}_{channel}."),
    ] = None,
    header: Annotated[bool, Option("--header", help="A table starts with a header.")] = False,
    encoding: Annotated[
        str | None, Option(metavar="NAME", help="The file's encoding, if it is not UTF-8.")
    ] = None,
    file_format: Annotated[
        str | None, Option(metavar="TYPE", help="Its format, if it has no signature.")
    ] = None,
    newest_first: Annotated[
        bool, Option("--newest-first", help="It begins with its newest sweep.")
    ] = False,
    layout: Annotated[
        str | None,
        Option(metavar="scan|long|rows|columns", help="How a plain file or a table is arranged."),
    ] = None,
    unit: Annotated[
        str | None, Option(metavar="Hz|kHz|MHz|GHz", help="The unit of its frequencies.")
    ] = None,
    time_column: Annotated[
        str | None, Option(metavar="COLUMN", help="Its times: a title, or a number from 1.")
    ] = None,
    frequency_column: Annotated[
        str | None, Option(metavar="COLUMN", help="Its frequencies, or its channel numbers.")
    ] = None,
    level_column: Annotated[str | None, Option(metavar="COLUMN", help="Its levels.")] = None,
    style: FigureStyle = Style.WIDE,
    plugins: Plugins = None,
) -> None:
    """Show how often each channel of a recording or a table is idle."""
    from specsim.cli import inspect_display
    from specsim.spectrum.recordings.tables.means import Means

    recording = inspect_display.find(recording)
    inspect_display.check_targets(recording, plot=plot, fit=fit)
    found = inspect_display.read(
        recording,
        {
            "band": band,
            "width": width,
            "plan": plan,
            "threshold": threshold,
            "from": start,
            "until": until,
            "linear": linear or None,
            "values": values,
            "interval": interval,
            "columns": columns,
            "header": header or None,
            "encoding": encoding,
            "file_format": file_format,
            "newest_first": newest_first or None,
            "layout": layout,
            "unit": unit,
            "time_column": time_column,
            "frequency_column": frequency_column,
            "level_column": level_column,
        },
        plugins or [],
    )
    if isinstance(found, Means):
        if fit or plot:
            raise InputError(f"{recording} has no sweeps, so leave out --plot and --fit")
        inspect_display.show_means(found, as_csv=csv)
        return
    inspect_display.show(found, as_csv=csv)
    if fit:
        inspect_display.write_fit(found, recording, fit, beside_csv=csv)
    if plot:
        inspect_display.write_plot(found, recording, plot, style)
