"""Traffic analysis: inferring which channels stay from the sizes and times of packets.

The traffic is cut into rounds, features are measured for each user in each round, and a linear
model that is fitted on training runs picks the features that predict a rejection.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, is_dataclass
from functools import cache, lru_cache
from itertools import compress
from numbers import Real
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from specsim.audit.attacks.inference import Knowledge
from specsim.audit.views import Packets, View
from specsim.core.streams import Floats, Ints
from specsim.protocols.context import Plan

FeatureName = tuple[str, str]
"""What is measured, and when."""

THIS_ROUND = "this round"
_TIME_DIGITS = 8  # finer differences are the simulator's rounding
_MAX_FEATURES = 6
# Of a few hundred measurements that mean nothing, one passes this about once in a thousand fits.
_STANDARD_ERRORS = 4.5


def round_starts(view: View) -> Floats:
    """When each round after the first began, as far as the view shows."""
    public, data, is_user = view.public, view.data, view.public.node_users >= 0
    sensing = [round_.readings * public.slot * (1 - 1e-9) for round_ in public.plan.rounds]
    orders = data.rows(~is_user[data.source] & is_user[data.target] & ~np.isnan(data.sent))
    if len(orders.size):
        return _after_answers(view, orders, sensing)
    if (to_users := is_user[data.target] & ~is_user[data.source]).any():
        return _after_pauses(data.time[to_users], sensing[:-1])
    return _after_pauses(data.time[is_user[data.source]], sensing[1:])


def _after_answers(view: View, orders: Packets, sensing: list[float]) -> Floats:
    """A round starts with new orders, after the sensing of the last one and an answer."""
    conductor, data, is_user = orders.source[0], view.data, view.public.node_users >= 0
    orders = orders.rows(orders.source == conductor)
    answered = np.sort(data.arrived[(data.target == conductor) & ~np.isnan(data.arrived)])
    tokens = data.time[is_user[data.source] & is_user[data.target]]
    new, counts = _surely_new(view, orders), view.public.plan.active_counts()
    starts: list[float] = []
    since = orders.sent[0] + sensing[0]
    while (index := len(starts) + 1) < len(sensing):
        if (order := _first(new, _first(answered, since))) == np.inf:
            break
        start = _first(orders.sent, answered[answered <= order][-1])
        since = np.nextafter(order, np.inf)
        # A ring takes a pass for each rejection, and only a round's first pass waits to sense.
        if (
            counts[index - 1] - counts[index] == 1
            or _first(tokens, since) >= start + sensing[index]
        ):
            starts.append(start)
            since = max(since, start + sensing[index])
    return np.array(starts)


def _surely_new(view: View, orders: Packets) -> Floats:
    """When those orders left that cannot be retries, since the one before was acknowledged."""
    traffic = view.traffic
    answers = traffic.rows(
        (traffic.size == view.public.header)
        & (traffic.target == orders.source[0])
        & ~np.isnan(traffic.arrived)
    )
    new = []
    for user in np.unique(orders.target):
        sent = orders.sent[orders.target == user]
        answered = np.searchsorted(np.sort(answers.arrived[answers.source == user]), sent, "right")
        new.append(sent[1:][np.diff(answered) > 0])
    return np.sort(np.concatenate(new))


def _after_pauses(times: Floats, pauses: list[float]) -> Floats:
    """Rounds are at least their sensing time apart."""
    starts = [_first(times, 0.0)]
    for pause in pauses:
        quiet = times[1:][np.diff(times) >= pause / 2]
        starts.append(_first(quiet, np.nextafter(starts[-1] + pause / 2, np.inf)))
    return np.array(starts[1:])


def _first(times: Floats, since: float) -> float:
    """The first of some sorted times from `since` on; infinite if there is none."""
    place = np.searchsorted(times, since)
    return float(times[place]) if place < len(times) else np.inf


class Features(NamedTuple):
    names: tuple[FeatureName, ...]
    tables: Floats
    """By name, round and channel."""


def measure(view: View, known: Knowledge) -> Features:
    """Each user's rank from 0 to 1: in this round, in the next, and in all later ones."""
    plan = view.public.plan
    shape = len(plan.rounds), len(plan.users)
    by_user = dict(_of_traffic(view, shape)) | dict(_of_payloads(view, shape))
    raw = {name: table[:, plan.assignment.user_of] for name, table in by_user.items()}
    # These need no rounds, so they hold where rounds cannot be told apart.
    overall = np.array([np.fmax.reduce(raw["last time sent"]), raw["packets sent"].sum(axis=0)])
    whole_run = _by_channel(_ranks(overall.round(_TIME_DIGITS)), plan)
    for name, extra_features in known.extra_features.items():
        table = _table(extra_features, (shape[0], plan.channels))
        raw[name] = table[:, plan.assignment.channel_of]
    tables = np.array(list(raw.values()))
    # Against its own first round, a user's distance from the others drops out.
    tables = np.round(np.concatenate([tables, tables - tables[:, :1]]), _TIME_DIGITS)
    # Under cover traffic, most measurements are the same for all users.
    varies = np.diff(np.nan_to_num(tables, nan=-1e300), axis=-1).any(axis=(1, 2))
    now = np.zeros((len(tables), shape[0], plan.channels))
    now[varies] = _by_channel(_ranks(tables[varies]), plan)
    following = np.concatenate([now[:, 1:], np.zeros_like(now[:, :1])], axis=1)
    rounds_left = np.maximum(np.arange(shape[0])[::-1], 1)[:, None]
    later = following[:, ::-1].cumsum(axis=1)[:, ::-1] / rounds_left
    throughout = whole_run[:, None].repeat(shape[0], axis=1)
    return Features(_names(tuple(raw)), np.concatenate([now, following, later, throughout]))


