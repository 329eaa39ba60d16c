"""When a sender that has no acknowledgement tries again. Every delivery path follows this rule.

The timeout counts from when an attempt left its sender. It starts at twice the round trip, and
doubles with each attempt up to a limit. The round trip includes the whole `jitter` of each link.
"""

from collections.abc import Callable, Sequence
from functools import partial
from math import inf
from typing import NamedTuple, Self

from specsim.network.links import PlainLink
from specsim.network.node import Message
from specsim.network.timers import Clock

_MIN_TIMEOUT = 1e-3
RETRIES_WITHIN_PATIENCE = 30
_MAX_BACKOFF = 60.0
# That doubles after so many attempts, or a vast `patience` would take a vast number of them.
_ATTEMPTS_PER_BACKOFF = 100
_MAX_DOUBLINGS = 1000


class RoundTrip(NamedTuple):
    """The time from when a packet has left its sender until it is acknowledged, with no queues."""

    delay: float
    out_per_byte: float
    back_per_byte: float

    @classmethod
    def over(cls, out: Sequence[PlainLink], back: Sequence[PlainLink]) -> Self:
        return cls(
            sum(link.delay + link.jitter for link in (*out, *back)),
            sum(8 / link.rate for link in out[1:]),
            sum(8 / link.rate for link in back),
        )

    def seconds(self, size: int, header: int) -> float:
        return self.delay + size * self.out_per_byte + header * self.back_per_byte

    @staticmethod
    def one_hop(out: PlainLink, back: PlainLink, header: int) -> float:
        """The same time over one link. Stored mesh runs depend on how this sum is rounded."""
        return out.delay + out.jitter + 8 * header / back.rate + back.delay + back.jitter


def retry_timeout(round_trip: float, attempt: int, patience: float) -> float:
    first = max(2 * round_trip, _MIN_TIMEOUT)
    doubled = first * 2.0 ** min(attempt, _MAX_DOUBLINGS)
    cap = _MAX_BACKOFF * 2.0 ** min(attempt // _ATTEMPTS_PER_BACKOFF, _MAX_DOUBLINGS)
    return max(first, min(doubled, cap, patience / RETRIES_WITHIN_PATIENCE))


def longest_timeout(round_trip: float, patience: float) -> float:
    """The limit up to which `RetryRule.timeout` doubles."""
    return max(2 * round_trip, patience / RETRIES_WITHIN_PATIENCE)


class RetryRule:
    """Sets the retry timers of one network. They pause while their sender is down."""

    def __init__(self, clock: Clock, patience: float, resend: Callable[[Message], None]) -> None:
        self._env = clock.env
        self._patience = patience
        self._resend = resend
        self._postponed_at = -inf

    def timeout(self, round_trip: float, attempt: int) -> float:
        return retry_timeout(round_trip, attempt, self._patience)

    def after_loss(
        self, message: Message, round_trip: float, stretch: float = 1.0, not_before: float = -inf
    ) -> None:
        """Retry an attempt that is known to be lost, unless its sender has given it up."""
        if message.epoch == message.source.epoch:
            start = max(message.left_at, not_before)
            due = start + stretch * self.timeout(round_trip, message.attempt)
            self._at(due, message, partial(self._resend, message))

    def unless_acknowledged(self, message: Message, round_trip: float) -> None:
        """Retry an attempt that is leaving now, on a network that does not report its losses."""
        timeout = self.timeout(round_trip, message.attempt)
        message.source.after(timeout, partial(self._expire, message, timeout, self._env.now))

    def postpone(self) -> None:
        """Start the timeouts of `unless_acknowledged` again."""
        self._postponed_at = self._env.now

    def _expire(self, message: Message, timeout: float, since: float) -> None:
        if message.acknowledged_at < inf:
            return
        if self._postponed_at <= since:
            self._resend(message)
        else:
            since = self._postponed_at
            self._at(since + timeout, message, partial(self._expire, message, timeout, since))

    def _at(self, due: float, message: Message, callback: Callable[[], None]) -> None:
        message.source.after(max(0.0, due - self._env.now), callback)
