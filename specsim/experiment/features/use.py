"""Transmitting on the chosen channel, leaving it, and selecting again."""

from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import Field

from specsim.core.errors import SettingError, under
from specsim.core.limits import MAX_BUDGET
from specsim.core.settings import NULL_IS_DEFAULT, Settings
from specsim.core.units import Count, PositiveSeconds, Probability, Seconds, format_seconds
from specsim.experiment.features.deployment import Deployment

MAX_NETWORKS = 1000
MAX_BURST_SLOTS = 10**6
_MAX_CROSSINGS = 10**5
_NEED_FRAMES = ("confirm", "reselect_on", "reselect_below", "regulation", "coexistence")


class Regulation(Settings):
    """The rules of a shared band. The bundled ones approximate real rules, and certify nothing."""

    sense_every: PositiveSeconds | None = None
    """The length of a frame, unless `use` gives its own."""
    availability_check: Annotated[Seconds, NULL_IS_DEFAULT] = 0.0
    """How long a channel must read idle, once a frame, before the client may use it."""
    closing_time: Annotated[Seconds, NULL_IS_DEFAULT] = 0.0
    """How long the client goes on transmitting after a busy verdict."""
    move_time: PositiveSeconds | None = None
    """A longer time to vacate counts in `late_vacates`. It does not change what the client does."""
    non_occupancy: Annotated[Seconds, NULL_IS_DEFAULT] = 0.0
    """How long a channel stays out of use, and out of selections, after a busy verdict."""
    heartbeat: Annotated[bool, NULL_IS_DEFAULT] = False
    """Whether a database tells the client the state of its channel, so that it never errs."""


class Coexistence(Settings):
    """Several networks with these settings share the channels."""

    networks: Annotated[Count, Field(le=MAX_NETWORKS), NULL_IS_DEFAULT] = 3
    """How many there are. Each has its own nodes, outages and random streams."""
    hear: Annotated[bool, NULL_IS_DEFAULT] = True
    """Whether the client and the users sense another network's transmission as a busy channel."""
    stagger: Seconds | None = None
    """The first network starts at once, and each other at a random time within this. The default
    is `reselect_every`, or else one frame."""
    pick: Annotated[Literal["best", "sticky"], NULL_IS_DEFAULT] = "sticky"
    """With `best`, a client takes its first channel after each selection. With `sticky`, it keeps
    its channel while that stays selected, and moves at random when it has to."""


class Use(Settings):
    """The client transmits on its choice while the next selection runs."""

    duration: PositiveSeconds = Field(alias="for")
    """How long, from the start of the first selection."""
    listen: Annotated[bool, NULL_IS_DEFAULT] = False
    """Whether the client senses in every slot, at no cost, and takes the first chosen channel that
    it finds idle."""
    sense_every: PositiveSeconds | None = None
    """The length of a frame. The client reads its channel in the first slot, and vacates it if it
    is busy. By default there are no frames."""
    confirm: Annotated[Count, NULL_IS_DEFAULT] = 1
    """How many busy readings in a row make the client vacate."""
    reselect_every: PositiveSeconds | None = None
    """The time between the starts of scheduled selections. By default only the first is."""
    reselect_on: Literal["no-backup", "vacating"] | None = None
    """Also select when no chosen channel is idle, or whenever the client's own is busy."""
    reselect_below: Annotated[Probability, Field(gt=0, lt=1)] | None = None
    """Also select when the throughput, averaged over half of `reselect_gap`, falls below this."""
    reselect_gap: Annotated[PositiveSeconds, NULL_IS_DEFAULT] = 60.0
    """The least time between the starts of two selections that those keys trigger."""
    regulation: Regulation | None = None
    """The rules of the band: a bundled name, a file, or its keys."""
    coexistence: Coexistence | None = None
    """Rival networks on the same channels."""

    @property
    def frame(self) -> float | None:
        return self.sense_every or self.rules.sense_every

    @property
    def rules(self) -> Regulation:
        return self.regulation or Regulation()

    @property
    def networks(self) -> int:
        return self.coexistence.networks if self.coexistence else 1

    @property
    def stagger(self) -> float:
        given = self.coexistence.stagger if self.coexistence else 0.0
        usual = min(self.reselect_every or self.frame or 0.0, self.duration)
        return usual if given is None else given

    def check(self, slot: float) -> None:
        if not 1 <= self.duration / slot <= MAX_BUDGET:
            raise SettingError(f"it must last from 1 to {MAX_BUDGET:,} slots", "for")
        if (self.reselect_every or slot) < slot:
            raise SettingError("that is less than one slot; give a longer time", "reselect_every")
        if self.frame:
            self._check_frames(round(self.frame / slot), slot)
        elif key := next(filter(self._gives, _NEED_FRAMES), None):
            raise SettingError("it needs frames; give `sense_every` too, such as 1s", key)

    def notes(self, slot: float) -> Iterator[str]:
        if self._gives("reselect_gap") and not (self.reselect_on or self.reselect_below):
            yield "warning: `reselect_gap` does nothing without `reselect_on` or `reselect_below`"
        frame = self.frame
        if frame and abs((whole := round(frame / slot) * slot) - frame) > frame / 100:
            yield f"warning: a frame is whole slots, so it lasts {format_seconds(whole)}"

    def _gives(self, key: str) -> bool:
        return bool(getattr(self, key) != Use.model_fields[key].default)

    def _check_frames(self, slots: int, slot: float) -> None:
        if self.listen:
            raise SettingError("a client with frames senses once a frame; remove it", "listen")
        limit = f"{MAX_BURST_SLOTS:,} slots of {format_seconds(slot)}"
        if not 2 <= slots <= MAX_BURST_SLOTS:
            message = f"a frame must last from 2 to {limit}; change `sense_every` or `sensing.slot`"
            raise SettingError(message, "sense_every" if self.sense_every else "regulation")
        if self.rules.closing_time / slot > MAX_BURST_SLOTS:
            raise SettingError(f"it may last at most {limit}", "regulation", "closing_time")
        if self.confirm >= slots:
            message = f"that leaves no slot of a frame to transmit in; give {slots - 1} or fewer"
            raise SettingError(message, "confirm")
        if self.stagger > self.duration:
            message = "a network could start after the end; give no more than `for`"
            raise SettingError(message, "coexistence", "stagger")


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
        with under("use"):
            self.use.check(self.slot)
        space = self.space
        if space and space.speed * self.use.duration > _MAX_CROSSINGS * max(space.area):
            message = f"users would cross the area more than {_MAX_CROSSINGS:,} times; lower it"
            raise SettingError(message, "space", "speed")

    def _notes(self) -> Iterator[str]:
        yield from super()._notes()
        if self.use:
            yield from self.use.notes(self.slot)
            wait = super().sensing_time + self.use.rules.availability_check
            if wait > self.use.duration:
                yield (
                    f"warning: the client may wait {format_seconds(wait)} for its first channel, "
                    "and so never transmit; raise `use.for`"
                )
