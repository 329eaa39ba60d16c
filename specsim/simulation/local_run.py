"""A run with no network: the plain algorithm on all the users' readings."""

from collections.abc import Iterator

import numpy as np

from specsim.core.streams import Ints
from specsim.protocols.context import CLIENT
from specsim.simulation.outcome import NodeCost, Outcome
from specsim.simulation.reference import Ledger
from specsim.simulation.tracing.observer import Reading
from specsim.simulation.world import Stage


class RunInPlace:
    """It makes no SimPy events. `steps` yields the times at which it next has something to do."""

    def __init__(self, stage: Stage, start: float = 0.0) -> None:
        self.now = start
        self._stage = stage
        self._ledger = Ledger(stage, start)
        self._each = stage.scenario.users_per_channel
        self._seating = None if stage.seating is None else np.array(stage.seating)
        self._compare_s = stage.costs(CLIENT).get("compare", 0.0)
        self._compared = 0

    def play(self) -> Outcome:
        for _ in self.steps():
            pass
        return self.outcome()

    def steps(self) -> Iterator[float]:
        stage, ledger, slot = self._stage, self._ledger, self._stage.scenario.slot
        for index, (count, _, _) in enumerate(stage.scenario.plan.rounds):
            ledger.begin_round(self.now)
            seats = ledger.standings.active
            channels = seats if self._seating is None else self._seating[seats]
            if stage.is_idle is None:
                readings = stage.sensors.of_channels(index, channels, self.now)
                self.now += count * slot
                yield self.now
            else:
                readings = np.zeros(len(channels), np.int64)
                for _ in range(count):
                    self.now += slot
                    yield self.now
                    readings += [self._ask_host(channel) for channel in channels.tolist()]
            if stage.noise is not None and count:
                readings = readings + stage.noise[index].reshape(-1, self._each).sum(1)[channels]
            if stage.observer and count:
                self._tell(index, seats, count, readings)
            ledger.pulls += count * len(seats) * self._each
            ledger.slots += count
            self._compared += len(seats)
            if self._compare_s:
                self.now += self._compare_s * len(seats)
                yield self.now
            ledger.end_round(self.now, ledger.decide(readings))

    def outcome(self, failure: str = "") -> Outcome:
        compute_s = self._compared * self._compare_s
        cost = NodeCost(CLIENT, CLIENT, 0, 0, 0, compute_s, {"compare": self._compared})
        seat = None if failure else int(self._ledger.standings.active[0])
        return self._ledger.outcome(self.now, seat, failure, [cost])

    def _ask_host(self, channel: int) -> int:
        users = range(channel * self._each, (channel + 1) * self._each)
        return sum(map(self._stage.ask_host, users))

    def _tell(self, index: int, seats: Ints, count: int, readings: Ints) -> None:
        """Here the client takes all the readings itself."""
        observer, names = self._stage.observer, self._stage.names
        assert observer is not None
        for seat, total in sorted(zip(seats.tolist(), readings.tolist(), strict=True)):
            reading = Reading(self.now, index, CLIENT, names[seat], count * self._each, total)
            observer.on_reading(reading)
