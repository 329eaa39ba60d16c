"""All that a protocol is given."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from specsim.bandits.algorithms import Bounds, Round
from specsim.bandits.algorithms.selector import AdaptiveSelector, Selector
from specsim.core.streams import RoundTable, Streams
from specsim.network.names import numbered
from specsim.network.node import Node

CLIENT = "client"
SERVER = "server"
COMPARATOR = "comparator"

_MOST_ROUNDS_FORESEEN = 1000


@dataclass(frozen=True)
class Plan:
    """The public parameters of a selection: every role, and every attacker, knows them."""

    channels: int
    users_per_channel: int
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

    def selector(self) -> Selector:
        return self.adaptive() if self.adaptive else Selector(self.rounds)

    @cached_property
    def bounds(self) -> Bounds:
        if self.adaptive:
            return self.adaptive().bounds
        return Bounds(len(self.rounds), sum(round_.readings for round_ in self.rounds))

    @cached_property
    def users(self) -> list[str]:
        """A channel's users are neighbours in this list."""
        return numbered("user", self.channels * self.users_per_channel)

    def users_of(self, channels: Iterable[int]) -> list[str]:
        users, each = self.users, self.users_per_channel
        return [users[channel * each + place] for channel in channels for place in range(each)]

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


class DecisionListener(NamedTuple):
    """Where a protocol reports what it decides. It is bare functions too, and answers nothing."""

    round_started: Callable[[], None]
    round_ended: Callable[..., None]
    """It takes the channels that were rejected, dropped for silence and, if any, accepted."""
    accuse: Callable[[Iterable[str]], None]
    choose: Callable[..., None]
    """`choose(*channels)`: the client knows its channels, which ends the run."""
    fail: Callable[[str], None]
    note_pad: Callable[[int, bytes], None]
    """Where no role may know who leaves, each user notes its channel and the pad of its verdict."""
    note_verdicts: Callable[[Mapping[int, bytes], Callable[[bytes, bytes], bool]], None]
    """In place of `round_ended`: the verdicts by channel, and `stays(verdict, pad)` to read them.

    A channel without a verdict was dropped.
    """


@dataclass(frozen=True)
class Context:
    """What roles are built from. Each role takes its own part, and keeps no hold on the rest."""

    plan: Plan
    nodes: Mapping[str, Node]
    radios: Mapping[str, Radio]
    listener: DecisionListener
    tie_orders: RoundTable
    """For each round, every channel's rank among equal sums. The same in every protocol."""
    streams: Streams
    costs: Callable[[str], Mapping[str, float]]
    """A role's seconds by operation."""
