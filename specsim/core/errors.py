"""Errors in what the user gave, as opposed to bugs."""

import pickle
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from typing import Any

from specsim.core.text import printable


class InputError(ValueError):
    """Bad input. The message says where it is and what to do; commands exit with status 2."""

    key: tuple[str | int, ...] = ()

    def __str__(self) -> str:
        return printable(super().__str__())  # it may quote the input


class SettingError(InputError):
    """A bad setting. `key` leads to it from the settings that raised, so its line can be named."""

    def __init__(self, message: str, *key: str | int) -> None:
        super().__init__(message)
        self.key = key


class PluginError(RuntimeError):
    """A plugin's code raised in a run. The message names the plugin, the seed and the run."""

    def __init__(self, message: str, raised: Exception | None = None) -> None:
        super().__init__(message)
        self.raised = raised
        """The plugin's own exception, unless it could not be sent from a worker."""

    def __reduce__(self) -> tuple[Any, ...]:
        try:
            pickle.loads(pickle.dumps(self.raised))
        except Exception:  # an exception's own `__init__` and attributes can raise anything
            return PluginError, self.args
        return PluginError, (*self.args, self.raised)


@contextmanager
def under(*key: str | int) -> Iterator[None]:
    """Errors raised inside are about the settings at this key."""
    try:
        yield
    except InputError as error:
        raise SettingError(str(error), *key, *error.key) from error


def suggest(word: str, choices: Iterable[str]) -> str:
    """The close match to a misspelt word, or else the first few choices."""
    by_lower_case = {choice.lower(): choice for choice in choices}
    if close := get_close_matches(word.lower(), by_lower_case, n=1):
        return f"did you mean '{by_lower_case[close[0]]}'?"
    return f"choose from {listing(by_lower_case.values(), most=24)}"


def listing(names: Iterable[str], most: int = 12) -> str:
    """Names joined for a sentence, cut short where there are many."""
    everything = list(names)
    shown = ", ".join(everything[:most])
    return f"{shown} and {len(everything) - most} more" if len(everything) > most else shown
