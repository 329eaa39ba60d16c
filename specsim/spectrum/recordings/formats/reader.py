"""Reads a recording in any format, from one file or from all that match a pattern."""

from contextlib import closing
from dataclasses import replace
from pathlib import Path

from specsim.core.errors import InputError
from specsim.core.registry import is_plugin
from specsim.spectrum.recordings.advice import UnclearError
from specsim.spectrum.recordings.formats.base import FILE_FORMATS, FileFormat
from specsim.spectrum.recordings.formats.plain import Plain
from specsim.spectrum.recordings.formats.source import UNDECODABLE, DataFile, Keys
from specsim.spectrum.recordings.sweeps import Scan
from specsim.spectrum.recordings.text import cached_per_file, not_text
from specsim.spectrum.recordings.times import DAY, in_days, run_backwards


def format_of(file: DataFile) -> FileFormat:
    """The format whose signature the file has. A plugin's comes before a built-in one."""
    formats = [kind(type=name) for name, kind in FILE_FORMATS.working().items()]
    found = [it for it in formats if it.recognises(file)]
    if len(found := [it for it in found if is_plugin(type(it))] or found) > 1:
        offers = [{"file_format": it.type} for it in found]
        raise UnclearError("it has the signatures of several formats.", offers)
    return found[0] if found else Plain(type="plain")


@cached_per_file
def read_scan(
    path: Path, encoding: str | None, keys: Keys, kind: FileFormat | None, newest_first: bool | None
) -> Scan:
    with closing(DataFile(path, encoding)) as file:
        file.keys, first, last = keys, file.paths[0], file.paths[-1]
        if 2 * file.skipped[UNDECODABLE] > len(file.opening):
            raise not_text(first, encoding)
        laid_out = keys.layout or keys.time_column or keys.frequency_column
        kind = kind or (Plain(type="plain") if laid_out else format_of(file))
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
