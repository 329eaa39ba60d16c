"""The settings and the cast that the sharing protocols have in common."""

from abc import abstractmethod
from collections.abc import Collection, Sequence
from typing import Annotated

from pydantic import Field

from specsim.core.errors import SettingError
from specsim.core.limits import MAX_AGGREGATORS
from specsim.core.units import Count, PositiveSeconds, format_seconds
from specsim.network.names import numbered, role_of
from specsim.protocols.base import Protocol
from specsim.protocols.context import CLIENT, COMPARATOR, Context, Plan
from specsim.protocols.roles import Role
from specsim.protocols.sharing.aggregator import Aggregator
from specsim.protocols.sharing.client import SharingClient
from specsim.protocols.sharing.comparator import Comparator
from specsim.protocols.sharing.user import SharingUser

AggregatorCount = Annotated[Count, Field(le=MAX_AGGREGATORS)]


class SharingProtocol(Protocol):
    adds_users = True
    drops_users = True

    aggregators: AggregatorCount
    cover_traffic: bool = True
    """Whether rejected users go on sending, so that silence does not show who is out."""
    grace: PositiveSeconds | None = None
    """How long an aggregator waits for a missing share. The default is a third of `patience`.

    Keep it above the longest delay of a user: a share that is later shows whose label it has.
    """
    comparators: Annotated[Count, Field(le=2)] = 1
    """2 adds a standby, `comparator-2`."""

    @property
    def needed(self) -> int:
        """How many aggregators the comparator must hear from."""
        return self.aggregators

    @property
    def block(self) -> int:
        """How many sums go into one share."""
        return 1

    @property
    def aggregator_names(self) -> list[str]:
        return numbered("aggregator", self.aggregators)

    @property
    def comparator_names(self) -> list[str]:
        return [COMPARATOR, f"{COMPARATOR}-2"][: self.comparators]

    def client(self, context: Context) -> SharingClient:
        return SharingClient(context, self.comparator_names, self.cover_traffic)

    @abstractmethod
    def users(self, context: Context) -> Sequence[SharingUser]: ...

    @abstractmethod
    def comparator(self, context: Context, name: str) -> Comparator: ...

    def nodes(self, plan: Plan) -> list[str]:
        return [CLIENT, *plan.users, *self.aggregator_names, *self.comparator_names]

    def roles(self, context: Context) -> list[Role]:
        grace = self.grace or context.plan.patience / 3
        aggregators = (
            Aggregator(context, name, self.comparator_names, grace, self.block)
            for name in self.aggregator_names
        )
        comparators = (self.comparator(context, name) for name in self.comparator_names)
        return [self.client(context), *self.users(context), *aggregators, *comparators]

    def messages(self, plan: Plan) -> int:
        active, rounds = plan.active_counts(), len(plan.rounds)
        sending = plan.channels * rounds if self.cover_traffic else sum(active)
        dismissed = 0 if self.cover_traffic else plan.channels - active[-1]
        of_users = (sending * (1 + self.aggregators) + dismissed) * plan.users_per_channel
        return of_users + rounds * self.comparators * (self.aggregators + 2)

    def check(self, plan: Plan) -> None:
        super().check(plan)
        if self.grace and self.grace >= plan.patience:
            patience = format_seconds(plan.patience)
            raise SettingError(f"the run would fail first; keep it below {patience}", "grace")

    def diagnose(self, unreachable: Collection[str]) -> str:
        left = self.aggregators - sum(role_of(node) == "aggregator" for node in unreachable)
        if left >= self.needed:
            return ""
        return f"it needs {self.needed} aggregators and had {left} of {self.aggregators}"
