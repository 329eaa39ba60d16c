"""The settings of one sweep point."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Annotated, ClassVar

from pydantic import Field

from specsim.core.errors import SettingError, under
from specsim.core.settings import LabelledKind, Settings
from specsim.core.units import Whole, format_seconds
from specsim.spectrum.model import CHANNEL_MODELS, ChannelModel, Spectrum
from specsim.spectrum.sensing import Sensing


class Scenario(Settings, ABC):
    """A spectrum, and the protocols or policies that are compared on it."""

    method_key: ClassVar[str]
    method_column: ClassVar[str]
    analysis_keys: ClassVar[tuple[str, ...]] = ()
    """The keys that change what is said about runs, and not the runs."""

    seed: Annotated[Whole, Field(lt=2**63)] = 0
    """Every random draw follows from the seed and the number of the run."""
    channels: Annotated[ChannelModel, CHANNEL_MODELS]
    """What happens on the channels."""
    sensing: Sensing = Field(default_factory=Sensing)
    """How users take readings."""

    @property
    @abstractmethod
    def methods(self) -> Sequence[LabelledKind]: ...

    @property
    def sensing_time(self) -> float:
        """The simulated seconds of spectrum that a run takes at least."""
        return 0.0

    @property
    def sensors_per_channel(self) -> int:
        return 1

    @cached_property
    def spectrum(self) -> Spectrum:
        with under("channels"):
            return self.channels.load()

    @property
    def slot(self) -> float:
        return self.sensing.slot_for(self.spectrum)

    def share_spectrum(self, other: "Scenario") -> None:
        """Take the loaded channels of a scenario whose `channels` are the same."""
        self.__dict__["spectrum"] = other.spectrum

    def check(self) -> None:
        """Raise a SettingError for settings that do not go together, or with their files."""
        labels: set[str] = set()
        for index, method in enumerate(self.methods):
            if method.label in labels:
                message = f"the label '{method.label}' is taken; give each its own `label`"
                raise SettingError(message, self.method_key, index)
            labels.add(method.label)
        if len(self.spectrum.names) < 2:
            raise SettingError("one channel leaves nothing to choose; give two or more", "channels")
        with under("sensing"):
            self.sensing.check(self.spectrum, self.sensors_per_channel)

    def notes(self) -> list[str]:
        notes, length = list(self.spectrum.notes), self.spectrum.length
        if length is not None and self.sensing_time > length:
            notes.append(
                f"warning: a run is longer than the {format_seconds(length)} that were recorded "
                "and wraps round, so the results describe this file only"
            )
        return notes
