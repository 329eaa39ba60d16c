"""`local`: the algorithm in one place, with no network. It is the reference for the others."""

from specsim.network.names import CLIENT
from specsim.protocols.base import PrivateAgainst, Protocol
from specsim.protocols.context import Context, Plan
from specsim.protocols.roles import Role


class Local(Protocol):
    """The algorithm computed in one place, with no network."""

    networked = False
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
        return [CLIENT]

    def roles(self, context: Context) -> list[Role]:
        return []

    def messages(self, plan: Plan) -> int:
        return 0
