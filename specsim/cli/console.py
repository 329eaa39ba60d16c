"""Results go to `out`, progress and notes to `err`. Neither reads users' text as markup."""

from rich.console import Console

from specsim.core.text import printable

out = Console(markup=False, emoji=False, highlight=False)
err = Console(markup=False, emoji=False, highlight=False, stderr=True)


def print_note(note: str) -> None:
    """Print a note on one line, so that a path in it can be copied."""
    err.print(printable(note), soft_wrap=True)
