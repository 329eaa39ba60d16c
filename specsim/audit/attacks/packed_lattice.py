"""A lattice attack that solves the blocks of `packed` from m shares or fewer.

With t < m shares, the polynomials that fit differ by multiples of the one that vanishes at the t
aggregators. Their sums form a coset of a lattice, and few of its points are as small as sums are.
The reserved value of cover traffic is 1/2 in the field, so doubling makes it small as well.
"""

from functools import lru_cache

import numpy as np

from specsim.audit.attacks.inference import IN, OUT, Knowledge
from specsim.audit.attacks.lattice_reduction import Lattice
from specsim.audit.attacks.share_reconstruction import (
    decoded,
    group_shares,
    label_counts,
    record_total,
    sharing_of,
    sums_are_small,
)
from specsim.audit.views import View
from specsim.core.streams import Ints
from specsim.crypto import polynomials, reed_solomon
from specsim.crypto.field import PRIME, signed
from specsim.protocols.encoding import COVER
from specsim.protocols.secret_sharing import Shares

MAX_BLOCK = 16
"""Reducing the lattice of a larger one takes too long."""

_DOUBLED_COVER = 2 * COVER % PRIME


def solve_blocks(view: View, known: Knowledge) -> None:
    """Solve the rounds in order, since a channel's last total narrows down its next."""
    if (protocol := sharing_of(view)) is None or protocol.block == 1:
        return
    if view.own_sums:
        known.conclude()  # a member's own sum is one unknown less
    threshold, counts = protocol.shares_per_sum, label_counts(view)
    for (index, group), points in sorted(group_shares(view, protocol).items()):
        labels = range(counts.get(index, 0))[group * protocol.block :][: protocol.block]
        if 1 in points and len(labels) == threshold:
            _add_block_feature(known, index, labels, points[1])
        if len(points) >= threshold:
            checked = min(len(points), threshold + 1)
            elements = dict(enumerate(reed_solomon.decode(points, threshold, checked) or ()))
        elif threshold - len(points) < len(labels) <= MAX_BLOCK and sums_are_small(view.public):
            elements = _solve(known, index, labels, points, threshold, protocol.cover_traffic)
        else:
            continue
        for place in elements.keys() & range(len(labels)):
            record_total(known, index, labels[place], decoded(view.public, index, elements[place]))
            channel = known.channel_of[index].get(labels[place])
            if channel is not None and elements[place] == COVER:
                known.mark(index, channel, OUT)
            elif channel is not None:
                known.totals[index].setdefault(channel, signed(elements[place]))


def _solve(
    known: Knowledge, index: int, labels: range, points: Shares, threshold: int, cover: bool
) -> dict[int, int]:
    """The elements, by place in the block, on which all the solutions agree."""
    positions = tuple(sorted(points))
    fitting = polynomials.interpolate({x: 2 * points[x] for x in positions}, PRIME)
    start = (fitting + [0] * threshold)[: len(labels)]
    channels = [known.channel_of[index].get(label) for label in labels]
    low, high = 2 * np.array([_bounds(known, index, channel) for channel in channels]).T
    status = np.array([0 if c is None else known.status[index, c] for c in channels])
    real, dummy = status != OUT, (status != IN) & cover
    least = np.where(real, np.where(dummy, np.minimum(low, _DOUBLED_COVER), low), _DOUBLED_COVER)
    most = np.where(real, np.where(dummy, np.maximum(high, _DOUBLED_COVER), high), _DOUBLED_COVER)
    found = _kernel(positions, threshold, len(labels)).within(start, least, most)
    as_sum = real & (found % 2 == 0) & (found >= low) & (found <= high)
    as_cover = dummy & (found == _DOUBLED_COVER)
    possible = as_cover.sum(axis=1) <= known.plan.channels - known.counts[index]
    return _agreed(found[(as_sum | as_cover).all(axis=1) & possible])


def _agreed(solutions: Ints) -> dict[int, int]:
    if not len(solutions):
        return {}
    places = np.flatnonzero((solutions == solutions[0]).all(axis=0)).tolist()
    return {place: int(solutions[0, place]) * COVER % PRIME for place in places}


def _add_block_feature(known: Knowledge, index: int, labels: range, share: int) -> None:
    """The first share of a full block is its total, and a low one holds rejected channels."""
    total, channel_of = signed(2 * share % PRIME), known.channel_of[index]
    channels = [channel_of[label] for label in labels if label in channel_of]
    known.extra_features["block total"][index, channels] = total


def _bounds(known: Knowledge, index: int, channel: int | None) -> tuple[int, int]:
    if channel is not None and channel in known.totals[index]:
        return known.totals[index][channel], known.totals[index][channel]
    if index and not known.plan.rounds[index].afresh and channel in known.totals[index - 1]:
        low, high = known.public.step_ranges[index]
        return known.totals[index - 1][channel] + low, known.totals[index - 1][channel] + high
    return known.public.sum_ranges[index]


@lru_cache(maxsize=256)
def _kernel(positions: tuple[int, ...], threshold: int, sums: int) -> Lattice:
    """The `sums` low coefficients of the polynomials that vanish at the positions."""
    free = threshold - len(positions)
    vanishing = polynomials.with_roots(positions, PRIME)
    scale = pow(vanishing[0], -1, PRIME)
    leading_one = [coefficient * scale % PRIME for coefficient in vanishing]
    shifts = [([0] * shift + leading_one + [0] * sums)[:sums] for shift in range(free)]
    wraps = [[PRIME * (place == row) for place in range(sums)] for row in range(free, sums)]
    return Lattice(shifts + wraps)
