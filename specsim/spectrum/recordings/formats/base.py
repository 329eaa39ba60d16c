"""A file format is a kind: it knows its writer's files, and reads sweeps from them."""

import math
import re
from abc import abstractmethod
from array import array
from collections.abc import Iterator
from dataclasses import replace
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from specsim.core.errors import InputError
from specsim.core.registry import Registry
from specsim.core.settings import Kind
from specsim.spectrum.recordings.formats.logs import in_sweeps
from specsim.spectrum.recordings.formats.source import DataFile
from specsim.spectrum.recordings.sweeps import Scan, SweepCollector


class Sweep(NamedTuple):
    """The frequencies of one sweep in hertz, their levels in dB, and its time in seconds."""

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


class FileFormat(Kind):
    """The files of one program or instrument."""

    signature: ClassVar[str] = r"(?!)"
    """A regular expression that is found in the `head` of this writer's files, and of no others."""
    at_points: ClassVar[bool] = True
    """False if a level is that of a whole bin, so that channels begin at the first bin's edge."""

    def recognises(self, file: DataFile) -> bool:
        return bool(re.search(self.signature, file.head, re.MULTILINE | re.IGNORECASE))

    @abstractmethod
    def read(self, file: DataFile) -> Iterator[Sweep | Sample]:
        """The sweeps in the order of the file, or the rows of a log in any order."""

    def means(self, file: DataFile) -> dict[float, float] | None:
        """For a format that has no sweeps, the idle fraction at each frequency in hertz."""
        return None

    def scan(self, file: DataFile) -> Scan:
        """All that the file holds, or all the files of its pattern."""
        sweeps, log, units = SweepCollector(np.concatenate), array("d"), set()
        for path in file.each():
            for found in self.read(file):
                if isinstance(found, Sample):
                    log.extend(found)
                elif len(axis := np.asarray(found.frequencies, float)):
                    if np.shape(found.levels) != axis.shape:
                        raise InputError(f"{path}: a sweep needs one level for each frequency")
                    if not (found.continues and sweeps.times):
                        sweeps.begin_sweep(found.time)
                    sweeps.add(sweeps.hop_at(axis), np.array(found.levels, float), len(axis))
            units.add((file.unit, file.linear))
            if len(units) > 1 or (log and sweeps.times):
                raise InputError(f"{path}: its layout or unit differs from that of the first file")
        scan = in_sweeps(np.frombuffer(log).reshape(-1, 3), file) if log else sweeps.scan()
        return replace(scan, at_points=self.at_points, unit=file.unit, linear=file.linear)


FILE_FORMATS = Registry("specsim.file_formats", "file format", FileFormat)  # type: ignore[type-abstract]
