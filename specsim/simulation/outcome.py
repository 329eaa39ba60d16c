"""What a run gives. Times are simulated seconds from its start."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Literal, NamedTuple

from specsim.core.streams import Floats

Status = Literal["ok", "degraded", "failed"]


class Cause(StrEnum):
    """Why a run failed or was degraded. The values are stored, so they never change."""

    NODE_DOWN = "node-down"
    CUT_OFF = "cut-off"
    WRONG_SHARES = "wrong-shares"
    LOST_OR_SLOW = "lost-or-slow"
    DEADLOCK = "deadlock"
    GAVE_UP = "gave-up"
    INTERRUPTED = "interrupted"
    SILENT_USER = "silent-user"


class Failure(NamedTuple):
    cause: Cause
    reason: str


class RoundRecord(NamedTuple):
    start_s: float
    end_s: float
    active: int
    rejected: tuple[str, ...]
    """Channels that were dropped for silence come first."""


class NodeCost(NamedTuple):
    node: str
    role: str
    messages: int
    retransmissions: int
    bytes: int
    compute_s: float
    operations: Mapping[str, int]


class NodeEnergy(NamedTuple):
    """The joules that a node or a relay spent."""

    node: str
    role: str
    transmit_j: float
    receive_j: float
    sense_j: float

    @property
    def energy_j(self) -> float:
        return self.transmit_j + self.receive_j + self.sense_j


@dataclass(frozen=True, eq=False)
class UsageSeries:
    """Fractions of the slots in each of some equal bins of time."""

    edges_s: Floats
    throughput: Floats
    collisions: Floats
    oracle_throughput: Floats
    random_throughput: Floats
    switches: tuple[tuple[float, str], ...]
    """When the client took up which channel."""
    backups: tuple[tuple[str, ...], ...]
    """For each switch, the further channels that a listening client tries."""


@dataclass(frozen=True)
class Usage:
    """What came of transmitting on the chosen channels. Fractions are of all slots of `use.for`."""

    throughput: float
    """The fraction of slots in which the client transmitted on an idle channel."""
    collisions: float
    """The fraction in which it transmitted over the primary user."""
    no_channel_s: float
    oracle_throughput: float
    """That of an oracle that switches at once to the channel that will be most idle."""
    oracle_collisions: float
    random_throughput: float
    """The expected throughput of a client that switches at once to a random channel."""
    random_collisions: float
    selections: int
    failed_selections: int
    series: UsageSeries = field(repr=False, compare=False)


@dataclass(frozen=True)
class Outcome:
    """The fields that have a column of their name in `runs.csv` mean the same."""

    status: Status
    reason: str
    chosen: str | None
    best: str | None
    """Like `correct` and `regret`, None where the host's model has the channels."""
    correct: bool | None
    regret: float | None
    rejected: tuple[str, ...]
    matches_plain: bool
    pulls: int
    rounds: int
    nodes: int
    duration_s: float
    sensing_s: float
    compute_s: float
    messages: int
    retransmissions: int
    bytes: int
    liars: tuple[str, ...]
    history: tuple[RoundRecord, ...] = field(repr=False)
    costs: tuple[NodeCost, ...] = field(repr=False)
    usage: Usage | None = field(default=None, repr=False)
    cause: str = ""
    """A short name for the kind of `reason`. It is empty if the run is `ok`."""
    selected: tuple[str, ...] = ()
    """All the chosen channels, best first if the protocol ranks them. `chosen` is the first."""
    confident: bool | None = None
    """None if the algorithm states no confidence."""
    energy: tuple[NodeEnergy, ...] = field(default=(), repr=False)
    """It is empty without the key `energy`, and on a host's network."""

    @property
    def energy_j(self) -> float | None:
        return sum(each.energy_j for each in self.energy) if self.energy else None
