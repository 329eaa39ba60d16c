"""Lists the integers in messages of any type, for the attacks that know no protocol."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import fields, is_dataclass
from enum import Enum
from typing import Any, NamedTuple

import numpy as np

from specsim.audit.views import View
from specsim.bandits.algorithms import Rule

Place = tuple[object, ...]
KEYS = "keys"


class Slot(NamedTuple):
    """Where a number stands in a round. What a member holds itself has no source or target."""

    source: str
    target: str
    field: str
    """Such as `Report.total`."""
    place: Place
    """Which message of its type between these two nodes, and the position in that field."""


Numbers = dict[Slot, int | None]
"""None stands for what is no integer, such as `bytes`."""


def rank_of(channel: object) -> Slot:
    """Its place among the active channels, as far as the coalition's own output shows."""
    return Slot("", "", "rank", (channel,))


def numbers_by_round(view: View) -> list[Numbers]:
    """All that the members sent and received, and their own sums and keys."""
    keys = {Slot("", "", name, at): number for name, at, number in _walk(view.keys, KEYS, ())}
    rounds = [dict(keys) for _ in view.public.plan.rounds]
    for (index, sensor), value in view.own_sums.items():
        rounds[index][Slot("", "", "own sum", (sensor,))] = value
    active = list(range(view.public.plan.channels))
    for index, numbers in enumerate(rounds):
        numbers |= {rank_of(channel): rank for rank, channel in enumerate(active)}
        active = [
            channel for channel in active if channel not in view.rejections.get(index, active)
        ]
    earlier: Counter[tuple[object, ...]] = Counter()
    for source, target, body, _, index in view.payloads:
        earlier[key := (index, source, target, type(body))] += 1
        which = view.sensors.get(id(body), -earlier[key])
        for name, place, number in _walk(body, type(body).__name__, (which,)):
            rounds[index][Slot(source, target, name, place)] = number
    return rounds


def _walk(value: Any, name: str, place: Place) -> Iterator[tuple[str, Place, int | None]]:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, int) or (isinstance(value, float) and value.is_integer()):
        yield name, place, int(value)
    elif isinstance(value, Mapping):
        for key, item in value.items():
            if isinstance(key, int):
                yield f"{name}.key", (*place, key), key
            yield from _walk(item, name, (*place, key))
    elif is_dataclass(value) and not isinstance(value, Rule):
        for each in fields(value):
            yield from _walk(getattr(value, each.name), f"{name}.{each.name}", place)
    elif isinstance(value, tuple) and (len(place) > 1 or hasattr(value, "_fields")):
        for column, item in enumerate(value):  # a row of a table
            yield from _walk(item, f"{name}.{column}", place)
    elif isinstance(value, Collection) and not isinstance(value, str | bytes | bytearray):
        for position, item in enumerate(value):
            yield from _walk(item, name, (*place, position))
    elif not isinstance(value, Rule | Enum | None):
        yield name, place, None
