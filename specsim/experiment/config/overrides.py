"""An experiment before validation, and the dotted keys with which `--set` changes it."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import chain

from specsim.core.errors import InputError, suggest
from specsim.core.yamlfile import Key, parse_yaml
from specsim.experiment.config.axes import (
    Axis,
    as_values,
    check_key,
    keys_of,
    read_sweep,
    with_axis,
)
from specsim.experiment.config.presets import NamedFiles
from specsim.experiment.config.tree import ConfigNode, dotted, from_python
from specsim.experiment.features.comparison import USUAL_PROTOCOLS
from specsim.spectrum.recordings.tables.memory import TableData

Overrides = Mapping[str, object] | Sequence[str] | None
Change = tuple[str, ConfigNode]

DEFAULTS = {"protocols": USUAL_PROTOCOLS, "topology": "lan"}
"""The top-level defaults that dotted keys can reach into, as a user would write them."""


@dataclass(frozen=True)
class RawExperiment:
    tree: ConfigNode
    """Everything but the sweep."""
    axes: list[Axis]
    named: NamedFiles

    @property
    def swept(self) -> dict[str, list[ConfigNode]]:
        return {key: [row[key] for row in axis] for axis in self.axes for key in axis[0]}

    @property
    def tables(self) -> list[TableData]:
        """The data in memory that the experiment was given."""
        return [it for node in chain([self.tree], *self.swept.values()) for it in node.tables()]

    def changed(self, overrides: Overrides) -> RawExperiment:
        experiment = self
        for key, value in reduce(_with_change, _read_overrides(overrides), list[Change]()):
            experiment = experiment._set(key, value)
        return experiment

    def with_each_value(
        self, key: str, change: Callable[[ConfigNode], ConfigNode]
    ) -> RawExperiment:
        """Changes the values of a swept key. A mapping or list keeps its text in the tables."""

        def changed(old: ConfigNode) -> ConfigNode:
            new = change(old)
            return new.holding(new.value, old.label if new.is_name else old.text)

        axes = [
            [row | {key: changed(row[key])} for row in axis] if key in axis[0] else axis
            for axis in self.axes
        ]
        return replace(self, axes=axes)

    def _set(self, key: str, value: ConfigNode) -> RawExperiment:
        parts, tree = key.split("."), self.tree
        check_key(key, value, (key,))
        if key == "sweep":
            return replace(self, axes=read_sweep(value))
        if parts[0] == "sweep":
            return replace(self, axes=with_axis(self.axes, key.removeprefix("sweep."), value))
        for swept, old in self.swept.items():
            if self._reached(swept, value) == self._reached(key, value):
                return replace(self, axes=with_axis(self.axes, swept, as_values(value, old)))
        if outer := [swept for swept in self.swept if key.startswith(f"{swept}.")]:
            above = tuple(max(outer, key=len).split("."))
            inner = parts[len(above) :]
            return self.with_each_value(
                dotted(above), lambda each: put(each, inner, value, self.named, above)[0]
            )
        if key.startswith("runs.") and (runs := tree.entries.get("runs")) and runs.is_name:
            tree = tree.with_entries({"runs": runs.holding({"max": runs})})
        return replace(self, tree=put(tree, parts, value, self.named)[0])

    def _reached(self, key: str, value: ConfigNode) -> Key:
        """The same for a key by label and by index."""
        try:
            return put(self.tree, key.split("."), value, self.named)[1]
        except InputError:
            return (key,)


def _with_change(earlier: list[Change], change: Change) -> list[Change]:
    """It goes last, but before the changes that it would wipe out without a word."""
    waiting = [
        (key, value)
        for after, (key, value) in enumerate(earlier, 1)
        if _would_undo(*change, key)
        and not any(_speaks_of(*later, key) for later in [*earlier[after:], change])
    ]
    return [*(each for each in earlier if each not in waiting), change, *waiting]


def _would_undo(key: str, value: ConfigNode, earlier: str) -> bool:
    """A new whole loses a change to its part, and a removed axis one to its values."""
    if earlier.partition(".")[0] in ("sweep", "runs"):  # --runs is meant to replace `runs.until`
        return False
    if key == "sweep" and value.value is None:
        return True
    wholes = keys_of(",".join(value.entries) if key == "sweep" else key.removeprefix("sweep."))
    return any(f"{earlier}.".startswith(f"{whole}.") for whole in wholes)


def _speaks_of(key: str, value: ConfigNode, earlier: str) -> bool:
    """Whether the change itself gives the earlier key a value, or takes that away."""
    section, _, name = key.partition(".")
    if section == "sweep":
        axes = with_axis([], name, value) if name else read_sweep(value)
        return any(_speaks_of(*cell, earlier) for row in chain(*axes) for cell in row.items())
    if not earlier.startswith(f"{key}.") or value.value is None:
        return f"{earlier}.".startswith(f"{key}.")
    parts = chain(
        value.entries.items(), enumerate(value.items), ((_label(it), it) for it in value.items)
    )
    return any(_speaks_of(f"{key}.{step}", part, earlier) for step, part in parts)


def _read_overrides(overrides: Overrides) -> Iterator[Change]:
    if overrides is None:
        return
    if hasattr(overrides, "items"):  # a row of a DataFrame too
        for key, value in overrides.items():
            yield str(key), from_python(value, key=str(key))
        return
    for text in [overrides] if isinstance(overrides, str) else overrides:
        key, equals, raw = (part.strip() for part in str(text).partition("="))
        if not (key and equals):
            raise InputError(f"--set {text}: write KEY=VALUE, such as budget=500")
        if not raw:
            problem = "the key has no value; give one, or null for the default"
            raise InputError(f"--set: {key}: {problem}")
        # These may hold what YAML would read as a comment or a mapping.
        takes_text = key.endswith(".file") or key in ("name", "description")
        is_text = takes_text and raw[0] not in "[\"'" and raw != "null"
        yield key, from_python(raw if is_text else parse_yaml(raw, f"--set {key}").data, "--set")


def put(
    node: ConfigNode, parts: Sequence[str], value: ConfigNode, named: NamedFiles, above: Key = ()
) -> tuple[ConfigNode, Key]:
    """A copy of `node` with the value at the key, and that key with indices for its labels.

    `above` is the key of `node` itself. Null takes away what was written, which leaves the default.
    """
    if not parts:
        return value, above
    if node.value is None and dotted(above) in DEFAULTS:
        node = from_python(DEFAULTS[dotted(above)], node.where)
    if _is_type(node := named.opened(node, above)):
        node = node.holding({"type": node})
    step, rest = _first_step(node, parts, value, above)
    old = node.child(step)
    new, key = put(old or value.holding(None), rest, value, named, (*above, step))
    if isinstance(step, int):
        return node.holding([*node.items[:step], new, *node.items[step + 1 :]]), key
    if old and new.value is None:
        return node.without([step]), key
    return node.with_entries({step: new}), key


def _first_step(
    node: ConfigNode, parts: Sequence[str], value: ConfigNode, above: Key
) -> tuple[str | int, Sequence[str]]:
    """The name or the index that these parts start with, and the parts after it."""
    labels = [_label(item) for item in node.items]
    # A name may have dots of its own, as `v1.2` has, and so may a new channel such as `88.1MHz`.
    names, is_list = labels or node.entries, isinstance(node.value, list)
    length = 2 if not is_list and re.match(r"[^.]*\d\.\d", ".".join(parts)) else 1
    length = next((n for n in range(len(parts), 0, -1) if ".".join(parts[:n]) in names), length)
    name, rest = ".".join(parts[:length]), parts[length:]
    if isinstance(node.value, dict) or (node.value is None and not name.isdecimal()):
        return name, rest
    if labels.count(name) == 1:
        return labels.index(name), rest
    if name in map(str, range(len(labels))):
        return int(name), rest
    by_index = f"use an index from 0 to {len(labels) - 1}" if labels else "the list is empty"
    if node.value is None:
        problem = f"`{dotted(above)}` has no entries to reach by index; set the whole list"
    elif not is_list:
        problem = f"`{dotted(above)}` holds the single value {node.value}, with no keys in it"
        problem += "; set it as a whole"
    elif name in labels:
        problem = f"several entries are named '{name}'; give each a label, or {by_index}"
    elif any(labels) and not name.lstrip("-").isdecimal():
        problem = f"no entry has the label '{name}'; {suggest(name, filter(None, labels))}"
    else:
        problem = f"there is no entry '{name}'; {by_index}"
    raise value.error((*above, *parts), problem)


def _is_type(node: ConfigNode) -> bool:
    """Whether it is a word such as `additive`, which is short for `{type: additive}`."""
    return isinstance(node.value, str) and node.value[:1].isalpha()


def _label(item: ConfigNode) -> str | None:
    name = item if _is_type(item) else item.entries.get("label") or item.entries.get("type")
    return str(name.value) if name else None
