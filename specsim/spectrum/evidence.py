"""What a recording shows of its channels, and how surely. It is stored with a study's results."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

# Headroom as a reading: protocols add whole numbers, and whole decibels would leave ties.
STEPS_PER_DECIBEL = 10


@dataclass(frozen=True)
class Evidence:
    """Each list has a value for each channel. None stands for what the file cannot tell."""

    sweeps: int
    idle: list[float]
    idle_low: list[float]
    idle_high: list[float]
    """With `idle_low`, a 95% interval on the effective number of sweeps."""
    p_best: list[float] | None
    """The chance of being the best channel, by the study's reward. Channels that tie share it."""
    headroom: list[float] | None
    """The mean margin below the threshold, which is 0 in a busy sweep."""
    unit: str
    """The unit of the headroom; empty where the file does not give it."""
    low_hz: list[float] | None
    high_hz: list[float] | None

    def written(self, margin: float) -> str:
        return f"{margin:.1f} {self.unit}".strip()

    def quietest_first(self, channels: list[int]) -> list[int]:
        headroom = self.headroom
        return sorted(channels, key=lambda channel: -headroom[channel]) if headroom else channels


@dataclass(frozen=True, eq=False)
class Waterfall:
    """Evenly spaced sweeps of a recording's first receiver."""

    cells: NDArray[np.float32]
    """By sweep and channel, the level, or 1 for idle and 0 for busy. NaN is a gap."""
    threshold: float | None
    """None if the cells are not levels."""
    unit: str
    every: int
    """One sweep in this many is kept."""
    begins: float
    length: float
    """With `begins`, the part of the file that it covers, in seconds."""
    receivers: int
