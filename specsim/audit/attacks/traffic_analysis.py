"""Traffic analysis: inferring which channels stay from the sizes and times of packets.

Features are measured for each user in each round, and a linear model that is fitted on training
runs picks the features that predict a rejection.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, fields, is_dataclass
from functools import partial
from numbers import Real
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from specsim.audit.attacks.inference import Knowledge
from specsim.audit.views import Packets, View, first_rows
from specsim.core.streams import Floats, Ints
from specsim.protocols.context import Plan

FeatureName = tuple[str, str]
"""What is measured, and when."""

Shape = tuple[int, int]

_TIME_DIGITS = 8  # finer differences are the simulator's rounding
_MAX_FEATURES = 6
# Of a few hundred measurements that mean nothing, one passes this about once in a thousand fits.
_STANDARD_ERRORS = 4.5
_dot = partial(np.einsum, "...i,...i")
"""Of the last axes. `@` would wake the threads of BLAS, at several times the cost."""


class Features(NamedTuple):
    """A measurement in which no users differ is left out, and counts as zero."""

    names: list[FeatureName]
    tables: Floats
    """By name, round and channel."""


def measure(view: View, known: Knowledge) -> Features:
    """Each user's rank from 0 to 1: in this round, in the next, and in all later ones."""
    plan, rounds = view.public.plan, len(view.public.plan.rounds)
    shape = rounds, len(plan.users)
    by_user = _of_traffic(view, shape) | dict(_of_payloads(view, shape))
    user_of, channel_of = np.array(plan.assignment.user_of), np.array(plan.assignment.channel_of)
    # Under cover traffic, most measurements are the same for all users.
    raw = {name: table.take(user_of, 1) for name, table in by_user.items() if _varies(table)}
    raw |= {name: table.take(channel_of, 1) for name, table in known.extra_features.items()}
    # Against its own first round, a user's distance from the others drops out.
    raw |= {f"change in {name}": table - table[0] for name, table in raw.items()}
    now = _ranks(np.reshape(list(raw.values()), (-1, rounds, len(user_of))), plan)
    following = np.concatenate([now[:, 1:], np.zeros_like(now[:, :1])], axis=1)
    rounds_left = np.maximum(np.arange(rounds)[::-1], 1)[:, None]
    later = following[:, ::-1].cumsum(axis=1)[:, ::-1] / rounds_left
    overall = {
        "last time sent": np.fmax.reduce(by_user["last time sent"]),
        "packets sent": by_user["packets sent"].sum(axis=0),
    }
    throughout = _ranks(np.array(list(overall.values()))[:, None, user_of], plan)
    return Features(
        [(name, when) for when in ("this round", "next round", "later rounds") for name in raw]
        + [(name, "whole run") for name in overall],
        np.concatenate([now, following, later, throughout.repeat(rounds, axis=1)]),
    )


def _varies(table: Floats) -> bool:
    """By bits, so that what is missing for all is the same for all."""
    return table.tobytes() != table[:, 0].repeat(table.shape[1]).tobytes()


def _ranks(by_sensor: Floats, plan: Plan) -> Floats:
    """Each team's mean place among a round's values. What is missing is lowest."""
    tables = by_sensor.round(_TIME_DIGITS)
    tables[~np.isfinite(tables)] = -np.inf
    order, ascending = tables.argsort(), np.sort(tables)
    places = np.zeros_like(ascending)
    places[..., 1:] = (ascending[..., 1:] != ascending[..., :-1]).cumsum(axis=-1)
    ranks = np.empty_like(places)
    np.put_along_axis(ranks, order, places / np.maximum(places[..., -1:], 1), axis=-1)
    teams = plan.assignment.sensors_of
    if len(teams) == plan.assignment.sensors:
        return ranks
    return np.add.reduceat(ranks, [team.start for team in teams], axis=-1) / list(map(len, teams))


def _of_traffic(view: View, shape: Shape) -> dict[str, Floats]:
    traffic, users = view.traffic, view.public.node_users
    rounds = np.searchsorted(view.round_starts[1:], traffic.time, side="right")
    is_data = traffic.size > view.public.header
    found: dict[str, Floats] = {}
    for way, own, peer in (
        ("sent", users[traffic.source], traffic.target),
        ("received", users[traffic.target], traffic.source),
    ):
        cells = rounds * shape[1] + own
        data, answers = np.flatnonzero((own >= 0) & is_data), (own >= 0) & ~is_data
        for name, table in _of_packets(traffic.rows(data), peer[data], cells[data], shape, way):
            found[f"{name} {way}"] = table
        found[f"acknowledgements {way}"] = _totals(cells[answers], None, shape)
    found["time to answer"] = found["first time sent"] - found["first time received"]
    # What a user sends before its order has come is a retry from the round before.
    answered = found["last time sent"] >= found["first arrival received"]
    found["an answer"] = answered.astype(float)
    return found


