"""A file format is a kind: it knows its writer's files, and reads sweeps from them."""

import math
import re
from abc import abstractmethod
from array import array
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from specsim.core.errors import InputError
from specsim.core.registry import Registry, is_plugin
from specsim.core.settings import Kind
from specsim.core.streams import Floats
from specsim.spectrum.recordings.advice import UnclearError
from specsim.spectrum.recordings.formats.logs import in_sweeps
from specsim.spectrum.recordings.formats.source import UNDECODABLE, DataFile, Keys
from specsim.spectrum.recordings.sweeps import Hop, Scan, check_bins, gathered, spacing
from specsim.spectrum.recordings.text import cached_per_file, not_text
from specsim.spectrum.recordings.times import DAY, in_days, run_backwards


class Sweep(NamedTuple):
    """The frequencies of one sweep, their levels in dB, and its time in seconds."""

    frequencies: ArrayLike
    levels: ArrayLike
    time: float = math.nan
    continues: bool = False
    """True for a further hop of the sweep before."""


class Sample(NamedTuple):
    """One row of a log. Rows are put into sweeps by their times."""

    frequency: float
    level: float
    time: float = math.nan


Found = Iterator[Sweep | Sample | Floats]
"""An array stands for many samples. Its rows are their frequencies, levels and times."""


class FileFormat(Kind):
    """The files of one program or instrument."""

    signature: ClassVar[str] = r"(?!)"
    """A regular expression that is found in the `head` of this writer's files, and of no others."""
    unit: ClassVar[str | None] = "Hz"
    """The unit of the frequencies, unless `read` finds another and sets `file.unit`."""
    at_points: ClassVar[bool] = True
    """False if a level is that of a whole bin, so that channels begin at the first bin's edge."""

    def recognises(self, file: DataFile) -> bool:
        return bool(re.search(self.signature, file.head, re.MULTILINE | re.IGNORECASE))

    @abstractmethod
    def read(self, file: DataFile) -> Found:
        """The sweeps in the order of the file, or the rows of a log in any order."""

    def means(self, file: DataFile) -> dict[float, float] | None:
        """For a format that has no sweeps, the idle fraction at each frequency in hertz."""
        return None

    def scan(self, file: DataFile) -> Scan:
        """All that the file holds, or all the files of its pattern."""
        hops: dict[bytes, int] = {}
        log, units = [array("d"), array("f"), array("d")], set()

        def lines() -> Iterator[tuple[float | None, int, int, Floats]]:
            bins = 0
            for path in file.each():
                file.unit = self.unit
                for found in self.read(file):
                    if isinstance(found, np.ndarray):
                        for kept, column in zip(log, found, strict=True):
                            kept.frombytes(column.astype(kept.typecode).tobytes())
                    elif isinstance(found, Sample):
                        if 0 <= found.frequency < 1e15:  # and not, say, a row of titles
                            for kept, value in zip(log, found, strict=True):
                                kept.append(value)
                    elif len(axis := np.asarray(found.frequencies, float)):
                        if np.shape(found.levels) != axis.shape or not np.isfinite(axis).all():
                            raise InputError(f"{path}: a sweep needs a level for each frequency")
                        time = None if found.continues and hops else found.time
                        bins = check_bins(bins + len(axis) * ((key := axis.tobytes()) not in hops))
                        hop = hops.setdefault(key, len(hops))
                        yield time, hop, len(axis), np.array(found.levels, float)
                units.add((file.unit, file.linear))
                if len(units) > 1 or (log[0] and hops):
                    raise InputError(f"{path}: its layout or unit differs from the first file's")

        scan = gathered(lines(), np.concatenate)
        scan.hops.extend(Hop.around(it, spacing(it)) for it in map(np.frombuffer, hops))
        scan = in_sweeps(log, file) if log[0] else scan
        return replace(scan, at_points=self.at_points, unit=file.unit, linear=file.linear)


FILE_FORMATS = Registry("specsim.file_formats", "file format", FileFormat)  # type: ignore[type-abstract]


def format_of(file: DataFile) -> FileFormat:
    """The format whose signature the file has. A plugin's comes before a built-in one."""
    formats = [kind(type=name) for name, kind in FILE_FORMATS.working().items()]
    found = [it for it in formats if it.recognises(file)]
    if len(found := [it for it in found if is_plugin(type(it))] or found) > 1:
        offers = [{"file_format": it.type} for it in found]
        raise UnclearError("it has the signatures of several formats.", offers)
    return found[0] if found else FILE_FORMATS.build("plain")


@cached_per_file
def read_scan(
    path: Path, encoding: str | None, keys: Keys, kind: FileFormat | None, newest_first: bool | None
) -> Scan:
    with closing(DataFile(path, encoding)) as file:
        file.keys, first, last = keys, file.paths[0], file.paths[-1]
        if 2 * file.skipped[UNDECODABLE] > len(file.opening):
            raise not_text(first, encoding)
        laid_out = keys.layout or keys.time_column or keys.frequency_column
        kind = kind or (FILE_FORMATS.build("plain") if laid_out else format_of(file))
        scan = kind.scan(file)
    if not scan.hops:
        raise InputError(" ".join([f"{path}: there are no measurements in it.", *file.notes()]))
    if kind.type != "plain":
        file.note(f"The file format is `{kind.type}`.")
    if first != path:
        file.note(f"Files: {len(file.paths):,}, in order of name from {first.name} to {last.name}.")
    if run_backwards(scan.times) if newest_first is None else newest_first:
        file.note("The newest sweep comes first in the file, so the sweeps are read from its end.")
        scan = scan.turned()
    if file.bare_times and in_days(scan.times):
        file.note("The times are read as a spreadsheet's count of days.")
        scan = replace(scan, times=scan.times * DAY)
    elif file.bare_times and in_days(scan.times, step=0.05):
        file.note("warning: the times are read as seconds, but may be a spreadsheet's days.")
    return replace(scan, notes=(*file.notes(), *scan.notes))
