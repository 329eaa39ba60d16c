"""Installs a package of plugins for the length of one test."""

import sys
from contextlib import contextmanager

from specsim.core import registry


@contextmanager
def installed(folder, modules, entry_points):
    for name, source in modules.items():
        (folder / f"{name}.py").write_text(source)
    info = folder / "my_plugins-1.0.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: my-plugins\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(entry_points)
    with on_path(folder, modules):
        yield


@contextmanager
def on_path(folder, packages):
    """The packages that are installed in this folder can be found, and are forgotten afterwards."""
    sys.path.insert(0, str(folder))
    registry._installed.cache_clear()
    try:
        yield
    finally:
        sys.path.remove(str(folder))
        registry._installed.cache_clear()
        for name in [name for name in sys.modules if name.partition(".")[0] in packages]:
            del sys.modules[name]
