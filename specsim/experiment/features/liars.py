"""Aggregators that send wrong shares, and users that falsify their readings."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator

from specsim.core.errors import SettingError
from specsim.experiment.features.comparison import Comparison
from specsim.network.faults.settings import NodeFault
from specsim.network.names import AGGREGATOR, USER, matching, role_of
from specsim.protocols.support import MEETS_LIARS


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


class Lying(Comparison):
    liars: tuple[LiarOrName, ...] = ()
    """Aggregators that send wrong shares, and users that falsify their readings."""

    def check(self) -> None:
        super().check()
        for index, liar in enumerate(self.liars):
            candidates = [node for node in self.nodes if role_of(node) == liar.role]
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
        if any(liar.role == AGGREGATOR for liar in self.liars):
            for protocol in self.protocols:
                protocol.require(MEETS_LIARS, "liars")
