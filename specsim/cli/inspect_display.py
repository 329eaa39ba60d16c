"""The input and output of `specsim inspect`."""

import csv
import io
import shlex
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import zip_longest
from pathlib import Path

from rich import box
from rich.table import Column, Table

from specsim.cli.console import err, out
from specsim.core.choices import FIGURE_SUFFIXES
from specsim.core.errors import InputError, SettingError, listing
from specsim.core.globs import is_glob
from specsim.core.text import print_note, printable, spreadsheet_cell
from specsim.core.units import format_seconds
from specsim.experiment.config.errors import located
from specsim.experiment.config.files import absolute, is_file
from specsim.experiment.config.presets import NamedFiles
from specsim.experiment.config.tree import from_python
from specsim.spectrum.evidence import Evidence
from specsim.spectrum.models.measured import MeasuredModel
from specsim.spectrum.models.recording import Recording
from specsim.spectrum.models.table import Table as TableModel
from specsim.spectrum.plans import plan_channels
from specsim.spectrum.recordings.advice import UnclearError
from specsim.spectrum.recordings.occupancy.doubts import doubts
from specsim.spectrum.recordings.occupancy.fit import FITTED_TO, Periods, fit_markov, scenario
from specsim.spectrum.recordings.occupancy.grid import OccupancyGrid
from specsim.spectrum.recordings.tables.means import Means, surveyed_means

_BAR = 10
_WIDTH_FOR_EDGES = 100


def show_file(
    recording: Path,
    settings: Mapping[str, object],
    plugins: list[Path],
    *,
    as_csv: bool,
    plot: Path | None,
    fit: Path | None,
    style: str,
) -> None:
    if not is_file(recording):  # a user's path stays as it was typed, for messages
        recording = absolute(recording.as_posix(), Path())
    _check_targets(recording, plot, fit)
    if isinstance(found := _read(recording, settings, plugins), Means):
        if fit or plot:
            raise InputError(f"{recording} has no sweeps, so leave out --plot and --fit")
        _show_means(found, as_csv=as_csv)
        return
    _show(found, as_csv=as_csv)
    if fit:
        _write_fit(found, recording, fit, beside_csv=as_csv)
    if plot:
        from specsim.report.figures.waterfall import waterfall

        with _writing(plot):
            waterfall(found, recording.name, style=style).savefig(plot)
        print_note(f"Wrote {plot}.")


def _check_targets(recording: Path, plot: Path | None, fit: Path | None) -> None:
    """Refuse, before a long read, an output file that is misnamed or would replace work."""
    outputs = ("--plot", plot, FIGURE_SUFFIXES), ("--fit", fit, (".yaml", ".yml"))
    for option, target, suffixes in outputs:
        if target and target.suffix.lower() not in suffixes:
            raise InputError(f"{option}: name a new file that ends in {' or '.join(suffixes)}")
        if target and target.resolve() == recording.resolve():
            raise InputError(f"{option}: that is the recording itself; name another file")
    if fit and is_file(fit):
        with _writing(fit), fit.open("rb") as earlier:
            if not FITTED_TO.encode().startswith(earlier.read(len(FITTED_TO))):
                raise InputError(f"--fit: {fit} exists, and is no earlier fit; name another file")


def _read(
    recording: Path, given: Mapping[str, object], plugins: list[Path]
) -> OccupancyGrid | Means:
    """Each option is the setting of the same name, and is checked as it is in an experiment."""
    model: type[MeasuredModel] = TableModel if "values" in given else Recording
    known = {field.alias or name for name, field in model.model_fields.items()}
    for key in given:
        if key not in known:
            use = "recordings, not with --values" if "values" in given else "tables; add --values"
            raise InputError(f"{_flag(key)} is for {use}")
    written = from_python({"type": model.__name__.lower(), "file": recording, **given})
    try:
        written = NamedFiles().inlined(written, ("channels",))
        with located(written):
            channels = model.model_validate(written.verbatim())
            try:
                return _counted(channels) or channels.occupancy()
            except UnclearError as unclear:
                commands = [_command(recording, {**given, **it}, plugins) for it in unclear.offers]
                raise SettingError(unclear.advising("Read it with", commands), "file") from unclear
    except InputError as error:
        message = str(error).removeprefix("file: ").removeprefix("channels.")
        for key in known:
            if message.startswith((f"{key}:", f"{key}.")):
                message = _flag(key) + message.removeprefix(key)
        raise InputError(message) from error


def _counted(channels: MeasuredModel) -> Means | None:
    if not isinstance(channels, Recording) or is_glob(channels.file):
        return None
    plan = plan_channels(channels.plan)
    return surveyed_means(channels.file, channels.encoding, plan, channels.file_format)


def _command(recording: Path, options: Mapping[str, object], plugins: list[Path]) -> str:
    words = ["specsim", "inspect", str(recording)]
    words += (word for path in plugins for word in ("--plugin", str(path)))
    for key, value in options.items():
        if value is not None and key != "type":
            words += [_flag(key)] if value is True else [_flag(key), str(value)]
    return shlex.join(words)


def _flag(key: str) -> str:
    return f"--{key.replace('_', '-')}"


def _show(grid: OccupancyGrid, *, as_csv: bool) -> None:
    evidence = grid.evidence
    if as_csv:
        _print_csv(grid.names, _csv_columns(grid))
    else:
        _print_table(grid.names, evidence.idle, _table_columns(grid))
        _print_best(grid.best, max(evidence.idle), by_headroom=bool(evidence.headroom))
        print_note(_legend(evidence))
    apart = f", {format_seconds(grid.interval)} apart" if len(grid.states) > 1 else ""
    print_note(f"Sweeps: {len(grid.states):,}{apart}.")
    for note in (*grid.all_notes, *doubts(grid)):
        print_note(note)
    if grid.no_overlap:
        print_note(f"warning: {grid.no_overlap}.")


