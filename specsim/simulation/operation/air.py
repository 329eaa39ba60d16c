"""Who is on each channel: the primary user, and the clients. Time is counted in slots."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from specsim.core.streams import Ints
from specsim.spectrum.model import Activity, grid_slot

BUSY, IDLE = 0, 1
_SLOTS_HELD = 1 << 22
_LONGEST_WINDOW = 1 << 15
_BURSTS_KEPT = 64


class PrimaryUser:
    """A window on one channel's states, a byte for each slot, which moves on when it is left."""

    def __init__(self, activity: Activity, channel: int, slot: float, slots: int) -> None:
        self._activity, self.channel, self._slot = activity, channel, slot
        self._width = min(_SLOTS_HELD // activity.channels, _LONGEST_WINDOW, slots)
        self._states, self._first, self._end = b"", 0, 0

    def is_idle(self, slot: int) -> int:
        if not self._first <= slot < self._end:
            self._move(slot, slot + 1)
        return self._states[slot - self._first]

    def states(self, start: int, end: int) -> bytes:
        if start < self._first or end > self._end:
            self._move(start, end)
        return self._states[start - self._first : end - self._first]

    def _move(self, start: int, end: int) -> None:
        count = max(self._width, 2 * (end - start))
        states = self._activity.readings(self.channel, start * self._slot, self._slot, count)
        self._states = states.astype(np.uint8).tobytes()
        self._first, self._end = start, start + count


@dataclass(slots=True)
class Burst:
    """An unbroken transmission, from the slot `start` to the one before `end`."""

    network: int
    start: int
    end: int


class Lane:
    """The clients' bursts on one channel. They are added in the order of their starts."""

    def __init__(self, primary: PrimaryUser, horizon: Callable[[], int]) -> None:
        """`horizon` gives a slot before which nobody will ask any more."""
        self.primary = primary
        self.since = self.until = 0
        """The latest stretch of slots in which any client transmits."""
        self.bursts: list[Burst] = []
        self._shared: list[list[int]] = []
        """The stretches in which several do."""
        self._horizon = horizon
        self._most = _BURSTS_KEPT

    def add(self, network: int, start: int, end: int) -> Burst:
        until, shared = self.until, self._shared
        if start > until:
            self.since = start
        elif start < until:
            overlap_end = end if end < until else until
            if not shared or start > shared[-1][1]:
                shared.append([start, overlap_end])
            elif overlap_end > shared[-1][1]:
                shared[-1][1] = overlap_end
        if end > until:
            self.until = end
        self.bursts.append(burst := Burst(network, start, end))
        if len(self.bursts) > self._most:
            self._forget(self._horizon())
        return burst

    def cut(self, burst: Burst, now: int) -> None:
        """End a burst early."""
        burst.end = now
        *_, second, last = sorted([now, now, *(each.end for each in self.bursts if each.end > now)])
        self.until = last
        if self._shared:
            self._shared[-1][1] = min(self._shared[-1][1], second)

    def score(self, start: int, end: int) -> tuple[int, int, int]:
        """Of these slots of a burst, how many got through, collided and clashed."""
        states, clashed = self.primary.states(start, end), 0
        if self._shared and self._shared[-1][1] > start:
            for since, until in reversed(self._shared):
                if until <= start:
                    break
                clashed += states.count(IDLE, since - start if since > start else 0, until - start)
        collided = states.count(BUSY) if BUSY in states else 0
        return end - start - collided - clashed, collided, clashed

    def _forget(self, before: int) -> None:
        self.bursts = [each for each in self.bursts if each.end > before]
        self._shared = [each for each in self._shared if each[1] > before]
        self._most = 2 * len(self.bursts) + _BURSTS_KEPT


class Overheard(Activity):
    """The channels as one network's users find them: the other networks make them busy too."""

    def __init__(self, activity: Activity, air: list[Lane], network: int) -> None:
        self.channels = activity.channels
        self._activity, self._air, self._network = activity, air, network

    def readings(
        self, channel: int, start: float, slot: float, count: int, receiver: int = 0
    ) -> Ints:
        states = self._activity.readings(channel, start, slot, count, receiver).copy()
        first = grid_slot(start, slot)
        for burst in self._air[channel].bursts:
            if burst.end > first and burst.network != self._network:
                states[max(burst.start - first, 0) : burst.end - first] = BUSY
        return states
