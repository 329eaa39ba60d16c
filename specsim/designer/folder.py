"""The folder of a design. It keeps the runs of every question that was asked in it."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from os.path import lexists
from pathlib import Path

from specsim.core.choices import FIGURE_SUFFIXES
from specsim.core.errors import InputError, listing
from specsim.designer.result import Design
from specsim.study.analysis.export import write_csv, write_resolved
from specsim.study.storage.folder import Notify, locked
from specsim.study.storage.store import Store

STORE_NAME = "design.sqlite"
FIGURE_NAME = "design"
_HEADING = "# Found by specsim design: running this file repeats the fresh runs that measured it.\n"
_EXPERIMENTS = ("design.yaml", "closest.yaml")
_OTHER_FILES = ("candidates.csv", *(FIGURE_NAME + suffix for suffix in FIGURE_SUFFIXES))


@contextmanager
def claimed(folder: Path, force: bool, fresh: bool, notify: Notify) -> Iterator[Store]:
    """A new question always replaces the answer, so `force` changes nothing."""
    _refuse_foreign_files(folder)
    with locked(folder, notify):
        if fresh:
            (folder / f"{STORE_NAME}-journal").unlink(missing_ok=True)
            (folder / STORE_NAME).write_bytes(b"")
        with closing(Store(folder / STORE_NAME, create=True)) as store:
            for name in (*_EXPERIMENTS, *_OTHER_FILES):  # they may answer another question
                (folder / name).unlink(missing_ok=True)
            yield store


def _refuse_foreign_files(folder: Path) -> None:
    """The question itself may well be in a file named design.yaml."""
    foreign = [name for name in _EXPERIMENTS if not _is_ours(folder / name)]
    if not lexists(folder / STORE_NAME):
        foreign += [name for name in _OTHER_FILES if lexists(folder / name)]
    if foreign:
        problem = f"{folder} holds {listing(foreign)}, which specsim did not write"
        raise InputError(f"{problem}; choose another --out")


def _is_ours(path: Path) -> bool:
    return not lexists(path) or path.read_bytes().startswith(_HEADING.encode())


def write_answer(folder: Path, design: Design) -> None:
    for name, experiment in zip(_EXPERIMENTS, (design.winner, design.closest), strict=True):
        if experiment:
            write_resolved(folder / name, experiment, _HEADING + experiment.to_yaml())
    columns = list(design.rows[0]) if design.rows else ["protocol", "verdict"]
    write_csv(folder / "candidates.csv", columns, (list(row.values()) for row in design.rows))
