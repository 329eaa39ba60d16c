"""The experiment that a store shows. The store may also hold runs of earlier variants of it."""

import json
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from specsim.core.libraries import libraries
from specsim.core.registry import plugin_classes
from specsim.core.units import REWARD_UNIT, BaseUnit
from specsim.core.version import __version__
from specsim.experiment import Experiment, Point
from specsim.experiment.recipe import origins
from specsim.experiment.scenarios import Scenario
from specsim.protocols.base import Protocol
from specsim.spectrum.evidence import Evidence, Waterfall
from specsim.study.storage.older_formats import complete_point
from specsim.study.storage.records import Cell
from specsim.study.storage.store import Store
from specsim.study.storage.stored_scenario import StoredScenario, declared_by, swept_units

MAX_RECORDINGS = 3
"""A sweep may have many recordings. This many keep their waterfalls."""


@dataclass(frozen=True)
class StoredPoint:
    """One sweep point, as far as it can be described without the input files."""

    values: dict[str, Any]
    units: dict[str, BaseUnit]
    """That of each swept key."""
    scenario: StoredScenario
    names: list[str]
    means: list[float]
    slot: float
    binary: bool
    timeless: bool
    """Whether slots are independent and alike. The name is a stored key."""
    readings: list[int]
    """How many slots each round senses for."""
    drifts: bool | None = None
    """Whether the best channel depends on the time. None where long-run means scored all runs."""
    evidence: Evidence | None = None
    """What a recording shows of the channels. None for a model, and in older results."""
    effective_fraction: float | None = None
    """The independent readings that one reading of the leading channels is worth."""
    waterfall: Waterfall | None = None
    """Kept at the first point of each recording. None in older results."""
    length: float | None = None
    """The seconds after which measured data repeats. None for a model, and in older results."""

    @property
    def has_faults(self) -> bool:
        return bool(self.scenario.outages or self.scenario.liars)

    @property
    def best(self) -> list[int]:
        """The channels that have the highest long-run mean."""
        highest = max(self.means)
        return [channel for channel, mean in enumerate(self.means) if mean == highest]

    @property
    def written(self) -> dict[str, str]:
        """Each swept value with its unit."""
        return {key: self.units[key].written(value) for key, value in self.values.items()}

    @classmethod
    def from_bytes(cls, stored: bytes) -> "StoredPoint":
        fields = json.loads(zlib.decompress(stored))
        evidence = fields.pop("evidence", None)
        if kept := fields.get("waterfall"):
            fields["waterfall"] = Waterfall(**kept | {"cells": np.array(kept["cells"], np.float32)})
        if "declared" not in fields:
            complete_point(fields)
        settings, declared = fields.pop("settings"), fields.pop("declared")
        for each in settings.get("protocols", ()):
            each |= declared[each["label"]]
        fields["scenario"] = scenario = StoredScenario.model_validate(settings)
        reward = "dB" if scenario.sensing.reward == "headroom" else "%" if fields["binary"] else ""
        fields["units"] = {
            key: BaseUnit(reward if symbol == REWARD_UNIT.symbol else symbol)
            for key, symbol in fields["units"].items()
        }
        return cls(**fields, evidence=evidence and Evidence(**evidence))


def written_values(points: Sequence[StoredPoint], values: Mapping[str, object]) -> dict[str, str]:
    """Swept values with their units. Those of an audit need not be of any of these points."""
    units = next((point for point in points if point.values == values), points[0]).units
    return {key: units[key].written(value) for key, value in values.items()}


def changed_plugins(store: Store, experiment: Experiment) -> list[str]:
    """The titles of those whose code is not that of the runs which the store shows."""
    then = (store.fact("study") or {}).get("code", {})
    return [title for title, digest in experiment.code.items() if then.get(title, digest) != digest]


def register_experiment(store: Store, experiment: Experiment, yaml: str, runs: int) -> list[Cell]:
    """Make this experiment the one that the store shows."""
    cells = []
    with store.transaction():
        store.set_fact("identity", {"experiment": experiment.identity, **experiment.software})
        store.set_fact("study", _facts(experiment) | {"yaml": yaml})
        store.set_fact("plotted", [])
        store.execute("DELETE FROM points")
        recordings: list[Evidence | None] = []
        for index, point in enumerate(experiment.points):
            evidence = point.scenario.spectrum.evidence
            if is_new := evidence not in (None, *recordings) and len(recordings) < MAX_RECORDINGS:
                recordings.append(evidence)
            store.execute("INSERT INTO points VALUES (?, ?)", index, _description(point, is_new))
            baseline = point.scenario.baseline_method
            for each in point.scenario.methods:
                series = store.series(point.key(each))
                cells.append(Cell(index, each.label, series, runs, each is baseline))
        store.set_cells(cells)
    return cells


def _facts(experiment: Experiment) -> dict[str, Any]:
    return {
        "name": experiment.name,
        "description": experiment.description,
        "axes": experiment.axes,
        "contender_column": experiment.points.kind.method_column,
        "figures": experiment.figures,
        "notes": experiment.notes,
        "until": experiment.runs.until,
        "versions": {"specsim": __version__, **libraries()},
        "checksums": experiment.checksums,
        "digests": experiment.digests,
        "code": experiment.code,
        "plugins": origins(experiment.points.plugins),
    }


def _description(point: Point, with_waterfall: bool) -> bytes:
    scenario, spectrum = point.scenario, point.scenario.spectrum
    protocols = [each for each in scenario.methods if isinstance(each, Protocol)]
    described = {
        "values": point.values,
        "units": swept_units(point.values, scenario, type(scenario)),
        "settings": scenario.model_dump(mode="json", exclude_none=True),
        "declared": {each.label: declared_by(each) for each in protocols},
        "names": list(spectrum.names),
        "means": spectrum.means.tolist(),
        "slot": float(scenario.slot),
        "binary": bool(spectrum.binary),
        "timeless": spectrum.iid,
        "readings": scenario.readings_per_round,
        "drifts": spectrum.drifts,
        "length": spectrum.length,
        "evidence": spectrum.evidence,
        "effective_fraction": _effective_fraction(scenario),
        "waterfall": spectrum.waterfall if with_waterfall else None,
    }
    return zlib.compress(json.dumps(described, default=_for_json).encode())


def _for_json(value: object) -> Any:
    """The one array is a waterfall's, which is only ever drawn, so two decimals are enough."""
    return value.astype(float).round(2).tolist() if isinstance(value, np.ndarray) else vars(value)


def _effective_fraction(scenario: Scenario) -> float | None:
    """For the slower of the two best channels, since a selection must tell those apart."""
    spectrum, count = scenario.spectrum, sum(scenario.readings_per_round)
    if not count:
        return None
    leading = (-spectrum.means).argsort(kind="stable")[:2].tolist()
    try:
        return min(spectrum.effective_readings(it, scenario.slot, count) for it in leading) / count
    except Exception:
        if not plugin_classes(scenario.channels):
            raise
        return None  # the runs report a plugin's error, with a seed and a run to repeat it by
