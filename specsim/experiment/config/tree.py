"""Settings as they were written: a tree in which every value knows where it came from."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, KeysView, Mapping, ValuesView
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import BaseModel
from pydantic_core import PydanticSerializationError

from specsim.core.errors import InputError
from specsim.core.limits import MAX_YAML_BYTES
from specsim.core.registry import ClassName
from specsim.core.settings import Kind, kinds_in
from specsim.core.yamlfile import MAX_DEPTH, Key, one_line, read_yaml
from specsim.experiment.config.files import absolute
from specsim.experiment.config.objects import as_builtin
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
    label: str | None = None
    """The name that the tables give to a swept value."""

    @property
    def entries(self) -> dict[str, ConfigNode]:
        return self.value if isinstance(self.value, dict) else {}

    @property
    def items(self) -> list[ConfigNode]:
        return self.value if isinstance(self.value, list) else []

    @property
    def is_name(self) -> bool:
        return isinstance(self.value, str | int | float) and self.value != ""

    @property
    def text(self) -> str:
        return spelt(self.verbatim()) if self.label is None else self.label

    def holding(self, value: Any, label: str | None = None) -> ConfigNode:
        return ConfigNode(value, self.where, self.folder, label)

    def with_entries(self, entries: Mapping[str, ConfigNode]) -> ConfigNode:
        return self.holding({**self.entries, **entries})

    def without(self, names: Collection[str]) -> ConfigNode:
        return self.holding({key: it for key, it in self.entries.items() if key not in names})

    def given(self) -> dict[str, ConfigNode]:
        """The entries that were not left blank."""
        return {key: entry for key, entry in self.entries.items() if entry.value is not None}

    def child(self, step: str | int) -> ConfigNode | None:
        is_index = isinstance(step, int) and step < len(self.items)
        return self.value[step] if is_index else self.entries.get(str(step))

    def nearest(self, key: Key) -> ConfigNode:
        """The value at a key, or the last one on the way there."""
        child = self.child(key[0]) if key else None
        return child.nearest(key[1:]) if child else self

    def plain(self) -> Any:
        """Plain data with absolute paths."""
        if isinstance(self.value, dict):
            data = {key: entry.plain() for key, entry in self.value.items()}
            return data | {"file": str(self._file)} if self._file else data
        return [item.plain() for item in self.value] if isinstance(self.value, list) else self.value

    def verbatim(self) -> Any:
        """Plain data with paths as they were written."""
        if isinstance(self.value, dict):
            return {key: entry.verbatim() for key, entry in self.value.items()}
        return [it.verbatim() for it in self.value] if isinstance(self.value, list) else self.value

    def path(self) -> Path:
        return absolute(str(self.value), self.folder)

    @cached_property
    def _file(self) -> Path | None:
        """Among nothing but quantities, as in {file: 3s, voice: 2s}, `file` names a channel."""
        if not ((file := self.entries.get("file")) and file.is_name):
            return None
        is_quantity = [_QUANTITY.fullmatch(str(entry.value)) for entry in self.entries.values()]
        return None if len(is_quantity) > 1 and all(is_quantity) else file.path()

    @cached_property
    def files(self) -> dict[Key, Path]:
        """The input files named in it, by key."""
        found: dict[Key, Path] = {("file",): self._file} if self._file else {}
        for step, child in enumerate(self.items) if self.items else self.entries.items():
            if isinstance(child.value, dict | list):
                found |= {(step, *key): path for key, path in child.files.items()}
        return found

    def tables(self) -> Iterator[TableData]:
        """The data in memory that it holds."""
        if isinstance(self.value, TableData):
            yield self.value
        for child in self.items or self.entries.values():
            yield from child.tables()

    def error(self, key: Key, message: str) -> InputError:
        return InputError(": ".join(filter(None, [self.where, dotted(key), message])))


def dotted(key: Key) -> str:
    return ".".join(map(str, key))


def spelt(data: object) -> str:
    """A swept value as the tables write it."""
    return "none" if data is None else data if isinstance(data, str) else one_line(data)


def from_file(path: Path) -> ConfigNode:
    (data, lines), folder = read_yaml(path), path.absolute().parent

    def build(data: Any, key: Key) -> ConfigNode:
        if isinstance(data, dict):
            data = {name: build(item, (*key, name)) for name, item in data.items()}
        elif isinstance(data, list):
            data = [build(item, (*key, index)) for index, item in enumerate(data)]
        return _node(data, f"{path}:{lines.get(key, 1)}", folder)

    return build(data, ())


def from_python(
    source: object, where: str = "", *, key: str = "", folder: Path | None = None
) -> ConfigNode:
    """Also takes what a program has at hand: arrays, generators, paths, kinds and settings.

    `key` is the dotted key that `source` is given for, and `folder` is where its paths begin.
    """
    base = folder or Path.cwd()
    count = 0

    def build(data: Any, path: Key, is_table: bool) -> ConfigNode:
        nonlocal count
        count += 1
        if len(path) > MAX_DEPTH or count > MAX_YAML_BYTES:
            raise InputError("the settings contain themselves, or are larger than 1 MB of YAML")
        if isinstance(data, type):
            data = ClassName.of(data) if issubclass(data, Kind) else data
        elif isinstance(data, BaseModel):
            data = _keys_of(data)
        elif is_table and getattr(data, "ndim", None):
            data = _table(data)
        else:
            data = as_builtin(data, keep_labels=path[:-1] != ("sweep",))
        if isinstance(data, Mapping):
            kind = data.get("type")
            data = {
                name: build(item, (*path, name), is_table or _takes_table(name, kind))
                for name, item in zip(map(str, data), data.values(), strict=True)
            }
        elif isinstance(data, list | tuple | range | Iterator | KeysView | ValuesView):
            data = [build(item, (*path, at), is_table) for at, item in enumerate(data)]
        return _node(data, where, base)

    return build(source, tuple(key.split(".", 1)) if key else (), _takes_table(key))


def _node(value: Any, where: str, folder: Path) -> ConfigNode:
    is_stored_table = isinstance(value, str) and DATA_FILE.fullmatch(value)
    return ConfigNode(TableData.read(folder / value) if is_stored_table else value, where, folder)


def _keys_of(settings: BaseModel) -> dict[str, Any]:
    try:
        keys = settings.model_dump(mode="json", exclude_none=True)
    except PydanticSerializationError as error:
        problem = f"{type(settings).__name__} cannot be stored ({error})"
        advice = "settings are numbers, text, lists and other settings; put code in a method"
        raise InputError(f"{problem}; {advice}") from error
    for name, field in type(settings).model_fields.items():
        value = getattr(settings, name)
        # The dump loses the classes of inner kinds, and a None that replaces a default.
        if any(kinds_in(value)) or (value is None and field.default is not None):
            keys[field.alias or name] = value
    if isinstance(settings, Kind):
        keys["type"] = ClassName.of(type(settings))
        if keys.get("label") == settings.type:
            keys["label"] = str(keys["type"])
    return keys


def _takes_table(key: str, kind: object = None) -> bool:
    """A plugin's own `data` is a setting like any other."""
    if key == "data":
        return isinstance(kind, str) and kind == "table"
    return re.search(r"\bchannels\.([\w.]+\.)?data\b", key) is not None


def _table(data: Any) -> TableData:
    from specsim.spectrum.recordings.tables.frames import table_of

    try:
        return table_of(data)
    except InputError as error:
        raise InputError(f"data: {error}") from error
