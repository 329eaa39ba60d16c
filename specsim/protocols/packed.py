"""`packed`: Protocol 1 as its block step reads literally, with k sums in one polynomial.

Each user of a block sends its own term plus a mask, and an aggregator adds the terms. The client
deals the masks, which add up to the aggregator's value of the polynomial's random part. This is
private against only m - k aggregators.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import starmap
from operator import attrgetter
from typing import ClassVar, Literal, Self

from numpy.random import Generator
from pydantic import model_validator

from specsim.core.errors import SettingError
from specsim.crypto.field import PRIME
from specsim.crypto.polynomials import evaluate
from specsim.network.names import CLIENT
from specsim.protocols.base import AggregatorCount, PrivateAgainst
from specsim.protocols.fields import Element
from specsim.protocols.messages import Order, Share
from specsim.protocols.roles import Role, User
from specsim.protocols.secret_sharing import Comparator, Scheme, Shares
from specsim.protocols.threshold import DecodingScheme, ShamirScheme, Threshold, split_size


@dataclass(slots=True)
class MaskedOrder(Order):
    masks: Sequence[Element] = ()


class PackedScheme(DecodingScheme):
    """`block` consecutive labels are the lowest coefficients of one polynomial."""

    def __init__(self, protocol: "Packed", generator: Generator | None) -> None:
        super().__init__(protocol, generator)
        self.aggregators = protocol.aggregators
        self._generator = generator

    def prepare(self, client: Role, orders: list[Order]) -> list[MaskedOrder]:
        block, labels = self.block, len(orders) // client.plan.users_per_channel
        masks = [self._deal(client, min(block, left)) for left in range(labels, 0, -block)]
        fields = attrgetter(*Order.layout)
        rows = ((*fields(order), masks[order.label // block].pop()) for order in orders)
        return list(starmap(MaskedOrder, rows))

    def _deal(self, client: Role, sums: int) -> list[list[int]]:
        """For each user of a block of that many sums, a mask for each aggregator."""
        assert self._generator is not None
        threshold, aggregators, draw = self.threshold, self.aggregators, self._generator.integers
        users = sums * client.plan.users_per_channel
        client.compute("split", 1, split_size(threshold - sums, aggregators))
        client.compute("additive_split", aggregators, users / 2)
        random_part = [0] * sums + draw(PRIME, size=threshold - sums).tolist()
        masks = draw(PRIME, size=(users - 1, aggregators)).tolist()
        last = [
            (evaluate(random_part, x + 1, PRIME) - sum(mask[x] for mask in masks)) % PRIME
            for x in range(aggregators)
        ]
        return [*masks, last]

    def split(self, user: User, value: int) -> list[int]:
        user.compute("split", 1, split_size(1, self.aggregators))
        power = user.order.label % self.block
        return [(value * x**power + mask) % PRIME for x, mask in enumerate(user.order.masks, 1)]

    def group(self, share: Share) -> tuple[int, int]:
        """The last block may be short."""
        number, full = share.label // self.block, self.block * share.team
        return number, min(full, share.senders - number * full)

    def reconstruct(self, comparator: Comparator, ready: Mapping[int, Shares]) -> dict[int, int]:
        if self.block == 1 and comparator.protocol.needed == self.threshold:
            return ShamirScheme.reconstruct(self, comparator, ready)
        return super().reconstruct(comparator, ready)


class Packed(Threshold):
    """k sums in each polynomial: fewer bytes forwarded, and private against only m - k."""

    operations: ClassVar = {CLIENT: ("split", "additive_split"), **Threshold.operations}
    weighs_teams = False
    takes_median = False
    drops_users = False
    continues = False

    hide_rejections: Literal[False] = False
    """It follows the paper, so its client learns how the channels rank."""

    secrets_per_block: AggregatorCount | None = None
    """k, how many sums share a polynomial. The default is the threshold."""

    @model_validator(mode="after")
    def _check_block(self) -> Self:
        if self.block > self.threshold:
            raise SettingError(
                f"a polynomial holds at most as many sums as the threshold; "
                f"use {self.threshold} or fewer",
                "secrets_per_block",
            )
        return self

    @property
    def block(self) -> int:
        return self.secrets_per_block or self.threshold

    @property
    def private_against(self) -> PrivateAgainst:
        return PrivateAgainst(aggregators=self.threshold - self.block, nodes=0)

    def scheme(self, generator: Generator | None = None) -> Scheme:
        return PackedScheme(self, generator)
