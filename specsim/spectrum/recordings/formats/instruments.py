"""The exports of analysers and other programs, each known by its signature."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import groupby
from typing import ClassVar

import numpy as np

from specsim.core.errors import InputError
from specsim.spectrum.recordings.cells import Block, Row, number, numbers, unit_in
from specsim.spectrum.recordings.formats.base import FileFormat, Sweep
from specsim.spectrum.recordings.formats.plain import WRONG_COUNT, Plain, is_linear, passes
from specsim.spectrum.recordings.formats.source import DataFile
from specsim.spectrum.recordings.sheet import SAMPLE_ROWS, Sheet

_FIRST_TRACE = "The file holds several traces, and the first is read."


class _Export(FileFormat):
    """Settings, and then a row for each frequency. The patterns match a row joined by commas."""

    begins: ClassVar[str]
    ends: ClassVar[str]
    """These two match the row before the points, and a row after them."""
    axis_unit: ClassVar[str]
    level_unit: ClassVar[str] = r"(?!)"
    """These two have the unit as their group."""
    level: ClassVar[int] = 1
    """The column of the first trace."""

    def read(self, file: DataFile) -> Iterator[Sweep]:
        """The first trace, or all frames of a spectrogram."""
        frames: list[Sweep] = []
        for settings, points in self.blocks(file):
            if frames and not settings.lower().startswith("frame,"):
                file.note(_FIRST_TRACE)
                break
            time = file.clock.stamp(" ".join(settings.splitlines()[-1].split(",", 2)[1:]))
            frames[:0] = (it._replace(time=time) for it in self.trace(file, points))
        return iter(frames)  # frame 0 is the newest, and then come -1, -2 and so on

    def blocks(self, file: DataFile) -> Iterator[tuple[str, list[Row]]]:
        """Each run of points, with the settings between it and the run before."""
        settings, inside = "", False
        points: list[Row] = []
        for row in file.rows():
            text = "" if inside and row.cells[0][:1].isdigit() else ",".join(row.cells)
            if inside and not (text and re.match(f"(?i){self.begins}|{self.ends}", text)):
                points.append(row)
                continue
            if points:
                yield settings, points
                settings, points = "", []
            settings, inside = f"{settings}{text}\n", bool(re.match(self.begins, text, re.I))
            if found := re.match(self.axis_unit, text, re.I):
                file.unit = unit_in(found[1])
            elif found := re.search(self.level_unit, text, re.I):
                file.linear = is_linear(found[1])
            if found and not (unit_in(found[1]) or file.linear or "db" in found[1].lower()):
                problem = f"'{found[1][:20]}' is no unit of frequency or of power"
                raise InputError(f"{file.path}:{row.line}: {problem}; export dBm, not in zero span")
        if points:
            yield settings, points

    def trace(self, file: DataFile, points: list[Row]) -> Iterator[Sweep]:
        """The trace that `level_column` names, or else the first that is not blank."""
        sheet, chosen = Sheet([], points[:SAMPLE_ROWS]), file.keys.level_column
        live = [it for it in sheet.numeric if it >= self.level and not sheet.is_blank(it)]
        level = sheet.named(chosen, "level_column") if chosen else min(live, default=self.level)
        if len(live) > 1:
            file.note(f"The trace in column {level + 1} is read; `level_column` sets another.")
        return passes(file, [Block.of(points, level + 1)], 0, level)


class Keysight(_Export):
    """The CSV of a Keysight FieldFox or X-Series analyser."""

    signature = r"^! ?(FILETYPE CSV|FREQ UNIT)|^X Axis Units,[\s\S]*^DATA,*$"
    begins, ends = r"BEGIN$|DATA$", r"END$|!"
    axis_unit = r"(?:! ?FREQ UNIT|X Axis Units)[ ,]+([^,]+)"
    level_unit = r"^(?:! ?DATA UNIT|Y Axis Units)[ ,]+([^,]+)"


class RohdeSchwarz(_Export):
    """A trace or a spectrogram of a Rohde & Schwarz analyser, such as the FSW or the FPH."""

    signature = r"^x-Unit,[\s\S]*^Values,|^Trace Mode,[\s\S]*^Freq[\w.]* \[.?Hz\],Magnitude"
    begins, ends = r"Values,|Frames?,|Timestamp,|Freq[\w.]* \[", r"Trace|Scan|Window|Type,|[xy]-"
    axis_unit, level_unit = r"(?:x-Unit,|Freq[\w.]* \[)([^,\]]+)", r"^y-Unit,([^,]+)"


class SennheiserWsm(_Export):
    """A scan of Sennheiser's Wireless Systems Manager."""

    signature = r"^Frequency,RF level \(%\),RF level"
    begins, ends = r"Frequency,RF level", r"Marker|Index|Scales|Receiver"
    axis_unit, unit, level = r"Frequency Range \[(\w+)", "kHz", 2


