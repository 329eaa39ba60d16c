"""Reads a recording in any of its text forms."""

from dataclasses import replace
from itertools import chain, islice, takewhile
from pathlib import Path

from specsim.core.errors import InputError
from specsim.core.text import printable
from specsim.spectrum.recordings.formats.fftw_text import FftwText, is_fftw_text
from specsim.spectrum.recordings.formats.sweep_csv import SweepCsv
from specsim.spectrum.recordings.sweeps import Scan
from specsim.spectrum.recordings.text import CutShortError, cached_per_file, read_lines

_LINES_TO_GIVE_UP = 10_000


@cached_per_file
def read_scan(path: Path, encoding: str | None = None) -> Scan:
    lines = read_lines(path, encoding)
    sample = list(islice(lines, 20))
    csv = not is_fftw_text(sample)
    reader = SweepCsv() if csv else FftwText()
    heading = takewhile(lambda line: line.startswith("#"), sample[:3] if csv else [])
    remarks = [f"The file says: {printable(line.strip('# ').strip()[:200])}" for line in heading]
    cut_short = []
    try:
        for number, line in enumerate(chain(sample, lines), 1):
            reader.read(number, line)
            if (
                number == _LINES_TO_GIVE_UP
                and reader.skipped.total * 2 > number
                and not reader.times
            ):
                break
    except CutShortError:
        cut_short = ["The compressed file is cut short. What comes before the cut was read."]
    scan = reader.finish()
    if not scan.hops and not scan.notes:
        raise InputError(f"{path}: there are no measurements in it")
    if not scan.hops:
        raise InputError(
            f"{path}: this is not a recording of rtl_power, hackrf_sweep, soapy_power or "
            f"rtl_power_fftw. {scan.notes[0]} A table of time by channel needs `type: table` and "
            "`values`, or `--values` in `specsim inspect`"
        )
    return replace(scan, notes=(*remarks, *scan.notes, *cut_short))
