"""What a selection protocol is."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Annotated, Any, ClassVar, NamedTuple, final

from pydantic import Field

from specsim.bandits.noise import Noise
from specsim.core.errors import SettingError
from specsim.core.limits import MAX_AGGREGATORS
from specsim.core.registry import Registry
from specsim.core.settings import LabelledKind
from specsim.core.streams import Streams
from specsim.core.units import Count
from specsim.network.names import AGGREGATOR, numbered, role_of
from specsim.protocols.context import Context, Keys, Plan
from specsim.protocols.costs import OPERATIONS
from specsim.protocols.roles import Role
from specsim.protocols.support import ADDS_IN_SECRET, Ability, needed_by

AggregatorCount = Annotated[Count, Field(le=MAX_AGGREGATORS)]


class PrivateAgainst(NamedTuple):
    """How many parties, whichever they are, can pool what they see and still learn no sum.

    A sum counts as learnt even if its owner stays unknown. This says nothing about the choice or
    the traffic, about what a server infers from the order of rejection, such as sums that tie, or
    about coalitions that include a user, or the client and another node.
    """

    aggregators: int
    """How many aggregators. A server that relays the sums counts as one."""
    nodes: int
    """How many nodes, when those that compare the sums count too."""


class Protocol(LabelledKind, ABC):
    """A way to run an algorithm's rounds. A subclass names its nodes and gives each a role."""

    networked: ClassVar[bool] = True
    operations: ClassVar[Mapping[str, Sequence[str]]] = {}
    """What each of its roles passes to `compute`. `cpu` and `energy` then take these names."""
    routes: ClassVar[Mapping[tuple[str, str], Sequence[type]]] = {}
    """The types that one role may send to another, on real sockets.

    Those that a simulated run without faults sends are allowed as well.
    """

    # What it supports. The table in `support.py` says what each flag means.
    chooses_several: ClassVar[bool] = False
    applies_rules: ClassVar[bool] = False
    follows_assignment: ClassVar[bool] = False
    adds_users: ClassVar[bool] = False
    weighs_teams: ClassVar[bool] = False
    takes_median: ClassVar[bool] = False
    drops_users: ClassVar[bool] = False
    continues: ClassVar[bool] = False
    adds_in_secret: ClassVar[bool] = False
    meets_liars: ClassVar[bool] = True
    orders_choice: ClassVar[bool] = False

    differs_from_plain: ClassVar[bool] = False
    """Whether it decides otherwise than the plain algorithm on purpose, which is then no error."""

    noise: Noise | None = None
    """Noise that each user adds to each round's new readings."""

    @abstractmethod
    def nodes(self, plan: Plan) -> list[str]: ...

    def deal(self, plan: Plan, streams: Streams) -> Mapping[str, Keys]:
        """The keys of each node that has any. They are installed before the first selection."""
        return {}

    def role(self, context: Context, name: str) -> Role:
        """The role of one node, from what that node alone knows."""
        raise NotImplementedError(f"{self.type} must define `role(context, name)`")

    def roles(self, context: Context) -> Sequence[Role]:
        """The roles of all nodes, for a simulation."""
        keys = self.deal(context.plan, context.streams.lasting)
        return [self.role(context.of(name, keys.get(name, {})), name) for name in context.nodes]

    @property
    def private_against(self) -> PrivateAgainst | None:
        """Whom it keeps the sums from. None if the protocol does not say."""
        return None

    @property
    def needed(self) -> int:
        """How many aggregators must work, for a decision. It is 0 if the protocol does not say."""
        return 0

    def messages(self, plan: Plan) -> int:
        """How many messages a run without faults takes. By default, an order and an answer."""
        return sum(plan.orders_and_reports(plan.active_counts()))

    def processor_seconds_per_message(self) -> float:
        """A rough guess of what heavy cryptography adds to the real time of a simulation."""
        return 0.0

    def check(self, plan: Plan) -> None:
        """Raise a SettingError for a plan that this protocol cannot follow, whatever its flags."""

    def notes(self, plan: Plan) -> Iterator[str]:
        """Sentences for the summary, on what it gives away under this plan."""
        yield from ()

    @final
    def supports(self, ability: Ability) -> bool:
        return bool(getattr(self, ability.flag))

    @final
    def require(self, ability: Ability, *key: str) -> None:
        if not self.supports(ability):
            advice = f"{ability.remedy}, or take it out of the protocols"
            raise SettingError(f"{self.type} cannot {ability.action}; {advice}", *key)

    @final
    def check_support(self, plan: Plan) -> None:
        """This stands apart from `check`, so that no override of that can leave it out."""
        for ability in needed_by(plan):
            self.require(ability)
        if self.noise and self.noise.shared:
            self._check_shared_noise(plan)

    def _check_shared_noise(self, plan: Plan) -> None:
        """A user's part of the noise protects it only inside the total of its whole team."""
        self.require(ADDS_IN_SECRET, "noise", "shared")
        if plan.median:
            message = "a median shows each user's sum, with only a part of the noise"
            raise SettingError(f"{message}; set fusion to mean", "noise", "shared")
        if plan.continues:
            message = "a team that goes on without a user lacks that user's part of the noise"
            raise SettingError(f"{message}; set on_silent_user to drop", "noise", "shared")

    def objection(self, plan: Plan, sender: str, body: Any, earlier: Collection[Any]) -> str:
        """Why a real node must refuse this body, after those that its sender sent in the round."""
        return ""

    def diagnose(self, unreachable: Collection[str]) -> str:
        """What the protocol lacked when it stalled without these nodes, if they don't say it."""
        return ""


class AggregatorProtocol(Protocol):
    """A protocol with aggregators, of which it needs `needed`."""

    aggregators: AggregatorCount

    @property
    def aggregator_names(self) -> list[str]:
        return numbered(AGGREGATOR, self.aggregators)

    def check_count(self, least: int, need: str, key: str) -> None:
        """Refuse fewer aggregators than the setting `key` needs."""
        if self.aggregators < least:
            raise SettingError(
                f"{need} aggregators, and there are {self.aggregators}; "
                "lower `threshold` or raise `aggregators`",
                key if key in self.model_fields_set else "aggregators",
            )

    def diagnose(self, unreachable: Collection[str]) -> str:
        left = self.aggregators - sum(role_of(node) == AGGREGATOR for node in unreachable)
        if left >= self.needed:
            return ""
        return f"it needs {self.needed} aggregators and had {left} of {self.aggregators}"


def declared_names(kinds: Iterable[type[Protocol]]) -> tuple[set[str], set[str]]:
    """The roles and the operations of these protocols, with the built-in operations."""
    roles, operations = set[str](), {*OPERATIONS}
    for kind in kinds:
        roles.update(kind.operations)
        operations.update(*kind.operations.values())
    return roles, operations


PROTOCOLS = Registry("specsim.protocols", "protocol", Protocol)  # type: ignore[type-abstract]
