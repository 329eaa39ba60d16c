"""Finds things in results: the protocols or policies, their styles, and one point's rows."""

from collections.abc import Mapping

import pandas as pd

from specsim.core.errors import InputError
from specsim.report.figures.drawing import paragraph
from specsim.report.inputs import InputNames
from specsim.report.style import LineStyle, line_styles, renamed
from specsim.study.analysis.display import key_in_words
from specsim.study.results import Results
from specsim.study.storage.manifest import StoredPoint


def styles_of(results: Results) -> dict[str, LineStyle]:
    """The colour, marker and dashes of each protocol or policy, by label."""
    scenarios = [point.scenario for point in reversed(results.points)]
    types = {each.label: each.type for own in scenarios for each in own.protocols or own.policies}
    return line_styles({label: types[label] for label in results.labels})


def require_runs(results: Results, column: str | None = None) -> pd.DataFrame:
    """Return the summary. It must hold runs, of a `protocol` or a `policy` if one is named."""
    if column not in (None, results.method_column):
        raise InputError(f"this figure compares by {column}, and the experiment does not")
    summary = results.summary()
    if summary.empty:
        raise InputError("these results hold no runs; make some with `specsim run`")
    return summary


def summary_at(results: Results, column: str, point: int) -> pd.DataFrame:
    """A row for each `protocol` or `policy` at one sweep point."""
    return rows_at(require_runs(results, column), results, point).drop_duplicates(column)


def with_points(table: pd.DataFrame, results: Results) -> pd.DataFrame:
    """The table with the index of each row's sweep `point`."""
    axes = list(results.axes)
    index = {tuple(p.values[key] for key in axes): at for at, p in enumerate(results.points)}
    return table.assign(point=[index[tuple(values)] for values in table[axes].to_numpy(object)])


def rows_at(table: pd.DataFrame, results: Results, point: int) -> pd.DataFrame:
    if not 0 <= point < len(results.points):
        raise InputError(f"there is no point {point}; they are 0 to {len(results.points) - 1}")
    for key, value in results.points[point].values.items():
        table = table[table[key] == value]
    if table.empty:
        raise InputError(f"point {point} has no runs yet")
    return table


def audit_at(results: Results, point: int) -> pd.DataFrame:
    if results.audit is None or results.audit.empty:
        raise InputError("these results hold no audit; make one with `specsim audit`")
    return rows_at(results.audit, results, point)


def recorded_points(results: Results) -> list[int]:
    """The first point of each recording that has its waterfall. Older results have none."""
    points = results.points
    if kept := [index for index, point in enumerate(points) if point.waterfall]:
        return kept
    return [0] if points[0].scenario.channels.type in ("recording", "table") else []


def value_texts(results: Results, key: str) -> dict[object, str]:
    """How a figure writes each value of a swept key: with its unit, and a file without folders."""
    inputs = InputNames(results.checksums)

    def text(point: StoredPoint) -> str:
        value = point.values[key]
        if isinstance(value, str):
            return inputs.in_text(renamed(value))
        return renamed(point.written[key])

    return {point.values[key]: text(point) for point in results.points}


def key_name(results: Results, key: str) -> str:
    """A swept key in words. The caller's `labels` may rename the key or those words."""
    return renamed(key if renamed(key) != key else key_in_words(key, results.axes))


def values_text(results: Results, values: Mapping[str, object]) -> str:
    texts = {key: value_texts(results, key)[value] for key, value in values.items()}
    return ", ".join(f"{key_name(results, key)} = {text}" for key, text in texts.items())


def at_point(title: str, results: Results, point: int) -> str:
    """A title that says which sweep point it is of."""
    values = results.points[point].values
    return paragraph(f"{title}, at {values_text(results, values)}" if values else title)
