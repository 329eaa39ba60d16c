"""Input files: where they are, what they hold, and how another machine would name them."""

import hashlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from specsim.core.bundled import ROOT
from specsim.core.errors import InputError, suggest
from specsim.core.globs import is_glob, matching_files
from specsim.spectrum.recordings.tables.memory import TableData

_BUNDLED = "bundled:"
_BUNDLED_FOLDERS = ("channels", "cpus", "experiments", "regulations", "topologies")


def absolute(raw: str, folder: Path) -> Path:
    if raw.startswith(_BUNDLED):
        folder, raw = ROOT, raw.removeprefix(_BUNDLED)
    path = folder / os.path.expanduser(raw.replace("\0", "\\0"))  # noqa: PTH111
    # A link keeps its own name, since the suffix tells the format.
    return Path(os.path.realpath(path.parent), path.name)


def portable(path: str) -> str:
    """A file that ships with specsim is named in a way that holds in any install."""
    root = ROOT.resolve()
    if any(Path(path).is_relative_to(root / folder) for folder in _BUNDLED_FOLDERS):
        return _BUNDLED + Path(path).relative_to(root).as_posix()
    return path


def is_file(path: Path) -> bool:
    """Unlike `Path.is_file`, false for a name that the system refuses."""
    return os.path.isfile(path)  # noqa: PTH113


def checksum(path: Path) -> str:
    """For a pattern, it changes when a file is edited, added, removed or put in another order."""
    if is_glob(path):
        return hashlib.sha256("".join(map(checksum, matching_files(path))).encode()).hexdigest()
    if not is_file(path):
        raise InputError(why_missing(path))
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}") from error


def why_missing(path: Path) -> str:
    try:
        if path.exists():
            return f"{path} is not a regular file; name a file"
        alike = sorted(other.name for other in path.parent.iterdir() if other.suffix == path.suffix)
    except (OSError, ValueError):
        alike = []
    return f"there is no file {path}; {suggest(path.name, alike) if alike else 'check the path'}"


def with_files(data: Any, rename: Callable[[str], str]) -> Any:
    """Plain data in which every path is renamed, and settings that are None are left out."""
    if isinstance(data, TableData):
        return data.name
    if isinstance(data, list):
        return [with_files(item, rename) for item in data]
    if not isinstance(data, dict):
        return data
    return {
        key: rename(item) if key == "file" and isinstance(item, str) else with_files(item, rename)
        for key, item in data.items()
        if item is not None
    }
