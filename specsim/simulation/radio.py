"""The users' receivers: they take time, pause during an outage, and add the user's noise."""

from collections.abc import Callable

from specsim.network.node import Node
from specsim.network.timers import Clock
from specsim.simulation.world import World

OnReading = Callable[[str, int, int, int, int], None]
"""It is told the user, its arm, the round, how many readings it took, and their noisy sum."""


class ModelRadio:
    """Reads the scenario's channels, all of a round's slots at once when the last has passed."""

    def __init__(
        self, world: World, clock: Clock, node: Node, user: int, on_reading: OnReading
    ) -> None:
        each = world.scenario.users_per_channel
        self._arm, place = divmod(user, each)
        self._sensor = world.channel_at[self._arm] * each + place
        self._world = world
        self._slot = world.scenario.slot
        self._clock = clock
        self._node = node
        self._on_reading = on_reading
        self._changes: list[float] = []
        """When sensing began, and each time since that the node went down or came back."""

    def sense(self, round_index: int, readings: int, then: Callable[[int], None]) -> None:
        if not readings:
            then(0)
            return
        self._round_index, self._readings, self._then = round_index, readings, then
        self._begin()

    def wait(self, readings: int, then: Callable[[], None]) -> None:
        if readings:
            self._node.occupy(readings * self._slot, then)
        else:
            then()

    def note_change(self) -> None:
        """The node went down or came back."""
        if self._changes:
            self._changes.append(self._clock.elapsed)

    def _begin(self) -> None:
        self._changes = [self._clock.elapsed]
        self._node.occupy(self._readings * self._slot, self._read)

    def _read(self) -> None:
        changes, self._changes = self._changes, []
        spans = self._spans(changes) if len(changes) > 1 else [(changes[0], self._readings)]
        self._finish(self._world.sensors.of_user(self._round_index, self._sensor, spans))

    def _spans(self, changes: list[float]) -> list[tuple[float, int]]:
        """The slots between outages. A slot that an outage cuts is read where its middle falls."""
        spans, taken, time_up = [], 0, 0.0
        for began, ended in zip(changes[::2], [*changes[1::2], self._clock.elapsed], strict=True):
            start = max(0.0, began + taken * self._slot - time_up)
            time_up += ended - began
            count = min(round(time_up / self._slot), self._readings) - taken
            if count > 0:
                spans.append((start, count))
                taken += count
        return spans

    def _finish(self, total: int) -> None:
        if (noise := self._world.noise) is not None:
            total += int(noise[self._round_index][self._sensor])
        self._on_reading(self._node.name, self._arm, self._round_index, self._readings, total)
        self._then(total)


class HostRadio(ModelRadio):
    """Asks a host's model at the end of each slot."""

    def _begin(self) -> None:
        self._left, self._total = self._readings, 0
        self._node.occupy(self._slot, self._read)

    def _read(self) -> None:
        self._total += self._world.ask_host(self._sensor)
        self._left -= 1
        if self._left:
            self._node.occupy(self._slot, self._read)
        else:
            self._finish(self._total)
