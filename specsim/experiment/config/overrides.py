"""Dotted keys, which reach into mappings, lists, named files and kinds written as one word."""

from collections.abc import Sequence

from specsim.core.errors import suggest
from specsim.core.yamlfile import Key
from specsim.experiment.config.presets import NamedFiles
from specsim.experiment.config.tree import ConfigNode, dotted
from specsim.experiment.scenarios import Selection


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
        index = _index(node, parts, value, above)
        items = list(node.value)
        items[index], key = put(items[index], parts[1:], value, named, (*above, index))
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
    for length in range(len(parts), 0, -1):
        if ".".join(parts[:length]) in node.entries:
            return length
    return 2 if len(parts) > 1 and parts[0][-1:].isdigit() and parts[1][:1].isdigit() else 1


def _index(node: ConfigNode, parts: Sequence[str], value: ConfigNode, above: Key) -> int:
    labels = [_label(item) for item in node.value]
    indices = [str(index) for index in range(len(labels))]
    wanted = parts[0]
    if labels.count(wanted) == 1:
        return labels.index(wanted)
    if wanted in indices:
        return int(wanted)
    by_index = f"use an index from 0 to {len(labels) - 1}" if labels else "the list is empty"
    if wanted in labels:
        problem = f"several entries go by '{wanted}'; give each a label, or {by_index}"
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
