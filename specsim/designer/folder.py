"""The folder of a design. It keeps the runs of every question that was asked in it."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import fields
from os.path import lexists
from pathlib import Path

from specsim.core.choices import FIGURE_SUFFIXES
from specsim.core.errors import InputError, listing
from specsim.core.libraries import difference, software
from specsim.designer.older_folders import answer_in
from specsim.designer.result import Answer, Design
from specsim.experiment.config.question import Question
from specsim.experiment.recipe import Recipe
from specsim.study.analysis.export import write_csv, write_resolved
from specsim.study.storage.folder import Notify, first_free, is_replaced, locked
from specsim.study.storage.store import FORMAT, Store

STORE_NAME = "design.sqlite"
FIGURE_NAME = "design"
PAGE_NAME = "design.html"
_HEADING = "# Found by specsim design: running this file repeats the fresh runs that measured it.\n"
_EXPERIMENTS = ("design.yaml", "closest.yaml")
_TABLE = "candidates.csv"
_OTHER_FILES = (_TABLE, PAGE_NAME, *(FIGURE_NAME + suffix for suffix in FIGURE_SUFFIXES))


def default_folder(name: str, notify: Notify) -> Path:
    """`results/NAME-design`, or the first of `NAME-design-2` and so on that is this version's."""
    return first_free(Path("results", f"{name}-design"), _why_not_ours, notify)


@contextmanager
def claimed(folder: Path, force: bool, fresh: bool, notify: Notify) -> Iterator[Store]:
    """A new question replaces the answer, but only `force` replaces that of another version."""
    _refuse_foreign_files(folder)
    is_replaced(_why_not_ours(folder), force)
    with locked(folder, notify):
        if is_replaced(_why_not_ours(folder), force) or fresh:  # another may have come first
            (folder / f"{STORE_NAME}-journal").unlink(missing_ok=True)
            (folder / STORE_NAME).write_bytes(b"")
        with closing(Store(folder / STORE_NAME, create=True)) as store:
            with store.transaction():
                store.set_fact("identity", software())
                store.set_fact("answer", None)
            for name in (*_EXPERIMENTS, *_OTHER_FILES):  # they may answer another question
                (folder / name).unlink(missing_ok=True)
            yield store


def _why_not_ours(folder: Path) -> str:
    if not holds_design(folder):
        return ""
    try:
        with closing(Store(folder / STORE_NAME)) as store:
            held = {"specsim": "0.2"} if _is_older(store) else store.fact("identity") or {}
    except InputError as error:
        return str(error)
    other = difference(held, software())
    return other and f"{folder} was made with {other}"


def _is_older(store: Store) -> bool:
    [(format_,)] = store.execute("PRAGMA user_version")
    return bool(0 < format_ < FORMAT)


def holds_design(folder: Path) -> bool:
    return lexists(folder / STORE_NAME)


def _refuse_foreign_files(folder: Path) -> None:
    """The question itself may well be in a file named design.yaml."""
    foreign = [name for name in _EXPERIMENTS if not _is_ours(folder / name)]
    if not holds_design(folder):
        foreign += [name for name in _OTHER_FILES if lexists(folder / name)]
    if foreign:
        problem = f"{folder} holds {listing(foreign)}, which specsim did not write"
        raise InputError(f"{problem}; choose another --out")


def _is_ours(path: Path) -> bool:
    return not lexists(path) or path.read_bytes().startswith(_HEADING.encode())


def write_answer(folder: Path, store: Store, design: Design) -> None:
    for name, experiment in zip(_EXPERIMENTS, (design.winner, design.closest), strict=True):
        if experiment:
            write_resolved(folder / name, experiment, _HEADING + experiment.to_yaml())
    columns = list(design.rows[0]) if design.rows else ["protocol", "verdict"]
    write_csv(folder / _TABLE, columns, (list(row.values()) for row in design.rows))
    assert design.question
    assert design.recipe
    kept = {each.name: getattr(design, each.name) for each in fields(Answer)}
    kept |= {"question": design.question.model_dump(mode="json"), "folder": None}
    with store.transaction():
        store.set_fact("answer", kept | {"recipe": design.recipe._asdict()})


def read_answer(folder: Path) -> Answer:
    with closing(Store(folder / STORE_NAME)) as store:
        if _is_older(store) and (folder / _TABLE).is_file():
            [(runs,)] = store.execute("SELECT count(*) FROM runs")
            return answer_in(folder / _TABLE, [folder / name for name in _EXPERIMENTS], runs)
        if (kept := store.fact("answer")) is None:
            raise InputError(f"{folder} holds no answer yet; run `specsim design` again")
    kept["question"] = Question.model_validate(kept["question"])
    return Answer(**kept | {"recipe": Recipe.stored_in(kept["recipe"]), "folder": folder})
