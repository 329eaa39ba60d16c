"""The keys that change what is said about runs, and not the runs."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Annotated, Any, ClassVar

from pydantic import Field

from specsim.core.errors import SettingError, suggest
from specsim.core.registry import Registry
from specsim.core.settings import Kind, Settings
from specsim.core.units import PositiveSeconds
from specsim.experiment.features.comparison import Comparison

EAVESDROPPER, MONITOR = OUTSIDERS = "eavesdropper", "monitor"
"""The members of coalitions that are no nodes."""


class Attack(Kind, ABC):
    """An attack of the user's own, which the audit tries beside those that are built in."""

    reads: ClassVar[Sequence[str]] = ()
    """The names of the types of message that it takes apart. They then count as measured."""

    @abstractmethod
    def read(self, view: Any, known: Any) -> None:
        """Add to a coalition's `Knowledge` what follows from its `View` of one run."""


ATTACKS = Registry("specsim.attacks", "attack", Attack)  # type: ignore[type-abstract]


class Audit(Settings):
    """What `specsim audit` examines."""

    coalitions: tuple[Annotated[tuple[str, ...], Field(min_length=1)], ...] = ()
    """Groups of nodes, `eavesdropper` or `monitor`, that pool what they saw."""
    attacks: tuple[Annotated[Attack, ATTACKS], ...] = ()
    """Attacks of your own, which are tried beside those that are built in."""


class Analysis(Comparison):
    analysis_keys: ClassVar[tuple[str, ...]] = (*Comparison.analysis_keys, "audit", "deadline")

    deadline: PositiveSeconds | None = None
    """The summary then gives the fraction of runs that were decided within this time."""
    audit: Audit | None = None
    """The coalitions that `specsim audit` examines."""

    def check(self) -> None:
        super().check()
        members = [*self.nodes, *OUTSIDERS]
        for index, coalition in enumerate(self.audit.coalitions if self.audit else ()):
            for place, member in enumerate(coalition):
                if member not in members:
                    advice = suggest(member, members)
                    if any(sign in member for sign in ("+", "..", "*")):
                        advice = "name each member, as in [[client, aggregator-1, aggregator-2]]"
                    message = f"no protocol has a node '{member}'; {advice}"
                    raise SettingError(message, "audit", "coalitions", index, place)
