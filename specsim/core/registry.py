"""Kinds by name: installed through entry points, or given as classes by the user's own code."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from importlib.metadata import Distribution, EntryPoint, entry_points
from typing import Any, Generic, NamedTuple, Self, TypeVar

from pydantic import GetCoreSchemaHandler, GetJsonSchemaHandler
from pydantic.json_schema import JsonSchemaValue
from pydantic_core import CoreSchema, core_schema

from specsim.core.code import Code, code_of
from specsim.core.errors import InputError, suggest, under
from specsim.core.modules import is_library, package_of
from specsim.core.settings import Kind, kinds_in

K = TypeVar("K", bound=Kind)

_registries: list["Registry[Any]"] = []
_registered: list[type[Kind]] = []


@cache
def _installed(group: str) -> dict[str, EntryPoint]:
    found = entry_points(group=group)
    plugins_first = sorted(found, key=lambda entry: entry.module.startswith("specsim."))
    return dict(sorted({entry.name: entry for entry in plugins_first}.items()))


@cache
def _name_of(package: Distribution) -> str:
    """Each time that it is asked, the package parses all its metadata, its README included."""
    return package.name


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


class Plugin(NamedTuple):
    """A kind that is not part of specsim."""

    title: str
    """Such as `the detector 'deaf'`."""
    code: Code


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
    return Plugin(f"the {noun} '{ClassName.of(kind)}'", code_of(kind, installed))


def _entry_name(kind: type[Kind]) -> str | None:
    """The name under which the class is installed, if it is."""
    for registry in (each for each in _registries if issubclass(kind, each.base)):
        for name, entry in registry.entries().items():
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

    def entries(self) -> Mapping[str, EntryPoint]:
        """What is installed, by name. A plugin cannot displace a built-in kind."""
        return _installed(self.group)

    def names(self) -> list[str]:
        return list(dict.fromkeys([*self.entries(), *(k.type_name() for k in self._own())]))

    def _own(self) -> list[type[K]]:
        return [kind for kind in _registered if issubclass(kind, self.base)]

    def find(self, name: str) -> type[K]:
        own = [each for each in self._own() if each.type_name() == name]
        given = [name.kind] if isinstance(name, ClassName) else own
        entry = self.entries().get(name)
        if given:
            title = f"the class {given[0].__name__}"
            if len(given) > 1 or (entry and _entry_name(given[0]) != name):
                advice = f'give it one of its own, as in `type: str = "my-{name}"`'
                raise InputError(f"another {self.noun} has the type '{name}' of {title}; {advice}")
            return self._usable(given[0], title)
        if entry is None:
            advice = suggest(name, self.names())
            if "?" not in advice:
                advice += ", or name the file of your own with --plugin"
            raise InputError(f"unknown {self.noun} '{name}'; {advice}")
        package = _name_of(entry.dist) if entry.dist else entry.module
        title = f"the {self.noun} '{name}' of the package {package}"
        try:
            kind = entry.load()
        except (Exception, SystemExit) as error:  # a plugin's import can raise anything
            raise InputError(f"{title} is broken: {type(error).__name__}: {error}") from error
        return self._usable(kind, title)

    def _usable(self, kind: object, title: str) -> type[K]:
        if not (isinstance(kind, type) and issubclass(kind, self.base)):
            raise InputError(f"{title} is broken: it is not a subclass of {self.base.__name__}")
        if missing := sorted(kind.__abstractmethods__):
            raise InputError(f"{title} is broken: it does not define {', '.join(missing)}")
        try:
            kind.model_rebuild()
        except Exception as error:
            cause = f"its settings cannot be validated: {error}"
            raise InputError(f"{title} is broken: {cause}") from error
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
