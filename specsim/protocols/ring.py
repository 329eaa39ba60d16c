"""`ring` (SR-Ring): an encrypted token with the lowest sum so far goes from user to user.

The ring is in tie order, so the first of equal sums loses. A round that rejects r takes r passes.
The last round goes on until one channel is left, which puts the chosen channels in order.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, ClassVar

from specsim.core.streams import Streams
from specsim.network.names import CLIENT, SERVER, USER
from specsim.protocols.base import PrivateAgainst, Protocol
from specsim.protocols.baselines import BaselineClient, Server
from specsim.protocols.centralized import AesHolder, deal_aes_key
from specsim.protocols.context import Context, Keys, Plan
from specsim.protocols.fields import Bits, Flag, MessageBody, UInt16, UInt32
from specsim.protocols.messages import Request
from specsim.protocols.roles import Role, User


@dataclass(slots=True)
class RingOrder(MessageBody):
    """The last user has no successor."""

    round: UInt16
    channel: UInt16
    readings: UInt32
    afresh: Flag
    first: Flag
    successor: Annotated[int | None, Bits(16)]


@dataclass(slots=True)
class Token(MessageBody):
    """The lowest sum so far and its channel, encrypted."""

    round: UInt16
    ciphertext: bytes


@dataclass(slots=True)
class Loser(MessageBody):
    round: UInt16
    channel: UInt16


class RingUser(AesHolder, User):
    numbers_per_message = 2

    def forget(self) -> None:
        self.token: Token | None = None
        self.has_sum = False

    def receive(self, sender: str, body: RingOrder | Token) -> None:
        if isinstance(body, RingOrder):
            super().receive(sender, body)
        else:
            self.token = body
            if self.has_sum:
                self._pass_on()

    def report(self) -> None:
        self.has_sum = True
        if self.token or self.order.first:
            self._pass_on()

    def _pass_on(self) -> None:
        order: RingOrder = self.order
        least, holder = self.total, order.channel
        if self.token:
            self.compute("aes_decrypt")
            self.compute("compare")
            their_sum, their_channel = self.aes.decrypt(self.token.ciphertext)
            if their_sum <= least:
                least, holder = their_sum, their_channel
        if order.successor is None:
            self.node.send(SERVER, Loser(order.round, holder))
        else:
            self.compute("aes_encrypt")
            token = Token(order.round, self.aes.encrypt(least, holder))
            self.node.send(self.plan.users[order.successor], token)


class RingServer(Server):
    def give_orders(self) -> None:
        self.ring = self.in_tie_order(self.active)
        self.losers: list[int] = []
        self._start_pass(self.round.readings, self.round.afresh)

    def receive(self, sender: str, body: Request | Loser) -> None:
        if isinstance(body, Request):
            self.begin_round()
            return
        last = self.round.keep == self.plan.choose
        left = 1 if last else self.round.keep
        if len(self.ring) > left:  # a round may reject none
            self.ring.remove(body.channel)
            self.losers.append(body.channel)
        if len(self.ring) > left:
            self.node.begin_epoch(self.node.epoch + 1)
            self._start_pass(readings=0, afresh=False)
        elif last and self.plan.choose > 1:
            ascending, rejects = self.losers + self.ring, len(self.active) - self.round.keep
            self.end_round(ascending[:rejects], accepted=ascending[rejects:][::-1])
        else:
            self.end_round(self.losers)

    def _start_pass(self, readings: int, afresh: bool) -> None:
        ring = self.ring
        orders = [
            RingOrder(self.round_index, channel, readings, afresh, channel == ring[0], successor)
            for channel, successor in zip(ring, [*ring[1:], None], strict=True)
        ]
        self.node.send_alike(self.users_of(ring), orders)


class Ring(Protocol):
    """A token under AES goes round the users, who keep the lowest sum in it."""

    operations: ClassVar = {USER: ("aes_encrypt", "aes_decrypt", "compare")}
    chooses_several = True
    orders_choice = True

    @property
    def private_against(self) -> PrivateAgainst:
        return PrivateAgainst(aggregators=1, nodes=0)

    def nodes(self, plan: Plan) -> list[str]:
        return [CLIENT, *plan.users, SERVER]

    def deal(self, plan: Plan, streams: Streams) -> Mapping[str, Keys]:
        return deal_aes_key(plan.users, streams)

    def role(self, context: Context, name: str) -> Role:
        return {CLIENT: BaselineClient, SERVER: RingServer}.get(name, RingUser)(context, name)

    def messages(self, plan: Plan) -> int:
        counts = plan.active_counts()
        rounds = zip(counts, [*counts[1:], 1], strict=True)
        passes = (range(active, left, -1) or [active] for active, left in rounds)
        return 2 * sum(map(sum, passes)) + 2
