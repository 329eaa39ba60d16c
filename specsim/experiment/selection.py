"""A scenario in which secondary users select a channel together."""

from functools import cached_property
from typing import Annotated, Any, ClassVar, Literal

from pydantic import BeforeValidator, Field

from specsim.bandits.schedules import Algorithm, BudgetError, schedule
from specsim.core.errors import SettingError, suggest, under
from specsim.core.limits import MAX_BUDGET, MAX_USERS, MAX_USERS_PER_CHANNEL
from specsim.core.settings import Settings
from specsim.core.units import Count, PositiveSeconds
from specsim.experiment.scenario import Scenario
from specsim.network.faults.settings import NodeFault, Outage
from specsim.network.topology.base import TOPOLOGIES, Topology
from specsim.protocols.base import PROTOCOLS, Protocol
from specsim.protocols.context import Plan, role_of
from specsim.protocols.costs import Cpu
from specsim.protocols.sharing.values import LARGEST_SUM

EAVESDROPPER = "eavesdropper"


def _name_alone(written: Any) -> Any:
    return {"node": written} if isinstance(written, str) else written


Liar = Annotated[NodeFault, BeforeValidator(_name_alone, json_schema_input_type=NodeFault | str)]


class Use(Settings):
    """The client transmits on its choice while the next selection runs."""

    duration: PositiveSeconds = Field(alias="for")
    """How long, from the start of the first selection."""
    reselect_every: PositiveSeconds | None = None
    """The time between the starts of selections. The default is to select once."""


class Audit(Settings):
    """What `specsim audit` examines."""

    coalitions: tuple[Annotated[tuple[str, ...], Field(min_length=1)], ...] = ()
    """Groups of nodes, or `eavesdropper`, that pool what they saw."""


class Selection(Scenario):
    """Protocols that find the most idle channel within a budget of readings."""

    method_key: ClassVar[str] = "protocols"
    method_column: ClassVar[str] = "protocol"
    analysis_keys: ClassVar[tuple[str, ...]] = ("audit", "deadline")

    budget: Annotated[Count, Field(le=MAX_BUDGET)]
    """Readings in all, over all users."""
    algorithm: Algorithm = "successive-rejects"
    """The schedule of readings and rejections."""
    merge_phases: bool = True
    """Whether a phase that adds no reading is folded into the round before it."""
    users_per_channel: Annotated[Count, Field(le=MAX_USERS_PER_CHANNEL)] = 1
    """How many users sense each channel together."""
    topology: Annotated[Topology, TOPOLOGIES]
    """The network. The default is `lan`."""
    outages: tuple[Outage, ...] = ()
    """What fails, and when."""
    liars: tuple[Liar, ...] = ()
    """Aggregators that send wrong shares."""
    patience: PositiveSeconds = 30.0
    """How long a run may make no progress before it fails."""
    on_silent_user: Literal["fail", "drop"] = "fail"
    """Whether a user that does not report fails the run, or loses its channel."""
    cpu: Cpu | None = None
    """What computation costs in simulated time. The default is nothing."""
    use: Use | None = None
    """Go on to transmit on the chosen channel."""
    deadline: PositiveSeconds | None = None
    """The summary then gives the share of runs that were decided within this time."""
    audit: Audit | None = None
    """The coalitions that `specsim audit` examines."""
    protocols: Annotated[tuple[Annotated[Protocol, PROTOCOLS], ...], Field(min_length=1)] = Field(
        default_factory=lambda: tuple(map(PROTOCOLS.build, ["plain", "additive", "threshold"]))
    )
    """The protocols to compare. The default is `plain`, `additive` and `threshold`."""

    @property
    def methods(self) -> tuple[Protocol, ...]:
        return self.protocols

    @property
    def sensors_per_channel(self) -> int:
        return self.users_per_channel

    @property
    def sensing_time(self) -> float:
        selecting = self.slot * sum(round_.readings for round_ in self.plan.rounds)
        return max(selecting, self.use.duration if self.use else 0)

    @cached_property
    def plan(self) -> Plan:
        channels, each = len(self.spectrum.names), self.users_per_channel
        try:
            rounds = schedule(self.algorithm, channels, self.budget // each, self.merge_phases)
        except BudgetError as error:
            message = f"too few readings for {self.algorithm} on {channels} channels"
            raise SettingError(f"{message}; give {error.least * each} or more", "budget") from error
        drops = self.on_silent_user == "drop"
        return Plan(channels, each, self.budget, rounds, self.patience, drops)

    def protocol(self, label: str) -> Protocol:
        by_label = {protocol.label: protocol for protocol in self.protocols}
        if label not in by_label:
            raise SettingError(f"no protocol is labelled '{label}'; {suggest(label, by_label)}")
        return by_label[label]

    def check(self) -> None:
        if len(self.spectrum.names) * self.users_per_channel > MAX_USERS:
            message = f"that makes more than the limit of {MAX_USERS:,} users; lower it"
            raise SettingError(message, "users_per_channel")
        super().check()
        plan = self.plan
        for index, protocol in enumerate(self.protocols):
            with under("protocols", index):
                protocol.check(plan)
            self._check_range(protocol, index)
        nodes = list({node: 0 for protocol in self.protocols for node in protocol.nodes(plan)})
        self.topology.check(nodes, self.outages)
        self._check_liars(nodes)
        self._check_coalitions([*nodes, EAVESDROPPER])
        self._check_use()

    def _check_range(self, protocol: Protocol, index: int) -> None:
        rounds, each = self.plan.rounds, self.users_per_channel
        largest = each * self.spectrum.largest * sum(round_.readings for round_ in rounds)
        if largest > LARGEST_SUM:
            message = "a sum of these readings could exceed 2^59; lower them or the budget"
            raise SettingError(message, "channels")
        noise = protocol.noise.bound(self.spectrum.span) if protocol.noise else 0
        if largest + each * len(rounds) * noise > LARGEST_SUM:
            message = "a sum with this much noise could exceed 2^59; raise it"
            raise SettingError(message, "protocols", index, "noise", "epsilon")

    def _check_liars(self, nodes: list[str]) -> None:
        aggregators = [node for node in nodes if role_of(node) == "aggregator"]
        for index, liar in enumerate(self.liars):
            if not aggregators:
                message = "only aggregators lie, and no protocol here has any; remove it"
                raise SettingError(message, "liars", index)
            liar.check(aggregators, "liars", index)

    def _check_coalitions(self, members: list[str]) -> None:
        for index, coalition in enumerate(self.audit.coalitions if self.audit else ()):
            for place, member in enumerate(coalition):
                if member not in members:
                    message = f"no protocol has a node '{member}'; {suggest(member, members)}"
                    raise SettingError(message, "audit", "coalitions", index, place)

    def _check_use(self) -> None:
        if self.use is None:
            return
        if not self.spectrum.binary:
            raise SettingError("these channels give rewards, not idle or busy; remove it", "use")
        if not 1 <= self.use.duration / self.slot <= MAX_BUDGET:
            raise SettingError(f"it must last from 1 to {MAX_BUDGET:,} slots", "use", "for")
        if (self.use.reselect_every or self.slot) < self.slot:
            message = "that is less than one slot; give a longer time"
            raise SettingError(message, "use", "reselect_every")
