"""The CSV of rtl_power, rx_power, hackrf_sweep and soapy_power.

A line is one hop: `date, time, low, high, step, samples, value, value, ...`. Nothing names the
writer, so it is recognised from the shape of the lines.
"""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import takewhile

import numpy as np

from specsim.core.streams import Floats
from specsim.spectrum.recordings.cells import number, numbers
from specsim.spectrum.recordings.formats.base import FileFormat, Sweep
from specsim.spectrum.recordings.formats.source import CUT_OFF, DataFile
from specsim.spectrum.recordings.sweeps import Hop, Scan, SweepCollector, check_bins

_SEPARATOR = re.compile(r"\d:\d\d[^,;\t|]*(?:,\d+)?([;\t|])")
_TWO_DECIMALS = re.compile(r"\s*-?\d+\.\d\d+")
_HUNDREDTHS = re.compile(rb"(?: ?+-?+[0-9]{1,9}+\.[0-9][0-9],)*+")
_HACKRF_SPAN = 5e6
_CROPPED_STEPS = 2  # rtl_power -c rounds its bins up and its span down
_NOT_A_HOP = "not of the form date, time, low, high, step, samples, values"
_WRONG_COUNT = "the number of values does not fit the hop"


@dataclass(slots=True)
class _HopShape:
    """The lines of one hop that have the same number of values."""

    index: int
    low: float
    high: float
    step: float
    count: int
    hackrf: bool
    stamped_by_sweep: bool
    first_line: str
    lines: int = 0
    repeats: int = 0
    """The lines whose last two values are the same text."""

    def centres(self) -> Floats:
        span = self.high - self.low
        steps = round(span / self.step)
        repeated = (
            self.count > max(steps - _slack(span, self.step), 1) and self.repeats * 2 > self.lines
        )
        bins = self.count - repeated
        # The printed step is rounded. Where the bins fill the hop, the exact one is known.
        step = span / bins if abs(bins - steps) <= _slack(span, self.step) else self.step
        if repeated and bins.bit_count() > 1:
            step = _cropped_step(span, self.step, bins)
        places = np.arange(self.count, dtype=np.float64)
        places[bins:] = np.nan
        if bins == 1 or self.hackrf:
            return self.low + (places + 0.5) * span / bins
        if repeated:
            return self.low + span / 2 + (places - bins / 2) * step
        return self.low + places * step


def _cropped_step(span: float, printed: float, bins: int) -> float:
    """The step of a cropped hop, whose span is up to two steps and 2 Hz short of its bins."""
    steps = np.arange(max(bins - _CROPPED_STEPS, 1), bins + 1)
    nearest = np.clip(printed, span / steps, (span + 2) / steps)
    possible = nearest[abs(nearest - printed) <= 0.005]
    return float(possible.mean()) if len(possible) else printed


def _slack(span: float, step: float) -> int:
    """By how many bins the rounding of the printed step can put the count out."""
    rounding = 1 if step.is_integer() and span % step else 0.005
    return int(span / step * rounding / step + 0.5)


class RtlPower(FileFormat):
    """The CSV of rtl_power, rx_power, hackrf_sweep and soapy_power."""

    def recognises(self, file: DataFile) -> bool:
        trial = DataFile(file.path, lines=file.opening[:50] or ["\n"])
        return any(shape.high > 1e4 for _, shape, _ in _Hops().lines(trial))

    def read(self, file: DataFile) -> Iterator[Sweep]:
        """Each hop as soon as its line is there, so `file` may be a pipe."""
        for time, shape, values in _Hops().lines(file):
            centres, levels = shape.centres(), _values([values])
            time, continues = (math.nan, True) if time is None else (time, False)
            yield Sweep(centres[centres >= 0], levels[centres >= 0], time, continues)

    def scan(self, file: DataFile) -> Scan:
        """The values of many lines are converted at once, which is several times faster."""
        hops, sweeps = _Hops(), SweepCollector(_values)
        for _ in file.each():
            for line in takewhile(lambda it: it.startswith("#"), file.opening[:3]):
                file.note(f"The file says: {line.strip('# ').strip()[:200]}")
            for time, shape, values in hops.lines(file):
                if time is not None:
                    sweeps.begin_sweep(time)
                sweeps.add(shape.index, values, shape.count)
        usual = {}
        for shape in sorted(hops.shapes.values(), key=lambda it: (it.lines, it.count)):
            usual[shape.low, shape.high, shape.step] = shape
        for shape in hops.shapes.values():
            centres = shape.centres()
            if usual[shape.low, shape.high, shape.step] is not shape:
                file.skip(shape.first_line, _WRONG_COUNT, shape.lines)
                centres[:] = np.nan
            centres[centres < 0] = np.nan  # soapy_power centres a lone hop on the range
            sweeps.hops.append(Hop(max(shape.low, 0), shape.high, shape.step, centres))
        return replace(sweeps.scan(), averaged=not any(it.hackrf for it in usual.values()))


