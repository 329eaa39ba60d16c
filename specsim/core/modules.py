"""Where a module comes from, and a checksum of the files of its package."""

import sys
import sysconfig
from hashlib import sha256
from importlib import import_module
from importlib.machinery import all_suffixes
from pathlib import Path

from specsim.core.errors import InputError

_STANDARD_LIBRARY = Path(sysconfig.get_path("stdlib"))
_INSTALL_FOLDERS = {"site-packages", "dist-packages"}

# For each package: which import of it was seen, and the checksum of its files at that time.
_first_seen: dict[str, tuple[object, str]] = {}


def package_of(module: str) -> str:
    return module.partition(".")[0]


def _file_of(module: str) -> Path | None:
    file = getattr(sys.modules.get(module), "__file__", None)
    return Path(file) if file else None


def is_standard(module: str) -> bool:
    """Whether it is part of Python. A file of the user's may have the same name as such a part."""
    file = _file_of(module)
    named_so = package_of(module) in sys.stdlib_module_names
    return named_so and (file is None or file.is_relative_to(_STANDARD_LIBRARY))


def is_library(module: str) -> bool:
    """Whether it was installed or compiled, unlike a script, a notebook or a file beside them."""
    if package_of(module) == "specsim" or is_standard(module):
        return True
    file = _file_of(module)
    if file is None or module == "__main__":
        return False
    return file.suffix != ".py" or not _INSTALL_FOLDERS.isdisjoint(file.parts)


def package_checksum(package: str) -> str:
    """The same wherever the package is installed. Its files must be as they were when imported."""
    module = import_module(package)
    if folders := getattr(module, "__path__", None):
        found = (path for folder in folders for path in sorted(Path(folder).rglob("*")))
        files = [path for path in found if _is_module(path)]
    else:
        files = [file] if (file := _file_of(package)) and file.is_file() else []
    digest = sha256()
    for path in files:
        digest.update(path.name.encode() + sha256(path.read_bytes()).digest())
    spec, checksum = _first_seen.get(package, (None, ""))
    if spec is module.__spec__ and checksum not in ("", digest.hexdigest()):
        raise InputError(f"the files of {package} changed after it was imported; restart Python")
    _first_seen[package] = module.__spec__, digest.hexdigest()
    return digest.hexdigest()


def _is_module(path: Path) -> bool:
    is_code = path.name.endswith(tuple(all_suffixes())) and path.suffix != ".pyc"
    return is_code and not path.parent.name.startswith(".") and path.is_file()
