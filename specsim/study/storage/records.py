"""A run as it is stored: a row of fields, and its rounds, costs or curve in a few bytes."""

import json
import zlib
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from specsim.core.streams import Floats, Ints
from specsim.simulation.outcome import NodeCost, NodeEnergy, Outcome, SelectionRecord

COST_FIELDS = ("duration_s", "messages", "bytes")
"""Some runs with faults also store these as `fault_free_...`, from the same run without them."""

_ROUND = np.dtype([("start", "<f8"), ("end", "<f8"), ("active", "<u2"), ("leaving", "<u2")])


class Cell(NamedTuple):
    """One protocol or policy at one sweep point: a row of the summary."""

    point: int
    label: str
    series: int
    runs: int
    baseline: bool
    """Whether the others at this point are compared with it."""


class Record(NamedTuple):
    fields: dict[str, Any]
    details: dict[str, bytes]
    trace: bytes | None = None


def pack_outcome(outcome: Outcome, channels: Sequence[str]) -> dict[str, bytes]:
    place = {name: index for index, name in enumerate(channels)}
    rounds = [(start, end, active, len(gone)) for start, end, active, gone in outcome.history]
    spent = outcome.usage or outcome
    details = {
        "rounds": np.array(rounds, _ROUND).tobytes(),
        "rejections": np.array([place[name] for name in outcome.rejected], "<u2").tobytes(),
        "costs": zlib.compress(json.dumps(spent.costs, default=dict).encode(), 1),
    }
    if spent.energy:
        details["energy"] = zlib.compress(json.dumps(spent.energy).encode(), 1)
    if outcome.usage:
        details["selections"] = zlib.compress(json.dumps(outcome.usage.log).encode(), 1)
    return details


def pack_curve(slots: Ints, regret: Floats) -> dict[str, bytes]:
    return {"curve": np.array([slots, regret], "<f8").tobytes()}


def rounds_in(
    rounds: bytes, rejections: bytes, channels: Sequence[str]
) -> Iterator[tuple[float, float, int, str]]:
    """The start, end, active count and rejected names of each round."""
    names = (channels[index] for index in np.frombuffer(rejections, "<u2").tolist())
    for start, end, active, leaving in np.frombuffer(rounds, _ROUND).tolist():
        yield start, end, active, "|".join(next(names) for _ in range(leaving))


def costs_in(costs: bytes) -> list[NodeCost]:
    return [NodeCost(*cost) for cost in json.loads(zlib.decompress(costs))]


def energy_in(energy: bytes) -> list[NodeEnergy]:
    return [NodeEnergy(*each) for each in json.loads(zlib.decompress(energy))]


def selections_in(selections: bytes) -> Iterator[SelectionRecord]:
    for each in json.loads(zlib.decompress(selections)):
        record = SelectionRecord(*each)
        yield record._replace(selected=tuple(record.selected))


def curve_in(curve: bytes) -> Floats:
    """Two rows: the slots, and the regret up to each."""
    return np.frombuffer(curve, "<f8").reshape(2, -1)
