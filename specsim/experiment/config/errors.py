"""Validation errors in plain words, tied to the key that was written."""

from collections.abc import Iterator
from contextlib import contextmanager
from re import findall
from textwrap import shorten
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from specsim.core.errors import InputError, SettingError, suggest
from specsim.core.units import starts_with_number
from specsim.core.yamlfile import Key, one_line
from specsim.experiment.config.tree import ConfigNode

_LIST = "{value} is not a list; write it like [{value}]"
_MAPPING = "{value} has the wrong form; write keys with values, like {{key: value}}"
_NUMBER = "{value} is not a number; write it like 0.5 or 1e5"
_WHOLE = "{value} is not a whole number; write it like 12"
_SWITCH = "{value} is neither true nor false; write one of those"
_WRONG_FORM = {
    **dict.fromkeys(["list_type", "tuple_type", "set_type", "frozen_set_type"], _LIST),
    **dict.fromkeys(["dict_type", "model_type", "model_attributes_type"], _MAPPING),
    **dict.fromkeys(["float_type", "float_parsing"], _NUMBER),
    **dict.fromkeys(["int_type", "int_parsing", "int_from_float"], _WHOLE),
    **dict.fromkeys(["bool_type", "bool_parsing"], _SWITCH),
    "string_type": "{value} is not text; write one name, in quotes if need be",
    "path_type": "{value} is not a path; write the path of one file",
}
_MESSAGES = _WRONG_FORM | {
    "greater_than": "{value} is too small; use more than {gt}",
    "greater_than_equal": "{value} is too small; use {ge} or more",
    "less_than": "{value} is too large; use less than {lt}",
    "less_than_equal": "{value} is too large; use {le} or less",
    "finite_number": "{value} is not finite; write a number",
    "too_short": "there are too few entries ({actual_length}); give at least {min_length}",
    "too_long": "there are too many entries; give at most {max_length}",
    "string_too_short": "{value} is too short; write at least {min_length} characters",
    "missing": "this key is missing; add it, since it has no default",
}


@contextmanager
def located(tree: ConfigNode) -> Iterator[None]:
    """Gives errors about these settings the file, line and key at which they were written."""
    try:
        yield
    except ValidationError as error:
        key, problem = _most_specific(error, tree)
        raw = tree.nearest(key)
        raise raw.error(key, _message(problem, raw)) from None
    except InputError as error:
        raise tree.nearest(error.key).error(error.key, str(error)) from None


def _most_specific(error: ValidationError, tree: ConfigNode) -> tuple[Key, ErrorDetails]:
    """A value that can take several forms fails each. Report the form that got furthest."""

    def progress(found: tuple[Key, ErrorDetails]) -> tuple[int, bool]:
        key, problem = found
        return len(key), problem["type"] not in _WRONG_FORM

    return max(((_key(problem, tree), problem) for problem in error.errors()), key=progress)


def _key(problem: ErrorDetails, tree: ConfigNode) -> Key:
    """Pydantic's location, without the steps that name a form and were never written."""
    key: list[str | int] = []
    for step in problem["loc"]:
        if child := tree.child(step):
            tree = child
            key.append(step)
    if problem["type"] == "missing":
        return (*key, problem["loc"][-1])
    cause = problem.get("ctx", {}).get("error")
    return (*key, *cause.key) if isinstance(cause, SettingError) else tuple(key)


def _message(problem: ErrorDetails, raw: ConfigNode) -> str:
    kind, value, context = problem["type"], problem["input"], problem.get("ctx", {})
    if value is None:
        return "the key has no value; give one, or leave the key out"
    if raw.value is not None and str(raw.value).lower() == "none":  # as tables and Python write it
        return f"{raw.value} is read as text; write null to leave the setting out"
    if "error" in context:
        return str(context["error"])
    if kind in ("literal_error", "enum"):
        choices = findall(r"'([^']*)'", context["expected"]) or [context["expected"]]
        return f"{_shown(value)} is not known here; {suggest(str(value), choices)}"
    if kind not in _MESSAGES:
        return problem["msg"]
    if kind.startswith(("greater", "less")) and starts_with_number(raw.value):
        value = raw.value  # as it was typed: 150%, not 1.5
    limits = {name: _shown(limit) for name, limit in context.items()}
    return _MESSAGES[kind].format(value=_shown(value), **limits)


def _shown(value: Any) -> str:
    if isinstance(value, int | float) and not isinstance(value, bool):
        return str(value).removesuffix(".0")
    return shorten(
        value if isinstance(value, str) and value else one_line(value), 60, placeholder=" ..."
    )
