"""The input and output of `specsim inspect`."""

import csv
import io
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from rich import box
from rich.table import Column, Table

from specsim.cli.console import err, out, print_note
from specsim.core.errors import InputError, listing
from specsim.core.text import printable, spreadsheet_cell
from specsim.core.units import format_seconds
from specsim.experiment.config.errors import located
from specsim.experiment.config.files import absolute, is_file
from specsim.experiment.config.presets import NamedFiles
from specsim.experiment.config.tree import from_python
from specsim.spectrum.models.measured import MeasuredModel
from specsim.spectrum.models.recording import Recording
from specsim.spectrum.models.table import Table as TableModel
from specsim.spectrum.recordings.occupancy.fit import FITTED_TO, Periods, fit_markov, scenario
from specsim.spectrum.recordings.occupancy.grid import OccupancyGrid

_FIGURES = (".png", ".svg", ".pdf")


def find(recording: Path) -> Path:
    """A user's path stays as it was typed, for messages."""
    return recording if is_file(recording) else absolute(recording.as_posix(), Path())


def check_targets(recording: Path, *, plot: Path | None, fit: Path | None) -> None:
    """Refuse, before a long read, an output file that is misnamed or would replace work."""
    for option, target, suffixes in (("--plot", plot, _FIGURES), ("--fit", fit, (".yaml", ".yml"))):
        if target and target.suffix.lower() not in suffixes:
            raise InputError(f"{option}: name a new file that ends in {' or '.join(suffixes)}")
        if target and target.resolve() == recording.resolve():
            raise InputError(f"{option}: that is the recording itself; name another file")
    if fit and is_file(fit):
        with _writing(fit), fit.open("rb") as earlier:
            if not FITTED_TO.encode().startswith(earlier.read(len(FITTED_TO))):
                raise InputError(f"--fit: {fit} exists, and is no earlier fit; name another file")


def read(recording: Path, options: Mapping[str, object]) -> OccupancyGrid:
    """Each option is the setting of the same name, and is checked as it is in an experiment."""
    given = {key: value for key, value in options.items() if value is not None}
    model: type[MeasuredModel] = TableModel if "values" in given else Recording
    known = {field.alias or name for name, field in model.model_fields.items()}
    for key in given:
        if key not in known:
            use = "recordings, not with --values" if "values" in given else "tables; add --values"
            raise InputError(f"--{key} is for {use}")
    written = from_python({"type": model.__name__.lower(), "file": recording, **given})
    try:
        written = NamedFiles().inlined(written, ("channels",))
        with located(written):
            return model.model_validate(written.verbatim()).occupancy()
    except InputError as error:
        message = str(error).removeprefix("file: ").removeprefix("channels.")
        by_option = message.startswith(tuple(f"{key}{mark}" for key in known for mark in ":."))
        raise InputError(f"--{message}" if by_option else message) from error


def show(grid: OccupancyGrid, *, as_csv: bool) -> None:
    if as_csv:
        _print_csv(grid)
    else:
        out.print(_idle_table(grid))
        tie = f", a tie of {len(grid.best)}" if len(grid.best) > 1 else ""
        best = f"Most idle: {listing(grid.best, most=5)} ({grid.idle.max():.1%}{tie})"
        out.print(printable(best), style="bold", soft_wrap=True)
    apart = f", {format_seconds(grid.interval)} apart" if len(grid.states) > 1 else ""
    print_note(f"Sweeps: {len(grid.states):,}{apart}.")
    for note in grid.all_notes:
        print_note(note)
    if grid.no_overlap:
        print_note(f"warning: {grid.no_overlap}.")


def write_fit(grid: OccupancyGrid, recording: Path, target: Path, *, beside_csv: bool) -> None:
    fits = fit_markov(grid)
    with _writing(target):
        target.write_text(scenario(fits, grid.interval, recording.name), encoding="utf-8")
    table = _table("Channel", "Mean idle", "Mean busy", "Cycles", "Idle times", "Busy times")
    for fit in fits:
        means = map(format_seconds, (fit.mean_idle, fit.mean_busy))
        agreement = map(_agreement, (fit.idle_periods, fit.busy_periods))
        table.add_row(printable(fit.name), *means, f"{fit.busy_periods.count:,}", *agreement)
    (err if beside_csv else out).print(table)
    print_note(
        "D is the Kolmogorov distance from the model's holding times, judged at the 5% level."
    )
    print_note(f"Wrote {target}. Try it with: specsim run survey --set channels={target}")


def write_plot(grid: OccupancyGrid, recording: Path, target: Path) -> None:
    from specsim.report.figures.waterfall import waterfall

    with _writing(target):
        waterfall(grid, recording.name).savefig(target)
    print_note(f"Wrote {target}.")


def _print_csv(grid: OccupancyGrid) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # so that it reads back, whatever the console
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(["channel", "low_hz", "high_hz", "sweeps", "idle"])
    for index, name in enumerate(grid.names):
        band = grid.bands[index] if grid.bands else None
        edges = [f"{edge:.13g}" for edge in (band.low, band.high)] if band else ["", ""]
        cell = spreadsheet_cell(printable(name))
        writer.writerow([cell, *edges, grid.measured[index], float(grid.idle[index])])


def _idle_table(grid: OccupancyGrid) -> Table:
    table = _table("Channel", *(["From, MHz", "To, MHz"] if grid.bands else []), "Sweeps", "Idle")
    table.add_column("", style="green", no_wrap=True)
    for index, name in enumerate(grid.names):
        band = grid.bands[index] if grid.bands else None
        edges = [f"{edge / 1e6:.10g}" for edge in (band.low, band.high)] if band else []
        idle = grid.idle[index]
        bar = ("#" if out.options.ascii_only else "\N{FULL BLOCK}") * round(20 * idle)
        table.add_row(printable(name), *edges, f"{grid.measured[index]:,}", f"{idle:.1%}", bar)
    return table


def _agreement(periods: Periods) -> str:
    return f"{periods.conclusion}, D {periods.distance:.2f}" if periods.count else "none seen"


def _table(first: str, *others: str) -> Table:
    numbers = (Column(title, justify="right") for title in others)
    return Table(Column(first, overflow="fold"), *numbers, box=box.SIMPLE_HEAD, show_edge=False)


@contextmanager
def _writing(target: Path) -> Iterator[None]:
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        yield
    except OSError as error:
        raise InputError(f"{target}: cannot be written: {error.strerror}") from error
