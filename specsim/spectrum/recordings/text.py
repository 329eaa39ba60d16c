"""A data file, compressed or not, as lines of text."""

import bz2
import gzip
import io
import lzma
import os
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Annotated, Any, Concatenate, ParamSpec, TypeVar

from pydantic import AfterValidator

from specsim.core.errors import InputError, SettingError
from specsim.core.globs import matching_files
from specsim.core.text import printable

P = ParamSpec("P")
T = TypeVar("T")

_UNPACKERS: dict[bytes, Any] = {b"\x1f\x8b\x08": gzip.open, b"BZh": bz2.open, b"\xfd7z": lzma.open}
_PROGRESS_FROM_BYTES = 20_000_000
_PIECE, _MAX_LINE_LENGTH = 1 << 13, 1 << 25
_NOT_TEXT = (
    "the file is binary, or not UTF-8 text. If it is text, name its `encoding` (`--encoding` in "
    "`specsim inspect`), such as utf-16 or cp1252. Unpack a zip archive, and save a workbook as "
    "CSV. Or record text: hackrf_sweep without -B or -I, soapy_power with "
    "-F rtl_power, rtl_power_fftw without -m"
)


class CutShortError(InputError):
    """A compressed file ends early. The lines before the cut were sound."""


def _check_encoding(name: str) -> str:
    try:
        io.TextIOWrapper(io.BytesIO(), encoding=name)
    except (LookupError, ValueError) as error:
        raise InputError(f"unknown encoding '{name}'; try utf-8, utf-16 or cp1252") from error
    return name


Encoding = Annotated[str, AfterValidator(_check_encoding)]


def read_text(path: Path, encoding: str | None = None, *, errors: str = "strict") -> Iterator[str]:
    """Pieces of whole lines. Each ends in a newline, but for a last one that has none.

    `encoding` and `errors` are those of `open`. The default encoding is UTF-8.
    """
    from rich import progress
    from rich.console import Console
    from rich.markup import escape

    title, console = f"Reading {escape(printable(path.name))}", Console(stderr=True)
    try:
        hidden = not console.is_terminal or path.stat().st_size < _PROGRESS_FROM_BYTES
        bar = progress.Progress(transient=True, console=console, disable=hidden)
        with bar, bar.open(path, "rb", description=title) as raw:
            unpack = _UNPACKERS.get(raw.read(3))
            raw.seek(0)
            text = io.TextIOWrapper(unpack(raw) if unpack else raw, encoding or "utf-8", errors)
            piece = text.readline(_PIECE) + text.readline(_PIECE)
            if any("\0" in line[:64] for line in piece.split("\n")):
                raise not_text(path, encoding)
            while piece:
                end = "" if piece.endswith("\n") else text.readline(_MAX_LINE_LENGTH)
                if len(end) == _MAX_LINE_LENGTH:
                    raise InputError(f"{path}: a line is over the limit of 32 MB")
                yield (piece + end).replace("\N{BYTE ORDER MARK}", "")
                # Where a compressed file breaks off, `read` would lose the sound lines it holds.
                piece = text.readline(_PIECE) if unpack else text.read(_PIECE)
    except UnicodeError as error:
        raise not_text(path, encoding) from error
    except EOFError as error:
        raise CutShortError(f"{path}: the compressed file is cut short") from error
    except (OSError, zlib.error, lzma.LZMAError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"{path}: cannot be read: {cause}") from error


def lines_in(pieces: Iterable[str]) -> Iterator[str]:
    return chain.from_iterable(map(io.StringIO, pieces))


def not_text(path: Path, encoding: str | None) -> InputError:
    cause = f"the file is not {encoding} text; check `encoding`" if encoding else _NOT_TEXT
    return InputError(f"{path}: {cause}")


def cached_per_file(read: Callable[Concatenate[Path, P], T]) -> Callable[Concatenate[Path, P], T]:
    """Keeps the result of `read(path, ...)` until the file changes, so a sweep parses it once."""
    kept: Callable[..., T] = lru_cache(8)(lambda _version, *args, **named: read(*args, **named))

    def cached(path: Path, /, *args: P.args, **options: P.kwargs) -> T:
        statuses = map(os.stat, filter(os.path.exists, matching_files(path)))  # `read` says if not
        version = tuple((it.st_ino, it.st_size, it.st_mtime_ns, it.st_ctime_ns) for it in statuses)
        return kept(version, path, *args, **options)

    return cached


@contextmanager
def errors_at(key: str, path: Path | str | None = None) -> Iterator[None]:
    """Ties bad input to the setting `key`, so that the message can name its line."""
    try:
        yield
    except SettingError:
        raise
    except InputError as error:
        raise SettingError(f"{path}: {error}" if path else str(error), key) from error
