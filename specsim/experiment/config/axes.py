"""The axes of a sweep."""

from collections.abc import Sequence
from itertools import cycle

from specsim.core.yamlfile import MAX_DEPTH, Key
from specsim.experiment.config.study_keys import StudyKeys
from specsim.experiment.config.tree import ConfigNode

Row = dict[str, ConfigNode]
Axis = list[Row]
"""The values that one key takes in turn, or several keys in step."""


def name_of(axis: Axis) -> str:
    return ", ".join(axis[0])


def read_sweep(sweep: ConfigNode | None) -> list[Axis]:
    if sweep and not isinstance(sweep.value, dict | None):
        problem = "a sweep gives each key a list of values, as in budget: [500, 2000]"
        raise sweep.error(("sweep",), problem)
    axes, seen = [], set()
    for name, values in sweep.entries.items() if sweep else ():
        for key in keys_of(name):
            if key in seen:
                raise values.error(("sweep", name), f"`{key}` is swept twice; remove one of them")
            seen.add(key)
        axes.append(_read_axis(name, values))
    return axes


def with_axis(axes: Sequence[Axis], name: str, values: ConfigNode) -> list[Axis]:
    """New values for swept keys, a new axis, or with null no axis."""
    keys, changed = keys_of(name), []
    new = [] if values.value is None else _read_axis(name, values)
    for axis in axes:
        rest = [{key: row[key] for key in row if key not in keys} for row in axis]
        if new and len(rest[0]) < len(axis[0]):
            if rest[0] and len(new) not in (1, len(axis)):
                advice = f"give one value or {len(axis)}, or set '{name_of(axis)}' under `sweep`"
                raise values.error((name,), f"it is swept together with {name_of(rest)}; {advice}")
            changed.append([old | row for old, row in zip(axis, cycle(new))] if rest[0] else new)
            new = []
        elif rest[0]:
            changed.append(rest)
    return [*changed, new] if new else changed


def as_values(given: ConfigNode, old: Sequence[ConfigNode]) -> ConfigNode:
    """A list is several values of a swept key, unless that key's own values are such lists."""
    key_takes_lists = any(isinstance(each.value, list) for each in old)
    holds_lists = all(isinstance(_read_value(each).value, list) for each in given.items)
    is_several = given.items and (holds_lists or not key_takes_lists)
    return given if is_several else given.holding([given])


def check_key(key: str, value: ConfigNode, where: Key) -> None:
    if not all(key.split(".")) or key.count(".") > MAX_DEPTH:
        raise value.error(where, "this is not a key; write it like topology.link.delay")


def keys_of(name: str) -> list[str]:
    return [key.strip() for key in name.split(",")]


def _read_axis(name: str, values: ConfigNode) -> Axis:
    keys, where = keys_of(name), ("sweep", name)
    for key in keys:
        check_key(key, values, where)
        if (top := key.split(".")[0]) in (*StudyKeys.model_fields, "sweep"):
            raise values.error(where, f"`{top}` applies to the whole study, and cannot be swept")
    if values.entries:
        advice = f"list them as [a, b], under a dotted key such as {name}.KEY if need be"
        raise values.error(where, f"the values are not a list; {advice}")
    if not values.items:
        raise values.error(where, "a swept key needs a list of values; write it like [a, b]")
    axis = []
    for index, row in enumerate(values.items):
        if len(cells := row.items if keys[1:] else [row]) != len(keys):
            problem = f"these keys are swept together, so each row must list {len(keys)} values"
            raise row.error((*where, index), problem)
        axis.append(dict(zip(keys, map(_read_value, cells), strict=True)))
    return axis


def _read_value(cell: ConfigNode) -> ConfigNode:
    if cell.entries.keys() != {"label", "value"}:
        return cell
    value = cell.entries["value"]
    return value.holding(value.value, cell.entries["label"].text)
