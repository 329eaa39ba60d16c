"""An experiment's settings with every default filled in, as far as the sweep leaves them fixed."""

from collections.abc import Iterable
from typing import Any

from specsim.core.yamlfile import Key
from specsim.experiment.config.axes import Row, name_of
from specsim.experiment.config.files import portable, with_files
from specsim.experiment.config.presets import NamedFiles
from specsim.experiment.config.tree import ConfigNode
from specsim.experiment.sweep import Point, Points

_VARIES = "\0varies"


def unswept(point: Point, sections: Iterable[str]) -> dict[str, Any]:
    """The point's settings under these top-level keys, with `_VARIES` wherever they are swept."""
    settings = point.scenario.model_dump(mode="json", include=set(sections))
    for key in point.swept:
        if key and key[0] in settings:
            # Another type brings other keys and other defaults.
            settings = _mark_varying(settings, key[:-1] if key[-1] == "type" else key)
    return settings


def _mark_varying(settings: Any, key: Key) -> Any:
    if not key or settings is _VARIES:
        return _VARIES
    marked = settings.copy()
    marked[key[0]] = _mark_varying(settings[key[0]], key[1:])
    return marked


def resolved(points: Points) -> dict[str, Any]:
    """Settings that give the same points again, from any folder."""
    fixed, written = unswept(points[0], points.kind.model_fields), points.base.plain()
    sections = {str(key[0]) for key in points[0].swept}
    if "space" in sections:
        sections.add("sensing")  # the default detector follows from it
    for point in points:
        for name, own in unswept(point, sections).items():
            fixed[name] = _agreed(fixed[name], own, written.get(name))
    return standing_alone(fixed, points)


def standing_alone(fixed: dict[str, Any], points: Points) -> dict[str, Any]:
    """These settings and the sweep of the points, with paths that hold in any folder."""
    settings: dict[str, Any] = with_files(fixed, portable)
    sweep = {name_of(axis): [_row(row, points.named) for row in axis] for axis in points.axes}
    return settings | {"sweep": sweep} if sweep else settings


def _agreed(one: Any, other: Any, written: Any) -> Any:
    """What is swept, or is a default that follows from a swept value, stays as it was written."""
    if isinstance(one, dict) and isinstance(other, dict) and one.keys() == other.keys():
        given = written if isinstance(written, dict) else {"type": written}
        return {name: _agreed(one[name], other[name], given.get(name)) for name in one}
    if isinstance(one, list) and isinstance(other, list) and len(one) == len(other):
        same_form = isinstance(written, list) and len(written) == len(one)
        return list(map(_agreed, one, other, written if same_form else [None] * len(one)))
    return one if one == other and one is not _VARIES else written


def _row(row: Row, named: NamedFiles) -> Any:
    values = [_standalone(key, value, named) for key, value in row.items()]
    return values if values[1:] else values[0]


def _standalone(key: str, value: ConfigNode, named: NamedFiles) -> Any:
    """A swept value that needs no other file, and keeps its entry in the tables."""
    *above, name = key.split(".")
    entry = value.holding({name: named.inlined(value, (*above, name))})
    data = with_files(entry.plain(), portable).get(name)
    if value.label is None and data == value.verbatim():
        return data
    return {"label": value.text, "value": data}
