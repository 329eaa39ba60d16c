"""Settings as they were written: a tree in which every value knows where it came from."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from specsim.core.errors import InputError
from specsim.core.limits import MAX_YAML_BYTES
from specsim.core.text import printable
from specsim.core.written import as_written
from specsim.core.yamlfile import MAX_DEPTH, Key, read_yaml
from specsim.experiment.config.files import absolute
from specsim.spectrum.recordings.tables.memory import DATA_FILE, TableData

_QUANTITY = re.compile(r"[-+]?[\d.]+(?:e[-+]?\d+)?\s*(?:[^\W\d]{1,3}|%)?")


@dataclass(frozen=True, eq=False)
class ConfigNode:
    """A mapping or list of `ConfigNode`, or a scalar. Changed copies share what did not change."""

    value: Any
    where: str
    """Such as `campus.yaml:12` or `--set`; empty for what came from Python."""
    folder: Path
    """What a relative path in it is relative to."""

    @property
    def entries(self) -> dict[str, ConfigNode]:
        return self.value if isinstance(self.value, dict) else {}

    def holding(self, value: Any) -> ConfigNode:
        return replace(self, value=value)

    def with_entries(self, entries: Mapping[str, ConfigNode]) -> ConfigNode:
        return self.holding({**self.entries, **entries})

    def without(self, names: Iterable[str]) -> ConfigNode:
        unwanted = set(names)
        return self.holding({k: entry for k, entry in self.entries.items() if k not in unwanted})

    def child(self, step: str | int) -> ConfigNode | None:
        if isinstance(self.value, list) and isinstance(step, int):
            return self.value[step] if step < len(self.value) else None
        return self.entries.get(str(step))

    def nearest(self, key: Key) -> ConfigNode:
        """The value at a key, or the last one on the way there."""
        child = self.child(key[0]) if key else None
        return child.nearest(key[1:]) if child else self

    def plain(self, name: str = "") -> Any:
        """Plain data with absolute paths. `name` is the key that holds this value."""
        if isinstance(self.value, dict):
            named = self._is_by_channel
            return {key: entry.plain("" if named else key) for key, entry in self.value.items()}
        if isinstance(self.value, list):
            return [item.plain() for item in self.value]
        return str(self.path()) if name == "file" and self.is_name else self.value

    def verbatim(self) -> Any:
        """Plain data with paths as they were written."""
        if isinstance(self.value, dict):
            return {key: entry.verbatim() for key, entry in self.value.items()}
        if isinstance(self.value, list):
            return [item.verbatim() for item in self.value]
        return self.value.name if isinstance(self.value, TableData) else self.value

    @property
    def _is_by_channel(self) -> bool:
        """Among nothing but quantities, as in {file: 3s, voice: 2s}, `file` names a channel."""
        values = [entry.value for entry in self.entries.values()]
        return len(values) > 1 and all(_QUANTITY.fullmatch(str(value)) for value in values)

    @property
    def is_name(self) -> bool:
        return isinstance(self.value, str | int | float) and self.value != ""

    def path(self) -> Path:
        return absolute(str(self.value), self.folder)

    @cached_property
    def files(self) -> dict[Key, Path]:
        """The input files named in it, by key."""
        children = enumerate(self.value) if isinstance(self.value, list) else self.entries.items()
        found: dict[Key, Path] = {}
        for step, child in children:
            if step == "file" and child.is_name and not self._is_by_channel:
                found[(step,)] = child.path()
            elif isinstance(child.value, dict | list):
                found |= {(step, *key): path for key, path in child.files.items()}
        return found

    def tables(self) -> Iterator[TableData]:
        """The data in memory that it holds."""
        if isinstance(self.value, TableData):
            yield self.value
        for child in self.value if isinstance(self.value, list) else self.entries.values():
            yield from child.tables()

    def error(self, key: Key, message: str) -> InputError:
        return InputError(printable(": ".join(filter(None, [self.where, dotted(key), message]))))


def dotted(key: Key) -> str:
    return ".".join(map(str, key))


def from_file(path: Path) -> ConfigNode:
    document = read_yaml(path)
    folder = path.absolute().parent

    def build(data: Any, key: Key) -> ConfigNode:
        if isinstance(data, dict):
            data = {name: build(item, (*key, name)) for name, item in data.items()}
        elif isinstance(data, list):
            data = [build(item, (*key, index)) for index, item in enumerate(data)]
        return ConfigNode(
            _or_stored_table(data, folder), f"{path}:{document.lines.get(key, 1)}", folder
        )

    return build(document.data, ())


def from_python(
    source: object, where: str = "", *, key: str = "", folder: Path | None = None
) -> ConfigNode:
    """Also takes what a program has at hand: tuples, ranges, arrays, paths and settings.

    `key` is the dotted key that `source` is given for, and `folder` is where its paths begin.
    """
    base = folder or Path.cwd()
    count = 0

    def build(data: Any, depth: int, is_table: bool) -> ConfigNode:
        nonlocal count
        count += 1
        if depth > MAX_DEPTH or count > MAX_YAML_BYTES:
            raise InputError("the settings contain themselves, or are larger than 1 MB of YAML")
        if isinstance(data, BaseModel | type):
            data = as_written(data)
        elif is_table and getattr(data, "ndim", None):
            data = _table(data)
        elif hasattr(data, "tolist"):
            data = data.tolist()
        if isinstance(data, Mapping):
            kind = data.get("type")
            data = {
                str(name): build(item, depth + 1, is_table or _takes_table(str(name), kind))
                for name, item in data.items()
            }
        elif isinstance(data, list | tuple | range):
            data = [build(item, depth + 1, is_table) for item in data]
        elif isinstance(data, os.PathLike):
            data = os.fspath(data)
        return ConfigNode(_or_stored_table(data, base), where, base)

    return build(source, 0, _takes_table(key))


def _takes_table(key: str, kind: object = None) -> bool:
    """A plugin's own `data` is a setting like any other."""
    if key == "data":
        return isinstance(kind, str) and kind == "table"
    return re.search(r"\bchannels\.([\w.]+\.)?data\b", key) is not None


def _table(data: Any) -> TableData:
    try:
        return TableData.of(data)
    except InputError as error:
        raise InputError(f"data: {error}") from error


def _or_stored_table(value: Any, folder: Path) -> Any:
    stored = isinstance(value, str) and DATA_FILE.fullmatch(value)
    return TableData.read(folder / value) if stored else value
