"""What someone else needs in order to repeat a study."""

import sys
from collections.abc import Mapping
from importlib.metadata import packages_distributions, version
from pathlib import Path
from typing import Any, NamedTuple, Self

from specsim.core.code import Plugin
from specsim.core.modules import package_of
from specsim.core.settings import Kind
from specsim.experiment.config.files import checksum, is_file


class Origin(NamedTuple):
    """Where a plugin came from. One that was defined in a notebook has only its title."""

    title: str
    package: str = ""
    """Its name and version, if it is installed."""
    files: Mapping[str, str] = {}
    """Otherwise the SHA-256 of its file, and then of the user's files that it uses, by name."""


class Recipe(NamedTuple):
    yaml: str
    checksums: Mapping[str, str]
    """Those of the input files."""
    versions: Mapping[str, str]
    plugins: list[Origin]

    @classmethod
    def stored_in(cls, facts: Mapping[str, Any]) -> Self:
        """Earlier releases kept at most the titles of the plugins."""
        plugins = facts.get("plugins") or [[title] for title in facts.get("code", ())]
        origins = [Origin(*each) for each in plugins]
        return cls(facts["yaml"], facts["checksums"], facts["versions"], origins)


def origins(plugins: Mapping[type[Kind], Plugin]) -> list[Origin]:
    return [_origin(kind.__module__, plugin) for kind, plugin in plugins.items()]


def _origin(module: str, plugin: Plugin) -> Origin:
    if (package := package_of(module)) in plugin.packages:
        names = dict.fromkeys(packages_distributions().get(package, ()))
        installed = ", ".join(f"{name} {version(name)}" for name in names)
        return Origin(plugin.title, installed or package)
    modules = (sys.modules.get(name) for name in (module, *sorted(plugin.modules)))
    own, *used = (Path(getattr(each, "__file__", None) or "") for each in modules)
    files = filter(is_file, (own, *used) if is_file(own) else ())
    return Origin(plugin.title, files={path.name: checksum(path) for path in files})
