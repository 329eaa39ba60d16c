"""The points of a sweep. They are built when asked for, so a large sweep takes little memory."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from hashlib import sha256
from itertools import product
from math import prod
from operator import or_
from typing import Any

from specsim.core.code import Plugin
from specsim.core.errors import InputError, suggest, under
from specsim.core.libraries import software
from specsim.core.limits import MAX_POINTS
from specsim.core.registry import plugin_classes, plugin_of
from specsim.core.settings import Kind, LabelledKind
from specsim.core.yamlfile import Key
from specsim.experiment.config.axes import Row, name_of
from specsim.experiment.config.errors import located
from specsim.experiment.config.files import checksum, with_files
from specsim.experiment.config.overrides import DEFAULTS, RawExperiment, put
from specsim.experiment.config.presets import PRESET_FOLDERS
from specsim.experiment.config.study_keys import StudyKeys
from specsim.experiment.config.tree import ConfigNode, from_python
from specsim.experiment.scenarios import Learning, Scenario, Selection

_POINTS_HELD = 256
# These can be large, or read from files, so points with the same settings for them reuse them.
_REUSED = ("channels", "topology")


@dataclass(frozen=True)
class Point:
    """One combination of swept values."""

    values: dict[str, object]
    """Each swept key's entry in the tables: a number in base units, or text."""
    scenario: Scenario
    swept: tuple[Key, ...]
    """Where the swept keys lead in the scenario."""
    checksums: Mapping[str, str]
    plugin_by_class: Mapping[type[Kind], Plugin]

    def key(self, method: LabelledKind) -> str:
        """A digest of all that a run of this method depends on. Equal keys mean equal runs."""
        plugins = self.plugins(method, apart=self.scenario.analysis_keys)
        code = (each.digest for each in plugins)
        return digest([self._common_digest, method.model_dump(mode="json"), *code], self.checksums)

    def plugins(self, *methods: LabelledKind, apart: Sequence[str] = ()) -> list[Plugin]:
        """Those that runs of these methods use, without those of the keys `apart`."""
        if not self.plugin_by_class:
            return []
        scenario, apart = self.scenario, (self.scenario.method_key, *apart)
        common = [getattr(scenario, key) for key in type(scenario).model_fields if key not in apart]
        return [self.plugin_by_class[kind] for kind in plugin_classes([*common, *methods])]

    @cached_property
    def _common_digest(self) -> str:
        apart = {self.scenario.method_key, *self.scenario.analysis_keys}
        settings = self.scenario.model_dump(mode="json", exclude=apart)
        return digest([software(*self.scenario.packages), settings], self.checksums)


def digest(settings: Any, checksums: Mapping[str, str]) -> str:
    """Keys are not sorted, since the order of named channels matters."""
    by_content = with_files(settings, lambda path: checksums.get(path, path))
    return sha256(json.dumps(by_content).encode()).hexdigest()


