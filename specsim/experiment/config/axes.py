"""The axes of a sweep."""

from collections.abc import Iterator
from dataclasses import dataclass

from specsim.core.yamlfile import MAX_DEPTH, Key, one_line
from specsim.experiment.config.study_keys import StudyKeys
from specsim.experiment.config.tree import ConfigNode


@dataclass(frozen=True)
class SweepValue:
    """One value of a swept key."""

    value: ConfigNode
    label: str | None = None

    @property
    def text(self) -> str:
        return spelt(self.value.verbatim()) if self.label is None else self.label


def spelt(data: object) -> str:
    """A swept value as the tables write it."""
    return "none" if data is None else data if isinstance(data, str) else one_line(data)


@dataclass(frozen=True)
class Axis:
    """One key and its values, or several keys that move in step."""

    columns: dict[str, tuple[SweepValue, ...]]

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    @property
    def name(self) -> str:
        return ", ".join(self.columns)

    def rows(self) -> Iterator[tuple[SweepValue, ...]]:
        return zip(*self.columns.values(), strict=True)


def read_sweep(sweep: ConfigNode | None) -> list[Axis]:
    if sweep is None or sweep.value is None:
        return []
    if not isinstance(sweep.value, dict):
        raise sweep.error(
            ("sweep",), "a sweep gives each key a list of values, as in budget: [500, 2000]"
        )
    axes, seen = [], set()
    for name, values in sweep.entries.items():
        for key in keys_of(name):
            if key in seen:
                raise values.error(("sweep", name), f"`{key}` is swept twice; remove one of them")
            seen.add(key)
        axes.append(read_axis(name, values))
    return axes


def keys_of(name: str) -> list[str]:
    return [key.strip() for key in name.split(",")]


def check_key(key: str, value: ConfigNode, where: Key) -> None:
    if not all(key.split(".")) or key.count(".") > MAX_DEPTH:
        raise value.error(where, "this is not a key; write it like topology.link.delay")


def read_axis(name: str, values: ConfigNode) -> Axis:
    keys, where = keys_of(name), ("sweep", name)
    for key in keys:
        check_key(key, values, where)
        if (top := key.split(".")[0]) in (*StudyKeys.model_fields, "sweep"):
            raise values.error(where, f"`{top}` applies to the whole study, and cannot be swept")
    if isinstance(values.value, dict):
        advice = f"list them as [a, b], under a dotted key such as {name}.KEY if need be"
        raise values.error(where, f"the values are not a list; {advice}")
    if not isinstance(values.value, list) or not values.value:
        raise values.error(where, "a swept key needs a list of values; write it like [a, b]")
    rows = [_row(row, len(keys), (*where, index)) for index, row in enumerate(values.value)]
    return Axis(dict(zip(keys, zip(*rows, strict=True), strict=True)))


def _row(row: ConfigNode, width: int, key: Key) -> list[SweepValue]:
    if width == 1:
        return [read_value(row)]
    if not isinstance(row.value, list) or len(row.value) != width:
        raise row.error(key, f"these keys are swept together, so each row must list {width} values")
    return [read_value(value) for value in row.value]


def read_value(value: ConfigNode) -> SweepValue:
    if value.entries.keys() == {"label", "value"}:
        return SweepValue(value.entries["value"], SweepValue(value.entries["label"]).text)
    return SweepValue(value)
