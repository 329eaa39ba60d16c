"""The CSV of rtl_power, rx_power, hackrf_sweep and soapy_power.

A line is one hop: `date, time, low, high, step, samples, value, value, ...`. Nothing names the
writer, so it is recognised from the shape of the lines.
"""

import math
import re
from dataclasses import dataclass, replace

import numpy as np

from specsim.core.streams import Floats
from specsim.spectrum.recordings.sweeps import Hop, Scan, SweepCollector, TimestampParser, level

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
    first_line: int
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


class SweepCsv(SweepCollector[str]):
    def __init__(self) -> None:
        super().__init__()
        self._clock = TimestampParser()
        self._separator = ","
        self._by_text: dict[tuple[str, str, str, int], _HopShape] = {}
        self._shapes: dict[tuple[float, float, float, int], _HopShape] = {}
        self._lows_in_sweep: set[float] = set()
        self._first_low = math.nan
        self._stamp = ""

    def read(self, number: int, line: str) -> None:
        if not self._shapes:
            found = _SEPARATOR.search(line, 0, 80)
            self._separator = found[1] if found else ","
        text = line if self._separator == "," else self._with_commas(line)
        fields = text.replace('"', "").rstrip(", \t\n").split(",", 6)
        if len(fields) < 7:
            if fields != [""] and not line.startswith("#"):
                self.skipped.add(_NOT_A_HOP, number)
            return
        day, time, low, high, step, _, values = fields
        count = values.count(",") + 1
        last_two = values.rsplit(",", 2)[-2:]
        if line[-1] != "\n" and not _is_whole(values):
            self.skipped.add("the file ends inside it", number)
            return
        shape = self._by_text.get((low, high, step, count)) or self._shape(number, fields, count)
        if shape is None:
            return
        self._place(shape.low, day, time, shape.stamped_by_sweep)
        shape.lines += 1
        shape.repeats += last_two[0].strip() == last_two[-1].strip()
        self.add(shape.index, values, count)

    def _with_commas(self, line: str) -> str:
        return line.replace(",", ".").replace(self._separator, ",")

    def _place(self, low: float, day: str, time: str, stamped_by_sweep: bool) -> None:
        """A sweep ends when a hop comes again. Hops need not rise, nor share a time stamp."""
        if not self.times:
            self._first_low = low
        again = low == self._first_low or low in self._lows_in_sweep
        if again or (stamped_by_sweep and time != self._stamp):
            self.begin_sweep(self._clock.seconds(day, time))
            self._lows_in_sweep.clear()
            self._stamp = time
        self._lows_in_sweep.add(low)

    def _shape(self, number: int, fields: list[str], count: int) -> _HopShape | None:
        day, time, low_text, high_text, step_text, samples, _ = fields
        low, high, step = map(level, (low_text, high_text, step_text))
        # A row of some table may look like a hop, but it has no clock time.
        timed = ":" in time or (math.isnan(level(time)) and step <= high - low)
        if not (-high <= low < high < 1e15 and 1e-3 < step < 1e15 and timed):
            self.skipped.add(_NOT_A_HOP, number)
            return None
        steps, slack = max(round((high - low) / step), 1), _slack(high - low, step)
        if not steps - slack <= count <= steps + slack + _CROPPED_STEPS + 1:
            self.skipped.add(_WRONG_COUNT, number)
            self._place(low, day, time, stamped_by_sweep=False)
            return None
        if (low, high, step, count) not in self._shapes:
            self.count_bins(count)
            whole_hertz = "." not in low_text
            hackrf = high - low == _HACKRF_SPAN and count == steps
            hackrf = hackrf and (whole_hertz or level(samples) == 4 * count)
            rtl = not hackrf and whole_hertz and (count > steps or "." not in step_text)
            shape = _HopShape(len(self._shapes), low, high, step, count, hackrf, rtl, number)
            self._shapes[low, high, step, count] = shape
        found = self._shapes[low, high, step, count]
        return self._by_text.setdefault((low_text, high_text, step_text, count), found)

    def convert(self, values: list[str]) -> Floats:
        text = ",".join(values).replace("\N{MINUS SIGN}", "-")
        # Most writers print two decimals, and whole numbers are parsed several times faster.
        if _HUNDREDTHS.fullmatch(raw := f"{text},".encode()):
            return np.fromstring(raw.translate(None, b". "), np.int64, sep=",") / 100
        try:
            return np.loadtxt([text], delimiter=",", comments=None, ndmin=1)
        except ValueError:
            return np.array(list(map(level, text.split(","))))

    def finish(self) -> Scan:
        usual: dict[tuple[float, float, float], _HopShape] = {}
        for shape in sorted(self._shapes.values(), key=lambda it: (it.lines, it.count)):
            usual[shape.low, shape.high, shape.step] = shape
        hops = []
        for shape in self._shapes.values():
            centres = shape.centres()
            if usual[shape.low, shape.high, shape.step] is not shape:
                self.skipped.add(_WRONG_COUNT, shape.first_line, shape.lines)
                centres[:] = np.nan
            centres[centres < 0] = np.nan  # soapy_power centres a lone hop on the range
            hops.append(Hop(max(shape.low, 0), shape.high, shape.step, centres))
        averaged = not any(shape.hackrf for shape in usual.values())
        return replace(self.scan(hops), averaged=averaged)


def _is_whole(values: str) -> bool:
    """Whether a line that lacks its newline has its last value to 0.01 dB: -23.45 cuts to -2."""
    return all(map(_TWO_DECIMALS.fullmatch, values.rsplit(",", 2)[-2:]))
