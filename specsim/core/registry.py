"""Kinds by name, found through entry points and imported only when they are asked for."""

from collections.abc import Mapping
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any, Generic, TypeVar

from pydantic import GetCoreSchemaHandler, GetJsonSchemaHandler
from pydantic.json_schema import JsonSchemaValue
from pydantic_core import CoreSchema, core_schema

from specsim.core.errors import InputError, suggest, under
from specsim.core.settings import Kind

K = TypeVar("K", bound=Kind)


@cache
def _installed(group: str) -> dict[str, EntryPoint]:
    found = entry_points(group=group)
    plugins_first = sorted(found, key=lambda entry: entry.module.startswith("specsim."))
    return dict(sorted({entry.name: entry for entry in plugins_first}.items()))


class Registry(Generic[K]):
    """One family of kinds. `Annotated[Base, registry]` is a field that takes any of them."""

    def __init__(self, group: str, noun: str, base: type[K]) -> None:
        self.group = group
        self.noun = noun
        self.base = base

    def entries(self) -> Mapping[str, EntryPoint]:
        """What is installed, by name. A plugin cannot displace a built-in kind."""
        return _installed(self.group)

    def names(self) -> list[str]:
        return list(self.entries())

    def find(self, name: str) -> type[K]:
        entry = self.entries().get(name)
        if entry is None:
            raise InputError(f"unknown {self.noun} '{name}'; {suggest(name, self.names())}")
        try:
            kind = entry.load()
        except (Exception, SystemExit) as error:  # a plugin's import can raise anything
            raise self._broken(entry, f"{type(error).__name__}: {error}") from error
        if not (isinstance(kind, type) and issubclass(kind, self.base)):
            raise self._broken(entry, f"{entry.value} is not a subclass of {self.base.__name__}")
        if missing := sorted(kind.__abstractmethods__):
            raise self._broken(entry, f"it does not define {', '.join(missing)}")
        try:
            kind.model_rebuild()
        except Exception as error:
            raise self._broken(entry, f"its settings cannot be validated: {error}") from error
        return kind

    def _broken(self, entry: EntryPoint, cause: str) -> InputError:
        package = entry.dist.name if entry.dist else entry.module
        kind = f"the {self.noun} '{entry.name}' of the package {package}"
        return InputError(f"{kind} is broken: {cause}")

    def working(self) -> dict[str, type[K]]:
        """Every kind that loads. A broken one is reported only to those who ask for it."""
        kinds = {}
        for name in self.names():
            try:
                kinds[name] = self.find(name)
            except InputError:
                continue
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
        return kind.model_validate(settings)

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
