"""The users' receivers: they take time, pause during an outage, and add the user's noise."""

from collections.abc import Callable, Sequence
from functools import partial

from specsim.network.node import Node
from specsim.network.timers import Clock
from specsim.simulation.episode import Episode

OnReading = Callable[[str, int, int, int, int, int], None]
"""It is told the user, its sensor, the round, the readings, their noisy sum, and the turns."""


def spans_between(times: list[float], slot: float, readings: int) -> list[tuple[float, int]]:
    """The slots between outages. A slot that an outage cuts is read where its middle falls.

    The times are when sensing began, when the node went down and came back, and when it ended.
    """
    spans, taken, time_up = [], 0, 0.0
    for began, ended in zip(times[::2], times[1::2], strict=True):
        start = max(0.0, began + taken * slot - time_up)
        time_up += ended - began
        count = min(round(time_up / slot), readings) - taken
        if count > 0:
            spans.append((start, count))
            taken += count
    return spans


class ModelRadio:
    """Reads the scenario's channels, all of a round's slots at once when the last has passed."""

    def __init__(
        self, episode: Episode, clock: Clock, node: Node, user: int, on_reading: OnReading
    ) -> None:
        self._sensors = episode.scenario.plan.assignment.channels_of[user]
        self._sensor = next(iter(self._sensors.values()))
        """The one that it is tuned to."""
        self._turns = 1
        self._episode = episode
        self._slot = episode.scenario.slot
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

    def sense_in_turn(
        self,
        round_index: int,
        readings: int,
        arms: Sequence[int],
        turns: int,
        then: Callable[[dict[int, int]], None],
    ) -> None:
        """A turn with no channel to sense takes as long as any other, retuning included."""
        self._round_index, self._readings, self._turns = round_index, readings, turns
        self._arms, self._sums, self._after_turns = arms, dict[int, int](), then
        self._take_turn(0)

    def note_change(self) -> None:
        """The node went down or came back."""
        if self._changes:
            self._changes.append(self._clock.elapsed)

    def _take_turn(self, turn: int) -> None:
        if turn < len(self._arms):
            self._sensor = self._sensors[self._arms[turn]]
            self.sense(self._round_index, self._readings, partial(self._end_turn, turn))
        else:
            self.wait(self._readings, partial(self._end_turn, turn))

    def _end_turn(self, turn: int, total: int | None = None) -> None:
        if total is not None:
            self._sums[self._arms[turn]] = total
        if turn + 1 == self._turns or not self._readings:
            self._after_turns(self._sums)
        elif retune := self._episode.scenario.sensing.retune:
            self._node.occupy(retune, partial(self._take_turn, turn + 1))
        else:
            self._take_turn(turn + 1)

    def _begin(self) -> None:
        self._changes = [self._clock.elapsed]
        self._node.occupy(self._readings * self._slot, self._read)

    def _read(self) -> None:
        changes, self._changes = self._changes, []
        spans = [(changes[0], self._readings)]
        if len(changes) > 1:
            spans = spans_between([*changes, self._clock.elapsed], self._slot, self._readings)
        sensor = self._episode.sensor_at[self._sensor]
        self._finish(self._episode.sampler.of_user(self._round_index, sensor, spans))

    def _finish(self, total: int) -> None:
        sensor, index, count = self._sensor, self._round_index, self._readings
        if self._episode.alters_readings:
            total = self._episode.reported(index, sensor, count, total, self._clock.elapsed)
        self._on_reading(self._node.name, sensor, index, count, total, self._turns)
        self._then(total)


class HostRadio(ModelRadio):
    """Asks a host's model at the end of each slot."""

    def _begin(self) -> None:
        self._left, self._total = self._readings, 0
        self._node.occupy(self._slot, self._read)

    def _read(self) -> None:
        self._total += self._episode.ask_host(self._sensor)
        self._left -= 1
        if self._left:
            self._node.occupy(self._slot, self._read)
        else:
            self._finish(self._total)
