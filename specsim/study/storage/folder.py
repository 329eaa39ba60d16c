"""A results folder: whose it is, who may write to it, and which of its files are specsim's."""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from itertools import count
from pathlib import Path
from typing import Any

from specsim.core.choices import FigureFormat
from specsim.core.errors import InputError, listing
from specsim.core.libraries import difference
from specsim.experiment import Experiment
from specsim.spectrum.recordings.tables.memory import DATA_FILE
from specsim.study.storage.store import STORE_NAME, Store

Notify = Callable[[str], None]

YAML_HEADING = "# Resolved by specsim: running this file gives the same results.\n"
FIGURE_LIST = "figures/.written"
_TABLES = ("runs.csv", "summary.csv", "summary.tex", "nodes.csv", "selections.csv")
OWN_FILES = (STORE_NAME, "experiment.yaml", *_TABLES, "audit.csv", "report.html")
_LOCK = ".lock"
_FIGURE = re.compile(rf"[a-z0-9-]+\.({'|'.join(FigureFormat)}|csv)")


def default_folder(experiment: Experiment, notify: Notify) -> Path:
    """`results/NAME`, or the `results/NAME-2` and so on that is this experiment's, or is free."""
    first = Path("results", experiment.name)

    def why_not(folder: Path) -> str:
        if problem := _why_not_its_own(folder, experiment):
            return problem
        # `results/test-2` is a default folder of both `test` and `test-2`.
        owner = (_fact_in(folder, "study") or {}).get("name", experiment.name)
        is_taken = owner != experiment.name and _is_named_after(folder, owner)
        return f"{folder} holds the results of '{owner}'" * is_taken

    family = (it for it in sorted(first.parent.glob("*")) if _is_named_after(it, first.name))
    own = (folder for folder in family if not why_not(folder) and _fact_in(folder, "study"))
    return next(own, None) or first_free(first, why_not, notify)


def _is_named_after(folder: Path, name: str) -> bool:
    return re.fullmatch(re.escape(name) + r"(-\d+)?", folder.name) is not None


def first_free(first: Path, why_not: Callable[[Path], str], notify: Notify) -> Path:
    """Of `first`, `first-2` and so on."""
    folders = (first.with_name(f"{first.name}-{n}") if n > 1 else first for n in count(1))
    if (free := next(folder for folder in folders if not why_not(folder))) != first:
        notify(f"{why_not(first)}, so these results go to {free}")
    return free


def is_replaced(problem: str, force: bool) -> bool:
    """Whether a folder is to be emptied for this problem. Without `force` it is refused."""
    if problem and not force:
        raise InputError(f"{problem}; choose another --out, or replace it with --force")
    return bool(problem)


def _must_be_emptied(folder: Path, experiment: Experiment, force: bool, fresh: bool) -> bool:
    """Refuses a folder that this experiment may not be written to. Creates nothing."""
    if problem := _why_not_writable(folder):
        raise InputError(f"{problem}; choose another --out")
    replaced = is_replaced(_why_not_its_own(folder, experiment), force)
    return replaced or fresh or (force and (folder / STORE_NAME).is_file() and _is_damaged(folder))


def other_software(folder: Path, software: Mapping[str, str]) -> str:
    """Names a version that the folder was made with, if it is not among these."""
    if (held := _fact_in(folder, "identity")) is None:
        return ""
    found = difference(_fact_in(folder, "study")["versions"] | held, software)
    return found and f"{folder} was made with {found}"


def _is_damaged(folder: Path) -> bool:
    """It reads the whole file."""
    try:
        with closing(Store(folder / STORE_NAME)) as store:
            return store.execute("PRAGMA quick_check(1)") != [("ok",)]
    except InputError:
        return True


def _why_not_writable(folder: Path) -> str:
    """What even --force must not overwrite."""
    try:
        if folder.exists() and not folder.is_dir():
            return f"{folder} is a file, not a folder"
        resolved = folder / "experiment.yaml"
        heading = YAML_HEADING.encode().strip()
        if (folder / STORE_NAME).is_file() or (
            resolved.is_file() and resolved.read_bytes().startswith(heading)
        ):
            return ""
        found = [name for name in OWN_FILES if (folder / name).exists()]
    except OSError as error:
        return f"{folder} cannot be used: {error.strerror}"
    return f"{folder} holds {listing(found)}, which specsim did not write" if found else ""


