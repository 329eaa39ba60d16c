"""An experiment before validation, and the dotted keys with which `--set` changes it."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from specsim.core.errors import InputError, suggest
from specsim.core.text import printable
from specsim.core.yamlfile import Key, parse_yaml
from specsim.experiment.config.axes import (
    Axis,
    SweepValue,
    check_key,
    keys_of,
    read_axis,
    read_sweep,
    read_value,
)
from specsim.experiment.config.presets import NamedFiles
from specsim.experiment.config.tree import ConfigNode, dotted, from_python
from specsim.experiment.scenarios import Selection
from specsim.spectrum.recordings.tables.memory import TableData

Overrides = Mapping[str, object] | Sequence[str]


@dataclass(frozen=True)
class RawExperiment:
    tree: ConfigNode
    """Everything but the sweep."""
    axes: tuple[Axis, ...]
    named: NamedFiles

    @property
    def swept(self) -> dict[str, tuple[SweepValue, ...]]:
        return {key: column for axis in self.axes for key, column in axis.columns.items()}

    @property
    def tables(self) -> list[TableData]:
        """The data in memory that the experiment was given."""
        swept = (each.value for column in self.swept.values() for each in column)
        return [table for node in (self.tree, *swept) for table in node.tables()]

    def changed(self, overrides: Overrides) -> RawExperiment:
        experiment = self
        for key, value in _read_overrides(overrides):
            experiment = experiment._set(key, value)
        return experiment

    def with_each_value(self, key: str, new: Callable[[SweepValue], SweepValue]) -> RawExperiment:
        """Each value of this key is replaced, if it is swept."""
        axes = (
            Axis(axis.columns | {key: tuple(map(new, axis.columns[key]))})
            if key in axis.columns
            else axis
            for axis in self.axes
        )
        return replace(self, axes=tuple(axes))

    def _set(self, key: str, value: ConfigNode) -> RawExperiment:
        parts = key.split(".")
        check_key(key, value, (key,))
        if key == "sweep":
            return replace(self, axes=tuple(read_sweep(value)))
        if parts[0] == "sweep":
            return self._with_axis(key.removeprefix("sweep."), value)
        for swept, choices in self.swept.items():
            if self._reached(swept, value) == self._reached(key, value):
                return self._with_axis(swept, _as_values(value, choices))
        if outer := [swept for swept in self.swept if key.startswith(f"{swept}.")]:
            return self._set_in_each_value(max(outer, key=len), parts, value)
        runs = self.tree.entries.get("runs")
        if key.startswith("runs.") and runs and runs.is_name:
            expanded = self.tree.with_entries({"runs": runs.holding({"max": runs})})
            return replace(self, tree=expanded)._set(key, value)
        return replace(self, tree=put(self.tree, parts, value, self.named)[0])

    def _reached(self, key: str, value: ConfigNode) -> Key:
        """The same for a key by label and by index."""
        try:
            return put(self.tree, key.split("."), value, self.named)[1]
        except InputError:
            return (key,)

    def _with_axis(self, name: str, values: ConfigNode) -> RawExperiment:
        """New values for swept keys, a new axis, or with null no axis."""
        keys = keys_of(name)
        new = [] if values.value is None else [read_axis(name, values)]
        axes = []
        for axis in self.axes:
            others = {key: column for key, column in axis.columns.items() if key not in keys}
            if new and len(others) < len(axis.columns):
                axes += _replacing(axis, others, new.pop(), values)
            elif others:
                axes.append(Axis(others))
        return replace(self, axes=(*axes, *new))

    def _set_in_each_value(self, swept: str, parts: list[str], value: ConfigNode) -> RawExperiment:
        above = tuple(swept.split("."))

        def with_value(each: SweepValue) -> SweepValue:
            changed, _ = put(each.value, parts[len(above) :], value, self.named, above)
            return SweepValue(changed, each.text)

        return self.with_each_value(swept, with_value)


def _replacing(
    old: Axis, others: dict[str, tuple[SweepValue, ...]], new: Axis, values: ConfigNode
) -> list[Axis]:
    if not others:
        return [new]
    if len(new) == len(old):
        return [Axis(old.columns | new.columns)]
    if len(new) == 1:
        return [new, Axis(others)] if old.name.startswith(new.name) else [Axis(others), new]
    advice = f"give one value or {len(old)}, or set '{old.name}' under `sweep`"
    raise values.error((new.name,), f"it is swept together with {', '.join(others)}; {advice}")


def _as_values(value: ConfigNode, old: Sequence[SweepValue]) -> ConfigNode:
    """A list is several values of a swept key, unless that key's own values are such lists."""
    if not isinstance(value.value, list) or not value.value:
        return value.holding([value])
    key_takes_lists = any(isinstance(sweep_value.value.value, list) for sweep_value in old)
    holds_lists = all(isinstance(read_value(item).value.value, list) for item in value.value)
    return value.holding([value]) if key_takes_lists and not holds_lists else value


