"""A validated experiment, and `load`, which reads one and checks every point of its sweep."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from specsim.core.errors import InputError, SettingError, listing
from specsim.core.libraries import software
from specsim.core.limits import MAX_RUNS
from specsim.core.registry import plugin_of
from specsim.core.version import __version__
from specsim.core.yamlfile import dump_yaml
from specsim.experiment.config.axes import read_sweep
from specsim.experiment.config.errors import located
from specsim.experiment.config.migration import migrated
from specsim.experiment.config.overrides import Overrides, RawExperiment
from specsim.experiment.config.presets import NamedFiles, locate, settings_in, without_anchors
from specsim.experiment.config.resolved import resolved, unswept
from specsim.experiment.config.study_keys import Figure, Runs, StudyKeys
from specsim.experiment.config.tree import ConfigNode, from_python
from specsim.experiment.scenarios import Learning
from specsim.experiment.sweep import Points, digest


@dataclass(frozen=True, eq=False)
class Experiment:
    """What `load` returns. Every point of its sweep has been validated."""

    name: str
    runs: Runs
    figures: tuple[Figure, ...]
    axes: tuple[str, ...]
    """The swept keys."""
    points: Points = field(repr=False)
    notes: tuple[str, ...] = field(repr=False)
    """What the user should know before trusting the results."""
    raw: RawExperiment = field(repr=False)
    description: str = field(default="", repr=False)

    @property
    def checksums(self) -> Mapping[str, str]:
        """The SHA-256 of each input file, by its absolute path."""
        return dict(self.points.checksums)

    @property
    def code(self) -> dict[str, str]:
        """The digest of each plugin's code, by the plugin's title."""
        return {each.title: each.digest for each in self.points.plugins.values()}

    @property
    def software(self) -> dict[str, str]:
        """The versions that decide what its seed gives."""
        return software(*sorted(self.points.packages))

    def current(self) -> "Experiment":
        """Itself, or loaded again if a plugin's code has changed since, as in a notebook."""
        unchanged = all(plugin_of(kind) == then for kind, then in self.points.plugins.items())
        return self if unchanged else _validated(self.raw)

    @cached_property
    def identity(self) -> str:
        """Equal for experiments whose results belong in one folder.

        Those differ at most in name, description, runs, figures, the swept values, the protocols,
        the analysis, the code of their plugins, and where their input files lie.
        """
        return digest([sorted(self.axes), self.digests], {})

    @cached_property
    def digests(self) -> dict[str, str]:
        """That of each top-level setting in its `identity`."""
        kind = self.points.kind
        apart = {kind.method_key, *kind.analysis_keys}
        settings = unswept(self.points[0], kind.model_fields.keys() - apart)
        return {key: digest(value, self.checksums) for key, value in settings.items()}

    def to_yaml(self) -> str:
        """The same experiment with its defaults and named files written out."""
        runs = self.runs.model_dump() if self.runs.until else self.runs.most
        figures = {"figures": list(self.figures)} if self.figures else {}
        about = {"description": self.description} if self.description else {}
        return f"# Written out for specsim {__version__}.\n" + dump_yaml(
            {"name": self.name, **about, "runs": runs, **figures, **resolved(self.points)}
        )


Source = str | os.PathLike[str] | Mapping[str, Any] | Experiment


def load(source: Source, overrides: Overrides = None) -> Experiment:
    """An experiment from a path, a bundled name or a dict.

    `overrides` change it as `--set` does: `["budget=500"]` or `{"budget": 500}`. Bad input
    raises `InputError`.
    """
    if isinstance(source, Experiment) and overrides is None:
        return source
    return _validated(read_raw(source).changed(overrides))


def _validated(raw: RawExperiment) -> Experiment:
    study, points = study_keys(raw), Points(raw)
    with located(raw.tree):
        _check_runs(study.runs, raw, points)
    points.refuse_repeats()
    notes = dict.fromkeys(note for point in points for note in point.scenario.notes())
    for plugin in points.plugins.values():
        if kinds := listing(plugin.unreadable):
            uses = f"{plugin.title} uses an object that cannot be compared ({kinds})"
            notes[f"warning: {uses}, so its stored runs are never used again"] = None
    if study.design:
        notes["The key `design` is ignored here. Only `specsim design` answers it."] = None
    axes = tuple(raw.swept)
    return Experiment(
        study.name, study.runs, study.figures, axes, points, tuple(notes), raw, study.description
    )


def _check_runs(runs: Runs, raw: RawExperiment, points: Points) -> None:
    """It needs no point to be validated, and so is quick."""
    key = points.kind.method_key
    lists = raw.swept.get(key) or [points.base.nearest((key,))]
    total = runs.most * len(points) * sum(len(each.items) for each in lists) // len(lists)
    if total > MAX_RUNS:
        problem = f"the study has {total:,} runs in all, and the limit is {MAX_RUNS:,}"
        raise SettingError(f"{problem}; ask for fewer", "runs")
    if runs.until and points.kind is Learning:
        problem = "experiments with `policies` need a fixed number of runs"
        raise SettingError(problem, "runs", "until")


def read_raw(source: Source) -> RawExperiment:
    """The experiment as it was written, with nothing validated yet."""
    if isinstance(source, Experiment):
        return source.raw
    if isinstance(source, Mapping):
        return _sweep_apart(without_anchors(from_python(source)))
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"an experiment is a path, a bundled name or a dict, not {source!r:.60}")
    path = locate(source)
    tree = settings_in(path)
    if "name" not in tree.given():
        tree = tree.with_entries({"name": tree.holding(path.stem)})
    return migrated(_sweep_apart(tree), path)


def _sweep_apart(tree: ConfigNode) -> RawExperiment:
    axes = read_sweep(tree.entries.get("sweep"))
    return RawExperiment(tree.without(["sweep"]), axes, NamedFiles())


def study_keys(raw: RawExperiment) -> StudyKeys:
    given = {
        key: it.plain() for key, it in raw.tree.given().items() if key in StudyKeys.model_fields
    }
    with located(raw.tree):
        return StudyKeys.model_validate(given)