class RtlPowerFftw(FileFormat):
    """The text of rtl_power_fftw, and of soapy_power with `-F rtl_power_fftw`."""

    # Without their comments, these programs are known by their hertz and the space after them.
    signature = r"^# ?(rtl-power-fftw|soapy_power|Acquisition)|\A(\d\.\d+e\+\d\d -?[\d.e-]+\s+){2}"
    at_points = False

    def read(self, file: DataFile) -> Iterator[Sweep]:
        """A blank line or a comment ends a hop. A sweep ends when a hop comes again."""
        time, lows = math.nan, set[float]()
        runs = groupby(enumerate(file.lines, 1), lambda it: it[1].lstrip('" ')[:1].isdigit())
        for are_bins, run in runs:
            places, lines = zip(*run, strict=True)
            if not are_bins:
                said = re.search(r"start: (.*)", "".join(lines))
                time = file.clock.stamp(said[1]) if said else time
                continue
            for hop in self.hops(file, places[0], lines):
                lows = set() if (low := np.min(hop.frequencies, initial=1e15)) in lows else lows
                yield hop._replace(time=time, continues=bool(lows))
                lows.add(low)

    def hops(self, file: DataFile, first: int, lines: Sequence[str]) -> Iterable[Sweep]:
        """Lines that are as the program wrote them are parsed at once, which is far faster."""
        with suppress(ValueError):
            axis, levels = np.loadtxt(lines, ndmin=2).T
            if lines[-1][-1] == "\n" and (np.diff(axis, append=1e15) > 0).all():
                return [Sweep(axis, levels)]
        return passes(file, [Block.of(list(file.rows(lines, first)), 2)], 0, 1)


class Anritsu(FileFormat):
    """The .spa or CSV file of an Anritsu Spectrum Master."""

    signature = r"^<ANRITSU>|^# Begin TRACE \w (Setup|Data)|^P_0[=,].*Hz"
    unit = "MHz"

    def read(self, file: DataFile) -> Iterator[Sweep]:
        points: list[Row] = []
        for line, cells in file.rows():
            if found := re.match(r"(?i)P_(\d+)[ =]+(\S+)[ ,]+(.*)", " ".join(cells)):
                if points and found[1] == "0":
                    file.note(_FIRST_TRACE)
                    break
                points.append(Row(line, [found[3], found[2]]))
        return passes(file, [Block.of(points, 2)], 0, 1)


class Sdrangel(FileFormat):
    """The waterfall that SDRangel's spectrum display saves as CSV."""

    signature = r"^Date and Time,Center Frequency \(Hz\),Sample Rate \(Hz\)"

    def read(self, file: DataFile) -> Iterator[Sweep]:
        bins = 0
        for row in file.rows():
            centre, rate, levels = number(row.cell(1)), number(row.cell(2)), numbers(row.cells[3:])
            sound = 0 < rate < 1e15 and 0 <= centre < 1e15 and ":" in row.cells[0]
            if sound and len(levels) == (bins := bins or len(levels)):
                axis = centre + (np.arange(bins) / bins - 0.5) * rate
                yield Sweep(axis[axis >= 0], levels[axis >= 0], file.clock.stamp(row.cells[0]))
            elif bins:
                file.skip(row.line, WRONG_COUNT)


class RfExplorer(Plain):
    """The CSV of many sweeps that RF Explorer for Windows saves."""

    signature = r"^RF Explorer CSV"
    unit = "MHz"


class IwSurvey(FileFormat):
    """The output of `iw survey dump`: the time for which each Wi-Fi channel was busy."""

    signature = r"^Survey data from "

    def read(self, file: DataFile) -> Iterator[Sweep]:
        raise InputError(f"{file.path}: it has no sweeps; give it to `bernoulli` channels")

    def means(self, file: DataFile) -> dict[float, float]:
        """The counters only grow, so of several dumps the last one holds."""
        idle = {}
        for _, lines in groupby(file.lines, lambda line: "survey data from" in line.lower()):
            entry = dict(re.findall(r"(?m)^\W*([a-z ]+):\W*(\d+)", "".join(lines).lower()))
            active, busy = (int(entry.get(f"channel {it} time", -1)) for it in ("active", "busy"))
            if "frequency" in entry and active > 0 and busy >= 0:
                idle[int(entry["frequency"]) * 1e6] = max(active - busy, 0) / active
            elif "frequency" in entry:
                file.note("Channels for which the file gives no busy time are left out.")
        return idle
