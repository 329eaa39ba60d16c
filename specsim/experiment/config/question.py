"""`design`: what a design must achieve, and which of its costs matters."""

from math import ceil
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from specsim.core.errors import SettingError
from specsim.core.limits import MAX_RUNS
from specsim.core.settings import Settings
from specsim.core.units import Count, Probability, Whole
from specsim.protocols.base import PrivateAgainst

_HIGHEST_TARGET = 0.9999
_USUAL_RUNS = 5000
# A confirmation needs runs enough for a design at the target to miss this many times.
_USUAL_MISSES = 250
_FEWEST_MISSES = 20


class Privacy(Settings):
    """How many parties may pool what they see, and must still learn no sum."""

    aggregators: Whole = 0
    """How many aggregators. A server that relays the sums counts as one."""
    nodes: Whole = 0
    """How many nodes, when those that compare the sums count too."""

    def is_met_by(self, declared: PrivateAgainst | None) -> bool:
        """A protocol that declares nothing is private against nobody."""
        aggregators, nodes = declared or (0, 0)
        return aggregators >= self.aggregators and nodes >= self.nodes

    def __str__(self) -> str:
        counts = {"aggregator": self.aggregators, "node": self.nodes}
        parts = (f"1 {noun}" if n == 1 else f"{n} {noun}s" for noun, n in counts.items() if n)
        return " and ".join(parts)


class Question(Settings):
    """What `specsim design` is to find."""

    success: Probability
    """The least fraction of runs that choose correctly, and within `deadline` if there is one."""
    private_against: Privacy = Field(default_factory=Privacy)
    """Whom the sums must be kept from. The default is nobody."""
    minimize: Literal["bytes", "duration", "energy", "nodes"] = "bytes"
    """The cost that is to be lowest."""
    max_runs: Annotated[Count, Field(le=MAX_RUNS)] | None = None
    """The most runs that confirm a design. The default is 5,000, or more for a target above 95%."""

    @model_validator(mode="after")
    def _can_be_confirmed(self) -> Self:
        if not 0 < self.success <= _HIGHEST_TARGET:
            raise SettingError("this must be above 0 and at most 99.99%; try 95%", "success")
        if self.most_runs < (least := self._runs_for(_FEWEST_MISSES)):
            raise SettingError(f"too few to confirm this target; give {least} or more", "max_runs")
        return self

    @property
    def most_runs(self) -> int:
        return self.max_runs or max(_USUAL_RUNS, self._runs_for(_USUAL_MISSES))

    def _runs_for(self, misses: int) -> int:
        return ceil(round(misses / (1 - self.success), 3))
