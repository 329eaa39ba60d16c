"""What a selection protocol is."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from typing import Annotated, ClassVar, NamedTuple, final

from pydantic import Field

from specsim.bandits.noise import Noise
from specsim.core.errors import SettingError
from specsim.core.limits import MAX_AGGREGATORS
from specsim.core.registry import Registry
from specsim.core.settings import LabelledKind
from specsim.core.units import Count
from specsim.network.names import AGGREGATOR, numbered, role_of
from specsim.protocols.context import Context, Plan
from specsim.protocols.roles import Role

AggregatorCount = Annotated[Count, Field(le=MAX_AGGREGATORS)]


class PrivateAgainst(NamedTuple):
    """How many parties, whichever they are, can pool what they see and still learn no sum.

    A sum counts as learnt even if its owner stays unknown. This says nothing about the choice or
    the traffic, about what a server infers from the order of rejection, such as sums that tie, or
    about coalitions that include the client or a user.
    """

    aggregators: int
    """How many aggregators. A server that relays the sums counts as one."""
    nodes: int
    """How many nodes, when those that compare the sums count too."""


class Protocol(LabelledKind, ABC):
    """A way to run an algorithm's rounds. A subclass names its nodes and gives each a role."""

    networked: ClassVar[bool] = True
    adds_users: ClassVar[bool] = False
    """Whether it can add up the sums of several users of one channel."""
    follows_assignment: ClassVar[bool] = False
    """Whether it takes from the plan who senses what, so that a user may have several channels."""
    weighs_teams: ClassVar[bool] = False
    """Whether it can compare the means of channels that have unequal numbers of users."""
    takes_median: ClassVar[bool] = False
    """Whether it can compare channels by the median of their users' sums."""
    continues: ClassVar[bool] = False
    """Whether it can keep a channel in when only some of its users report."""
    drops_users: ClassVar[bool] = False
    """Whether it can decide without a silent user."""
    chooses_several: ClassVar[bool] = False
    """Whether it can end with more than one channel."""
    orders_choice: ClassVar[bool] = False
    """Whether it then lists them best first, so that the client knows which are the backups."""
    applies_rules: ClassVar[bool] = False
    """Whether it can apply any `Rule`, and not just keep the highest sums of a fixed schedule."""
    meets_liars: ClassVar[bool] = True
    """Whether it may be in an experiment that has `liars`."""
    differs_from_plain: ClassVar[bool] = False
    """Whether it decides otherwise than the plain algorithm on purpose, which is then no error."""

    noise: Noise | None = None
    """Noise that each user adds to each round's new readings."""

    @abstractmethod
    def nodes(self, plan: Plan) -> list[str]: ...

    @abstractmethod
    def roles(self, context: Context) -> Sequence[Role]: ...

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
        """Raise a SettingError for a plan that this protocol cannot follow."""
        if plan.users_per_channel > 1 and not self.adds_users:
            raise SettingError(
                f"{self.type} cannot add up the sums of several users of one channel; "
                "set users_per_channel to 1, or take it out of the protocols"
            )
        if plan.drops_silent_users and not self.drops_users:
            raise SettingError(
                f"{self.type} cannot decide without a silent user; "
                "set on_silent_user to fail, or take it out of the protocols"
            )

    @final
    def check_algorithm(self, plan: Plan) -> None:
        """This stands apart from `check`, so that no override of that can leave it out."""
        if plan.choose > 1 and not self.chooses_several:
            raise SettingError(
                f"{self.type} cannot choose more than one channel; "
                "set choose to 1, or take it out of the protocols"
            )
        if plan.adaptive and not self.applies_rules:
            raise SettingError(
                f"{self.type} can only keep the highest sums of a fixed schedule, and this "
                "algorithm decides by a rule of its own; "
                "use another algorithm, or take it out of the protocols"
            )

    @final
    def check_radios(self, plan: Plan) -> None:
        """Like `check_algorithm`, it refuses whatever the protocol has not declared."""
        assignment = plan.assignment
        if not (assignment.is_default or self.follows_assignment):
            lack = "needs each channel to have users of its own, numbered in a row"
            remedy = "leave out `users` and `assignment`"
        elif not (assignment.is_default or assignment.largest_team == 1 or self.adds_users):
            lack = "cannot add up the sums of several users of one channel"
            remedy = "give each channel one user"
        elif len(assignment.team_sizes) > 1 and not self.weighs_teams:
            lack = "cannot compare channels that have unequal numbers of users"
            remedy = "give each channel the same number"
        elif plan.median and not self.takes_median:
            lack = "cannot take a median, for which whoever compares needs each user's own sum"
            remedy = "set fusion to mean"
        elif plan.continues and not self.continues:
            lack = "cannot go on with some of a channel's users"
            remedy = f"set on_silent_user to {'drop' if self.drops_users else 'fail'}"
        else:
            return
        raise SettingError(f"{self.type} {lack}; {remedy}, or take it out of the protocols")

    def diagnose(self, unreachable: Collection[str]) -> str:
        """What the protocol lacked when it stalled without these nodes, if they don't say it."""
        return ""


class AggregatorProtocol(Protocol):
    """A protocol with aggregators, of which it needs `needed`."""

    aggregators: AggregatorCount

    @property
    def aggregator_names(self) -> list[str]:
        return numbered(AGGREGATOR, self.aggregators)

    def diagnose(self, unreachable: Collection[str]) -> str:
        left = self.aggregators - sum(role_of(node) == AGGREGATOR for node in unreachable)
        if left >= self.needed:
            return ""
        return f"it needs {self.needed} aggregators and had {left} of {self.aggregators}"


PROTOCOLS = Registry("specsim.protocols", "protocol", Protocol)  # type: ignore[type-abstract]