def _read_overrides(overrides: Overrides) -> Iterator[tuple[str, ConfigNode]]:
    if isinstance(overrides, Mapping):
        for key, value in overrides.items():
            yield str(key), from_python(value, key=str(key))
        return
    for text in [overrides] if isinstance(overrides, str) else overrides:
        key, equals, raw = (part.strip() for part in text.partition("="))
        if not (key and equals):
            raise InputError(printable(f"--set {text}: write KEY=VALUE, such as budget=500"))
        if not raw:
            raise InputError(
                printable(f"--set: {key}: the key has no value; give one, or null for the default")
            )
        # A path may hold what YAML would read as a comment or a mapping.
        is_path = key.endswith(".file") and raw[0] not in "[\"'" and raw != "null"
        yield key, from_python(raw if is_path else parse_yaml(raw, f"--set {key}").data, "--set")


def put(
    node: ConfigNode, parts: Sequence[str], value: ConfigNode, named: NamedFiles, above: Key = ()
) -> tuple[ConfigNode, Key]:
    """A copy of `node` with the value at the key, and that key with indices for its labels.

    `above` is the key of `node` itself. Null takes away what was written, which leaves the default.
    """
    if not parts:
        return value, above
    if node.value is None and len(above) == 1:
        node = default_of(str(above[0]), node)
    node = _as_container(named.opened(node, above), parts, value, above)
    if isinstance(node.value, list):
        labels = [_label(item) for item in node.value]
        length = _longest(labels, parts) or 1
        index = _index(labels, [".".join(parts[:length]), *parts[length:]], value, above)
        items = list(node.value)
        items[index], key = put(items[index], parts[length:], value, named, (*above, index))
        return node.holding(items), key
    length = _name_length(node, parts)
    name = ".".join(parts[:length])
    entry = node.entries.get(name) or value.holding(None)
    entry, key = put(entry, parts[length:], value, named, (*above, name))
    if entry.value is None and name in node.entries:
        return node.without([name]), key
    return node.with_entries({name: entry}), key


def default_of(name: str, origin: ConfigNode) -> ConfigNode:
    """A top-level default as a user would write it, where dotted keys can reach into it."""
    if name == "protocols":
        protocols = Selection.model_fields[name].get_default(call_default_factory=True)
        return origin.holding([origin.holding(protocol.type) for protocol in protocols])
    return origin.holding("lan" if name == "topology" else None)


def _as_container(
    node: ConfigNode, parts: Sequence[str], value: ConfigNode, above: Key
) -> ConfigNode:
    if isinstance(node.value, dict | list):
        return node
    if isinstance(node.value, str) and node.value[:1].isalpha():
        return node.holding({"type": node})
    if node.value is not None:
        problem = f"holds the single value {node.value}, with no keys in it; set it as a whole"
    elif parts[0].isdecimal() and _name_length(node, parts) == 1:
        problem = "has no entries to reach by index; set the whole list"
    else:
        return node.holding({})
    raise value.error((*above, *parts), f"`{dotted(above)}` {problem}")


def _name_length(node: ConfigNode, parts: Sequence[str]) -> int:
    """How many parts make up the next name, which for a channel may be `88.1MHz`."""
    is_decimal = len(parts) > 1 and parts[0][-1:].isdigit() and parts[1][:1].isdigit()
    return _longest(node.entries, parts) or (2 if is_decimal else 1)


def _longest(names: Container[str | None], parts: Sequence[str]) -> int:
    """How many parts make up the longest of these names, such as `v1.2`. It is 0 if none fits."""
    return next((n for n in range(len(parts), 0, -1) if ".".join(parts[:n]) in names), 0)


def _index(labels: list[str | None], parts: Sequence[str], value: ConfigNode, above: Key) -> int:
    indices = [str(index) for index in range(len(labels))]
    wanted = parts[0]
    if labels.count(wanted) == 1:
        return labels.index(wanted)
    if wanted in indices:
        return int(wanted)
    by_index = f"use an index from 0 to {len(labels) - 1}" if labels else "the list is empty"
    if wanted in labels:
        problem = f"several entries are named '{wanted}'; give each a label, or {by_index}"
    elif any(labels) and not wanted.lstrip("-").isdecimal():
        problem = f"no entry has the label '{wanted}'; {suggest(wanted, filter(None, labels))}"
    else:
        problem = f"there is no entry '{wanted}'; {by_index}"
    raise value.error((*above, *parts), problem)


def _label(item: ConfigNode) -> str | None:
    if isinstance(item.value, str):
        return item.value if item.value[:1].isalpha() else None
    name = item.entries.get("label") or item.entries.get("type")
    return str(name.value) if name else None
