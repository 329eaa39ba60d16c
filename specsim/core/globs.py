"""The files that a pattern such as `scans/*.csv` stands for."""

import glob
import os
import re
from pathlib import Path

from specsim.core.errors import InputError


def is_glob(path: Path) -> bool:
    """A file that exists is no pattern, whatever its name holds."""
    return any(mark in str(path) for mark in "*?[") and not os.path.lexists(path)


def matching_files(path: Path) -> list[Path]:
    """In order of name, with 2 before 10. A path that is no pattern stands for itself."""
    if not is_glob(path):
        return [path]
    folder = next(parent for parent in path.parents if not is_glob(parent))
    names = glob.glob(str(path.relative_to(folder)), root_dir=folder)  # noqa: PTH207 (hides dotfiles)
    files = [folder / name for name in sorted(sorted(names), key=_with_numbers)]
    if files := [file for file in files if file.is_file()]:
        return files
    raise InputError(f"no file matches {path}; check the pattern")


def _with_numbers(name: str) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name)
