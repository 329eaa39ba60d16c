"""A recording while it is read: its lines and rows, and what there is to tell of it."""

import math
import re
from collections import Counter
from collections.abc import Generator, Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from specsim.core.errors import InputError
from specsim.core.globs import matching_files
from specsim.core.text import printable
from specsim.spectrum.recordings.cells import Block, Row, Rows, opening
from specsim.spectrum.recordings.sweeps import MAX_BINS
from specsim.spectrum.recordings.text import CutShortError, lines_in, read_text
from specsim.spectrum.recordings.times import Clock

Layout = Literal["scan", "long", "rows", "columns"]

UNDECODABLE = "it holds bytes that are not text; if the file is sound, set `encoding`"
CUT_OFF = "the file ends inside it"
_STRAY = "\N{REPLACEMENT CHARACTER}"


class Keys(NamedTuple):
    """What the user said of the file's columns."""

    layout: Layout | None = None
    time_column: str | None = None
    frequency_column: str | None = None
    level_column: str | None = None


class DataFile:
    """A file, each file of a pattern in turn, or the `lines` of a stream. It is read once."""

    keys = Keys()
    unit: str | None = "Hz"
    linear = False
    """True if it says that its levels are linear power."""
    bare_times = False
    """True if its times are numbers with no unit."""

    def __init__(self, path: Path, encoding: str | None = None, lines: Iterable[str] = ()) -> None:
        self.paths, self.encoding, self.clock = matching_files(path), encoding, Clock()
        self.skipped: Counter[str] = Counter()
        self._places: dict[str, list[str]] = {}
        self._said: dict[str, None] = {}
        self._open(self.paths[0], lines)

    def _open(self, path: Path, lines: Iterable[str] = ()) -> None:
        self.path, self._unfinished, self._shortest = path, 0, math.inf
        sound = self._sound(lines or _text_of(path, self.encoding))
        rest = lines_in(sound)
        self.opening = [] if lines else opening(rest)
        self.lines, self.close = chain(self.opening, rest), sound.close

    def each(self) -> Iterator[Path]:
        """Moves through the files of the pattern."""
        yield self.path
        for path in self.paths[1:]:
            self._open(path)
            yield path

    @property
    def head(self) -> str:
        """The first lines, without quotes, and with a bare comma for any separator."""
        text = "\n".join(line[:200].strip() for line in self.opening).replace('"', "")
        return re.sub(r"[,;\t|] *", ",", text)

    def rows(self, lines: Iterable[str] = (), start: int = 1) -> Rows:
        """The cells of each line that holds any. `lines` are a part of the file, from `start`."""
        return Rows(iter(lines or self.lines), self.path, self._is_whole, start)

    def _is_whole(self, row: Row) -> bool:
        """A recorder that is killed may cut -95.5 to -9, shorter than the values above it."""
        if len(row.cells[-1]) < self._shortest and row.cells[-1].startswith("-"):
            if row.line == self._unfinished and self._shortest < math.inf:
                self.skip(row.line, CUT_OFF)
                return False
            self._shortest = len(row.cells[-1])
        return True

    def note(self, text: str) -> None:
        self._said[printable(text)] = None

    def place(self, line: int) -> str:
        return f"{line} of {printable(self.path.name)}" if self.paths[1:] else str(line)

    def skip(self, line: int | str, cause: str, count: int = 1) -> None:
        self.skipped[cause] += count
        if len(places := self._places.setdefault(cause, [])) < 5:
            places.append(self.place(line) if isinstance(line, int) else line)

    def sift(self, block: Block, sound: NDArray[np.bool_], cause: str) -> Block:
        """The rows that are `sound`. The others are skipped."""
        for line in block.lines[~sound].tolist():
            self.skip(line, cause)
        return block if sound.all() else Block(*(part[sound] for part in block))

    def notes(self) -> Iterator[str]:
        yield from self._said
        for cause, count in self.skipped.most_common():
            places = self._places[cause]
            more = f" and {count - len(places):,} more" * (count > len(places))
            yield f"Skipped line{'s' * (count > 1)} {', '.join(places)}{more}: {cause}."

    def _sound(self, pieces: Iterable[str]) -> Generator[str, None, None]:
        """A title may hold a stray byte, such as the µ of dBµV in another encoding."""
        count = 0
        try:
            for piece in pieces:
                for text in lines_in([piece]) if _STRAY in piece else [piece]:
                    if _STRAY in text and not text.lstrip('"#! ')[:1].isalpha():
                        self.skip(count + 1, UNDECODABLE)
                        text = "\n"
                    count += text.count("\n")
                    if not text.endswith("\n"):
                        self._unfinished = count + 1
                    yield text
        except CutShortError:
            self.note("The compressed file is cut short. What comes before the cut was read.")


def _text_of(path: Path, encoding: str | None) -> Iterator[str]:
    """Of a text file, or a line for each row of an array."""
    if path.suffix.lower() != ".npy":
        return read_text(path, encoding, errors="replace")
    try:
        array = np.lib.format.open_memmap(path, mode="r")
        if array.ndim != 2 or array.dtype.kind not in "iuf" or not 0 < len(array.T) <= MAX_BINS:
            raise ValueError(f"it holds {array.dtype} in the shape {array.shape}")
    except (OSError, ValueError) as error:
        problem = f"this is no array of numbers in rows, with up to {MAX_BINS:,} columns"
        raise InputError(f"{path}: {problem}: {error}") from error
    return ("\t".join(map(str, row.tolist())) + "\n" for row in array)
