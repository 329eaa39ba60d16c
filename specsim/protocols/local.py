"""`local`: the algorithm in one place, with no network. It is the reference for the others."""

from typing import ClassVar

from specsim.network.names import CLIENT
from specsim.protocols.context import Plan
from specsim.protocols.plain import Plain


class Local(Plain):
    """The algorithm computed in one place, with no network."""

    networked = False
    adds_in_secret = True  # as the reference for those that do
    operations: ClassVar = {}

    def nodes(self, plan: Plan) -> list[str]:
        return [CLIENT]

    def messages(self, plan: Plan) -> int:
        return 0
