"""The settings of one sweep point: a selection by protocols, or learning by policies."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from typing import Annotated, Any, ClassVar, Literal

from pydantic import (
    BeforeValidator,
    Field,
    SerializerFunctionWrapHandler,
    ValidationInfo,
    field_serializer,
    field_validator,
    model_validator,
)

from specsim.bandits.algorithms import ALGORITHMS, Algorithm, BudgetError, Problem
from specsim.bandits.algorithms.budget import Budget
from specsim.bandits.algorithms.selector import AdaptiveSelector, fixed_schedule, least_budget
from specsim.bandits.policies import POLICIES, Policy
from specsim.core.assignment import Assignment, dealt, written
from specsim.core.errors import InputError, SettingError, suggest, under
from specsim.core.limits import MAX_BUDGET, MAX_USERS, MAX_USERS_PER_CHANNEL
from specsim.core.settings import LabelledKind, Settings
from specsim.core.streams import Floats, Streams
from specsim.core.units import (
    FRACTION,
    MARGIN,
    REWARD_UNIT,
    Count,
    PositiveSeconds,
    Whole,
    format_seconds,
)
from specsim.experiment.energy import PowersByRole
from specsim.network.faults.settings import NodeFault, Outage
from specsim.network.names import AGGREGATOR, CLIENT, USER, Patterns, matching, role_of
from specsim.network.topology.base import TOPOLOGIES, Topology
from specsim.network.topology.geometric import Geometric
from specsim.protocols.base import PROTOCOLS, Protocol
from specsim.protocols.context import Plan, scale_of
from specsim.protocols.costs import Cpu
from specsim.protocols.secret_sharing import LARGEST_SUM, SharingProtocol
from specsim.spectrum.evidence import STEPS_PER_DECIBEL
from specsim.spectrum.model import CHANNEL_MODELS, ChannelModel, Spectrum
from specsim.spectrum.sensing import Sensing
from specsim.spectrum.space import Scene, Space


class Scenario(Settings, ABC):
    """A spectrum, and the protocols or policies that are compared on it."""

    method_key: ClassVar[str]
    method_column: ClassVar[str]
    analysis_keys: ClassVar[tuple[str, ...]] = ()
    """The keys that change what is said about runs, and not the runs."""
    chooses_once: ClassVar[bool] = False
    """Whether a run ends in one choice, which is either correct or wrong."""

    seed: Annotated[Whole, Field(lt=2**63)] = 0
    """Every random draw follows from the seed and the number of the run."""
    channels: Annotated[ChannelModel, CHANNEL_MODELS]
    """What happens on the channels."""
    sensing: Sensing = Field(default_factory=Sensing)
    """How users take readings."""

    @property
    @abstractmethod
    def methods(self) -> Sequence[LabelledKind]: ...

    @property
    def baseline(self) -> LabelledKind | None:
        """The method with which the others are compared."""
        return None

    @property
    def readings_per_round(self) -> list[int]:
        return []

    def as_selection(self, action: str) -> "Selection":
        """The scenario itself, for an action such as "audit" that only protocols allow."""
        raise InputError(
            f"policies send no messages, so there is nothing to {action}; "
            "use an experiment that has `protocols`"
        )

    @property
    def sensing_time(self) -> float:
        """The simulated seconds of spectrum that a run takes, if it uses its budget."""
        return 0.0

    @cached_property
    def radios(self) -> Assignment:
        """Who senses what."""
        return dealt(len(self.spectrum.names))

    @property
    def in_space(self) -> bool:
        return False

    @cached_property
    def spectrum(self) -> Spectrum:
        return self.sensing.spectrum_of(self.channels)

    @property
    def slot(self) -> float:
        return self.sensing.slot_for(self.spectrum)

    def reuse_spectrum(self, other: "Scenario") -> None:
        """Take the loaded channels of a scenario whose `channels` are the same."""
        if self.sensing.reward == other.sensing.reward:
            self.__dict__["spectrum"] = other.spectrum

    def check(self) -> None:
        """Raise a SettingError for settings that do not go together, or with their files."""
        labels: set[str] = set()
        for index, method in enumerate(self.methods):
            if method.label in labels:
                message = f"the label '{method.label}' is taken; give each its own `label`"
                raise SettingError(message, self.method_key, index)
            labels.add(method.label)
        if len(self.spectrum.names) < 2:
            raise SettingError("one channel leaves nothing to choose; give two or more", "channels")
        radios = self.radios
        with under("sensing"):
            self.sensing.check(self.spectrum, radios, self.in_space)

    def notes(self) -> list[str]:
        notes, length = list(self.spectrum.notes), self.spectrum.length
        if length is not None and self.sensing_time > length:
            notes.append(
                f"warning: a run can outlast the {format_seconds(length)} that were recorded "
                "and then wraps round, so the results describe this file only"
            )
        return notes


EAVESDROPPER = "eavesdropper"


class Liar(NodeFault):
    """Aggregators that send wrong shares or, with `reports`, users that falsify their readings."""

    reports: Literal["idle", "busy", "inverted"] | None = None
    """What a user makes of each reading: always idle, always busy, or the opposite."""

    @property
    def role(self) -> str:
        return USER if self.reports else AGGREGATOR


def _name_alone(raw: Any) -> Any:
    return {"node": raw} if isinstance(raw, str) else raw


LiarOrName = Annotated[Liar, BeforeValidator(_name_alone, json_schema_input_type=Liar | str)]


def _in_units_of_reward(raw: Any, info: ValidationInfo) -> float:
    sensing = info.data.get("sensing")
    return (MARGIN if sensing and sensing.reward == "headroom" else FRACTION).parse(raw)


Tolerance = Annotated[
    float,
    Field(ge=0),
    BeforeValidator(_in_units_of_reward, json_schema_input_type=float | str),
    REWARD_UNIT,
]


class Use(Settings):
    """The client transmits on its choice while the next selection runs."""

    duration: PositiveSeconds = Field(alias="for")
    """How long, from the start of the first selection."""
    reselect_every: PositiveSeconds | None = None
    """The time between the starts of selections. The default is to select once."""
    listen: bool | None = None
    """Whether the client senses first, and takes the first chosen channel that it finds idle."""


class Audit(Settings):
    """What `specsim audit` examines."""

    coalitions: tuple[Annotated[tuple[str, ...], Field(min_length=1)], ...] = ()
    """Groups of nodes, or `eavesdropper`, that pool what they saw."""


class Selection(Scenario):
    """Protocols that find the most idle channel within a budget of readings."""

    method_key: ClassVar[str] = "protocols"
    method_column: ClassVar[str] = "protocol"
    analysis_keys: ClassVar[tuple[str, ...]] = ("audit", "deadline")
    chooses_once: ClassVar[bool] = True

    budget: Annotated[Count, Field(le=MAX_BUDGET)]
    """Readings in all, over all users."""
    algorithm: Annotated[Algorithm, ALGORITHMS] = Field(
        default_factory=lambda: ALGORITHMS.build("successive-rejects")
    )
    """How the budget is spent. The default is `successive-rejects`."""
    choose: Count | None = None
    """How many channels are wanted: a choice and its backups. The default is 1."""
    tolerance: Tolerance | None = None
    """A channel is correct if it is within this of the `choose`-th best. The default is 0.
    It is a difference of idle fractions, or with `headroom` of decibels."""
    merge_phases: bool = True
    """Whether a phase that adds no reading is folded into the round before it."""
    users_per_channel: Annotated[Count, Field(le=MAX_USERS_PER_CHANNEL)] = 1
    """How many users sense each channel together."""
    users: Annotated[Count, Field(le=MAX_USERS)] | None = None
    """How many radios there are. They are dealt to the channels, or the channels to them."""
    assignment: Annotated[dict[str, Patterns], Field(min_length=1)] | None = None
    """The channel or channels of each user, such as `{user-1: [ch1, ch2], user-2: ch2}`."""
    fusion: Literal["mean", "median"] | None = None
    """How the sums of a channel's users are combined. The default is `mean`."""
    space: Space | None = None
    """Where the users and the primary transmitters are. It gives the detector its `snr`."""
    topology: Annotated[Topology, TOPOLOGIES]
    """The network. The default is `lan`."""
    outages: tuple[Outage, ...] = ()
    """What fails, and when."""
    liars: tuple[LiarOrName, ...] = ()
    """Aggregators that send wrong shares, and users that falsify their readings."""
    patience: PositiveSeconds = 30.0
    """How long a run may make no progress before it fails."""
    on_silent_user: Literal["fail", "drop", "continue"] = "fail"
    """Whether a silent user fails the run, loses its channels, or leaves them to its teams."""
    cpu: Cpu | None = None
    """What computation costs in simulated time. The default is nothing."""
    energy: PowersByRole | None = None
    """The power that radios draw, from which each run gets its `energy_j`."""
    use: Use | None = None
    """Go on to transmit on the chosen channel."""
    deadline: PositiveSeconds | None = None
    """The summary then gives the fraction of runs that were decided within this time."""
    audit: Audit | None = None
    """The coalitions that `specsim audit` examines."""
    protocols: Annotated[tuple[Annotated[Protocol, PROTOCOLS], ...], Field(min_length=1)] = Field(
        default_factory=lambda: tuple(map(PROTOCOLS.build, ["plain", "additive", "threshold"]))
    )
    """The protocols to compare. The default is `plain`, `additive` and `threshold`."""

    @model_validator(mode="before")
    @classmethod
    def _detect_energy_in_space(cls, raw: Any) -> Any:
        """Only that detector depends on where a user stands, so it is the default with `space`."""
        if not isinstance(raw, dict) or raw.get("space") is None:
            return raw
        sensing = raw.get("sensing", {})
        if isinstance(sensing, dict) and isinstance(detector := sensing.get("detector", {}), dict):
            return raw | {"sensing": sensing | {"detector": {"type": "energy"} | detector}}
        return raw

    @field_serializer("algorithm", mode="wrap")
    def _type_alone(self, algorithm: Algorithm, dump: SerializerFunctionWrapHandler) -> Any:
        """An algorithm without settings is written, and known to a store, by its bare name."""
        settings = dump(algorithm)
        return algorithm.type if settings.keys() == {"type"} else settings

    @property
    def methods(self) -> tuple[Protocol, ...]:
        return self.protocols

    @property
    def baseline(self) -> Protocol | None:
        """The first plain protocol, and by preference one without noise."""
        plain = [each for each in self.protocols if each.type == "plain"]
        return min(plain, key=lambda each: each.noise is not None, default=None)

    @property
    def readings_per_round(self) -> list[int]:
        return [int(round_.readings) for round_ in self.plan.rounds]

    def as_selection(self, action: str) -> "Selection":
        return self

    @cached_property
    def radios(self) -> Assignment:
        names, each = self.spectrum.names, self.users_per_channel
        if self.assignment is None:
            key = "users" if self.users and each == 1 else "users_per_channel"
            _check_sensors(len(names) * each, key)
            radios = dealt(len(names), each, self.users)
        elif each > 1 or self.users not in (None, len(self.assignment)):
            message = "`assignment` already says who senses what; remove one of the two"
            raise SettingError(message, "users_per_channel" if each > 1 else "users")
        else:
            key = "assignment"
            _check_sensors(sum(map(len, self.assignment.values())), key)
            with under(key):
                radios = written(self.assignment, names)
        if radios.largest_team > MAX_USERS_PER_CHANNEL:
            message = f"that gives a channel more than the limit of {MAX_USERS_PER_CHANNEL} users"
            raise SettingError(f"{message}; give fewer", key)
        return radios

    @property
    def shortfall(self) -> float:
        """The `tolerance` in the units of a reading."""
        steps = STEPS_PER_DECIBEL if self.sensing.reward == "headroom" else 1
        return (self.tolerance or 0.0) * steps

    @property
    def sensing_time(self) -> float:
        (rounds, readings), turns = self.plan.bounds, self.radios.most_turns
        retuning = rounds * (turns - 1) * (self.sensing.retune or 0)
        selecting = self.slot * readings * turns + retuning
        return max(selecting, self.use.duration if self.use else 0)

    @cached_property
    def plan(self) -> Plan:
        channels, radios = len(self.spectrum.names), self.radios
        algorithm, choose = self.algorithm, self.choose or 1
        if choose >= channels:
            message = f"that leaves nothing to reject among {channels} channels"
            raise SettingError(f"{message}; give {channels - 1} or fewer", "choose")
        continues, median = self.on_silent_user == "continue", self.fusion == "median"
        scale = scale_of(radios, continues, median)
        problem = Problem(channels, self.budget, choose, self.shortfall, scale, self.merge_phases)
        problem = problem.among(Budget.of_teams(self.budget, map(len, radios.teams)))
        try:
            rounds = fixed_schedule(algorithm, problem)
        except BudgetError as error:
            message = f"too few readings for {algorithm.type} on {channels} channels"
            least = least_budget(algorithm, problem, error.least)
            raise SettingError(f"{message}; give {least} or more", "budget") from error
        except InputError as error:
            raise SettingError(str(error), "algorithm", *error.key) from error
        adaptive = None if rounds else partial(AdaptiveSelector, algorithm, problem)
        largest = max(1, self.spectrum.largest)
        return Plan(
            channels,
            radios,
            self.budget,
            rounds,
            self.patience,
            drops_silent_users=self.on_silent_user != "fail",
            choose=choose,
            adaptive=adaptive,
            reading_range=(0, 1) if self.spectrum.binary else (-largest, largest),
            continues=continues,
            median=median,
        )

    @property
    def in_space(self) -> bool:
        return self.space is not None

    @cached_property
    def network(self) -> Topology:
        """The topology, which takes its area and positions from `space` if it is geometric."""
        if self.space and isinstance(self.topology, Geometric):
            return self.topology.in_space(self.space.area, self.space.positions)
        return self.topology

    def scene(self, streams: Streams) -> Scene:
        """The `space` of one run."""
        assert self.space is not None
        users, positions = self.plan.users, None
        if isinstance(self.network, Geometric):
            chart = self.network.chart([CLIENT, *users], streams.lasting)
            positions = {user: chart.positions[chart.place[user]] for user in users}
        return self.space.draw(streams, users, self.spectrum.names, positions, self.spectrum.bands)

    def snr(self, streams: Streams, channel_of_team: Sequence[int] | None = None) -> Floats | None:
        """Each sensor's signal-to-noise ratio in one run, if the detector needs `space`."""
        if not self.sensing.detector.needs_space:
            return None
        radios = self.radios if channel_of_team is None else self.radios.moved(channel_of_team)
        return self.scene(streams).snr[radios.user_of, radios.channel_of]

    def detector_rates(self, streams: Streams) -> tuple[Floats, Floats]:
        """Each sensor's chances of detection and of false alarm in one run."""
        return self.sensing.rates(self.spectrum, self.radios, self.snr(streams))

    def protocol(self, label: str) -> Protocol:
        by_label = {protocol.label: protocol for protocol in self.protocols}
        if label not in by_label:
            raise SettingError(f"no protocol is labelled '{label}'; {suggest(label, by_label)}")
        return by_label[label]

    def check(self) -> None:
        super().check()
        self._check_tolerance()
        plan = self.plan
        for index, protocol in enumerate(self.protocols):
            with under("protocols", index):
                protocol.check_algorithm(plan)
                protocol.check_radios(plan)
                protocol.check(plan)
            self._check_range(protocol, index)
        nodes = self._all_nodes()
        if self.space:
            relays = self.topology.relay_names if isinstance(self.topology, Geometric) else None
            with under("space"):
                placeable = plan.users if relays is None else [*nodes, *relays]
                self.space.check(placeable, self.spectrum.names)
        self.network.check(nodes, self.outages)
        self._check_liars(nodes)
        self._check_coalitions([*nodes, EAVESDROPPER])
        self._check_use()
        self._check_confidence()

    def notes(self) -> list[str]:
        return [
            *super().notes(),
            *self.topology.notes(),
            *self._notes_on_tolerance(),
            *self._notes_on_energy(),
            *self._notes_on_grace(),
            *self._notes_on_backups(),
            *self._notes_on_space(),
            *self._notes_on_confidence(),
        ]

    def _notes_on_space(self) -> Iterator[str]:
        if self.space and not self.sensing.detector.needs_space:
            yield (
                f"warning: the detector `{self.sensing.detector.type}` does not depend on `space`, "
                "so distance changes no reading; use the detector `energy`"
            )
        elif self.space and self.use and self.use.listen:
            yield (
                "warning: a client that listens has no place in `space`, and detects every channel "
                "at the users' mean rate; on a channel whose transmitter is hidden, a real client "
                "has more `collisions`"
            )

    def _notes_on_confidence(self) -> Iterator[str]:
        if not self.algorithm.states_confidence:
            return
        void = f"warning: the confidence of {self.algorithm.type} does not hold here, because"
        if not self.spectrum.iid:
            yield (
                f"{void} it needs slots that are independent and alike; "
                "a run may be `confident` and wrong more often than stated"
            )
        if self._detectors_mislead():
            yield f"{void} it is about what the detectors report, and they make errors"
        if any(liar.reports for liar in self.liars):
            yield f"{void} it is about what the users report, and some of them lie"

    def _detectors_mislead(self) -> bool:
        """Whether their errors can change which channels count as correct."""
        if self.sensing.detector.needs_space:
            return True  # the rates differ from run to run, so those of one run prove nothing
        detection, false_alarm = self.sensing.rates(self.spectrum, self.radios)
        errs = detection.min() < 1 or false_alarm.max() > 0
        alike = len(set(detection)) == len(set(false_alarm)) == 1 and detection[0] > false_alarm[0]
        return bool(errs and (self.tolerance or not alike))

    def _all_nodes(self) -> list[str]:
        return list({node: 0 for protocol in self.protocols for node in protocol.nodes(self.plan)})

    def _notes_on_grace(self) -> Iterator[str]:
        wait = self.topology.longest_retry_wait(self.patience)
        for each in self.protocols:
            if isinstance(each, SharingProtocol) and each.grace and each.grace <= wait:
                yield (
                    f"warning: the `grace` of '{each.label}' is {format_seconds(each.grace)}, and "
                    f"a retry can take {format_seconds(wait)}, so after a loss or an outage an "
                    "aggregator may split its batch, which shows an eavesdropper and the "
                    "comparator whose the late sums are; remove `grace`, or make it far longer"
                )

    def _notes_on_backups(self) -> Iterator[str]:
        for each in self.protocols:
            if self.plan.choose > 1 and not each.orders_choice:
                yield (
                    f"warning: '{each.label}' does not declare `orders_choice`, so its backups are "
                    "unordered, and `chosen` may not be the best of the channels that it selects"
                )

    def _notes_on_tolerance(self) -> Iterator[str]:
        means = sorted(self.spectrum.means)
        if not self.spectrum.drifts and 0 < means[-self.plan.choose] - means[0] <= self.shortfall:
            yield "warning: every channel is within `tolerance`, so any choice counts as correct"

    def _check_tolerance(self) -> None:
        spectrum = self.spectrum
        if self.sensing.reward == "headroom":
            widest, advice = spectrum.largest, f"{spectrum.largest / STEPS_PER_DECIBEL:g}dB"
        elif spectrum.binary:
            widest, advice = 1, "100%, such as 0.05 or 5%"
        else:
            widest = 2 * max(1, spectrum.largest)
            advice = f"{widest:,}"
        if self.shortfall >= widest:
            message = "no channels can differ by more, so any choice would be correct"
            raise SettingError(f"{message}; give less than {advice}", "tolerance")

    def _notes_on_energy(self) -> Iterator[str]:
        if not (self.energy and any(protocol.networked for protocol in self.protocols)):
            return
        if ends := self.network.link_without_rate(self._all_nodes()):
            yield (
                f"warning: links without a `rate`, such as that from {ends[0]} to {ends[1]}, take "
                "no airtime, so `energy_j` counts nothing for transmitting or receiving over them"
            )

    def _check_confidence(self) -> None:
        if not self.algorithm.states_confidence:
            return
        name = self.algorithm.type
        if not self.spectrum.binary:
            message = f"{name} needs readings of idle or busy, and these channels give rewards"
            raise SettingError(f"{message}; use another algorithm", "algorithm")
        for index, protocol in enumerate(self.protocols):
            if protocol.noise:
                message = f"noise voids the confidence of {name}; remove it, or change `algorithm`"
                raise SettingError(message, "protocols", index, "noise")

    def _check_range(self, protocol: Protocol, index: int) -> None:
        (rounds, readings), each = self.plan.bounds, self.plan.scale
        largest = each * self.spectrum.largest * readings
        if largest > LARGEST_SUM >= largest // each * self.plan.users_per_channel:
            raise SettingError(
                f"to compare teams of all these sizes exactly, means are multiplied by {each:,}, "
                "and could then exceed 2^59; use smaller teams or a lower budget",
                "on_silent_user" if self.plan.continues else "assignment",
            )
        if largest > LARGEST_SUM:
            message = "a sum of these readings could exceed 2^59; lower them or the budget"
            raise SettingError(message, "channels")
        noise = protocol.noise.bound(self.spectrum.span) if protocol.noise else 0
        if largest + each * rounds * noise > LARGEST_SUM:
            message = "a sum with this much noise could exceed 2^59; raise it"
            raise SettingError(message, "protocols", index, "noise", "epsilon")

    def _check_liars(self, nodes: list[str]) -> None:
        for index, liar in enumerate(self.liars):
            candidates = [node for node in nodes if role_of(node) == liar.role]
            if liar.reports:
                candidates = self.plan.users  # `local` has users too, but no nodes for them
                if not self.spectrum.binary:
                    message = "these channels give rewards, not idle or busy; remove the liar"
                    raise SettingError(message, "liars", index, "reports")
            elif matching(self.plan.users, liar.node) and not matching(candidates, liar.node):
                message = "say how this user lies: add `reports: idle`, `busy` or `inverted`"
                raise SettingError(message, "liars", index)
            elif not candidates:
                message = "only aggregators and users lie, and no protocol here has aggregators"
                raise SettingError(f"{message}; remove it", "liars", index)
            liar.check(candidates, "liars", index)
        for protocol in self.protocols:
            if any(liar.role == AGGREGATOR for liar in self.liars) and not protocol.meets_liars:
                raise SettingError(
                    f"{protocol.type} assumes that every aggregator follows the protocol; "
                    "remove `liars`, or take it out of the protocols",
                    "liars",
                )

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


