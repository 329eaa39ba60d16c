"""The base of everything that is written in an experiment file."""

import re
from collections.abc import Iterator
from inspect import get_annotations
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, model_validator
from pydantic_core import PydanticUseDefault

from specsim.core.errors import InputError, SettingError, listing, suggest


class Settings(BaseModel):
    """Immutable and validated. A field's docstring describes it in the JSON Schema."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        defer_build=True,
        serialize_by_alias=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, raw: Any) -> Any:
        known = [field.alias or name for name, field in cls.model_fields.items()]
        if isinstance(raw, str | int | float):
            raise InputError(f"this takes keys, not a single value; choose from {listing(known)}")
        if isinstance(raw, dict) and cls.model_config["extra"] == "forbid":
            for key in raw:
                if key not in known:
                    raise SettingError(f"unknown key; {suggest(str(key), known)}", key)
        return raw


def _default_for_null(raw: Any) -> Any:
    if raw is None:
        raise PydanticUseDefault
    return raw


NULL_IS_DEFAULT = BeforeValidator(_default_for_null)


class Kind(Settings):
    """Settings beside the behaviour they configure, found by `type` in a registry."""

    type: str
    """Which kind this is."""

    @classmethod
    def type_name(cls) -> str:
        """The class's own default for `type`, or else `my-idea` for a class `MyIdea`."""
        default = cls.model_fields["type"].default
        if isinstance(default, str) and "type" in get_annotations(cls):
            return default
        return re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "-", cls.__name__).lower()

    @model_validator(mode="before")
    @classmethod
    def _type_by_class(cls, raw: Any) -> Any:
        lacks_type = isinstance(raw, dict) and "type" not in raw
        return {"type": cls.type_name(), **raw} if lacks_type else raw


def kinds_in(value: Any) -> Iterator[Kind]:
    """Every kind among these settings, however deep."""
    if BaseModel in (bases := type(value).__mro__):  # pydantic's `isinstance` is slow
        if Kind in bases:
            yield value
        value = [getattr(value, name) for name in value.__pydantic_fields__]
    if isinstance(value, (dict, list, tuple)):
        for item in value.values() if isinstance(value, dict) else value:
            if not (item is None or isinstance(item, (float, int, str))):
                yield from kinds_in(item)


def _check_label(label: str) -> str:
    if not label.strip():
        raise InputError("a label cannot be blank; leave it out to use the type")
    return label


class LabelledKind(Kind):
    """A kind of which an experiment compares several."""

    label: Annotated[str, AfterValidator(_check_label)] = ""
    """Its name in tables and figures. The default is the type."""

    @model_validator(mode="before")
    @classmethod
    def _label_by_type(cls, raw: Any) -> Any:
        if not isinstance(raw, dict) or "label" in raw:
            return raw
        return {"label": raw.get("type") or cls.type_name(), **raw}
