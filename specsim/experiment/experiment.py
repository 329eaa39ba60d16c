"""A validated experiment."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from specsim.core.yamlfile import dump_yaml
from specsim.experiment.config.raw import RawExperiment
from specsim.experiment.config.resolved import resolved, unswept
from specsim.experiment.points import Points, digest
from specsim.experiment.study_keys import Figure, Runs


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
    draft: RawExperiment = field(repr=False)

    @property
    def checksums(self) -> Mapping[str, str]:
        """The SHA-256 of each input file, by its absolute path."""
        return dict(self.points.checksums)

    @cached_property
    def identity(self) -> str:
        """Equal for experiments whose results belong in one folder.

        Those differ at most in name, runs, figures, the swept values, the protocols, the
        analysis, and where their input files lie.
        """
        kind = self.points.kind
        apart = {kind.method_key, *kind.analysis_keys}
        settings = unswept(self.points[0], kind.model_fields.keys() - apart)
        return digest([sorted(self.axes), settings], self.checksums)

    def to_yaml(self) -> str:
        """The same experiment with its defaults and named files written out."""
        runs = self.runs.model_dump() if self.runs.until else self.runs.most
        figures = {"figures": list(self.figures)} if self.figures else {}
        return dump_yaml({"name": self.name, "runs": runs, **figures, **resolved(self.points)})
