"""Settings that are one value for all, a list, or a mapping by name."""

import re
from collections.abc import Iterable
from decimal import Decimal
from functools import cache
from typing import Annotated, Any, TypeVar, get_args

from pydantic import BeforeValidator, GetCoreSchemaHandler, TypeAdapter
from pydantic_core import CoreSchema, core_schema

from specsim.core.errors import InputError, under
from specsim.core.limits import MAX_CHANNELS
from specsim.core.text import printable
from specsim.core.units import NUMBER, Dimension

T = TypeVar("T")

_GROUP = re.compile(r"\s*(\d{1,9})\s*[x*\N{MULTIPLICATION SIGN}]\s*(.+?)(?:\.\.(.+))?")


def _names_a_kind(value: Any) -> bool:
    """A channel may be called `type` too, and then has a quantity or a mapping as its value."""
    return isinstance(value, str) and value[:1].isalpha()


class _ByShape:
    """Validates as the one member of the union that was meant, so that errors name one cause."""

    def __get_pydantic_core_schema__(self, union: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        adapter = cache(lambda shape: TypeAdapter(get_args(union)[shape]))

        def validate(raw: Any) -> Any:
            by_name = isinstance(raw, dict) and not _names_a_kind(raw.get("type"))
            listed = isinstance(raw, list | tuple) or getattr(raw, "ndim", 0) > 0
            if (by_name or listed) and len(raw) == 0:
                raise InputError("this is empty; give at least one value")
            return adapter(2 if by_name else 1 if listed else 0).validate_python(raw)

        return core_schema.no_info_before_validator_function(validate, handler(union))


OneOrMany = Annotated[T | list[T] | dict[str, T], _ByShape()]


def groups(dimension: Dimension = NUMBER) -> BeforeValidator:
    """Lets a list hold `19 x 0.4`, and `9 x 0.1..0.9` for even steps."""

    def expand(raw: Any) -> Any:
        if not isinstance(raw, list):
            return raw
        values: list[Any] = []
        for index, entry in enumerate(raw):
            group = _GROUP.fullmatch(entry) if isinstance(entry, str) else None
            with under(index):
                check_count(len(values) + (int(group[1]) if group else 1))
                values += _members(dimension, *group.groups()) if group else [entry]
        return values

    return BeforeValidator(expand)


def _members(dimension: Dimension, count: str, first: str, last: str | None) -> list[float]:
    low, high = dimension.exact(first), dimension.exact(last or first)
    steps = Decimal(max(int(count) - 1, 1))
    return [float(low + (high - low) * step / steps) for step in range(int(count))]


def check_count(channels: int) -> None:
    if channels > MAX_CHANNELS:
        raise InputError(f"{channels:,} channels are over the limit of {MAX_CHANNELS:,}; use fewer")


def check_names(names: Iterable[str]) -> tuple[str, ...]:
    """Names as results can hold them: there, a vertical bar joins the rejected channels."""
    seen: dict[str, None] = {}
    for name in names:
        if not name.strip():
            raise InputError("a channel has a blank name; give it one")
        if "|" in name:
            raise InputError(f"the channel name '{printable(name)}' contains a '|'; rename it")
        if name in seen:
            raise InputError(f"two channels are named '{printable(name)}'; rename one")
        seen[name] = None
    check_count(len(seen))
    return tuple(seen)


def numbered(count: int) -> tuple[str, ...]:
    return tuple(f"ch{number}" for number in range(1, count + 1))
