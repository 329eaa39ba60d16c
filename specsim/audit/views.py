"""All that an attack is given: a coalition's view, and the public parameters."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, chain
from math import ceil, sqrt
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from specsim.core.streams import Floats, Ints
from specsim.crypto.field import PRIME
from specsim.protocols.base import Protocol
from specsim.protocols.context import Plan
from specsim.protocols.encoding import LARGEST_SUM, Encoding
from specsim.protocols.secret_sharing import SharingProtocol

Body = TypeVar("Body")


@dataclass(frozen=True, eq=False)
class PublicParameters:
    """What everybody knows. The seed, the channel model and the order of the arms stay secret.

    Channel i is whichever one the i-th team senses. A sum belongs to a sensor, which is one user
    on one channel, and both are numbered as in the plan's `Assignment`.
    """

    plan: Plan
    protocol: Protocol
    slot: float
    header: int
    """The size of an acknowledgement."""

    @cached_property
    def nodes(self) -> NDArray[Any]:
        """Their names."""
        return np.array(self.protocol.nodes(self.plan), object)

    @cached_property
    def user_number(self) -> dict[str, int]:
        return {name: number for number, name in enumerate(self.plan.users)}

    @cached_property
    def first_sensor(self) -> dict[str, int]:
        sensors = (next(iter(own.values())) for own in self.plan.assignment.channels_of)
        return dict(zip(self.plan.users, sensors, strict=True))

    @cached_property
    def node_users(self) -> Ints:
        """For each node, its number among the users, or -1."""
        return np.array([self.user_number.get(name, -1) for name in self.nodes])

    @cached_property
    def step_ranges(self) -> list[tuple[int, int]]:
        """What each round can add to a channel's sum."""
        return [self._range(round_.readings, 1) for round_ in self.plan.rounds]

    @cached_property
    def sum_ranges(self) -> list[tuple[int, int]]:
        """What a channel's sum can be after each round."""
        return [self._range(taken, draws) for draws, taken in enumerate(self.readings_in_sum, 1)]

    @cached_property
    def rounds_in_sum(self) -> list[range]:
        """For each round, the rounds whose readings are in its sums."""
        starts = (index * round_.afresh for index, round_ in enumerate(self.plan.rounds))
        return [range(start, end) for end, start in enumerate(accumulate(starts, max), 1)]

    @cached_property
    def readings_in_sum(self) -> list[int]:
        """For each round, how many readings are in a user's sum."""
        before = [0, *accumulate(round_.readings for round_ in self.plan.rounds)]
        return [before[rounds.stop] - before[rounds.start] for rounds in self.rounds_in_sum]

    def is_sum(self, round_index: int, value: int) -> bool:
        low, high = self.sum_ranges[round_index]
        return low <= value <= high

    @cached_property
    def encoding(self) -> Encoding:
        """What the elements of secret sharing mean. Other protocols have neither pads nor seats."""
        if isinstance(self.protocol, SharingProtocol):
            return self.protocol.encoding(self.plan)
        return Encoding(self.plan, pad_bits=0, seats=1, limit=LARGEST_SUM)

    @cached_property
    def modulus(self) -> int:
        """That of the protocol's arithmetic. A plugin may state its own."""
        own = getattr(self.protocol, "modulus", None)
        return own if isinstance(own, int) and 1 < own <= 2**61 else PRIME

    @cached_property
    def widest_range(self) -> int:
        return max(high - low for low, high in self.sum_ranges)

    def _range(self, readings: int, draws: int) -> tuple[int, int]:
        (low, high), plan, margin = self.plan.reading_range, self.plan, 0
        if noise := self.protocol.noise:
            # A total of Laplace draws lies further out less than once in a million.
            team = 1 if plan.continues or plan.median else min(plan.assignment.team_sizes)
            deviations = 10 + 7 * sqrt(draws * team)
            margin = ceil((high - low) / noise.epsilon * deviations) * plan.weight(team)
        return plan.scale * readings * low - margin, plan.scale * readings * high + margin


def teams_by_round(plan: Plan, left_out: Mapping[int, int]) -> list[Sequence[Sequence[int]]]:
    """The sensors that count for each channel. `left_out` has the round in which a user went."""
    teams: Sequence[Sequence[int]] = plan.assignment.sensors_of
    user_of, found = plan.assignment.user_of, []
    for index in range(len(plan.rounds)):
        if index in left_out.values():
            teams = [[s for s in team if left_out.get(user_of[s]) != index] for team in teams]
        found.append(teams)
    return found


