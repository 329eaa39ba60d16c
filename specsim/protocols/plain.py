"""`plain`: users send their sums to the client in the clear."""

from collections.abc import Collection
from functools import partial
from typing import Any, ClassVar

from specsim.network.names import CLIENT, USER
from specsim.protocols.base import PrivateAgainst, Protocol
from specsim.protocols.context import Context, Plan
from specsim.protocols.messages import Order, Orders, Sum
from specsim.protocols.roles import Collector, Role, User, wrong_channel


class PlainUser(User):
    def report(self) -> None:
        self.node.send(CLIENT, Sum(self.order.round, self.order.label, self.total))


class PlainClient(Collector[int]):
    def receive(self, sender: str, body: Sum) -> None:
        self.collect(body.label, body.value, sender)

    def compare(self, reports: dict[int, list[int]], silent: list[int]) -> None:
        fuse = sum if self.plan.compares_totals else self.plan.fuse
        sums = {channel: fuse(values) for channel, values in reports.items()}
        self.compute("compare", len(sums))
        rejected, accepted = self.round.rule.apply(sums, self.tie_order, self.wanted)
        self.node.when_computed(partial(self.end_round, rejected, silent, accepted))


class Plain(Protocol):
    """Users send their sums to the client in the clear."""

    operations: ClassVar = {CLIENT: ("compare",)}
    routes: ClassVar = {(CLIENT, USER): (Order, Orders), (USER, CLIENT): (Sum,)}
    adds_users = True
    weighs_teams = True
    follows_assignment = True
    takes_median = True
    drops_users = True
    continues = True
    chooses_several = True
    orders_choice = True
    applies_rules = True

    @property
    def private_against(self) -> PrivateAgainst:
        return PrivateAgainst(aggregators=0, nodes=0)

    def nodes(self, plan: Plan) -> list[str]:
        return [CLIENT, *plan.users]

    def role(self, context: Context, name: str) -> Role:
        return PlainClient(context, name) if name == CLIENT else PlainUser(context, name)

    def objection(self, plan: Plan, sender: str, body: Any, earlier: Collection[Any]) -> str:
        if not isinstance(body, Sum):
            return ""
        return wrong_channel(plan, sender, body.label, [each.label for each in earlier])
