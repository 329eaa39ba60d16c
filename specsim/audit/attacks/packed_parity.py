"""A parity attack that finds who sends cover traffic in a full `packed` block, from one share.

Doubled, a sum is even and the reserved value is 1. A full block has no random coefficient, so t
shares give its remainder, over the integers, by the polynomial that vanishes at the t aggregators.
Modulo 2 that is t equations in who is out. An even aggregator's share shows if one user is out.
"""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from specsim.audit.attacks.inference import IN, OUT, Knowledge
from specsim.audit.attacks.packed_lattice import MAX_BLOCK
from specsim.audit.attacks.share_reconstruction import SMALL_BOUND, group_shares, sharing_of
from specsim.audit.views import View
from specsim.core.streams import Ints
from specsim.crypto import polynomials
from specsim.crypto.field import PRIME, signed
from specsim.protocols.secret_sharing import Shares

CoverPatterns = NDArray[np.bool_]
"""A row for each possibility, which is true at the places of the block whose users are out."""


def read_parities(view: View, known: Knowledge) -> None:
    """Whoever is out stays out, so what one round shows narrows down the others."""
    if (protocol := sharing_of(view)) is None or not protocol.cover_traffic:
        return
    size = protocol.block
    if not 1 < size == protocol.shares_per_sum <= MAX_BLOCK:
        return
    blocks = []
    for (index, group), points in sorted(group_shares(view, protocol).items()):
        channel_of, labels = known.channel_of[index], range(group * size, (group + 1) * size)
        if len(points) < size and all(label in channel_of for label in labels):
            channels = np.array([channel_of[label] for label in labels])
            blocks.append((index, channels, _fitting(points, size)))
    facts = -1
    while facts < (facts := int(np.count_nonzero(known.status))):
        for block in blocks:
            _mark_agreed(known, *block)


def _mark_agreed(known: Knowledge, index: int, channels: Ints, patterns: CoverPatterns) -> None:
    inside, others = known.status[index, channels], np.delete(known.status[index], channels)
    out_elsewhere = known.plan.channels - known.counts[index] - patterns.sum(axis=1)
    possible = (
        (np.where(patterns, OUT, IN) != -inside).all(axis=1)
        & (out_elsewhere >= np.count_nonzero(others == OUT))
        & (out_elsewhere <= np.count_nonzero(others != IN))
    )
    if possible.any():
        known.mark(index, channels[patterns[possible].all(axis=0)].tolist(), OUT)
        known.mark(index, channels[~patterns[possible].any(axis=0)].tolist(), IN)


def _fitting(points: Shares, size: int) -> CoverPatterns:
    """The patterns that fit the shares. None does if the remainder is too large for the field."""
    remainder = polynomials.interpolate({x: 2 * share for x, share in points.items()}, PRIME)
    patterns, parities = _patterns(tuple(sorted(points)), size)
    if any(abs(signed(coefficient)) >= SMALL_BOUND for coefficient in remainder):
        return patterns[:0]
    seen = sum(signed(coefficient) % 2 << power for power, coefficient in enumerate(remainder))
    fitting: CoverPatterns = patterns[parities == seen]
    return fitting


@lru_cache(maxsize=32)
def _patterns(positions: tuple[int, ...], size: int) -> tuple[CoverPatterns, Ints]:
    """Every pattern, and its remainder. A polynomial modulo 2 is held as the bits of a number."""
    vanishing = 1
    for position in positions:
        vanishing = (vanishing << 1) ^ (vanishing * (position % 2))
    remainders = np.arange(1 << size)
    patterns = (remainders[:, None] >> np.arange(size) & 1).astype(bool)
    for power in reversed(range(len(positions), size)):
        remainders ^= (remainders >> power & 1) * (vanishing << (power - len(positions)))
    return patterns, remainders
