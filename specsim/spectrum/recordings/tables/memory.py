"""A table that a program holds in memory, and the file in which a results folder keeps it."""

import json
import re
import zlib
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import IO, Annotated, Any, Self
from zipfile import BadZipFile

import numpy as np
from pydantic import PlainSerializer, PlainValidator, WithJsonSchema

from specsim.core.bundled import bundled
from specsim.core.errors import InputError
from specsim.spectrum.plans import plan_channels
from specsim.spectrum.recordings.advice import UnclearError
from specsim.spectrum.recordings.cells import Row
from specsim.spectrum.recordings.sheet import SAMPLE_ROWS, Sheet, is_binary, role
from specsim.spectrum.recordings.tables.reader import TIMED_ROWS, Columns, ParsedTable, wrong_cell

DATA_FILE = re.compile(r"data-[0-9a-f]{32}\.npz")


class TableData(ParsedTable):
    """In settings it stands as its `name`, which is a digest of all that it holds."""

    @classmethod
    def of(cls, data: Any) -> Self:
        """A copy of an array or a DataFrame. Its columns are told apart as those of a file are."""
        import pandas as pd

        if isinstance(data, cls):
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
        planned = _numbers_channels(frame)
        if indexed := planned or frame.index.name or getattr(frame.index, "step", 0) != 1:
            titles = titles and [str(frame.index.name or ""), *titles]
            frame = frame.set_axis(range(len(labels)), axis=1).reset_index(names="index")
        sheet = Sheet(titles, _rows(frame.iloc[: min(SAMPLE_ROWS, 9 + 50_000 // len(labels))]))
        if indexed and not titles:
            sheet.roles[0] = sheet.roles[0] or role(str(data.index.name))
        try:
            columns = Columns(sheet, index="plan" if planned else "other" if indexed else None)
        except UnclearError as error:
            advice = "Give a column for each channel, and title any column or index of times `time`"
            raise InputError(f"{error.problem} {advice}") from error
        if all(dtype.kind in "biuf" for dtype in frame.dtypes.iloc[columns.kept]):
            with np.errstate(over="ignore"):
                cells = frame.iloc[:, columns.kept].to_numpy("f4", na_value=np.nan)
        else:
            cells = columns.values(_rows(frame), "row ", binary=False)
        cells = np.where(np.isnan(cells), np.float32("nan"), cells)  # one NaN, for one digest
        first = frame.iloc[:TIMED_ROWS, : max(columns.aside, default=-1) + 1]
        return cls(**vars(columns.table(cells, _rows(first))))

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            with path.open("rb") as file, np.load(file) as stored:
                data = cls(stored["cells"], **json.loads(stored["about"].item()))
        except OSError as error:
            advice = "keep it beside the experiment.yaml that names it"
            raise InputError(f"{path} cannot be read: {error.strerror}; {advice}") from error
        except (BadZipFile, zlib.error, EOFError, KeyError, TypeError, ValueError) as error:
            raise InputError(f"{path} is damaged; restore it") from error
        if data.name != path.name:
            raise InputError(f"{path} has changed since it was stored; restore it")
        return data

    def write(self, file: IO[bytes]) -> None:
        np.savez_compressed(file, cells=self.cells, about=self._about)

    @cached_property
    def name(self) -> str:
        digest = sha256(f"{self.cells.shape}{self._about}".encode())
        digest.update(np.ascontiguousarray(self.cells, "<f4").data)
        return f"data-{digest.hexdigest()[:32]}.npz"

    @property
    def _about(self) -> str:
        return json.dumps({"titles": self.titles, "interval": self.interval, "notes": self.notes})

    def __repr__(self) -> str:
        return self.name

    def table(self, *, binary: bool) -> ParsedTable:
        if binary and not is_binary(self.cells):
            row, column = np.argwhere(~np.isin(self.cells, (0, 1)) & ~np.isnan(self.cells))[0]
            title = self.titles[column] if self.titles else column
            raise wrong_cell(f"row {row}, column {title}", f"{self.cells[row, column]:g}")
        shape = "The data is read as {:,} moments of {:,} columns.".format(*self.cells.shape)
        return ParsedTable(self.cells, self.titles, self.interval, [shape, *self.notes])


Data = Annotated[
    TableData,
    PlainValidator(TableData.of),
    PlainSerializer(repr, when_used="json"),
    WithJsonSchema({"type": "string", "pattern": DATA_FILE.pattern}),
]


def _numbers_channels(frame: Any) -> bool:
    """Whether the index is all of a bundled plan, or a part of one that is shorter than a row."""
    names, wide = {f"ch{it}" for it in frame.index[:SAMPLE_ROWS]}, frame.shape[1] > len(frame) > 1
    plans = ({it.name for it in plan_channels(name)} for name in bundled("channels/plans"))
    return "ch0" not in names and any(names == it or (wide and names < it) for it in plans)


def _rows(frame: Any) -> list[Row]:
    cells = frame.astype(object).where(frame.notna(), "").to_numpy()
    return [Row(line, list(map(str, row))) for line, row in enumerate(cells)]