def _check_sensors(count: int, key: str) -> None:
    if count > MAX_USERS:
        message = f"that makes more than the limit of {MAX_USERS:,} users"
        raise SettingError(f"{message}, counting each once for each of its channels; lower it", key)


class Learning(Scenario):
    """Policies that each pick one channel in every slot. It needs no network."""

    method_key: ClassVar[str] = "policies"
    method_column: ClassVar[str] = "policy"

    horizon: Annotated[Count, Field(le=MAX_BUDGET)]
    """The number of slots in a run."""
    policies: Annotated[tuple[Annotated[Policy, POLICIES], ...], Field(min_length=1)]
    """The policies to compare."""

    @field_validator("policies")
    @classmethod
    def _label_those_of_one_type(cls, policies: tuple[Policy, ...]) -> tuple[Policy, ...]:
        unlabelled = {policy.label for policy in policies if policy.label == policy.type}
        differing = {
            label: _differing_keys([policy for policy in policies if policy.label == label])
            for label in unlabelled
        }
        return tuple(_labelled_by(differing.get(policy.label, []), policy) for policy in policies)

    @property
    def methods(self) -> tuple[Policy, ...]:
        return self.policies

    @property
    def sensing_time(self) -> float:
        return self.horizon * self.slot

    def notes(self) -> list[str]:
        notes = super().notes()
        for policy in self.policies:
            start = policy.start_phase(len(self.spectrum.means), self.horizon)
            if start >= self.horizon:
                length = f"{start:,}" if start < 10**15 else f"{start:.3g}"
                notes.append(
                    f"warning: the horizon of {self.horizon:,} slots ends inside the start phase "
                    f"of '{policy.label}' ({length} slots), so it never uses what it learns; "
                    "raise `horizon`"
                )
        return notes


def _differing_keys(policies: list[Policy]) -> list[str]:
    first, *others = (policy.model_dump(mode="json") for policy in policies)
    return [key for key in first if any(other.get(key) != first[key] for other in others)]


def _labelled_by(keys: list[str], policy: Policy) -> Policy:
    """The policy with those settings in its label, such as `dp-se epsilon 0_1`."""
    settings = policy.model_dump(mode="json", exclude_none=True)
    words = [f"{key} {_word(settings[key])}" for key in keys if key in settings]
    return policy.model_copy(update={"label": " ".join([policy.label, *words])})


def _word(value: Any) -> str:
    return str(value).removesuffix(".0").replace(".", "_")
