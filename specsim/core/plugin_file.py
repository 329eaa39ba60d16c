"""`--plugin mine.py`: the kinds that a Python file defines."""

import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType

from specsim.core.errors import InputError
from specsim.core.registry import registered
from specsim.core.settings import Kind


@contextmanager
def plugin_file(path: Path) -> Iterator[None]:
    """Run the file, and know its kinds by their types meanwhile. It may import files beside it."""
    if path.suffix != ".py" or not path.is_file():
        raise InputError(f"--plugin {path}: there is no such Python file; name one, like mine.py")
    # Under its own name, a file such as `random.py` would displace another module.
    module = ModuleType(f"specsim_plugin_{path.stem.replace('.', '_')}")
    module.__file__, folder = str(path.absolute()), str(path.absolute().parent)
    sys.modules[module.__name__] = module
    sys.path.append(folder)
    try:
        _execute(path, module)
        with registered(_kinds_in(path, module)):
            yield
    finally:
        sys.path.remove(folder)
        sys.modules.pop(module.__name__, None)


def _execute(path: Path, module: ModuleType) -> None:
    """From its text, since Python's cached bytecode can miss an edit made within a second."""
    try:
        exec(compile(path.read_bytes(), str(path), "exec"), vars(module))
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f":{frame.lineno}" for frame in frames if frame.filename == str(path)]
        where = f"--plugin {path}{''.join(lines[-1:])}"
        raise InputError(f"{where}: {type(error).__name__}: {error}") from error


def _kinds_in(path: Path, module: ModuleType) -> list[type[Kind]]:
    classes = dict.fromkeys(each for each in vars(module).values() if isinstance(each, type))
    kinds = [k for k in classes if issubclass(k, Kind) and k.__module__ == module.__name__]
    if not kinds:
        advice = "subclass a class of specsim.plugins, such as ChannelModel"
        raise InputError(f"--plugin {path}: the file defines no type; {advice}")
    return kinds
