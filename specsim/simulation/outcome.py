"""What a run gives. Times are simulated seconds from its start."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Literal, NamedTuple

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


class SelectionRecord(NamedTuple):
    """One selection of an operation. Networks, and the selections of each, count from 1."""

    network: int
    selection: int
    trigger: str
    start_s: float
    end_s: float
    status: Status
    cause: str
    selected: tuple[str, ...]
    correct: bool | None
    regret: float | None
    messages: int
    bytes: int
    energy_j: float | None

    @classmethod
    def of(
        cls, outcome: "Outcome", network: int, selection: int, trigger: str, start: float
    ) -> "SelectionRecord":
        own = (getattr(outcome, name) for name in cls._fields[cls._fields.index("status") :])
        return cls(network, selection, trigger, start, start + outcome.duration_s, *own)


@dataclass(frozen=True, kw_only=True)
class Usage:
    """What came of `use`, as means over the networks. Each field means what its column does."""

    throughput: float
    collisions: float
    clashes: float
    no_channel_s: float
    handoffs: float
    fairness: float
    selections: float
    failed_selections: float
    correct_selections: float
    total_messages: float
    total_bytes: float
    total_energy_j: float | None
    hopping_throughput: float
    hopping_collisions: float
    oracle_throughput: float | None
    oracle_collisions: float | None
    random_throughput: float | None
    random_collisions: float | None
    vacates: float | None
    false_vacates: float | None
    vacate_mean_s: float | None
    vacate_max_s: float | None
    late_vacates: float | None
    all_barred: float | None
    log: tuple[SelectionRecord, ...] = field(repr=False)
    """Every selection, network by network."""
    costs: tuple[NodeCost, ...] = field(repr=False)
    """Like `energy`, each node's over all selections. As means, its counts need not be whole."""
    energy: tuple[NodeEnergy, ...] = field(repr=False)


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
