"""The CSV of rtl_power, rx_power, hackrf_sweep and soapy_power.

A line is one hop: `date, time, low, high, step, samples, value, value, ...`. Nothing names the
writer, so it is recognised from the shape of the lines.
"""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from specsim.core.streams import Floats
from specsim.spectrum.recordings.cells import number, numbers
from specsim.spectrum.recordings.formats.base import FileFormat, Sweep
from specsim.spectrum.recordings.formats.source import CUT_OFF, DataFile
from specsim.spectrum.recordings.sweeps import Hop, Scan, check_bins, gathered

_SEPARATOR = re.compile(r"\d:\d\d[^,;\t|]*(?:,\d+)?([;\t|])")
_TWO_DECIMALS = re.compile(r"\s*-?\d+\.\d\d+")
_HACKRF_SPAN = 5e6
_CROPPED_STEPS = 2  # rtl_power -c rounds its bins up and its span down
_NOT_A_HOP = "not of the form date, time, low, high, step, samples, values"
_WRONG_COUNT = "the number of values does not fit the hop"


@dataclass(slots=True)
class _HopShape:
    """The lines of one hop that have the same number of values."""

    index: int
    """Negative if that number cannot be right."""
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
        steps, slack = round(span / self.step), _slack(span, self.step)
        repeated = self.count > max(steps - slack, 1) and self.repeats * 2 > self.lines
        bins = self.count - repeated
        # The printed step is rounded. Where the bins fill the hop, the exact one is known.
        step = span / bins if abs(bins - steps) <= slack else self.step
        if repeated and bins.bit_count() > 1:
            step = _cropped_step(span, self.step, bins)
        places = np.arange(self.count, dtype=np.float64)
        places[bins:] = np.nan
        if bins == 1 or self.hackrf:
            return self.low + (places + 0.5) * span / bins
        if repeated:
            return self.low + span / 2 + (places - bins / 2) * step
        return self.low + places * step


_Shapes = dict[tuple[float, float, float, int], _HopShape]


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
        return any(shape.high > 1e4 for _, shape, _ in _hop_lines(trial, {}))

    def read(self, file: DataFile) -> Iterator[Sweep]:
        """Each hop as soon as its line is there, so `file` may be a pipe."""
        for time, shape, values in _hop_lines(file, {}):
            centres, levels = shape.centres(), _values([values])
            time, continues = (math.nan, True) if time is None else (time, False)
            yield Sweep(centres[centres >= 0], levels[centres >= 0], time, continues)

    def scan(self, file: DataFile) -> Scan:
        """The values of many lines are converted at once, which is several times faster."""
        shapes: _Shapes = {}
        lines = _hop_lines(file, shapes)
        scan = gathered(((time, it.index, it.count, text) for time, it, text in lines), _values)
        usual = {}
        for shape in sorted(shapes.values(), key=lambda it: (it.lines, it.count)):
            usual[shape.low, shape.high, shape.step] = shape
        for shape in shapes.values():
            centres = shape.centres()
            if usual[shape.low, shape.high, shape.step] is not shape:
                file.skip(shape.first_line, _WRONG_COUNT, shape.lines)
                centres[:] = np.nan
            centres[centres < 0] = np.nan  # soapy_power centres a lone hop on the range
            scan.hops.append(Hop(max(shape.low, 0), shape.high, shape.step, centres))
        return replace(scan, averaged=not any(it.hackrf for it in usual.values()))


def _values(lines: list[str]) -> Floats:
    text = ",".join(lines)
    raw = np.frombuffer(f"   {text},".encode(), np.uint8)
    commas = raw == ord(",")
    # Most writers print two decimals, and whole numbers are parsed several times faster.
    hundredths = raw.max() <= ord("9") and np.array_equal(raw[:-3] == ord("."), commas[3:])
    broken = (raw[:-1] > ord(",")) & (raw[1:] <= ord("-")) & ~commas[1:]  # as in 20-18.62
    try:
        if hundredths and not broken.any():
            return np.fromstring(text.encode().translate(None, b". "), np.int64, sep=",") / 100
        return np.loadtxt([text], delimiter=",", comments=None, ndmin=1)
    except ValueError:
        return numbers(text.split(","))


def _hop_lines(file: DataFile, shapes: _Shapes) -> Iterator[tuple[float | None, _HopShape, str]]:
    """For each sound line: the time if it begins a sweep, its hop, and its values."""
    lows: set[float] = set()  # those that begin a sweep: the hops of this one, and the very first
    stamp, begins, first_low, bins = "", None, math.nan, 0
    for _ in file.each():
        known: dict[tuple[str, str, str, int], _HopShape] = {}
        for place, line in enumerate(file.lines, 1):
            if not known:
                separator = found[1] if (found := _SEPARATOR.search(line, 0, 80)) else ","
                if line.startswith("#") and place <= 3:
                    file.note(f"The file says: {line.strip('# ').strip()[:200]}")
            text = line if separator == "," else line.replace(",", ".").replace(separator, ",")
            fields = text.replace('"', "").rstrip(", \t\n").split(",", 6)
            if len(fields) < 7:
                if fields != [""] and not line.startswith("#"):
                    file.skip(place, _NOT_A_HOP)
                continue
            day, time, low, high, step, _, values = fields
            key, last_two = (low, high, step, values.count(",") + 1), values.rsplit(",", 2)[-2:]
            if line[-1] != "\n" and not all(map(_TWO_DECIMALS.fullmatch, last_two)):
                file.skip(place, CUT_OFF)  # -23.45 may have been cut to -2
                continue
            if (shape := known.get(key)) is None:
                if (shape := _shape(fields, key[3], file.place(place), shapes)) is None:
                    file.skip(place, _NOT_A_HOP)
                    continue
                known[key], first_low = shape, first_low if lows else shape.low
                bins = check_bins(bins + shape.count * (shape.index >= 0 and not shape.lines))
            # A sweep ends when a hop comes again. Hops need not rise, nor share a time stamp.
            if shape.low in lows or not lows or (shape.stamped_by_sweep and time != stamp):
                begins, stamp = file.clock.stamp(f"{day} {time.strip()}"), time
                lows &= {first_low}
            lows.add(shape.low)
            if shape.index < 0:
                file.skip(place, _WRONG_COUNT)
                continue
            shape.lines += 1
            shape.repeats += last_two[0].strip() == last_two[-1].strip()
            yield begins, shape, values
            begins = None


def _shape(fields: list[str], count: int, place: str, shapes: _Shapes) -> _HopShape | None:
    _, time, low_text, _, step_text, samples, _ = fields
    low, high, step = map(number, fields[2:5])
    # A row of some table may look like a hop, but it has no clock time.
    timed = ":" in time or (math.isnan(number(time)) and step <= high - low)
    if not (-high <= low < high < 1e15 and 1e-3 < step < 1e15 and timed):
        return None
    key = low, high, step, count
    steps, slack = max(round((high - low) / step), 1), _slack(high - low, step)
    if not steps - slack <= count <= steps + slack + _CROPPED_STEPS + 1:
        return _HopShape(-1, *key, False, False, place)
    whole_hertz = "." not in low_text
    hackrf = high - low == _HACKRF_SPAN and count == steps
    hackrf = hackrf and (whole_hertz or number(samples) == 4 * count)
    rtl = not hackrf and whole_hertz and (count > steps or "." not in step_text)
    return shapes.setdefault(key, _HopShape(len(shapes), *key, hackrf, rtl, place))
