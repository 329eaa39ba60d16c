"""Finds things in results: the rows of the summary, their styles, and the words for swept keys.

Figures of the summary work on plain rows, so that most reports need no pandas.
"""

from collections.abc import Iterable, Mapping

import numpy as np

from specsim.core.errors import InputError
from specsim.core.streams import Floats
from specsim.report.colours import LineStyle, line_styles
from specsim.report.figures.drawing import paragraph
from specsim.report.inputs import InputNames
from specsim.report.style import renamed
from specsim.study.analysis import tables
from specsim.study.analysis.audit_table import AuditRows
from specsim.study.analysis.display import key_in_words
from specsim.study.analysis.grid import Row, Rows
from specsim.study.results import Results


def styles_of(results: Results) -> dict[str, LineStyle]:
    """The colour, marker and dashes of each protocol or policy, by label."""
    scenarios = [point.scenario for point in reversed(results.points)]
    types = {each.label: each.type for own in scenarios for each in own.protocols or own.policies}
    return line_styles({label: types[label] for label in results.labels})


def summary_rows(results: Results, method: str | None = None) -> Rows:
    """The summary, which must be that of a `protocol` or a `policy` if one is named.

    Each row also has its `cell`, `label` and `point`, its swept values as they are `written`, and
    a protocol's `error`.
    """
    if method not in (None, results.method_column):
        raise InputError(f"this figure compares by {method}, and the experiment does not")
    if not results.summaries:
        raise InputError("these results hold no runs; make some with `specsim run`")
    (columns, table), written, rows = tables.summary(results), swept_texts(results), []
    for cell, values in zip(results.summaries, table, strict=True):
        row = dict(zip(columns, values, strict=True))
        row.update(cell=cell, label=cell.label)
        row.update(point=results.points[cell.point], written=written[cell.point])
        if "correct" in row:
            ends = ("", ""), ("_low", "_high"), ("_high", "_low")
            row |= {f"error{end}": 1 - row[f"correct{other}"] for end, other in ends}
        rows.append(row)
    return rows


def summary_at(results: Results, method: str, point: int) -> Rows:
    rows = [row for row in summary_rows(results, method) if row["cell"].point == point]
    _check_point(results, point, bool(rows))
    return rows


def _check_point(results: Results, point: int, has_runs: bool = True) -> None:
    if not 0 <= point < len(results.points):
        raise InputError(f"there is no point {point}; they are 0 to {len(results.points) - 1}")
    if not has_runs:
        raise InputError(f"point {point} has no runs yet")


def audit_at(results: Results, point: int) -> AuditRows:
    if not results.audit_rows:
        raise InputError("these results hold no audit; make one with `specsim audit`")
    _check_point(results, point)
    values = results.points[point].values
    rows = [row for row in results.audit_rows if values.items() <= vars(row).items()]
    _check_point(results, point, bool(rows))
    return rows


def numbers(rows: Iterable[Row], column: str) -> Floats:
    """NaN stands for a value that is missing."""
    return np.array([row.get(column) for row in rows], float)


def known(rows: Rows, column: str) -> Floats:
    values = numbers(rows, column)
    return values[np.isfinite(values)]


def recorded_points(results: Results) -> list[int]:
    """The first point of each recording that has its waterfall. Older results have none."""
    points = results.points
    if kept := [index for index, point in enumerate(points) if point.waterfall]:
        return kept
    return [0] if points[0].scenario.channels.type in ("recording", "table") else []


def swept_texts(results: Results) -> list[dict[str, str]]:
    """How a figure writes each point's values: with their units, and a file without folders."""
    inputs = InputNames(results.checksums)
    return [
        {key: inputs.in_text(renamed(text)) for key, text in point.written.items()}
        for point in results.points
    ]


def key_names(results: Results, keys: Iterable[str]) -> dict[str, str]:
    """Swept keys in words. The caller's `labels` may rename a key or those words."""
    return {
        key: renamed(key if renamed(key) != key else key_in_words(key, results.axes))
        for key in keys
    }


def settings(written: Mapping[str, str], names: Mapping[str, str]) -> list[str]:
    """Such as `budget = 200`, for each key in `names`. Without a name, the value stands alone."""
    return [f"{name} = {written[key]}" if name else written[key] for key, name in names.items()]


def at_point(title: str, results: Results, point: int) -> str:
    """A title that says which sweep point it is of. A long one has that on its own line."""
    where = ", ".join(settings(swept_texts(results)[point], key_names(results, results.axes)))
    whole = paragraph(f"{title}, at {where}" if where else title)
    return f"{title},\n{paragraph(f'at {where}')}" if where and "\n" in whole else whole
