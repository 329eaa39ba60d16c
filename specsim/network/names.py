"""Names of nodes and sites, and the patterns (`user-*`) that pick them."""

from collections.abc import Collection, Iterable
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, WithJsonSchema

from specsim.core.errors import InputError, SettingError, suggest

CLIENT = "client"
SERVER = "server"
COMPARATOR = "comparator"
USER = "user"
AGGREGATOR = "aggregator"


def _as_list(written: Any) -> Any:
    return [written] if isinstance(written, str | int | float) else written


def _two(written: Any) -> Any:
    if not isinstance(written, list | tuple) or len(written) != 2:
        raise InputError('a link has two ends; write it like [client, "user-*"]')
    return written


_NAME = {"type": ["string", "number"]}

Patterns = Annotated[
    tuple[str, ...],
    Field(min_length=1),
    BeforeValidator(_as_list),
    WithJsonSchema({"anyOf": [_NAME, {"type": "array", "items": _NAME, "minItems": 1}]}),
]
"""One name or pattern, or a list of them."""

Ends = Annotated[tuple[Patterns, Patterns], BeforeValidator(_two)]


def is_pattern(name: str) -> bool:
    return any(sign in name for sign in "*?[")


def matches(name: str, patterns: Collection[str]) -> bool:
    return name in patterns or any(fnmatchcase(name, p) for p in patterns if is_pattern(p))


def matching(names: Collection[str], patterns: Collection[str]) -> list[str]:
    if not any(map(is_pattern, patterns)):
        return [name for name in dict.fromkeys(patterns) if name in names]
    return [name for name in names if matches(name, patterns)]


class NoMatchError(SettingError):
    """A name or pattern that picks nothing."""

    def __init__(self, message: str, *key: str | int, pattern: str = "") -> None:
        super().__init__(message, *key)
        self.pattern = pattern


def require_match(
    patterns: Iterable[str], names: Collection[str], noun: str, *key: str | int
) -> None:
    for pattern in patterns:
        if pattern not in names and not any(fnmatchcase(name, pattern) for name in names):
            role = pattern.lower().removesuffix("s")
            whole_role = [f"{role}-*"] if f"{role}-1" in names else []
            advice = suggest(pattern, whole_role or names)
            raise NoMatchError(f"'{pattern}' matches no {noun}; {advice}", *key, pattern=pattern)


def role_and_number(node: str) -> tuple[str, int]:
    """`user-3` is the third of the role `user`, and `client` the first of its own."""
    role, _, number = node.rpartition("-")
    return (role, int(number)) if role and number.isdecimal() else (node, 1)


def role_of(node: str) -> str:
    return role_and_number(node)[0]


@lru_cache(maxsize=512)
def number_of(node: str) -> int:
    return role_and_number(node)[1]


def node_name(role: str, number: int) -> str:
    return f"{role}-{number}"


def numbered(role: str, count: int) -> list[str]:
    return [node_name(role, number) for number in range(1, count + 1)]
