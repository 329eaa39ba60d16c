"""The simulator's own account of each sensor's sum, where a channel's is not just their total."""

from collections.abc import Iterable, Sequence

import numpy as np

from specsim.core.streams import Ints
from specsim.protocols.context import Plan


class TeamSums:
    """It turns the sensors' new readings into the change of each channel's fused sum."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._teams = [list(sensors) for sensors in plan.assignment.sensors_of]
        self._sums = [0] * plan.assignment.sensors
        self._fused = [0] * plan.channels

    def leave_out(self, user: int) -> None:
        """Its sums no longer count, and that includes its earlier readings."""
        for channel, sensor in self._plan.assignment.channels_of[user].items():
            self._teams[channel].remove(sensor)

    def begin_round(self, afresh: bool) -> None:
        self._sums_before = [0] * len(self._sums) if afresh else self._sums.copy()
        self._fused_before = [0] * len(self._fused) if afresh else self._fused.copy()

    def changes(self, readings: Sequence[int], channels: Iterable[int]) -> Ints:
        """The round's change for each of the channels, given its `readings` by sensor."""
        changes = []
        for channel in channels:
            if team := self._teams[channel]:
                for sensor in team:
                    self._sums[sensor] = self._sums_before[sensor] + readings[sensor]
                self._fused[channel] = self._plan.fuse([self._sums[sensor] for sensor in team])
            changes.append(self._fused[channel] - self._fused_before[channel])
        return np.array(changes, np.int64)
