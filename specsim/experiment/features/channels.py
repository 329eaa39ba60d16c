"""What every experiment has: a seed, channels, and a way to sense them."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Annotated, ClassVar

from pydantic import Field

from specsim.core.assignment import Assignment, dealt
from specsim.core.errors import SettingError, suggest, under
from specsim.core.settings import LabelledKind, Settings
from specsim.core.units import Whole, format_seconds
from specsim.spectrum.model import CHANNEL_MODELS, ChannelModel, Spectrum
from specsim.spectrum.sensing import Sensing


class Channels(Settings, ABC):
    """A spectrum, and the protocols or policies that are compared on it."""

    method_key: ClassVar[str]
    method_column: ClassVar[str]
    analysis_keys: ClassVar[tuple[str, ...]] = ("baseline",)
    """The keys that change what is said about runs, and not the runs."""

    seed: Annotated[Whole, Field(lt=2**63)] = 0
    """Every random draw follows from the seed and the number of the run."""
    channels: Annotated[ChannelModel, CHANNEL_MODELS]
    """What happens on the channels."""
    sensing: Sensing = Field(default_factory=Sensing)
    """How users take readings."""
    baseline: str | None = None
    """The label of the protocol or policy with which the others are compared, run for run. The
    default is the first `plain` protocol."""

    @property
    @abstractmethod
    def methods(self) -> Sequence[LabelledKind]: ...

    @property
    def baseline_method(self) -> LabelledKind | None:
        return next((each for each in self.methods if each.label == self.baseline), None)

    @property
    def readings_per_round(self) -> list[int]:
        return []

    @property
    def sensing_time(self) -> float:
        """The simulated seconds of spectrum that a run takes, if it uses its budget."""
        return 0.0

    @cached_property
    def who_senses(self) -> Assignment:
        return dealt(len(self.spectrum.names))

    @property
    def packages(self) -> tuple[str, ...]:
        """The optional packages whose versions decide its runs."""
        return ()

    @property
    def in_space(self) -> bool:
        return False

    @cached_property
    def spectrum(self) -> Spectrum:
        return self.sensing.spectrum_of(self.channels)

    @property
    def slot(self) -> float:
        return self.sensing.slot_for(self.spectrum)

    def reuse_spectrum(self, other: "Channels") -> None:
        """Take the loaded channels of a scenario whose `channels` are the same."""
        if self.sensing.reward == other.sensing.reward:
            self.__dict__["spectrum"] = other.spectrum

    def check(self) -> None:
        """Raise a SettingError for settings that do not go together, or with their files."""
        labels: set[str] = set()
        for index, method in enumerate(self.methods):
            if method.label in labels:
                message = f"the label '{method.label}' is taken; give each its own `label`"
                raise SettingError(message, self.method_key, index)
            labels.add(method.label)
        if self.baseline is not None and self.baseline not in labels:
            advice = suggest(self.baseline, [method.label for method in self.methods])
            message = f"no {self.method_column} is labelled '{self.baseline}'; {advice}"
            raise SettingError(message, "baseline")
        if len(self.spectrum.names) < 2:
            raise SettingError("one channel leaves nothing to choose; give two or more", "channels")
        assignment = self.who_senses
        with under("sensing"):
            self.sensing.check(self.spectrum, assignment, self.in_space)

    def notes(self, *, channels: bool = True, topology: bool = True) -> list[str]:
        """What the user should know before trusting the results, about the parts that are used."""
        return [
            *(self._notes_on_channels() if channels else ()),
            *(self._notes_on_topology() if topology else ()),
            *self._notes(),
        ]

    def notes_on_run(self, seconds: float) -> list[str]:
        """What only a finished run shows, since the network's time counts too."""
        length = self.spectrum.length
        if length is None or not self.sensing_time <= length < seconds:
            return []
        return [
            f"warning: the run outlasted the {format_seconds(length)} that were recorded "
            "and wrapped round, so its result describes this file only"
        ]

    def _notes(self) -> Iterator[str]:
        yield from ()

    def _notes_on_topology(self) -> Iterator[str]:
        yield from ()

    def _notes_on_channels(self) -> Iterator[str]:
        yield from self.spectrum.notes
        length = self.spectrum.length
        if length is not None and self.sensing_time > length:
            yield (
                f"warning: a run can outlast the {format_seconds(length)} that were recorded "
                "and then wraps round, so the results describe this file only"
            )
