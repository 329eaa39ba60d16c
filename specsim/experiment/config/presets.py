"""Settings that are kept in a file of their own, and written as its path or bundled name."""

import os
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import NamedTuple

from specsim.core.bundled import bundled
from specsim.core.errors import InputError, suggest
from specsim.core.registry import ClassName
from specsim.core.units import starts_with_number
from specsim.core.yamlfile import Key
from specsim.experiment.config.files import is_file, why_missing
from specsim.experiment.config.tree import ConfigNode, from_file
from specsim.network.topology.base import TOPOLOGIES
from specsim.protocols.costs import OPERATIONS, Cpu
from specsim.spectrum.model import CHANNEL_MODELS

YAML_SUFFIXES = (".yaml", ".yml", ".json")


class PresetFolder(NamedTuple):
    """A folder of bundled files, and the types that can be written at the same key."""

    folder: str
    noun: str
    types: Callable[[], list[str]] = list

    def has_type(self, name: object) -> bool:
        return isinstance(name, ClassName) or name in self.types()


PRESET_FOLDERS: Mapping[Key, PresetFolder] = {
    ("channels",): PresetFolder("channels", "set of channels", CHANNEL_MODELS.names),
    ("channels", "plan"): PresetFolder("channels/plans", "channel plan"),
    ("topology",): PresetFolder("topologies", "topology", TOPOLOGIES.names),
    ("use", "regulation"): PresetFolder("regulations", "regulation"),
    ("cpu",): PresetFolder("cpus", "table of costs"),
}


def _presets_at(key: Key, value: object) -> PresetFolder | None:
    """Under `cpu`, a role may name a table. A plugin's key is a role unless it gives a time."""
    if key[:-1] != ("cpu",):
        return PRESET_FOLDERS.get(key)
    is_role = key[1] in Cpu.model_fields or not starts_with_number(value)
    return PRESET_FOLDERS[("cpu",)] if is_role and key[1] not in OPERATIONS else None


def locate(name_or_path: str | os.PathLike[str]) -> Path:
    """The file of an experiment, from its path or its bundled name."""
    name = os.fspath(name_or_path)
    path = Path(os.path.expanduser(name))  # noqa: PTH111
    experiments = bundled("experiments")
    if is_file(path):
        return path
    if name in experiments:
        return experiments[name]
    if Path(name).name != name or path.suffix.lower() in YAML_SUFFIXES:
        raise InputError(_why_no_file(path, experiments))
    choices = [*experiments, *sorted(found.name for found in Path().glob("*.yaml"))]
    advice = suggest(name, choices)
    raise InputError(f"'{name}' is neither a file nor a bundled experiment; {advice}")


def settings_in(path: Path) -> ConfigNode:
    """The keys of a file, without the `x-` keys that only hold anchors."""
    tree = from_file(path)
    if not isinstance(tree.value, dict):
        found = "is empty" if tree.value is None else "holds no settings"
        raise tree.error((), f"the file {found}; write one `key: value` on each line")
    return without_anchors(tree)


def without_anchors(tree: ConfigNode) -> ConfigNode:
    return tree.without({name for name in tree.entries if name.startswith("x-")})


class NamedFiles:
    """Puts files in the place of their names. Each is read once, so later edits change nothing."""

    def __init__(self) -> None:
        self._read: dict[tuple[str, str, Path], ConfigNode] = {}

    def opened(self, node: ConfigNode, key: Key) -> ConfigNode:
        """The settings that the value at this key names, or else that value."""
        presets = _presets_at(key, node.value)
        if presets is None or not isinstance(node.value, str) or presets.has_type(node.value):
            return node
        named = (presets.folder, node.value, node.folder)
        if named not in self._read:
            self._read[named] = settings_in(_find(presets, node, key))
        return self._read[named]

    def inlined(self, node: ConfigNode, key: Key = ()) -> ConfigNode:
        """The value with every name in it opened."""
        node = self.opened(node, key)
        if key in PRESET_FOLDERS:
            _refuse_name_as_type(PRESET_FOLDERS[key], node, key)
        inner = {
            name: self.inlined(entry, (*key, name))
            for name, entry in node.entries.items()
            if _presets_at((*key, name), entry.value) or (*key, name) == ("use",)
        }
        return node.with_entries(inner) if inner else node


def _find(presets: PresetFolder, node: ConfigNode, key: Key) -> Path:
    name, path, bundled_files = node.value, node.path(), bundled(presets.folder)
    if name.lower() in bundled_files:
        return bundled_files[name.lower()]
    if is_file(path) and path.suffix.lower() in (*YAML_SUFFIXES, ""):
        return path
    if path.suffix.lower() in YAML_SUFFIXES:
        raise node.error(key, _why_no_file(path, bundled_files))
    if is_file(path) and presets.types():
        advice = f"name a data file as in {{type: ..., file: {name}}}"
        raise node.error(key, f"'{name}' is not a YAML file of settings; {advice}")
    advice = suggest(name, [*bundled_files, *presets.types()])
    raise node.error(key, f"'{name}' is neither a known {presets.noun} nor a YAML file; {advice}")


def _why_no_file(path: Path, bundled_files: Collection[str]) -> str:
    if path.suffix and path.stem in bundled_files:
        return f"there is no file {path}; for the bundled one, write {path.stem}"
    return why_missing(path)


def _refuse_name_as_type(presets: PresetFolder, node: ConfigNode, key: Key) -> None:
    kind = node.entries.get("type")
    if kind and not presets.has_type(kind.value) and str(kind.value) in bundled(presets.folder):
        advice = f"write `{key[-1]}: {kind.value}`"
        raise kind.error((*key, "type"), f"'{kind.value}' is a bundled file, not a type; {advice}")
