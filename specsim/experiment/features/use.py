"""Transmitting on the chosen channel, and selecting again."""

from collections.abc import Iterator
from typing import Annotated

from pydantic import Field

from specsim.core.errors import SettingError
from specsim.core.limits import MAX_BUDGET
from specsim.core.settings import NULL_IS_DEFAULT, Settings
from specsim.core.units import PositiveSeconds
from specsim.experiment.features.deployment import Deployment


class Use(Settings):
    """The client transmits on its choice while the next selection runs."""

    duration: PositiveSeconds = Field(alias="for")
    """How long, from the start of the first selection."""
    reselect_every: PositiveSeconds | None = None
    """The time between the starts of selections. The default is to select once."""
    listen: Annotated[bool, NULL_IS_DEFAULT] = False
    """Whether the client senses first, and takes the first chosen channel that it finds idle."""


class Operation(Deployment):
    use: Use | None = None
    """Go on to transmit on the chosen channel."""

    @property
    def sensing_time(self) -> float:
        return max(super().sensing_time, self.use.duration if self.use else 0)

    def check(self) -> None:
        super().check()
        if self.use is None:
            return
        if not self.spectrum.binary:
            raise SettingError("these channels give rewards, not idle or busy; remove it", "use")
        if not 1 <= self.use.duration / self.slot <= MAX_BUDGET:
            raise SettingError(f"it must last from 1 to {MAX_BUDGET:,} slots", "use", "for")
        if (self.use.reselect_every or self.slot) < self.slot:
            message = "that is less than one slot; give a longer time"
            raise SettingError(message, "use", "reselect_every")

    def _notes(self) -> Iterator[str]:
        yield from super()._notes()
        if self.use and self.use.listen and self.space and self.sensing.detector.needs_space:
            yield (
                "warning: a client that listens has no place in `space`, and detects every channel "
                "at the users' mean rate; on a channel whose transmitter is hidden, a real client "
                "has more `collisions`"
            )
