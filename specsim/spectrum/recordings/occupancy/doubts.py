"""Warnings that the most idle channel depends on when, or how, the spectrum was measured."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from specsim.core.errors import listing
from specsim.core.streams import Floats
from specsim.spectrum.plans import Channel, megahertz
from specsim.spectrum.recordings.occupancy.grid import BUSY, IDLE, OccupancyGrid, classify
from specsim.spectrum.recordings.occupancy.uncertainty import Batches

_THRESHOLD_SHIFTS = (-3.0, 3.0)
_PARTS = 10
_CHANNELS_TO_SPLIT = 100
_MUCH_BUSIER = 0.25
_NAMED = 3


def doubts(grid: OccupancyGrid) -> list[str]:
    found = (*_halves(grid), *_other_thresholds(grid), *_hidden_signals(grid))
    return [f"warning: {doubt}" for doubt in found]


def _halves(grid: OccupancyGrid) -> Iterator[str]:
    middle = len(grid.states) // 2
    if not middle or grid.no_overlap:
        return
    early, late = (Batches.of(half).means for half in np.split(grid.states, [middle]))
    if _winners(early).isdisjoint(_winners(late)):
        yield (
            f"the most idle channel changes between the halves of the file: {_named(grid, early)} "
            f"in the first, and {_named(grid, late)} in the second."
        )


def _other_thresholds(grid: OccupancyGrid) -> Iterator[str]:
    if grid.threshold is None:
        return
    for shift in _THRESHOLD_SHIFTS:
        states = (classify(levels, grid.threshold + shift) for levels in grid.levels())
        idle = sum((block == IDLE).sum(axis=(0, 1)) for block in states) / grid.measured
        if _winners(idle).isdisjoint(_winners(grid.idle)):
            by = f"{abs(shift):g} {grid.unit}".strip()
            yield (
                f"with the threshold {by} {'higher' if shift > 0 else 'lower'}, the most idle "
                f"channel changes to {_named(grid, idle)}."
            )


def _hidden_signals(grid: OccupancyGrid) -> Iterator[str]:
    """A channel's power is a mean over its width, in which a narrow signal can drown."""
    if not (grid.bands and grid.remeasure and grid.threshold is not None):
        return
    leading = np.argsort(-grid.idle, kind="stable")[:_CHANNELS_TO_SPLIT].tolist()
    leading = [channel for channel in leading if grid.idle[channel] >= _MUCH_BUSIER]
    parts = [(it, part) for it in leading for part in _split(grid.bands[it], grid.narrowest)]
    if not parts:
        return
    busy, measured = np.zeros((2, len(parts)))
    for levels in grid.remeasure([part for _, part in parts]):
        busy += (classify(levels, grid.threshold) == BUSY).sum(axis=0)
        measured += (~np.isnan(levels)).sum(axis=0)
    busiest: dict[int, tuple[float, str]] = {}
    for (channel, part), fraction in zip(parts, busy / np.maximum(measured, 1), strict=True):
        if fraction - (1 - grid.idle[channel]) >= _MUCH_BUSIER:
            busiest[channel] = max(busiest.get(channel, (0, "")), (fraction, part.name))
    cases = [
        f"{grid.names[channel]} is {grid.idle[channel]:.0%} idle while {name} inside it is "
        f"{fraction:.0%} busy"
        for channel, (fraction, name) in busiest.items()
    ]
    if cases:
        yield (
            f"a wide channel hides a busy narrow one: {listing(cases, 2 * _NAMED)}. "
            "Use narrower channels if such signals matter."
        )


def _split(band: Channel, narrowest: float) -> list[Channel]:
    count = int(min(_PARTS, (band.high - band.low) / narrowest))
    edges = np.linspace(band.low, band.high, count + 1).tolist() if count > 1 else []
    return [Channel(megahertz(round((low + high) / 2)), low, high) for low, high in pairwise(edges)]


def _winners(idle: Floats) -> set[int]:
    return set(np.flatnonzero(idle == idle.max()).tolist())


def _named(grid: OccupancyGrid, idle: Floats) -> str:
    names = (grid.names[channel] for channel in sorted(_winners(idle)))
    return f"{listing(names, _NAMED)} ({idle.max():.1%})"