def _show_means(means: Means, *, as_csv: bool) -> None:
    names, idle = list(means.by_name), list(means.by_name.values())
    if as_csv:
        _print_csv(names, {"idle": idle})
    else:
        _print_table(names, idle, {"Idle": _written(idle, "{:.1%}")})
        _print_best([name for name in names if means.by_name[name] == max(idle)], max(idle))
    print_note("The file has no sweeps. It can be the `file` of `bernoulli` channels.")
    for note in means.notes:
        print_note(note)


def _write_fit(grid: OccupancyGrid, recording: Path, target: Path, *, beside_csv: bool) -> None:
    fits = fit_markov(grid)
    with _writing(target):
        target.write_text(scenario(fits, grid.interval, recording.name), encoding="utf-8")
    table = _table("Mean idle", "Mean busy", "Cycles", "Idle times", "Busy times")
    for fit in fits:
        means = map(format_seconds, (fit.mean_idle, fit.mean_busy))
        agreement = map(_agreement, (fit.idle_periods, fit.busy_periods))
        table.add_row(printable(fit.name), *means, f"{fit.busy_periods.count:,}", *agreement)
    (err if beside_csv else out).print(table)
    print_note(
        "D is the Kolmogorov distance from the model's holding times, judged at the 5% level."
    )
    print_note(f"Wrote {target}. Try it with: specsim run survey --set channels={target}")


def _csv_columns(grid: OccupancyGrid) -> dict[str, Sequence[object]]:
    evidence = grid.evidence
    return {
        "low_hz": _written(evidence.low_hz, "{:.13g}"),
        "high_hz": _written(evidence.high_hz, "{:.13g}"),
        "sweeps": grid.measured.tolist(),
        "idle": evidence.idle,
        "idle_low": _written(evidence.idle_low, "{:.10g}"),
        "idle_high": _written(evidence.idle_high, "{:.10g}"),
        "p_best": _written(evidence.p_best, "{:.6g}"),
        "headroom_db": _written(evidence.headroom, "{:.6g}"),
    }


def _print_csv(names: Sequence[str], columns: Mapping[str, Sequence[object]]) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # so that it reads back, whatever the console
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    rows = zip_longest((spreadsheet_cell(printable(name)) for name in names), *columns.values())
    csv.writer(sys.stdout, lineterminator="\n").writerows([("channel", *columns), *rows])


def _table_columns(grid: OccupancyGrid) -> dict[str, list[str]]:
    """A narrow terminal does without the channels' edges."""
    evidence = grid.evidence
    bands = (grid.bands or []) if out.width >= _WIDTH_FOR_EDGES else []
    intervals = zip(evidence.idle_low, evidence.idle_high, strict=True)
    return {
        "From, MHz": [f"{band.low / 1e6:.10g}" for band in bands],
        "To, MHz": [f"{band.high / 1e6:.10g}" for band in bands],
        "Sweeps": _written(grid.measured.tolist(), "{:,}"),
        "Idle": _written(evidence.idle, "{:.1%}"),
        "95% CI": [f"{100 * low:.1f}-{100 * high:.1f}" for low, high in intervals],
        "P(best)": _written(evidence.p_best, "{:.0%}"),
        "Headroom": [evidence.written(margin) for margin in evidence.headroom or ()],
    }


def _print_table(names: Sequence[str], idle: list[float], columns: dict[str, list[str]]) -> None:
    shown = {title: cells for title, cells in columns.items() if cells}
    table = _table(*shown)
    table.add_column("", style="green", no_wrap=True)
    block = "#" if out.options.ascii_only else "\N{FULL BLOCK}"
    for name, fraction, *cells in zip(names, idle, *shown.values(), strict=True):
        table.add_row(printable(name), *cells, block * round(_BAR * fraction))
    out.print(table)


def _written(values: list[float] | None, template: str) -> list[str]:
    return [template.format(value) for value in values or ()]


def _print_best(best: list[str], idle: float, *, by_headroom: bool = False) -> None:
    tie = f", a tie of {len(best)}" if len(best) > 1 else ""
    order = ", with the most headroom first" if tie and by_headroom else ""
    line = f"Most idle: {listing(best, most=5)} ({idle:.1%}{tie}){order}"
    out.print(printable(line), style="bold", soft_wrap=True)


def _legend(evidence: Evidence) -> str:
    chance = (
        "P(best) is the chance that a channel is the most idle; channels that tie share it."
        if evidence.p_best
        else "One sweep cannot tell which channel is the most idle over time."
    )
    headroom = " Headroom is the mean margin below the threshold." if evidence.headroom else ""
    return f"The interval allows for correlation between sweeps. {chance}{headroom}"


def _agreement(periods: Periods) -> str:
    return f"{periods.conclusion}, D {periods.distance:.2f}" if periods.count else "none seen"


def _table(*titles: str) -> Table:
    numbers = (Column(title, justify="right") for title in titles)
    return Table(Column("Channel", overflow="fold"), *numbers, box=box.SIMPLE_HEAD, show_edge=False)


@contextmanager
def _writing(target: Path) -> Iterator[None]:
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        yield
    except OSError as error:
        raise InputError(f"{target}: cannot be written: {error.strerror}") from error
