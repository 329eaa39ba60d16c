"""The unit of a dotted key, found in the type that its setting is declared with."""

from collections.abc import Iterator
from contextlib import suppress
from inspect import get_annotations
from typing import Any, get_args

from pydantic import BaseModel

from specsim.core.errors import InputError
from specsim.core.registry import Registry
from specsim.core.units import BaseUnit


def unit_of(key: str, settings: Any, declared: object) -> BaseUnit | None:
    """`settings` are of the type `declared`. They may be its dump, which need not be valid."""
    parts = list(_parts(declared))
    rest = f"{key}."
    for model in _models(settings, parts):
        for name, field in model.model_fields.items():
            if rest.startswith(f"{(written := field.alias or name)}."):
                inner = (
                    settings.get(written) if isinstance(settings, dict) else vars(settings)[name]
                )
                return unit_of(key[len(written) + 1 :], inner, field.rebuild_annotation())
        for base in model.__mro__[: model.__mro__.index(BaseModel)]:
            if other_keys := get_annotations(base).get("__pydantic_extra__"):
                return unit_of(key, dict(settings), other_keys)
    entries = _entries(settings)
    if names := [name for name in entries if rest.startswith(f"{name}.")]:
        name = max(names, key=len)  # a label or a channel's name may have dots of its own
        return unit_of(key[len(name) + 1 :], entries[name], declared)
    return next((part for part in reversed(parts) if isinstance(part, BaseUnit)), None)


def _parts(declared: object) -> Iterator[object]:
    """The type and all that it is made of. An outer annotation comes after an inner one."""
    yield declared
    for argument in get_args(declared):
        yield from _parts(argument)


def _models(settings: Any, parts: list[object]) -> Iterator[type[BaseModel]]:
    """The classes that these settings may be of."""
    if isinstance(settings, BaseModel):
        yield type(settings)
    for part in parts if isinstance(settings, dict) else ():
        if isinstance(part, Registry) and isinstance(settings.get("type"), str):
            with suppress(InputError):  # a plugin that is not at hand
                yield part.find(settings["type"])
        elif isinstance(part, type) and issubclass(part, BaseModel):
            yield part


def _entries(settings: Any) -> dict[str, Any]:
    """Those of a mapping by name, and those of a list by index, type and label."""
    if not isinstance(settings, list | tuple):
        return settings if isinstance(settings, dict) else {}
    entries = {str(index): entry for index, entry in enumerate(settings)}
    for name in ("type", "label"):
        for entry in settings:
            if text := entry.get(name) if isinstance(entry, dict) else getattr(entry, name, None):
                entries[text] = entry
    return entries
