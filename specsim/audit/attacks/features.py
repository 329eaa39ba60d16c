"""Traffic analysis, first half: all that can be measured about each user in each round.

Nothing here says what a measurement means. `patterns` finds that out.
"""

from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass
from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np

from specsim.audit.attacks.knowledge import Knowledge
from specsim.audit.attacks.timeline import round_starts, user_numbers
from specsim.audit.views import Traffic, View
from specsim.core.streams import Floats, Ints

Name = tuple[str, str]
"""What is measured, and when."""

THIS_ROUND = "this round"
_TIME_DIGITS = 8  # finer differences are the simulator's rounding


class Features(NamedTuple):
    names: tuple[Name, ...]
    tables: Floats
    """By name, round and channel."""


def measure(view: View, known: Knowledge) -> Features:
    """Each user's rank from 0 to 1: in this round, in the next, and in all later ones."""
    plan = view.public.plan
    shape = len(plan.rounds), len(plan.users)
    raw = dict(_of_traffic(view, shape)) | dict(_of_payloads(view, shape))
    # These need no rounds, so they hold where rounds cannot be told apart.
    overall = np.array([np.fmax.reduce(raw["last time sent"]), raw["packets sent"].sum(axis=0)])
    whole_run = _by_channel(_ranks(overall.round(_TIME_DIGITS)), plan.channels)
    for name, hints in known.hints.items():
        table = _table(hints, (shape[0], plan.channels))
        raw[name] = np.repeat(table, plan.users_per_channel, axis=1)
    tables = np.array(list(raw.values()))
    # Against its own first round, a user's distance from the others drops out.
    ranks = _ranks(np.round(np.concatenate([tables, tables - tables[:, :1]]), _TIME_DIGITS))
    now = _by_channel(ranks, plan.channels)
    following = np.concatenate([now[:, 1:], np.zeros_like(now[:, :1])], axis=1)
    rounds_left = np.maximum(np.arange(shape[0])[::-1], 1)[:, None]
    later = following[:, ::-1].cumsum(axis=1)[:, ::-1] / rounds_left
    throughout = whole_run[:, None].repeat(shape[0], axis=1)
    return Features(_names(tuple(raw)), np.concatenate([now, following, later, throughout]))


@lru_cache(maxsize=64)
def _names(measured: tuple[str, ...]) -> tuple[Name, ...]:
    names = [*measured, *(f"change in {name}" for name in measured)]
    return (
        *((name, when) for when in (THIS_ROUND, "next round", "later rounds") for name in names),
        ("last time sent", "whole run"),
        ("packets sent", "whole run"),
    )


def _by_channel(by_user: Floats, channels: int) -> Floats:
    means: Floats = by_user.reshape(*by_user.shape[:-1], channels, -1).mean(axis=-1)
    return means


def _ranks(tables: Floats) -> Floats:
    """Along the last axis, the place among the distinct values. What is missing is lowest."""
    filled = np.where(np.isfinite(tables), tables, -np.inf)
    order = filled.argsort(axis=-1)
    ascending = np.take_along_axis(filled, order, axis=-1)
    places = np.zeros_like(filled)
    places[..., 1:] = (ascending[..., 1:] != ascending[..., :-1]).cumsum(axis=-1)
    ranks = np.empty_like(filled)
    np.put_along_axis(ranks, order, places / np.maximum(places[..., -1:], 1), axis=-1)
    return ranks


def _of_traffic(view: View, shape: tuple[int, int]) -> Iterator[tuple[str, Floats]]:
    traffic, users = view.traffic, user_numbers(view)
    rounds = np.searchsorted(round_starts(view), traffic.time, side="right")
    is_data = traffic.size > view.public.header
    found: dict[str, Floats] = {}
    for way, own, peer in (
        ("sent", users[traffic.source], traffic.target),
        ("received", users[traffic.target], traffic.source),
    ):
        cells = rounds * shape[1] + own
        data, answers = (own >= 0) & is_data, (own >= 0) & ~is_data
        for name, table in _of_packets(traffic.rows(data), peer[data], cells[data], shape, way):
            found[f"{name} {way}"] = table
        found[f"acknowledgements {way}"] = _totals(cells[answers], None, shape)
    yield from found.items()
    yield "time to answer", found["first time sent"] - found["first time received"]
    # What a user sends before its order has come is a retry from the round before.
    yield "an answer", (found["last time sent"] >= found["first arrival received"]).astype(float)


def _of_packets(
    packets: Traffic, peers: Ints, cells: Ints, shape: tuple[int, int], way: str
) -> Iterator[tuple[str, Floats]]:
    at_user = packets.sent if way == "sent" else packets.arrived
    times = np.where(np.isnan(at_user), packets.time, at_user)
    count = _totals(cells, None, shape)
    first, last = (_extremes(pick, cells, times, shape) for pick in (np.fmin, np.fmax))
    yield "anything", np.minimum(count, 1)
    yield "packets", count
    yield "bytes", _totals(cells, packets.size, shape)
    yield "smallest size", _extremes(np.fmin, cells, packets.size, shape)
    yield "largest size", _extremes(np.fmax, cells, packets.size, shape)
    yield "first time", first
    yield "last time", last
    yield "duration", last - first
    occupied, earliest = np.unique(cells, return_index=True)
    yield "first peer", _extremes(np.fmin, occupied, peers[earliest], shape)
    yield "first departure", _extremes(np.fmin, cells, packets.sent, shape)
    yield "first arrival", _extremes(np.fmin, cells, packets.arrived, shape)


def _totals(cells: Ints, weights: Ints | None, shape: tuple[int, int]) -> Floats:
    return np.bincount(cells, weights, shape[0] * shape[1]).reshape(shape).astype(float)


def _extremes(pick: np.ufunc, cells: Ints, values: Any, shape: tuple[int, int]) -> Floats:
    table = np.full(shape[0] * shape[1], np.nan)
    pick.at(table, cells, values.astype(float))
    return table.reshape(shape)


def _of_payloads(view: View, shape: tuple[int, int]) -> Iterator[tuple[str, Floats]]:
    """Every number in the first message of each kind to and from a user, whatever the kind."""
    number = view.public.user_number
    bodies: dict[tuple[str, type], dict[tuple[int, int], Any]] = {}
    for source, target, body, _ in view.letters:
        index = getattr(body, "round", None)
        for way, node in (("sent", source), ("received", target)):
            if node in number and isinstance(index, int) and 0 <= index < shape[0]:
                bodies.setdefault((way, type(body)), {}).setdefault((index, number[node]), body)
    for (way, kind), by_cell in bodies.items():
        for field in _fields(kind):
            values = {cell: getattr(body, field) for cell, body in by_cell.items()}
            numbers = {c: v for c, v in values.items() if isinstance(v, int | float) and v < 1e300}
            if numbers:
                table, name = _table(numbers, shape), f"{kind.__name__}.{field} {way}"
                yield name, table
                yield f"repeated {name}", 1.0 * (np.diff(table, axis=0, prepend=np.nan) == 0)


@cache
def _fields(kind: type) -> list[str]:
    return [f.name for f in fields(kind) if f.name != "round"] if is_dataclass(kind) else []


def _table(values: Mapping[tuple[int, int], float], shape: tuple[int, int]) -> Floats:
    table = np.full(shape, np.nan)
    if values:
        table[tuple(zip(*values, strict=True))] = list(values.values())
    return table