def _of_packets(
    packets: Packets, peers: Ints, cells: Ints, shape: Shape, way: str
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
    earliest = first_rows(cells)
    yield "first peer", _extremes(np.fmin, cells[earliest], peers[earliest], shape)
    yield "first departure", _extremes(np.fmin, cells, packets.sent, shape)
    yield "first arrival", _extremes(np.fmin, cells, packets.arrived, shape)


def _totals(cells: Ints, weights: Ints | None, shape: Shape) -> Floats:
    return np.bincount(cells, weights, shape[0] * shape[1]).reshape(shape).astype(float)


def _extremes(pick: np.ufunc, cells: Ints, values: Any, shape: Shape) -> Floats:
    table = np.full(shape[0] * shape[1], np.nan)
    pick.at(table, cells, values.astype(float))
    return table.reshape(shape)


def _of_payloads(view: View, shape: Shape) -> Iterator[tuple[str, Floats]]:
    """Every number in the first message of each kind to and from a user, whatever the kind."""
    for kind, messages in view.by_kind.items():
        names = [f.name for f in fields(kind) if f.name != "round"] if is_dataclass(kind) else []
        for way, nodes in (("sent", messages.source), ("received", messages.target)):
            users = view.public.node_users[nodes]
            if not len(own := np.flatnonzero(users >= 0)):
                continue
            cells = messages.round * shape[1] + users
            firsts = own[first_rows(cells[own])]
            bodies = messages.body[firsts].tolist()
            for name in names:
                if (values := _as_floats(list(map(attrgetter(name), bodies)))) is not None:
                    table = _extremes(np.fmin, cells[firsts], values, shape)
                    repeats = np.zeros(shape)
                    repeats[1:] = table[1:] == table[:-1]
                    yield f"{kind.__name__}.{name} {way}", table
                    yield f"repeated {kind.__name__}.{name} {way}", repeats


def _as_floats(values: list[Any]) -> Floats | None:
    """If they are numbers that floats can hold. None stands for one that is missing."""
    if all(issubclass(each, Real | None) for each in set(map(type, values))):
        with suppress(OverflowError):
            return np.array(values, float).clip(-1e290, 1e290)
    return None


class Examples(NamedTuple):
    """Some rounds of a training run, with an entry for each active channel of each round.

    The entries of a round have mean zero.
    """

    starts: Ints
    """The first entry of each round."""
    stayed: Floats
    names: list[FeatureName]
    measurements: Floats
    """By name and entry."""

    @staticmethod
    def of(features: Features, rounds: list[int], active: Sequence[list[int]]) -> "Examples":
        """`active` has the channels at the start of each round, and after the last."""
        sizes = np.array([len(active[index]) for index in rounds])
        cells = np.repeat(rounds, sizes), np.concatenate([active[index] for index in rounds])
        stays = np.zeros(features.tables.shape[1:])
        for index in rounds:
            stays[index, active[index + 1]] = 1
        table = np.vstack([stays[cells], features.tables[:, *cells]])
        starts = sizes.cumsum() - sizes
        table -= (np.add.reduceat(table, starts, axis=1) / sizes).repeat(sizes, 1)
        return Examples(starts, table[0], features.names, table[1:])

    def of_these(self, names: Sequence[FeatureName]) -> list[Floats]:
        own = dict(zip(self.names, self.measurements, strict=True))
        nothing = np.zeros_like(self.stayed)
        return [own.get(name, nothing) for name in names]

    def are_ranked_by(self, weights: Mapping[FeatureName, float]) -> bool:
        """Whether, in every round, all that left have lower predictions than all that stayed."""
        predictions = np.dot(list(weights.values()), self.of_these(list(weights))).round(9)
        left = np.maximum.reduceat(np.where(self.stayed < 0, predictions, -np.inf), self.starts)
        stayed = np.minimum.reduceat(np.where(self.stayed > 0, predictions, np.inf), self.starts)
        return bool((left < stayed).all())


@dataclass(frozen=True)
class TrafficModel:
    """A channel's chance to stay, as a linear function of a few measurements."""

    weights: dict[FeatureName, float] = field(default_factory=dict)
    r_squared: float = 0.0
    """The fraction of the variance in the training runs that the model explains."""
    flawless: float = 0.0
    """The fraction of those runs in which it names every rejection.

    A rank can do that and yet explain little variance, since only the lowest leaves.
    """

    def predict(self, features: Features) -> Floats:
        """By round and channel."""
        weights = [self.weights.get(name, 0.0) for name in features.names]
        return np.tensordot(weights, features.tables, 1)


def may_become_significant(examples: Sequence[Examples], freedom_to_come: int) -> bool:
    """Each degree of freedom adds at most 1 to the square of a measurement's standard errors."""
    least = _STANDARD_ERRORS**2 - freedom_to_come
    return least <= 0 or bool(fit(examples, least=least).weights)


def fit(
    examples: Sequence[Examples], when: str | None = None, least: float = _STANDARD_ERRORS**2
) -> TrafficModel:
    """Forward selection: take the most predictive measurement, as long as one is significant.

    `when` limits it to the measurements of that time.
    """
    measured = dict.fromkeys(name for each in examples for name in each.names)
    if not (names := [name for name in measured if when in (None, name[1])]):
        return TrafficModel()
    stayed = np.concatenate([each.stayed for each in examples])
    table = np.hstack([each.of_these(names) for each in examples])
    freedom = len(stayed) - sum(len(each.starts) for each in examples)
    rest, unexplained = table, stayed.copy()
    taken: list[int] = []
    while len(taken) < _MAX_FEATURES and (left := _dot(unexplained, unexplained)) > 1e-9:
        sizes = _dot(rest, rest)
        gains = np.where(sizes > 1e-9, _dot(rest, unexplained) ** 2 / np.maximum(sizes, 1e-9), 0)
        best = int(np.round(gains, 9).argmax())
        if gains[best] / left * freedom < least:
            break
        taken.append(best)
        direction = rest[best] / np.sqrt(sizes[best])
        unexplained -= direction * _dot(direction, unexplained)
        rest = rest - np.outer(_dot(rest, direction), direction)
    if not taken:
        return TrafficModel()
    chosen = table[taken]
    solution = np.linalg.solve(_dot(chosen[:, None], chosen), _dot(chosen, stayed)).tolist()
    weights = {names[at]: weight for at, weight in zip(taken, solution, strict=True)}
    r_squared = float(1 - _dot(unexplained, unexplained) / _dot(stayed, stayed))
    flawless = sum(each.are_ranked_by(weights) for each in examples) / len(examples)
    return TrafficModel(weights, r_squared, flawless)
