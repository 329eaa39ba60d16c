"""A table of values, and the file in which a results folder keeps one that came from Python."""

import json
import re
import zlib
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import IO, Self
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

from specsim.core.errors import InputError

DATA_FILE = re.compile(r"data-[0-9a-f]{32}\.npz")


@dataclass(frozen=True, eq=False)
class TableData:
    """In settings it stands as its `name`, which is a digest of all that it holds."""

    cells: NDArray[np.float32]
    """By moment and channel. NaN is a gap."""
    titles: list[str] | None
    interval: float | None
    """The seconds between moments, if the table gives them."""
    notes: list[str]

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
