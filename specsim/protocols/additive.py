"""`additive`, the paper's Protocol 2: shares that add up to the sum. Every aggregator is needed."""

from collections.abc import Mapping
from typing import Annotated, ClassVar

from numpy.random import Generator
from pydantic import Field

from specsim.crypto.sharing import AdditiveSharing
from specsim.network.names import AGGREGATOR, COMPARATOR, USER
from specsim.protocols.base import AggregatorCount, PrivateAgainst
from specsim.protocols.roles import User
from specsim.protocols.secret_sharing import Comparator, Scheme, Shares, SharingProtocol


class AdditiveScheme(Scheme):
    def __init__(self, aggregators: int, generator: Generator | None) -> None:
        self.sharing = AdditiveSharing(aggregators, generator=generator)

    def split(self, user: User, value: int) -> list[int]:
        user.compute("additive_split", size=self.sharing.shares / 2)
        return self.sharing.split(value)

    def reconstruct(self, comparator: Comparator, ready: Mapping[int, Shares]) -> dict[int, int]:
        comparator.compute("add", len(ready) * (self.sharing.shares - 1))
        return {label: self.sharing.combine(shares) for label, shares in ready.items()}


class Additive(SharingProtocol):
    """Additive shares: private unless all aggregators collude, and stalled if one is down."""

    operations: ClassVar = {
        USER: ("additive_split",),
        AGGREGATOR: ("add",),
        COMPARATOR: ("add", "compare"),
    }

    aggregators: Annotated[AggregatorCount, Field(ge=2)] = 2
    """How many shares a sum is split into."""

    @property
    def private_against(self) -> PrivateAgainst:
        return PrivateAgainst(aggregators=self.aggregators - 1, nodes=0)

    def scheme(self, generator: Generator | None = None) -> Scheme:
        return AdditiveScheme(self.aggregators, generator)
