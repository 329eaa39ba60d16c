"""How long each node and relay has had its radio on, and when a duty cycle lets it send again."""

from bisect import bisect_left
from collections import defaultdict, deque
from math import ceil, inf
from operator import itemgetter

from specsim.network.links import DutyLimit

_ROUNDING = 1e-9  # Seconds. Without it, frames that just fill an allowance might not fit.
_TOTAL = itemgetter(1)


class Airtime:
    """Seconds by name, over every hop of every attempt and acknowledgement that was sent whole."""

    def __init__(self) -> None:
        self.transmitting: dict[str, float] = defaultdict(float)
        self.receiving: dict[str, float] = defaultdict(float)

    def add(self, sender: str, receiver: str, seconds: float, receiver_up: bool) -> None:
        """A receiver that is up listens to a frame even if it turns out to be damaged."""
        self.transmitting[sender] += seconds
        if receiver_up:
            self.receiving[receiver] += seconds


class Allowance:
    """What one site has transmitted under a duty cycle."""

    def __init__(self) -> None:
        self.silent_until = -inf
        """The end of the silence after its last transmission on a link without a window."""
        self._total = 0.0
        self._sent: deque[tuple[float, float]] = deque()
        """The end of each recent transmission, and the total airtime by then."""
        self._forgotten = 0.0
        self._longest_window = 0.0

    def spend(self, now: float, airtime: float, limit: DutyLimit) -> None:
        """A transmission of this length ends now."""
        if not limit.window:
            self.silent_until = now + airtime * (1 / limit.fraction - 1)
        elif limit.window > self._longest_window:
            self._longest_window = limit.window
        self._total += airtime
        self._sent.append((now, self._total))
        while self._sent[0][0] < now - self._longest_window:
            _, self._forgotten = self._sent.popleft()

    def earliest(self, now: float, airtime: float, limit: DutyLimit) -> float:
        """The first start from which no window, wherever it begins, holds too much airtime.

        A message that is longer than the allowance ends when the last of its parts could.
        """
        start = now if now > self.silent_until else self.silent_until
        allowed = limit.fraction * limit.window
        if not (allowed and airtime):
            return start
        if airtime > allowed + _ROUNDING:
            windows = ceil((airtime - _ROUNDING) / allowed) - 1
            rest = min(airtime - windows * allowed, allowed + _ROUNDING)
            return self.earliest(now, rest, limit) + windows * (limit.window - allowed)
        # So much of all the airtime so far must have left the window when this one ends.
        expired = self._total + airtime - allowed - _ROUNDING
        if expired <= self._forgotten:
            return start
        index = bisect_left(self._sent, expired, hi=len(self._sent) - 1, key=_TOTAL)
        end, total = self._sent[index]
        return max(start, end - (total - expired) + limit.window - airtime)
