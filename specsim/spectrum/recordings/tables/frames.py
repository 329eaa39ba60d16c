"""A table from a NumPy array or a DataFrame."""

import re
from dataclasses import replace
from typing import Annotated, Any

import numpy as np
from pydantic import PlainSerializer, PlainValidator, WithJsonSchema

from specsim.core.bundled import bundled
from specsim.core.errors import InputError
from specsim.spectrum.plans import plan_channels
from specsim.spectrum.recordings.advice import UnclearError
from specsim.spectrum.recordings.cells import Block, Row, content
from specsim.spectrum.recordings.sheet import SAMPLE_ROWS, Sheet, is_binary, role
from specsim.spectrum.recordings.tables.memory import DATA_FILE, TableData
from specsim.spectrum.recordings.tables.reader import TIMED_ROWS, Columns, wrong_cell

_ADVICE = (
    "Give a column for each channel, or say what a row is, as in `frame.rename_axis('time')` "
    "or `frame.rename_axis('channel')`"
)


def table_of(data: Any) -> TableData:
    """A copy of an array or a DataFrame. Its columns are told apart as those of a file are."""
    import pandas as pd

    if isinstance(data, TableData):
        return data
    if not hasattr(data, "ndim"):
        raise InputError("give a NumPy array or a DataFrame from Python, or else a `file`")
    if data.ndim not in (1, 2) or not data.size:
        advice = "give a row for each moment and a column for each channel"
        raise InputError(f"its shape is {data.shape}; {advice}")
    if isinstance(data, np.ndarray) and not data.dtype.isnative:  # as from .mat or .h5
        data = data.astype(data.dtype.newbyteorder("="))
    frame = pd.DataFrame(data)
    if any(dtype.kind == "c" for dtype in frame.dtypes):
        raise InputError("it holds complex numbers; give their power in dB")
    labels = ["_".join(map(str, it)) if isinstance(it, tuple) else str(it) for it in frame]
    titles = [] if list(frame) == list(range(len(labels))) else labels
    # An index that says something is read as a first column, which is no channel.
    frame.index = frame.index.to_flat_index()
    doubtful = isinstance(data, pd.DataFrame) and _may_be_turned(frame, labels)
    if indexed := doubtful or frame.index.name or getattr(frame.index, "step", 0) != 1:
        titles = titles and [str(frame.index.name or ""), *titles]
        frame = frame.set_axis(range(len(labels)), axis=1).reset_index(names="index")
    sample = _block(frame.iloc[: min(SAMPLE_ROWS, 9 + 50_000 // len(labels))])
    sheet = Sheet(titles, list(map(Row, sample.lines, sample.cells.tolist())))
    if indexed and not titles:
        sheet.roles[0] = sheet.roles[0] or role(str(data.index.name))
    try:
        columns = Columns(sheet, index="doubtful" if doubtful else "other" if indexed else None)
    except UnclearError as error:
        raise InputError(f"{error.problem} {_ADVICE}") from error
    if all(dtype.kind in "biuf" for dtype in frame.dtypes.iloc[columns.kept]):
        with np.errstate(over="ignore"):
            cells = frame.iloc[:, columns.kept].to_numpy("f4", na_value=np.nan)
    else:
        cells = columns.values(_block(frame), "row ", binary=False)
    cells = np.where(np.isnan(cells), np.float32("nan"), cells)  # one NaN, for one digest
    columns.note(_block(frame.iloc[:TIMED_ROWS, : max(columns.aside, default=0) + 1]))
    return columns.table(cells)


Data = Annotated[
    TableData,
    PlainValidator(table_of),
    PlainSerializer(repr, when_used="json"),
    WithJsonSchema({"type": "string", "pattern": DATA_FILE.pattern}),
]


def checked(table: TableData, *, binary: bool) -> TableData:
    """With a note of its shape. Only the model knows whether it must be `binary`."""
    if binary and not is_binary(cells := table.cells):
        row, column = np.argwhere(~np.isin(cells, (0, 1)) & ~np.isnan(cells))[0]
        title = table.titles[column] if table.titles else column
        raise wrong_cell(f"row {row}, column {title}", cells[row, column])
    shape = "The data is read as {:,} moments of {:,} columns.".format(*table.cells.shape)
    return replace(table, notes=[shape, *table.notes])


def _may_be_turned(frame: Any, labels: list[str]) -> bool:
    """Whether its titles may be moments and its index channels. Fractions number no channels."""
    kind, stem = frame.index.dtype.kind, " ".join(re.findall(r"[^\W\d_]+", labels[-1]))
    wide = 1 < len(frame) < len(labels) and not any(map(role, labels)) and kind != "f"
    has_names = content(labels[-1]) == "text" and role(stem) not in ("time", "index")
    if (wide and not (has_names and kind in "iu")) or all(content(it) == "stamp" for it in labels):
        return True
    names = {f"ch{it}" for it in frame.index[:SAMPLE_ROWS]}
    plans = ({it.name for it in plan_channels(name)} for name in bundled("channels/plans"))
    return "ch0" not in names and any(names == it or (wide and names < it) for it in plans)


def _block(frame: Any) -> Block:
    cells = np.frompyfunc(str, 1, 1)(frame.astype(object).where(frame.notna(), "").to_numpy())
    return Block(np.arange(len(cells)), np.full(len(cells), cells.shape[1]), cells)