def _values(lines: list[str]) -> Floats:
    text = ",".join(lines)
    # Most writers print two decimals, and whole numbers are parsed several times faster.
    if _HUNDREDTHS.fullmatch(raw := f"{text},".encode()):
        return np.fromstring(raw.translate(None, b". "), np.int64, sep=",") / 100
    try:
        return np.loadtxt([text], delimiter=",", comments=None, ndmin=1)
    except ValueError:
        return numbers(text.split(","))


class _Hops:
    def __init__(self) -> None:
        self._by_text: dict[tuple[str, str, str, int], _HopShape] = {}
        self.shapes: dict[tuple[float, float, float, int], _HopShape] = {}
        self._lows_in_sweep: set[float] = set()
        self._first_low: float | None = None
        self._begins: float | None = None
        self._stamp, self._bins = "", 0

    def lines(self, file: DataFile) -> Iterator[tuple[float | None, _HopShape, str]]:
        """For each sound line: the time if it begins a sweep, its hop, and its values."""
        separator, settled = ",", False
        for place, line in enumerate(file.lines, 1):
            if not settled:
                found = _SEPARATOR.search(line, 0, 80)
                separator = found[1] if found else ","
            text = line if separator == "," else line.replace(",", ".").replace(separator, ",")
            fields = text.replace('"', "").rstrip(", \t\n").split(",", 6)
            if len(fields) < 7:
                if fields != [""] and not line.startswith("#"):
                    file.skip(place, _NOT_A_HOP)
                continue
            day, time, low, high, step, _, values = fields
            count = values.count(",") + 1
            last_two = values.rsplit(",", 2)[-2:]
            # -23.45 may have been cut to -2.
            if line[-1] != "\n" and not all(map(_TWO_DECIMALS.fullmatch, last_two)):
                file.skip(place, CUT_OFF)
                continue
            shape = self._by_text.get((low, high, step, count))
            if shape := shape or self._shape(file, place, fields, count):
                self._place(file, shape.low, day, time, shape.stamped_by_sweep)
                shape.lines += 1
                shape.repeats += last_two[0].strip() == last_two[-1].strip()
                yield self._begins, shape, values
                self._begins, settled = None, True

    def _place(self, file: DataFile, low: float, day: str, time: str, by_sweep: bool) -> None:
        """A sweep ends when a hop comes again. Hops need not rise, nor share a time stamp."""
        if self._first_low is None:
            self._first_low = low
        again = low == self._first_low or low in self._lows_in_sweep
        if again or (by_sweep and time != self._stamp):
            self._begins = file.clock.seconds(day, time)
            self._lows_in_sweep.clear()
            self._stamp = time
        self._lows_in_sweep.add(low)

    def _shape(self, file: DataFile, place: int, fields: list[str], count: int) -> _HopShape | None:
        day, time, low_text, high_text, step_text, samples, _ = fields
        low, high, step = map(number, (low_text, high_text, step_text))
        # A row of some table may look like a hop, but it has no clock time.
        timed = ":" in time or (math.isnan(number(time)) and step <= high - low)
        if not (-high <= low < high < 1e15 and 1e-3 < step < 1e15 and timed):
            file.skip(place, _NOT_A_HOP)
            return None
        steps, slack = max(round((high - low) / step), 1), _slack(high - low, step)
        if not steps - slack <= count <= steps + slack + _CROPPED_STEPS + 1:
            file.skip(place, _WRONG_COUNT)
            self._place(file, low, day, time, by_sweep=False)
            return None
        if (low, high, step, count) not in self.shapes:
            self._bins = check_bins(self._bins + count)
            whole_hertz = "." not in low_text
            hackrf = high - low == _HACKRF_SPAN and count == steps
            hackrf = hackrf and (whole_hertz or number(samples) == 4 * count)
            rtl = not hackrf and whole_hertz and (count > steps or "." not in step_text)
            known = (len(self.shapes), low, high, step, count)
            self.shapes[low, high, step, count] = _HopShape(*known, hackrf, rtl, file.place(place))
        found = self.shapes[low, high, step, count]
        return self._by_text.setdefault((low_text, high_text, step_text, count), found)
