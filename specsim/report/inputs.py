"""Names for input files that mean something to a reader, and keep the sender's folders private."""

import re
from collections import Counter
from collections.abc import Iterable

from specsim.core.yamlfile import replace_scalars
from specsim.experiment.config.files import portable

# All folders up to the first that has a wildcard, as any system writes them.
_FOLDERS = re.compile(r"^[^*]*[\\/]")


class InputNames:
    """Each file goes by its own name. Namesakes are put in numbered folders."""

    def __init__(self, paths: Iterable[str]) -> None:
        short = {
            path: _FOLDERS.sub("", path) if portable(path) == path else portable(path)
            for path in paths
        }
        counts = Counter(short.values())
        self._names = {
            path: f"input-{place}/{name}" if counts[name] > 1 else name
            for place, (path, name) in enumerate(short.items(), 1)
        }
        longest_first = sorted(self._names, key=len, reverse=True)
        self._paths = re.compile("|".join(map(re.escape, longest_first)) or "(?!)")
        self.needed = [name for path, name in self._names.items() if portable(path) == path]
        """The files that do not come with specsim."""

    def in_text(self, text: str) -> str:
        return self._paths.sub(lambda found: self._names[found[0]], text)

    def in_yaml(self, text: str) -> str:
        return replace_scalars(text, self.in_text) if self.needed else text