class Points:
    """Every combination of the axes, with the last one changing fastest."""

    def __init__(self, raw: RawExperiment) -> None:
        # Each point is validated before any is run, which has to stay a matter of seconds.
        if (count := prod(map(len, raw.axes))) > MAX_POINTS:
            problem = f"it has {count:,} points, and the limit is {MAX_POINTS:,}; sweep fewer"
            raise next(iter(raw.swept.values()))[0].error(("sweep",), problem)
        self.axes, self.named, self.kind = raw.axes, raw.named, _kind_of(raw)
        # A file that the sweep replaces need not exist.
        replaced = [key for key in raw.swept if (key,) in PRESET_FOLDERS]
        tree = self._with_defaults(raw.tree.without(StudyKeys.model_fields))
        self.base = raw.named.inlined(tree.without(replaced))
        """The settings that all points start from."""
        self.checksums: dict[str, str] = {}
        self.plugins: dict[type[Kind], Plugin] = {}
        """Each as its code was when a point first used it."""
        self.packages: set[str] = set()
        self._rows: list[Row] = [reduce(or_, rows, {}) for rows in product(*raw.axes)]
        self._held: dict[int, Point] = {}
        self._first_with: dict[tuple[str | ConfigNode, ...], Scenario] = {}

    def __len__(self) -> int:
        return len(self._rows)

    def __iter__(self) -> Iterator[Point]:
        return (self[index] for index in range(len(self)))

    def __getitem__(self, index: int) -> Point:
        index = range(len(self))[index]
        return self._held.get(index) or self._build(index)

    def written(self, index: int) -> tuple[dict[str, str], ConfigNode]:
        """A point's swept values as text, and its settings, whether they are valid or not."""
        row = self._rows[index]
        return {key: each.text for key, each in row.items()}, self._tree(row)[0]

    def refuse_repeats(self) -> None:
        """The tables could not tell apart two points with equal values."""
        stride = len(self)
        for axis in self.axes:
            stride //= len(axis)
            seen = set()
            for position, row in enumerate(axis):
                if (entries := tuple(self[position * stride].values.values())) in seen:
                    text = ", ".join(each.text for each in row.values())
                    problem = f"{text} repeats an earlier value; remove one of them"
                    raise row[next(iter(row))].error(("sweep", name_of(axis), position), problem)
                seen.add(entries)

    def _build(self, index: int) -> Point:
        row = self._rows[index]
        try:
            tree, keys = self._tree(row)
            with located(tree):
                scenario = self.validated(index, tree)
        except InputError as error:
            where = ", ".join(f"{key}={each.text[:60]}" for key, each in row.items())
            message = f"{error} (at the sweep point {where})" if row else str(error)
            raise InputError(message) from None
        reached = {key: _follow(scenario, tree, keys[key]) for key in row}
        values = {key: _entry(each, reached[key][1]) for key, each in row.items()}
        swept = tuple(key for key, _ in reached.values())
        point = Point(values, scenario, swept, self.checksums, self.plugins)
        if len(self._held) >= _POINTS_HELD:
            self._held.popitem()  # the latest makes way, so the first ones serve every pass
        self._held[index] = point
        return point

    def _tree(self, row: Row) -> tuple[ConfigNode, dict[str, Key]]:
        tree, keys = self.base, dict[str, Key]()
        for key in sorted(row, key=_setting_order):
            tree, reached = put(tree, key.split("."), row[key], self.named)
            if reached in keys.values():
                raise row[key].error(reached, "it is swept twice; remove one of them")
            keys[key] = reached
        return self.named.inlined(self._with_defaults(tree)), keys

    def _with_defaults(self, tree: ConfigNode) -> ConfigNode:
        given, usual = tree.given(), DEFAULTS if self.kind is Selection else {}
        added = {key: from_python(it, tree.where) for key, it in usual.items() if key not in given}
        return tree.holding(given | added)

    def validated(self, index: int, tree: ConfigNode) -> Scenario:
        """The scenario of these settings, which have that point's channels and topology."""
        for key, path in tree.files.items():
            if str(path) not in self.checksums:
                with under(*key):
                    self.checksums[str(path)] = checksum(path)
        row = self._rows[index]
        variants = {name: _variant(name, row) for name in _REUSED if name in tree.entries}
        alike = {name: self._first_with[v] for name, v in variants.items() if v in self._first_with}
        reused = {name: getattr(other, name) for name, other in alike.items()}
        scenario = self.kind.model_validate(tree.without(reused).plain() | reused)
        if "channels" in alike:
            scenario.reuse_spectrum(alike["channels"])
        self.note_plugins(scenario)  # before their code runs, which may change their globals
        scenario.check()
        self.packages.update(scenario.packages)
        for name, variant in variants.items():
            if len(self._first_with) < _POINTS_HELD or tree.entries[name].files:
                self._first_with.setdefault(variant, scenario)
        return scenario

    def note_plugins(self, scenario: Scenario) -> None:
        for kind in plugin_classes(scenario):
            if kind not in self.plugins:
                self.plugins[kind] = plugin_of(kind)


def _kind_of(raw: RawExperiment) -> type[Scenario]:
    swept = {key.split(".")[0]: column[0] for key, column in raw.swept.items()}
    written = swept | raw.tree.entries
    known = [*StudyKeys.model_fields, "sweep", *Selection.model_fields, *Learning.model_fields]
    if "type" in written and "channels" not in written:
        problem = "this file holds channels or a topology, not an experiment"
        advice = "name it in one, as with `--set channels=FILE` or `--set topology=FILE`"
        raise written["type"].error(("type",), f"{problem}; {advice}")
    for name, value in written.items():
        if name not in known:
            nested = "only `sweep` and --set take dots, so put each part under the one before it"
            advice = nested if name.partition(".")[0] in known else suggest(name, known)
            raise value.error((name,), f"unknown key; {advice}")
    given = raw.tree.holding(written).given()
    learns = "policies" in given or ("horizon" in given and "protocols" not in given)
    kind, other = (Learning, Selection) if learns else (Selection, Learning)
    for name, value in given.items():
        if name in other.model_fields and name not in kind.model_fields:
            problem = f"it goes with `{other.method_key}`, not `{kind.method_key}`"
            raise value.error((name,), f"{problem}; remove it")
    return kind


def _setting_order(key: str) -> tuple[int, bool]:
    """A whole is set before its parts, and what renames an entry after the keys that name it."""
    return key.count("."), key.endswith((".type", ".label"))


def _variant(name: str, row: Row) -> tuple[str | ConfigNode, ...]:
    """Equal at points that have the same settings under this top-level key."""
    return name, *(each for key, each in row.items() if key.split(".")[0] == name)


def _follow(scenario: Scenario, tree: ConfigNode, key: Key) -> tuple[Key, Any]:
    """The validated value at a written key. Stops, with None, where validation changed the form."""
    found: Any = scenario.model_dump(mode="json", include={str(key[0])})
    for depth, step in enumerate(key):
        if isinstance(step, int):
            same_form = isinstance(found, list) and len(found) == len(tree.value)
        else:
            same_form = isinstance(found, dict) and step in found
        if not same_form:
            return key[:depth], None
        found, tree = found[step], tree.nearest((step,))
    return key, found


def _entry(swept: ConfigNode, validated: Any) -> object:
    if swept.label is None and swept.is_name:
        for number in (validated, swept.value):
            if isinstance(number, int | float):
                return float(number) if isinstance(number, float) else number
    return str(swept.text)