@lru_cache(maxsize=64)
def _names(measured: tuple[str, ...]) -> tuple[FeatureName, ...]:
    names = [*measured, *(f"change in {name}" for name in measured)]
    return (
        *((name, when) for when in (THIS_ROUND, "next round", "later rounds") for name in names),
        ("last time sent", "whole run"),
        ("packets sent", "whole run"),
    )


def _by_channel(by_sensor: Floats, plan: Plan) -> Floats:
    teams = plan.assignment.sensors_of
    firsts, sizes = [team.start for team in teams], [len(team) for team in teams]
    means: Floats = np.add.reduceat(by_sensor, firsts, axis=-1) / sizes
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
    traffic, users = view.traffic, view.public.node_users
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
    packets: Packets, peers: Ints, cells: Ints, shape: tuple[int, int], way: str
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
    for source, target, body, _, index in view.payloads:
        for way, node in (("sent", source), ("received", target)):
            if node in number:
                bodies.setdefault((way, type(body)), {}).setdefault((index, number[node]), body)
    for (way, kind), by_cell in bodies.items():
        cells, own = tuple(np.array(list(by_cell)).T), by_cell.values()
        for attribute in _fields(kind):
            values = [np.nan if v is None else v for v in map(attrgetter(attribute), own)]
            if (
                all(issubclass(t, Real) for t in set(map(type, values)))
                and not max(map(abs, values)) > 1e300
            ):
                table, name = np.full(shape, np.nan), f"{kind.__name__}.{attribute} {way}"
                table[cells] = values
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


class TrainingExample(NamedTuple):
    """One round of a training run. Rows are its active channels, and columns have mean zero."""

    names: tuple[FeatureName, ...]
    measurements: Floats
    stayed: Floats


def example(
    features: Features, index: int, active: list[int], leaving: Sequence[int]
) -> TrainingExample:
    measurements = features.tables[:, index, active].T
    stayed = np.ones(len(active))
    stayed[np.searchsorted(active, leaving)] = 0
    return TrainingExample(
        features.names, measurements - measurements.mean(0), stayed - stayed.mean()
    )


@dataclass(frozen=True)
class TrafficModel:
    """A channel's chance to stay, as a linear function of a few measurements."""

    weights: dict[FeatureName, float] = field(default_factory=dict)
    r_squared: float = 0.0
    """The fraction of the variance in the training runs that the model explains."""

    def __bool__(self) -> bool:
        return bool(self.weights)

    def predict(self, features: Features) -> Floats:
        """By round and channel."""
        weights = [self.weights.get(name, 0.0) for name in features.names]
        return np.tensordot(weights, features.tables, 1)


def fit(examples: Sequence[TrainingExample], when: str | None = None) -> TrafficModel:
    """Forward selection: take the most predictive measurement, as long as one is significant.

    `when` limits it to the measurements of that time.
    """
    if not examples:
        return TrafficModel()
    names, table = _aligned(examples)
    useful = table.any(axis=0) & np.array([when in (None, measured) for _, measured in names])
    if not useful.any():
        return TrafficModel()
    names, table = list(compress(names, useful)), table[:, useful]
    stayed = np.concatenate([each.stayed for each in examples])
    freedom, spread = len(stayed) - len(examples), stayed @ stayed
    rest, unexplained = table.copy(), stayed.copy()
    taken: list[int] = []
    while len(taken) < _MAX_FEATURES and (left := unexplained @ unexplained) > 1e-9:
        sizes = (rest**2).sum(axis=0)
        gains = np.where(sizes > 1e-9, (unexplained @ rest) ** 2 / np.maximum(sizes, 1e-9), 0)
        best = int(np.round(gains, 9).argmax())
        if gains[best] / left * freedom < _STANDARD_ERRORS**2:
            break
        taken.append(best)
        direction = rest[:, best] / np.sqrt(sizes[best])
        unexplained -= direction * (direction @ unexplained)
        rest -= np.outer(direction, direction @ rest)
    if not taken:
        return TrafficModel()
    weights = np.linalg.lstsq(table[:, taken], stayed)[0].tolist()
    r_squared = float(1 - unexplained @ unexplained / spread)
    return TrafficModel({names[i]: w for i, w in zip(taken, weights, strict=True)}, r_squared)


def _aligned(examples: Sequence[TrainingExample]) -> tuple[list[FeatureName], Floats]:
    """A training run may lack a measurement, as when a kind of message was never sent."""
    layouts = dict.fromkeys(each.names for each in examples)
    names = list(dict.fromkeys(name for layout in layouts for name in layout))
    columns = {layout: np.array([names.index(name) for name in layout]) for layout in layouts}
    table, row = np.zeros((sum(len(each.stayed) for each in examples), len(names))), 0
    for each in examples:
        table[row : row + len(each.stayed), columns[each.names]] = each.measurements
        row += len(each.stayed)
    return names, table
