"""The text of rtl_power_fftw, and of soapy_power with `-F rtl_power_fftw`.

A line is one bin, `frequency value`. One blank line ends a hop and two end a sweep, though a
recorder with a set duration writes the second only at the very end.
"""

import math
import re

import numpy as np

from specsim.core.streams import Floats
from specsim.spectrum.recordings.sweeps import Hop, Scan, SweepCollector, TimestampParser, level

_START = re.compile(r"#\s*Acquisition start:\s*(\S+)[ T](\S+)")
_BIN = re.compile(r"\s*\d[\d.]*(?:[eE][-+]?\d+)?[ \t]+(?:-?\d\S*|-?nan\S*|-?inf)\s*")
_SIGN_OF_FFTW = re.compile(
    r"#\s*(?:rtl-power-fftw|soapy_power|Acquisition)|(?:\d[\d.]*e\+(?:0[6-9]|1\d)|\d{8,}[\d.]*) "
)


def is_fftw_text(sample: list[str]) -> bool:
    lines = [line for line in sample if line.strip() and not line.startswith("#")]
    bins = sum(bool(_BIN.fullmatch(line[:200])) and ":" not in line for line in lines)
    if 2 * bins <= len(lines):
        return False
    # Analysers write the same two columns, but in any unit. These programs name themselves, and
    # write hertz, as a rule with an exponent.
    return any(_SIGN_OF_FFTW.match(line) for line in sample)


class FftwText(SweepCollector[Floats]):
    def __init__(self) -> None:
        super().__init__()
        self._clock = TimestampParser()
        self._time = math.nan
        self._frequencies: list[float] = []
        self._values: list[float] = []
        self._blank_lines = 0
        self._lows_in_sweep: set[float] = set()
        self._hop_by_axis: dict[bytes, int] = {}
        self._hops: list[Hop] = []

    def read(self, number: int, line: str) -> None:
        fields = line.split()
        if not fields:
            self._end_hop()
            self._blank_lines += 1
            if self._blank_lines == 2:
                self._lows_in_sweep.clear()
        elif fields[0][0] == "#":
            self._end_hop()
            if start := _START.match(line):
                self._time = self._clock.seconds(*start.groups())
        elif line[-1] != "\n":
            self.skipped.add("the file ends inside it", number)
        elif len(fields) != 2 or not 0 <= (frequency := level(fields[0])) < 1e15:
            self.skipped.add("not of the form frequency value", number)
        else:
            if self._frequencies and frequency < self._frequencies[-1]:
                self._end_hop()
            self._blank_lines = 0
            self._frequencies.append(frequency)
            self._values.append(level(fields[1]))

    def _end_hop(self) -> None:
        if not self._frequencies:
            return
        low = self._frequencies[0]
        if not self._lows_in_sweep or low in self._lows_in_sweep:
            self.begin_sweep(self._time)
            self._lows_in_sweep.clear()
        self._lows_in_sweep.add(low)
        self.add(self._hop(np.array(self._frequencies)), np.array(self._values), len(self._values))
        self._frequencies, self._values = [], []

    def _hop(self, centres: Floats) -> int:
        index = self._hop_by_axis.setdefault(centres.tobytes(), len(self._hops))
        if index == len(self._hops):
            self.count_bins(len(centres))
            step = float(np.ptp(centres)) / max(len(centres) - 1, 1) or 1.0
            self._hops.append(Hop(centres[0] - step / 2, centres[-1] + step / 2, step, centres))
        return index

    def convert(self, values: list[Floats]) -> Floats:
        return np.concatenate(values)

    def finish(self) -> Scan:
        self._end_hop()
        return self.scan(self._hops)
