"""The text files of a results folder. Each is streamed, and appears whole or not at all."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

from specsim.core.text import spreadsheet_cell
from specsim.experiment import Experiment
from specsim.study.analysis import latex, tables
from specsim.study.analysis.stored_study import StoredStudy


def write_resolved(path: Path, experiment: Experiment, text: str) -> None:
    """Data that the experiment was given in memory goes beside it."""
    for table in experiment.raw.tables:
        with _replacing(path.with_name(table.name)) as file:
            table.write(file.buffer)
    with _replacing(path) as file:
        file.write(text)


def write_tables(folder: Path, study: StoredStudy) -> None:
    write_csv(folder / "runs.csv", *tables.runs(study))
    write_csv(folder / "summary.csv", *tables.summary(study))
    with _replacing(folder / "summary.tex") as file:
        file.write(latex.as_latex(study))
    if not study.has_policies:
        write_csv(folder / "nodes.csv", *tables.nodes(study))
        if any(point.scenario.use for point in study.points):
            write_csv(folder / "selections.csv", *tables.selections(study))


def write_csv(path: Path, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    with _replacing(path) as file:
        write_rows(file, columns, rows)


def write_rows(file: TextIO, columns: Sequence[str], rows: Iterable[Iterable[Any]]) -> None:
    writer = csv.writer(file)
    writer.writerow(map(_cell, columns))
    writer.writerows(map(_cell, row) for row in rows)


def _cell(value: Any) -> Any:
    if isinstance(value, str):
        return spreadsheet_cell(value)
    return value if value == value else None  # NaN is an empty cell


@contextmanager
def _replacing(path: Path) -> Iterator[TextIO]:
    partial = path.with_name(f".{path.name}.partial")
    try:
        with partial.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
            yield file
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