def first_rows(numbers: Ints) -> Ints:
    """The rows in which each of these small numbers first comes. `np.unique` would sort them."""
    rows, first = np.arange(len(numbers)), np.full(numbers.max(initial=0) + 1, len(numbers))
    np.minimum.at(first, numbers, rows)
    return np.flatnonzero(first[numbers] == rows)


class Packets(NamedTuple):
    """A row for each packet, in order of time. Nodes are indices into `PublicParameters.nodes`."""

    source: Ints
    target: Ints
    size: Ints
    sent: Floats
    """NaN where the coalition did not see it leave."""
    arrived: Floats
    """NaN where the coalition did not see it arrive."""

    @property
    def time(self) -> Floats:
        """When it was first seen."""
        return np.fmin(self.sent, self.arrived)

    def rows(self, which: Any) -> "Packets":
        return Packets._make(column[which] for column in self)


class Messages(NamedTuple):
    """A row for each payload, with nodes as in `Packets`."""

    source: Ints
    target: Ints
    body: NDArray[Any]
    time: Floats
    """When a member first had it."""
    round: Ints
    kind: Ints
    """The same for all bodies of one type."""

    def rows(self, which: Any) -> "Messages":
        return Messages._make(column[which] for column in self)


@dataclass(frozen=True, eq=False)
class View:
    """What the members of a coalition held, sent and received in one run."""

    public: PublicParameters
    traffic: Packets
    round_starts: Sequence[float]
    """These are taken to be public, since the pauses in the traffic show them."""
    messages: Messages
    """What the members sent or received, each once."""
    first_reports: Messages
    """Where a round was reported again, the first report. `messages` has the last."""
    keys: Mapping[str, Any]
    own_sums: Mapping[tuple[int, int], int]
    """The sums of the members who are users, by round and sensor."""
    tie_orders: Sequence[Sequence[int]]
    """The order that breaks ties in each round, if a member drew it."""
    rejections: Mapping[int, Collection[int]]
    """The channels that left in each round, if a member announced them. A set has no order."""
    chosen: Sequence[int]
    """The choice, if a member announced it, or as much of it as the monitor saw in use."""
    left_out: Mapping[int, int]
    """The round in which each silent user was left out. Outages are taken to be public."""
    sensors: Mapping[int, int]
    """Where users have several channels, the sensor that each payload is for, by `id` of its body.

    Whoever gets a user's reports is taken to tell them apart, since they leave in order of channel.
    """

    def sensor(self, user: str, body: object) -> int:
        """The sensor that this message to or from a user is about."""
        return self.sensors.get(id(body), self.public.first_sensor[user])

    def sensors_of(self, reports: Messages) -> Ints:
        """The same for many messages from users."""
        of_users = np.array(list(self.public.first_sensor.values()))
        firsts: Ints = of_users[self.public.node_users[reports.source]]
        if not self.sensors:
            return firsts
        return np.fromiter(map(self.sensors.get, map(id, reports.body), firsts), np.int64)

    @property
    def payloads(self) -> list[tuple[str, str, Any, float, int]]:
        """The rows of `messages`, with the nodes by name."""
        source, target, *rest, _ = self.messages
        columns = self.public.nodes[source], self.public.nodes[target], *rest
        return list(zip(*(column.tolist() for column in columns), strict=True))

    def read(self, kind: type[Body]) -> Iterator[tuple[str, str, Body]]:
        """The source, target and body of each payload of one kind."""
        names, found = self.public.nodes, self.of_kind(kind)
        return chain(*(zip(names[m.source], names[m.target], m.body, strict=True) for m in found))

    def of_kind(self, kind: type) -> list[Messages]:
        """A plugin may send a subclass."""
        return [own for each, own in self.by_kind.items() if issubclass(each, kind)]

    @cached_property
    def by_kind(self) -> dict[type, Messages]:
        messages, kinds = self.messages, self.messages.kind
        return {
            type(messages.body[first]): messages.rows(np.flatnonzero(kinds == kinds[first]))
            for first in first_rows(kinds)
        }
