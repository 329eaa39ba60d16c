"""Kinds by name: installed through entry points, or given as classes by the user's own code."""

import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any, Generic, Self, TypeVar

from pydantic import GetCoreSchemaHandler, GetJsonSchemaHandler
from pydantic.json_schema import JsonSchemaValue
from pydantic_core import CoreSchema, core_schema

from specsim.core.code import Plugin, code_of
from specsim.core.errors import InputError, suggest, under
from specsim.core.modules import is_library, package_of
from specsim.core.settings import Kind, kinds_in

K = TypeVar("K", bound=Kind)

_registries: list["Registry[Any]"] = []
_registered: list[type[Kind]] = []


@cache
def _installed() -> dict[str, dict[str, EntryPoint]]:
    """By group and name. Built-in kinds come last, so that a plugin cannot displace one."""
    found, by_group = entry_points(), defaultdict[str, dict[str, EntryPoint]](dict)
    entries = (entry for group in found.groups for entry in found.select(group=group))
    for entry in sorted(entries, key=lambda it: (it.name, it.module.startswith("specsim."))):
        by_group[entry.group][entry.name] = entry
    return by_group


class ClassName(str):
    """A `type` that was given as a class. It is text to everything but the registry."""

    kind: type[Kind]

    @classmethod
    def of(cls, kind: type[Kind]) -> Self:
        name = cls(_entry_name(kind) or kind.type_name())
        name.kind = kind
        return name


@contextmanager
def registered(kinds: Sequence[type[Kind]]) -> Iterator[None]:
    """Meanwhile, these classes are found by their types."""
    before = len(_registered)
    _registered.extend(kinds)
    try:
        yield
    finally:
        del _registered[before:]


def is_plugin(kind: type[Kind]) -> bool:
    return package_of(kind.__module__) != "specsim"


def plugin_classes(settings: object) -> list[type[Kind]]:
    """Those among these settings, however deep, each once."""
    return list(filter(is_plugin, dict.fromkeys(map(type, kinds_in(settings)))))


def plugin_of(kind: type[Kind]) -> Plugin:
    """The plugin as its code is now."""
    own = [each for each in kind.__mro__ if issubclass(each, Kind) and is_plugin(each)]
    installed = {
        package_of(k.__module__) for k in own if _entry_name(k) or is_library(k.__module__)
    }
    noun = next((each.noun for each in _registries if issubclass(kind, each.base)), "type")
    return code_of(kind, installed, f"the {noun} '{ClassName.of(kind)}'")


def _entry_name(kind: type[Kind]) -> str | None:
    """The name under which the class is installed, if it is."""
    for registry in (each for each in _registries if issubclass(kind, each.base)):
        for name, entry in _installed()[registry.group].items():
            # An entry point may name a module that only imports the class.
            if getattr(sys.modules.get(entry.module), entry.attr or "", None) is kind:
                return name
    return None


class Registry(Generic[K]):
    """One family of kinds. `Annotated[Base, registry]` is a field that takes any of them."""

    def __init__(self, group: str, noun: str, base: type[K]) -> None:
        self.group = group
        self.noun = noun
        self.base = base
        _registries.append(self)

    def names(self) -> list[str]:
        own = (kind.type_name() for kind in self._own())
        return list(dict.fromkeys([*_installed()[self.group], *own]))

    def _own(self) -> list[type[K]]:
        return [kind for kind in _registered if issubclass(kind, self.base)]

    def find(self, name: str) -> type[K]:
        own = [each for each in self._own() if each.type_name() == name]
        entry = _installed()[self.group].get(name)
        if given := [name.kind] if isinstance(name, ClassName) else own:
            title = f"the class {given[0].__name__}"
            if len(given) > 1 or (entry and _entry_name(given[0]) != name):
                advice = f'give it one of its own, as in `type: str = "my-{name}"`'
                raise InputError(f"another {self.noun} has the type '{name}' of {title}; {advice}")
            try:
                return self._usable(given[0])
            except Exception as error:  # pydantic may fail on its settings in many ways
                raise _broken(title, error) from error
        if entry is None:
            advice = suggest(name, self.names())
            if "?" not in advice:
                advice += ", or name the file of your own with --plugin"
            raise InputError(f"unknown {self.noun} '{name}'; {advice}")
        try:
            return self._usable(entry.load())
        except (Exception, SystemExit) as error:  # a plugin's import can raise anything
            package = entry.dist.name if entry.dist else entry.module
            raise _broken(f"the {self.noun} '{name}' of the package {package}", error) from error

    def _usable(self, kind: object) -> type[K]:
        if not (isinstance(kind, type) and issubclass(kind, self.base)):
            raise TypeError(f"it is not a subclass of {self.base.__name__}")
        if missing := sorted(kind.__abstractmethods__):
            raise TypeError(f"it does not define {', '.join(missing)}")
        kind.model_rebuild()
        return kind

    def working(self) -> dict[str, type[K]]:
        """Every kind that loads. A broken one is reported only to those who ask for it."""
        kinds = {}
        for name in self.names():
            with suppress(InputError):
                kinds[name] = self.find(name)
        return kinds

    def build(self, raw: object) -> K:
        """A kind from its settings, or from its type alone."""
        if isinstance(raw, self.base):
            return raw
        settings = {"type": raw} if isinstance(raw, str) else raw
        if not isinstance(settings, dict) or not isinstance(settings.get("type"), str):
            raise InputError(f"a {self.noun} needs a `type`; choose from {', '.join(self.names())}")
        with under(*(["type"] if settings is raw else [])):
            kind = self.find(settings["type"])
        return kind.model_validate(settings | {"type": str(settings["type"])})

    def __get_pydantic_core_schema__(self, _: Any, __: GetCoreSchemaHandler) -> CoreSchema:
        own_fields = core_schema.plain_serializer_function_ser_schema(
            lambda kind, info: kind.model_dump(mode=info.mode, exclude_none=info.exclude_none),
            info_arg=True,
        )
        return core_schema.no_info_plain_validator_function(self.build, serialization=own_fields)

    def __get_pydantic_json_schema__(
        self, _: CoreSchema, handler: GetJsonSchemaHandler
    ) -> JsonSchemaValue:
        kinds = self.working()
        choices: list[JsonSchemaValue] = [{"enum": list(kinds)}]
        for name, kind in kinds.items():
            fields = handler(kind.__pydantic_core_schema__)
            choices.append({"allOf": [fields, {"properties": {"type": {"const": name}}}]})
        return {"anyOf": choices}


def _broken(title: str, error: BaseException) -> InputError:
    return InputError(f"{title} is broken: {type(error).__name__}: {error}")
