"""All that a protocol is given."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from specsim.bandits.schedules import Round
from specsim.core.streams import RoundTable, Streams
from specsim.network.names import numbered
from specsim.network.node import Node

CLIENT = "client"
SERVER = "server"
COMPARATOR = "comparator"


@dataclass(frozen=True)
class Plan:
    """The public parameters of a selection: every role, and every attacker, knows them."""

    channels: int
    users_per_channel: int
    budget: int
    rounds: Sequence[Round]
    patience: float
    drops_silent_users: bool

    @cached_property
    def users(self) -> list[str]:
        """A channel's users are neighbours in this list."""
        return numbered("user", self.channels * self.users_per_channel)

    def users_of(self, channels: Iterable[int]) -> list[str]:
        users, each = self.users, self.users_per_channel
        return [users[channel * each + place] for channel in channels for place in range(each)]

    def active_counts(self) -> list[int]:
        """How many channels each round starts with, if none is dropped."""
        return [self.channels, *(round_.keep for round_ in self.rounds[:-1])]


class Radio(ABC):
    """A user's receiver."""

    @abstractmethod
    def sense(self, round_index: int, readings: int, then: Callable[[int], None]) -> None:
        """Take one reading a slot, and then pass on their sum."""

    @abstractmethod
    def wait(self, readings: int, then: Callable[[], None]) -> None:
        """Take as long as sensing would."""


class DecisionListener(ABC):
    """Takes note of what a protocol decides. It tells the roles nothing."""

    @abstractmethod
    def round_started(self) -> None: ...

    @abstractmethod
    def round_ended(self, rejected: Sequence[int], dropped: Sequence[int]) -> None: ...

    @abstractmethod
    def accuse(self, liars: Iterable[str]) -> None: ...

    @abstractmethod
    def choose(self, channel: int) -> None:
        """The client knows its channel, which ends the run."""

    @abstractmethod
    def fail(self, reason: str) -> None: ...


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
