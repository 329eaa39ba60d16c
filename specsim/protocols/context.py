"""All that a protocol is given."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import lcm
from typing import Any, NamedTuple, TypeVar

from specsim.bandits.algorithms import Bounds, Round
from specsim.bandits.algorithms.selector import AdaptiveSelector, Selector
from specsim.core.assignment import Assignment
from specsim.core.streams import RoundTable, Streams
from specsim.network.names import USER, numbered
from specsim.network.node import Node

_MOST_ROUNDS_FORESEEN = 1000

Keys = Mapping[str, Any]
Made = TypeVar("Made")


def scale_of(assignment: Assignment, continues: bool, median: bool) -> int:
    """The least number that makes every team's mean or median whole, so that ties are exact."""
    if median:
        return 2
    return lcm(*(range(1, assignment.largest_team + 1) if continues else assignment.team_sizes))


@dataclass(frozen=True)
class Plan:
    """The public parameters of a selection: every role, and every attacker, knows them."""

    channels: int
    assignment: Assignment
    budget: int
    rounds: Sequence[Round]
    """The fixed schedule. It is empty if the algorithm is adaptive."""
    patience: float
    drops_silent_users: bool
    choose: int = 1
    adaptive: Callable[[], AdaptiveSelector] | None = None
    """It makes a selector, if the algorithm has rules of its own and so no fixed schedule."""
    reading_range: tuple[int, int] = (0, 1)
    """No reading of any channel lies outside it."""
    continues: bool = False
    """Whether a channel stays in, without its silent users, for as long as it has any other."""
    median: bool = False
    """Whether channels are compared by the median of their users' sums, and not by the mean."""

    def selector(self) -> Selector:
        return self.adaptive() if self.adaptive else Selector(self.rounds)

    @cached_property
    def bounds(self) -> Bounds:
        if self.adaptive:
            return self.adaptive().bounds
        return Bounds(len(self.rounds), sum(round_.readings for round_ in self.rounds))

    @cached_property
    def users(self) -> list[str]:
        return numbered(USER, self.assignment.users)

    @property
    def users_per_channel(self) -> int:
        """If teams are unequal, the size of the largest."""
        return self.assignment.largest_team

    @cached_property
    def teams(self) -> Sequence[Sequence[str]]:
        """The users of each channel."""
        return [[self.users[user] for user in team] for team in self.assignment.teams]

    @cached_property
    def scale(self) -> int:
        return scale_of(self.assignment, self.continues, self.median)

    def weight(self, team: int) -> int:
        """What the sums of a team of this size are multiplied by, to compare it with others."""
        return self.scale // team

    def fuse(self, sums: Sequence[int]) -> int:
        """`scale` times the mean or the median of a team's sums."""
        if not self.median:
            return sum(sums) * (self.scale // len(sums))
        ascending = sorted(sums)
        return ascending[(len(sums) - 1) // 2] + ascending[len(sums) // 2]

    @cached_property
    def compares_totals(self) -> bool:
        """Whether `fuse` always gives just the total."""
        return not (self.median or self.continues) and len(self.assignment.team_sizes) == 1

    def orders_and_reports(self, channels_by_round: Iterable[int]) -> tuple[int, int]:
        """About how many of each a run takes. It is exact for the default assignment."""
        users, sensors = self.assignment.users, self.assignment.sensors
        reports = [count * sensors // self.channels for count in channels_by_round]
        return sum(min(users, count) for count in reports), sum(reports)

    def active_counts(self) -> list[int]:
        """How many channels each round starts with, if none is dropped. If adaptive, the most."""
        if self.adaptive:
            return [self.channels] * min(self.bounds.rounds, _MOST_ROUNDS_FORESEEN)
        return [self.channels, *(round_.keep for round_ in self.rounds[:-1])]

    @property
    def wait_before_drop(self) -> float:
        """How long whoever compares hears nothing new before it decides without a silent user."""
        return self.patience / 2


class Radio(NamedTuple):
    """A user's receiver. It is bare functions, so no attribute of it leads to the true spectrum."""

    sense: Callable[[int, int, Callable[[int], None]], None]
    """`sense(round, readings, then)` takes one reading a slot, and passes their sum to `then`."""
    wait: Callable[[int, Callable[[], None]], None]
    """`wait(readings, then)` takes as long as sensing would."""
    sense_in_turn: Callable[[int, int, Sequence[int], int, Callable[[dict[int, int]], None]], None]
    """`sense_in_turn(round, readings, channels, turns, then)` passes on the sums by channel.

    It takes as long as sensing `turns` channels would, however few it is given.
    """


class DecisionListener(NamedTuple):
    """Where a protocol reports what it decides. It is bare functions too, and answers nothing."""

    round_started: Callable[[], None]
    round_ended: Callable[..., None]
    """It takes the channels that were rejected, dropped for silence and, if any, accepted.

    The rejected come lowest first. A role that does not know how they rank passes a frozenset, and
    may then name channels that had left before.
    """
    leave_out: Callable[[Iterable[str]], None]
    """The sums of these silent users no longer count, from this round on."""
    accuse: Callable[[Iterable[str]], None]
    choose: Callable[..., None]
    """`choose(*channels)`: the client knows its channels, which ends the run."""
    fail: Callable[[str], None]
    note_pad: Callable[..., None]
    """Where no role may know who leaves, a user notes its channel and the pad of its verdict.

    If several users may note one channel's, they add their epoch, and the latest counts.
    """
    note_verdicts: Callable[..., None]
    """In place of `round_ended`: the verdicts by channel, and `stays(verdict, pad)` to read them.

    A channel without a verdict was dropped. Any that were accepted come third.
    """


@dataclass(slots=True)
class Context:
    """What roles are built from. `Protocol.role` gets one that holds a single node."""

    plan: Plan
    nodes: Mapping[str, Node]
    radios: Mapping[str, Radio]
    listener: DecisionListener
    tie_orders: RoundTable
    """For each round, every channel's rank among equal sums. The same in every protocol."""
    streams: Streams
    """The source of all that a role draws. Put the node's name in a purpose to get its own."""
    costs: Callable[[str], Mapping[str, float]]
    """A role's seconds by operation."""
    keys: Keys = field(default_factory=dict)
    """What was dealt to the node."""
    _made: dict[str, Any] = field(default_factory=dict)

    def of(self, name: str, keys: Keys) -> "Context":
        """The part that one node knows."""
        nodes = {name: self.nodes[name]}
        radios = {name: self.radios[name]} if name in self.radios else {}
        common = self.listener, self.tie_orders, self.streams, self.costs
        return Context(self.plan, nodes, radios, *common, keys, self._made)

    def once(self, name: str, make: Callable[[], Made]) -> Made:
        """What each node could make for itself, made once for all that run in this process."""
        if name not in self._made:
            self._made[name] = make()
        made: Made = self._made[name]
        return made
