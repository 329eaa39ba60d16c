"""Results go to `out`, and progress to `err`. Neither reads users' text as markup."""

from rich.console import Console

out = Console(markup=False, emoji=False, highlight=False)
err = Console(markup=False, emoji=False, highlight=False, stderr=True)
