"""A table that a program holds in memory, and the file in which a results folder keeps it."""

import json
import re
import zlib
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import IO, Any, Self
from zipfile import BadZipFile

import numpy as np
from pydantic import GetCoreSchemaHandler, GetJsonSchemaHandler
from pydantic.json_schema import JsonSchemaValue
from pydantic_core import CoreSchema, core_schema

from specsim.core.errors import InputError
from specsim.core.text import printable
from specsim.spectrum.recordings.sweeps import Levels, mean_step
from specsim.spectrum.recordings.tables.heading import SAMPLE_ROWS, TIMED_ROWS, Heading
from specsim.spectrum.recordings.tables.reader import NOT_BINARY, ParsedTable, not_binary
from specsim.spectrum.recordings.text import Row

DATA_FILE = re.compile(r"data-[0-9a-f]{32}\.npz")
_CELLS_PER_BLOCK = 1 << 20


@dataclass(frozen=True, eq=False, repr=False)
class TableData:
    """In settings it stands as its `name`, which is a digest of all that it holds."""

    cells: Levels
    """By row and channel. NaN is a gap."""
    titles: list[str] | None
    interval: float | None
    notes: list[str]

    @classmethod
    def of(cls, data: Any) -> Self:
        """A copy of an array or a DataFrame. Its columns are told apart as those of a file are."""
        import pandas as pd

        if data.ndim not in (1, 2) or not data.size:
            advice = "give a row for each moment and a column for each channel"
            raise InputError(f"its shape is {data.shape}; {advice}")
        if isinstance(data, np.ndarray) and not data.dtype.isnative:  # as from .mat or .h5
            data = data.astype(data.dtype.newbyteorder("="))
        frame = pd.DataFrame(data)
        clocks = [at for at, dtype in enumerate(frame.dtypes) if dtype.kind in "mM"]
        heading = _heading(frame)
        axes = sorted({*heading.axes(binary=False), *clocks})
        columns = heading.channels(axes)
        cells = np.empty((len(frame), len(columns)), np.float32)
        for place, column in enumerate(columns):
            cells[:, place] = _numbers(frame.iloc[:, column], heading.title(column))
        steps = (
            *(_step(times) for times in [frame.index, *(frame.iloc[:, at] for at in clocks)]),
            heading.interval({at: list(map(str, frame.iloc[:TIMED_ROWS, at])) for at in axes}),
            Heading([str(frame.index.name)], []).interval(
                {0: list(map(str, frame.index[:TIMED_ROWS]))}
            ),
        )
        titles = heading.titles and [heading.titles[column] for column in columns]
        return cls(cells, titles, next(filter(None, steps), None), heading.skipped(axes))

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
        rows, columns = self.cells.shape
        if binary and (wrong := not_binary(self.cells)).any():
            row, column = divmod(int(wrong.argmax()), columns)
            title = printable(self.titles[column]) if self.titles else column
            raise InputError(f"row {row}, column {title}: {self.cells[row, column]:g} {NOT_BINARY}")
        step = max(1, _CELLS_PER_BLOCK // columns)
        blocks = [[self.cells[first : first + step]] for first in range(0, rows, step)]
        shape = f"The data is read as {rows:,} moments of {columns:,} columns."
        return ParsedTable(self.titles, columns, rows, self.interval, blocks, (shape, *self.notes))

    @classmethod
    def _validate(cls, raw: Any) -> "TableData":
        if isinstance(raw, cls):
            return raw
        if not hasattr(raw, "ndim"):
            raise InputError("give a NumPy array or a DataFrame from Python, or else a `file`")
        return cls.of(raw)

    @classmethod
    def __get_pydantic_core_schema__(cls, _: Any, __: GetCoreSchemaHandler) -> CoreSchema:
        by_name = core_schema.plain_serializer_function_ser_schema(repr, when_used="json")
        return core_schema.no_info_plain_validator_function(cls._validate, serialization=by_name)

    @classmethod
    def __get_pydantic_json_schema__(
        cls, _: CoreSchema, __: GetJsonSchemaHandler
    ) -> JsonSchemaValue:
        return {"type": "string", "pattern": DATA_FILE.pattern}


def _heading(frame: Any) -> Heading:
    labels = list(frame.columns)
    titles = ["_".join(map(str, it)) if isinstance(it, tuple) else str(it) for it in labels]
    sample = frame.iloc[:SAMPLE_ROWS].to_numpy(object, na_value="")
    body = [Row(line, list(map(str, cells))) for line, cells in enumerate(sample)]
    return Heading(None if labels == list(range(len(labels))) else titles, body)


def _numbers(column: Any, title: str) -> Levels:
    if column.dtype.kind == "c":
        raise InputError("it holds complex numbers; give their power in dB")
    try:
        with np.errstate(over="ignore"):
            numbers = np.asarray(column.astype("Float64").to_numpy(float, na_value=np.nan), "f4")
    except (TypeError, ValueError) as error:
        problem = f"{title} holds something other than numbers ({error})"
        raise InputError(f"{printable(problem)}; drop it, or write NaN for a gap") from error
    return np.where(np.isnan(numbers), np.float32("nan"), numbers)  # one NaN, for one digest


def _step(times: Any) -> float | None:
    if times.dtype.kind not in "mM":
        return None
    step = mean_step(np.asarray(times.array[1:] - times.array[:-1]) / np.timedelta64(1, "s"))
    return float(f"{step:.6g}") if step else None
