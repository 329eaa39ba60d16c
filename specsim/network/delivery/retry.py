"""When a sender that has no acknowledgement tries again. Every delivery path follows this rule.

The timeout counts from when an attempt left its sender. It starts at twice the round trip, and
doubles with each attempt up to a limit. The round trip includes the whole `jitter` of each link.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

from specsim.network.links import PlainLink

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
