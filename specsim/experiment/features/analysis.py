"""The keys that change what is said about runs, and not the runs."""

from typing import Annotated, ClassVar

from pydantic import Field

from specsim.core.errors import SettingError, suggest
from specsim.core.settings import Settings
from specsim.core.units import PositiveSeconds
from specsim.experiment.features.comparison import Comparison

EAVESDROPPER = "eavesdropper"


class Audit(Settings):
    """What `specsim audit` examines."""

    coalitions: tuple[Annotated[tuple[str, ...], Field(min_length=1)], ...] = ()
    """Groups of nodes, or `eavesdropper`, that pool what they saw."""


class Analysis(Comparison):
    analysis_keys: ClassVar[tuple[str, ...]] = ("audit", "deadline")

    deadline: PositiveSeconds | None = None
    """The summary then gives the fraction of runs that were decided within this time."""
    audit: Audit | None = None
    """The coalitions that `specsim audit` examines."""

    def check(self) -> None:
        super().check()
        members = [*self.nodes, EAVESDROPPER]
        for index, coalition in enumerate(self.audit.coalitions if self.audit else ()):
            for place, member in enumerate(coalition):
                if member not in members:
                    message = f"no protocol has a node '{member}'; {suggest(member, members)}"
                    raise SettingError(message, "audit", "coalitions", index, place)
