"""Nodes that send wrong shares, and users that falsify their readings."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, model_validator

from specsim.core.errors import SettingError
from specsim.experiment.features.comparison import Comparison
from specsim.network.faults.settings import NodeFault
from specsim.network.names import AGGREGATOR, USER, Patterns, matching, require_match, role_of
from specsim.protocols.support import MEETS_LIARS


class Liar(NodeFault):
    """Aggregators that send wrong shares or, with `reports` or `deceives`, users that lie."""

    reports: Literal["idle", "busy", "inverted"] | None = None
    """What a user makes of each reading: always idle, always busy, or the opposite."""
    deceives: Patterns | None = None
    """The aggregators to which a user sends wrong shares."""
    alters: Literal["steps", "results"] | None = None
    """Only what an aggregator sends to the other aggregators, or only its results. The default is
    both."""

    @model_validator(mode="after")
    def _has_one_role(self) -> Self:
        if self.alters and self.role == USER:
            message = "this is for aggregators, and `reports` and `deceives` are for users"
            raise SettingError(f"{message}; give each liar an entry of its own", "alters")
        return self

    @property
    def role(self) -> str:
        return USER if self.reports or self.deceives else AGGREGATOR

    @property
    def sends_wrong_shares(self) -> bool:
        return bool(self.deceives) or not self.reports


def _name_alone(raw: Any) -> Any:
    return {"node": raw} if isinstance(raw, str) else raw


LiarOrName = Annotated[Liar, BeforeValidator(_name_alone, json_schema_input_type=Liar | str)]


class Lying(Comparison):
    liars: tuple[LiarOrName, ...] = ()
    """Nodes that send wrong shares, and users that falsify their readings."""

    def check(self) -> None:
        super().check()
        aggregators = [node for node in self.nodes if role_of(node) == AGGREGATOR]
        for index, liar in enumerate(self.liars):
            # `local` has users too, but no nodes for them.
            candidates = self.plan.users if liar.role == USER else aggregators
            if liar.reports and not self.spectrum.binary:
                message = "these channels give rewards, not idle or busy; remove the liar"
                raise SettingError(message, "liars", index, "reports")
            if liar.deceives:
                require_match(liar.deceives, aggregators, "aggregator", "liars", index, "deceives")
            if matching(self.plan.users, liar.node) and not matching(candidates, liar.node):
                message = "say how this user lies: add `reports: idle`, `busy` or `inverted`"
                raise SettingError(f"{message}, or `deceives: aggregator-1`", "liars", index)
            if not candidates:
                message = "only aggregators and users lie, and no protocol here has aggregators"
                raise SettingError(f"{message}; remove it", "liars", index)
            liar.check(candidates, "liars", index)
        if any(liar.sends_wrong_shares for liar in self.liars):
            for protocol in self.protocols:
                protocol.require(MEETS_LIARS, "liars")
