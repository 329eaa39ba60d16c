"""Notes are sentences for the user. A warning is a note that puts the results in doubt."""

import sys
import warnings
from collections.abc import Iterable

from specsim.core.modules import package_of
from specsim.core.text import printable

_WARNING = "warning: "


class ExperimentWarning(UserWarning):
    """The experiment runs, but its results may not mean what they seem to."""


def warn(notes: Iterable[str]) -> None:
    """Issue the warnings among these notes, from the line that called specsim."""
    frame, level = sys._getframe(), 1
    while frame.f_back and package_of(frame.f_globals.get("__name__", "")) == "specsim":
        frame, level = frame.f_back, level + 1
    for note in notes:
        if note.startswith(_WARNING):
            warnings.warn(printable(note.removeprefix(_WARNING)), ExperimentWarning, level)
