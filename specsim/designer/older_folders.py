"""Release 0.2 stored only a design's runs, so its answer is read from the files that it wrote."""

import csv
from contextlib import suppress
from math import nan
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import yaml

from specsim.core.errors import InputError
from specsim.designer.result import RUNS_AGAINST_LUCK, Answer, Row
from specsim.designer.variants import describe

_COSTS = ("bytes", "duration_s", "energy_j", "nodes")


def answer_in(table: Path, experiments: list[Path], runs: int) -> Answer:
    folder = table.parent
    try:
        with table.open(encoding="utf-8", newline="") as file:
            rows = list(map(_older_row, csv.DictReader(file)))
        found = filter(Path.is_file, experiments)
        findings = [yaml.safe_load(path.read_bytes())["description"] for path in found]
        costs = [name for name in _COSTS if rows and name in rows[0]]
        cost = next((name for name in costs if _ascends(rows, name)), "bytes")
    except (KeyError, TypeError, ValueError, csv.Error, yaml.YAMLError) as error:
        raise InputError(f"the files in {folder} were changed since specsim wrote them") from error
    return Answer(
        name=folder.resolve().name,
        findings=findings or ["No candidate could be tried."],
        caveats=[
            "This answer is from specsim 0.2, which kept neither its question nor its caveats."
        ],
        runs=runs,
        rows=rows,
        cost_column=cost,
        folder=folder,
    )


def _ascends(rows: list[Row], column: str) -> bool:
    """The rows were sorted by the cost that was to be lowest."""
    costs = [row[column] for row in rows if row[column] == row[column]]
    return costs == sorted(costs)


def _older_row(texts: dict[str, str]) -> Row:
    row: Row = {name: _number(text) for name, text in texts.items()}
    given = {name: value for name, value in row.items() if value == value}
    protocol: Any = SimpleNamespace(**given | {"label": texts["protocol"]})
    swept = list(texts)[: list(texts).index("protocol")]
    settings = (f"{key} = {texts[key]}" for key in swept if key not in ("budget", "algorithm"))
    if row["runs"] < RUNS_AGAINST_LUCK and row["verdict"] not in ("winner", "closest"):
        row["success"] = nan
    name = ", ".join([describe(protocol), texts["algorithm"], *settings])
    return row | {"protocol": texts["protocol"], "design": name, "reason": ""}


def _number(text: str) -> object:
    for kind in (int, float):
        with suppress(ValueError):
            return kind(text or "nan")
    return text
