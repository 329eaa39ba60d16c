"""A file with no signature. It is read only if exactly one reading fits it."""

import math
import re
from collections.abc import Iterable, Iterator

import numpy as np

from specsim.core.units import FREQUENCY
from specsim.spectrum.recordings.advice import Offer, UnclearError
from specsim.spectrum.recordings.cells import Row, frequency, number, numbers, unit_in, words
from specsim.spectrum.recordings.formats.base import FileFormat, Sample, Sweep
from specsim.spectrum.recordings.formats.layouts import Reading, readings, recur
from specsim.spectrum.recordings.formats.logs import PACKETS
from specsim.spectrum.recordings.formats.source import DataFile
from specsim.spectrum.recordings.sheet import RowTimes, Sheet, is_binary
from specsim.spectrum.recordings.sweeps import CHANNEL_NUMBERS, Levels, check_bins

NO_POINT = "it holds no frequency with a level"
WRONG_COUNT = "the number of values differs from that of the other rows"
_LINEAR = {"w", "mw", "uw", "nw", "pw", "watt", "watts", "linear"}
_PACKET_WORDS = {"type", "mac", "ssid", "bssid", "packet", "payload", "crc", "addr", "address"}


class Plain(FileFormat):
    """Frequencies and levels from any other writer, in one of four layouts."""

    def read(self, file: DataFile) -> Iterator[Sweep | Sample]:
        sheet = Sheet.of(file.rows(), header=file.keys.layout == "rows" or None)
        if not sheet.body:
            return
        layout, axis, levels, times = reading = _only_reading(file, sheet)
        time, rows = RowTimes(sheet, times, file.clock), sheet.rows(file.path)
        file.unit, file.bare_times = self.unit(sheet, reading), time.bare
        file.linear = is_linear(sheet.title(levels[0]))
        taken = {"time": times, "frequency": [axis] * (layout != "rows")}
        taken |= {"level": [levels[0]]} if layout in ("scan", "long") else {}
        told = (f"; {name}: {', '.join(map(sheet.label, it))}" for name, it in taken.items() if it)
        file.note(f"The layout is `{layout}`{''.join(told)}.")
        if layout == "scan":
            yield from passes(file, rows, axis, levels[0])
        elif layout == "columns":
            yield from _columns(file, rows, sheet, reading)
        elif layout == "rows":
            header = np.array([frequency(sheet.titles[it], file.unit) for it in levels])
            for row, values in _whole(file, rows, levels, sheet.width):
                yield Sweep(header, values, time(row))
        else:
            if _PACKET_WORDS.intersection(words(" ".join(sheet.titles))):
                file.note(PACKETS)
            timed = not all(math.isnan(time(row)) for row in sheet.body[:9])
            for place, row in _points(file, rows, axis, levels[0]):
                if math.isnan(seconds := time(row)) and timed:
                    file.skip(row.line, "it has no time")
                else:
                    yield Sample(place, number(row.cells[levels[0]]), seconds)

    def unit(self, sheet: Sheet, reading: Reading) -> str | None:
        """As a cell or a title states it, or a remark that gives the first frequency again."""
        title = sheet.title(reading.frequency)
        first = title if reading.layout == "rows" else sheet.body[0].cell(reading.frequency)
        if stated := unit_in(first) or unit_in(title):
            return stated
        remarks = "\n".join(" ".join(row.cells)[:200] for row in sheet.above)
        for given in re.findall(r"(?i)(?:start|stop)\D{,20}([\d.,]+ ?[kmg]?hz)", remarks):
            for unit in FREQUENCY.units:
                if math.isclose(frequency(given, unit), number(first), rel_tol=0.01):
                    return unit
        return CHANNEL_NUMBERS if sheet.roles[reading.frequency] == "channel" else None


def _only_reading(file: DataFile, sheet: Sheet) -> Reading:
    if len(found := readings(sheet, file.keys)) == 1:
        return found[0]
    loose = readings(sheet, file.keys, loosely=True)
    timed = {time for it in loose for time in it.times}
    offers = [_offer(it) for it in loose + found if it.levels[0] not in timed]
    if found:
        raise UnclearError("it can be read in several ways.", offers)
    last = sheet.column(sheet.numeric[-1]) if sheet.numeric else np.zeros(1)
    middle = f"{(last.min() + last.max()) / 2:.3g}"
    table: Offer = {"type": "table", "values": "power", "threshold": middle}
    binary: list[Offer] = [{"type": "table", "values": it} for it in ("idle", "busy")]
    problem = "its first rows show no axis of frequencies with their levels."
    raise UnclearError(problem, binary if is_binary(last) else [*offers, table])


def _offer(reading: Reading) -> Offer:
    if reading.layout in ("rows", "columns"):
        return {"layout": reading.layout}
    time = {"time_column": reading.times[0] + 1} if len(reading.times) == 1 else {}
    return time | {"frequency_column": reading.frequency + 1, "level_column": reading.levels[0] + 1}


def is_linear(title: str) -> bool:
    """Whether a title names a unit of linear power."""
    return not _LINEAR.isdisjoint(words(title)) and "db" not in title.lower()


def _points(
    file: DataFile, rows: Iterable[Row], axis: int, end: int
) -> Iterator[tuple[float, Row]]:
    for row in rows:
        if len(row.cells) > end and 0 <= (place := frequency(row.cell(axis), file.unit)) < 1e15:
            yield place, row
        else:
            file.skip(row.line, NO_POINT)


def passes(file: DataFile, rows: Iterable[Row], axis: int, level: int) -> Iterator[Sweep]:
    """The sweep in rows of frequency and level, and one more each time that they start again."""
    frequencies: list[float] = []
    levels: list[float] = []
    for place, row in _points(file, rows, axis, level):
        if frequencies and frequencies[0] == place != frequencies[-1]:
            yield Sweep(frequencies, levels)
            frequencies, levels = [], []
            file.note(
                "warning: the frequencies start again within a file, and each pass is read as "
                "a sweep. If the passes are traces such as max hold, keep only one."
            )
        frequencies.append(place)
        levels.append(number(row.cells[level]))
        check_bins(len(levels))
    yield Sweep(frequencies, levels)


def _whole(
    file: DataFile, rows: Iterable[Row], at: range, width: int
) -> Iterator[tuple[Row, Levels]]:
    for row in rows:
        if not at.stop <= len(row.cells) <= width:
            file.skip(row.line, WRONG_COUNT)
        elif np.isnan(levels := numbers(row.cells[at.start : at.stop])).all():
            file.skip(row.line, NO_POINT)
        else:
            yield row, levels.clip(None, 3e38).astype(np.float32)


def _columns(file: DataFile, rows: Iterable[Row], sheet: Sheet, found: Reading) -> Iterator[Sweep]:
    places, values = [], bytearray()
    placed = (row for _, row in _points(file, rows, found.frequency, found.levels[0]))
    for row, levels in _whole(file, placed, found.levels, sheet.width):
        places.append(frequency(row.cells[found.frequency], file.unit))
        values += levels.tobytes()
    if recur(axis := np.array(places)) and not file.keys.layout:
        offers = [_offer(Reading("long", 0, range(it, it + 1), [])) for it in found.levels]
        raise UnclearError("its frequencies repeat, so its columns are no sweeps.", offers)
    times = [file.clock.stamp(sheet.title(column)) for column in found.levels]
    if np.isnan(times).all():
        file.note("The first column counts as the oldest, unless `newest_first` is set (QtTinySA).")
    sweeps = np.frombuffer(values, np.float32).reshape(-1, len(times)).T
    return (Sweep(axis, levels, time) for levels, time in zip(sweeps, times, strict=True))
