"""What is asked for now. The store may hold more, and the tables show only this."""

import json
import platform
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any, NamedTuple

from specsim.core.settings import LabelledKind
from specsim.core.version import SIMULATION_VERSION, __version__
from specsim.experiment import Experiment, Point
from specsim.experiment.scenarios import Selection
from specsim.study.storage.store import Store

_BASELINE_TYPE = "plain"


class Cell(NamedTuple):
    """One protocol or policy at one sweep point: a row of the summary."""

    point: int
    label: str
    series: int
    runs: int
    baseline: bool
    """Whether the others at this point are compared with it."""


@dataclass(frozen=True)
class StoredPoint:
    """One sweep point, as far as it can be told without the input files."""

    values: dict[str, Any]
    settings: dict[str, Any]
    names: list[str]
    means: list[float]
    slot: float
    binary: bool
    timeless: bool
    """Whether slots are independent and alike. The name is a stored key."""
    readings: list[int]
    """How many slots each round senses for."""

    @classmethod
    def from_bytes(cls, stored: bytes) -> "StoredPoint":
        return cls(**json.loads(zlib.decompress(stored)))


def identity(experiment: Experiment) -> dict[str, Any]:
    """Equal for the experiments whose runs may share a folder."""
    return {"experiment": experiment.identity, "simulation": SIMULATION_VERSION}


def register_experiment(store: Store, experiment: Experiment, yaml: str, runs: int) -> list[Cell]:
    """Make this experiment the one that the store shows."""
    cells = []
    with store.transaction():
        store.execute("DELETE FROM points")
        store.execute("DELETE FROM cells")
        store.set_fact("identity", identity(experiment))
        store.set_fact("study", _facts(experiment) | {"yaml": yaml})
        store.set_fact("plotted", [])
        for index, point in enumerate(experiment.points):
            store.execute("INSERT INTO points VALUES (?, ?)", index, _description(point))
            baseline = _baseline(point.scenario.methods)
            for each in point.scenario.methods:
                series = store.series(point.key(each))
                cells.append(Cell(index, each.label, series, runs, each is baseline))
                store.execute("INSERT INTO cells VALUES (?, ?, ?, ?, ?)", *cells[-1])
    return cells


def _facts(experiment: Experiment) -> dict[str, Any]:
    versions = {"specsim": __version__, "python": platform.python_version()}
    return {
        "name": experiment.name,
        "axes": experiment.axes,
        "contender_column": experiment.points.kind.method_column,
        "figures": experiment.figures,
        "notes": experiment.notes,
        "until": experiment.runs.until,
        "versions": versions | {name: version(name) for name in ("numpy", "simpy")},
        "checksums": experiment.checksums,
    }


def _description(point: Point) -> bytes:
    scenario, spectrum = point.scenario, point.scenario.spectrum
    rounds = scenario.plan.rounds if isinstance(scenario, Selection) else ()
    described = StoredPoint(
        values=point.values,
        settings=scenario.model_dump(mode="json", exclude_none=True),
        names=list(spectrum.names),
        means=spectrum.means.tolist(),
        slot=float(scenario.slot),
        binary=bool(spectrum.binary),
        timeless=spectrum.iid,
        readings=[int(round_.readings) for round_ in rounds],
    )
    return zlib.compress(json.dumps(vars(described)).encode())


def _baseline(methods: Sequence[LabelledKind]) -> LabelledKind | None:
    """The first plain protocol, and by preference one without noise."""
    plain = [each for each in methods if each.type == _BASELINE_TYPE]
    return min(plain, key=lambda each: getattr(each, "noise", None) is not None, default=None)
