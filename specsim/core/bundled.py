"""The YAML files that ship with specsim."""

from pathlib import Path

_PACKAGE = Path(__file__).parent.parent
# A wheel carries the folders inside the package; a checkout has them beside it.
ROOT = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parent


def bundled(folder: str) -> dict[str, Path]:
    """The files of a folder such as `experiments` or `channels/plans`, by name."""
    return {path.stem: path for path in sorted((ROOT / folder).glob("*.yaml"))}