def _why_not_its_own(folder: Path, experiment: Experiment) -> str:
    if problem := _why_not_writable(folder):
        return problem
    try:
        held = _fact_in(folder, "identity")
    except InputError as error:
        return str(error)
    if problem := other_software(folder, experiment.software):
        return problem
    if held is None or held["experiment"] == experiment.identity:
        return ""
    return f"{folder} holds a different experiment ({_difference(folder, experiment)})"


def _difference(folder: Path, experiment: Experiment) -> str:
    study = _fact_in(folder, "study")
    if set(study["axes"]) != set(experiment.axes):
        held, wanted = (listing(axes) or "nothing" for axes in (study["axes"], experiment.axes))
        return f"it sweeps {held}, and this one {wanted}"
    now = experiment.checksums
    changed = [path for path, then in study["checksums"].items() if now.get(path, then) != then]
    if changed:
        return f"{listing(changed, most=3)} changed since"
    digests = study.get("digests", {})
    keys = (f"`{key}`" for key, own in experiment.digests.items() if digests.get(key, own) != own)
    return f"it differs in {listing(keys) or 'its settings'}; see its experiment.yaml"


def _fact_in(folder: Path, name: str) -> Any:
    if not (folder / STORE_NAME).is_file():
        return None
    with closing(Store(folder / STORE_NAME)) as store:
        return store.fact(name)


@contextmanager
def locked(folder: Path, notify: Notify) -> Iterator[None]:
    """One writer at a time. The system frees the lock of a process that was killed."""
    from filelock import FileLock, Timeout

    lock = FileLock(folder / _LOCK)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire(timeout=0)
    except Timeout:
        notify(f"waiting for another command to finish with {folder}")
        lock.acquire()
    except OSError as error:
        raise InputError(f"{folder} cannot be written to: {error.strerror}") from error
    try:
        yield
    finally:
        lock.release()


@contextmanager
def claimed(
    experiment: Experiment, folder: Path, force: bool, fresh: bool, notify: Notify
) -> Iterator[Store]:
    """The folder's store, locked, and holding only runs that new ones may be added to."""
    _must_be_emptied(folder, experiment, force, fresh)
    with locked(folder, notify):
        if _must_be_emptied(folder, experiment, force, fresh):  # another may have come first
            _remove_own_files(folder, experiment)
        yield Store(folder / STORE_NAME, create=True)


def figures_written(folder: Path) -> set[str]:
    """The files in `figures/` that are specsim's, and not the user's."""
    listing_file = folder / FIGURE_LIST
    listed = listing_file.read_text(errors="replace").split() if listing_file.is_file() else []
    return set(filter(_FIGURE.fullmatch, listed))


def remove_tables_and_report(folder: Path) -> None:
    """They would no longer agree with the store. The list of figures stays, with its formats."""
    figures = [f"figures/{name}" for name in figures_written(folder)]
    for name in (*_TABLES, "report.html", *figures):
        (folder / name).unlink(missing_ok=True)


def _remove_own_files(folder: Path, experiment: Experiment) -> None:
    """A stored table stays if the experiment reads it."""
    needed = experiment.to_yaml()
    for path in folder.iterdir():
        if DATA_FILE.fullmatch(path.name) and path.name not in needed:
            path.unlink()
    try:
        audited = bool(_fact_in(folder, "audit"))
    except InputError:
        audited = True
    if audited:
        (folder / "audit.csv").unlink(missing_ok=True)
    remove_tables_and_report(folder)
    for name in ("experiment.yaml", FIGURE_LIST, f"{STORE_NAME}-journal", STORE_NAME):
        (folder / name).unlink(missing_ok=True)


def as_folder(path: str | os.PathLike[str]) -> Path:
    return Path(os.path.expanduser(path))  # noqa: PTH111 (Path's raises on an unknown user)
