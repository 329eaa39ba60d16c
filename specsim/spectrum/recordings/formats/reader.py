"""Reads a recording in any of its forms, from one file or from all that match a pattern."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import chain, islice, takewhile
from pathlib import Path

from specsim.core.errors import InputError
from specsim.core.globs import is_glob, matching_files
from specsim.core.text import printable
from specsim.spectrum.recordings.formats.fftw_text import FftwText, is_fftw_text
from specsim.spectrum.recordings.formats.layouts.arrangement import LayoutKeys, NoLayoutError
from specsim.spectrum.recordings.formats.layouts.cells import is_array
from specsim.spectrum.recordings.formats.layouts.collector import LayoutCollector
from specsim.spectrum.recordings.formats.sweep_csv import SweepCsv
from specsim.spectrum.recordings.sweeps import Scan
from specsim.spectrum.recordings.text import (
    UNDECODABLE,
    CutShortError,
    cached_per_file,
    not_text,
    read_lines,
)

_LINES_TO_GIVE_UP = 10_000


@cached_per_file
def read_scan(path: Path, encoding: str | None = None, keys: LayoutKeys | None = None) -> Scan:
    """Without `keys`, the formats of the SDR tools are tried before the four layouts."""
    files = matching_files(path)
    if keys is not None or is_array(files[0]):
        scan = _read_layouts(files, encoding, keys or LayoutKeys())
    elif not (scan := _read_hops(files, encoding)).hops and scan.notes:
        if UNDECODABLE in scan.notes[0]:
            raise not_text(files[0], encoding)
        scan = _read_layouts(files, encoding, LayoutKeys(), as_hops=scan.notes[0])
    if not scan.hops:
        raise InputError(f"{path}: there are no measurements in it")
    if is_glob(path):
        order = f"Files: {len(files):,}, in order of name from {files[0].name} to {files[-1].name}."
        return replace(scan, notes=(printable(order), *scan.notes))
    return scan


def _read_hops(files: list[Path], encoding: str | None) -> Scan:
    reader: SweepCsv | FftwText | None = None
    remarks, cut_short = [], []
    for file in files:
        lines = read_lines(file, encoding, errors="replace")
        sample = list(islice(lines, 20))
        if reader is None:
            csv = not is_fftw_text(sample)
            reader = SweepCsv() if csv else FftwText()
            heading = takewhile(lambda line: line.startswith("#"), sample[:3] if csv else [])
            remarks = [
                f"The file says: {printable(it.strip('# ').strip()[:200])}" for it in heading
            ]
        reader.skipped.file = file.name if len(files) > 1 else ""
        try:
            _feed(reader, chain(sample, lines))
        except CutShortError:
            cut_short = [CutShortError.note]
        if reader.skipped.total and not reader.times:
            break
    assert reader
    scan = reader.finish()
    return replace(scan, notes=(*remarks, *scan.notes, *cut_short)) if scan.hops else scan


def _feed(reader: SweepCsv | FftwText, lines: Iterable[str]) -> None:
    for number, line in enumerate(lines, 1):
        if "\N{REPLACEMENT CHARACTER}" in line:
            reader.skipped.add(UNDECODABLE, number)
        else:
            reader.read(number, line)
        if number == _LINES_TO_GIVE_UP and reader.skipped.total * 2 > number and not reader.times:
            return


def _read_layouts(
    files: list[Path], encoding: str | None, keys: LayoutKeys, as_hops: str = ""
) -> Scan:
    collector = LayoutCollector(keys, encoding)
    for file in files:
        collector.skipped.file = file.name if len(files) > 1 else ""
        try:
            collector.read(file)
        except NoLayoutError as error:
            tools = f" It is not from rtl_power or a similar tool. {as_hops}" if as_hops else ""
            raise InputError(
                f"{file}: {error}.{tools} If it has frequencies, set `layout` to scan, long, rows "
                "or columns. If it has a column for each channel and no frequencies, it needs "
                "`type: table` and `values`, or `--values` in `specsim inspect`"
            ) from error
    return collector.finish()
