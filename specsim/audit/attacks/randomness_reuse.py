"""Randomness that is used twice: two such shares differ by exactly what they hide."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from specsim.audit.attacks.inference import Knowledge
from specsim.audit.attacks.share_reconstruction import (
    decode_all,
    record_sums,
    shares_of_users,
    sums_are_small,
)
from specsim.audit.views import View
from specsim.core.streams import Ints
from specsim.crypto.field import PRIME, signed
from specsim.protocols.encoding import COVER


class _ObservedShare(NamedTuple):
    doubled: int
    """Twice the share. That brings cover, which is 1/2 in the field, close to the sums."""
    round: int
    sensor: int
    value: int


def compare_shares(view: View, known: Knowledge) -> None:
    if not sums_are_small(view.public):
        return
    held = shares_of_users(view)
    width = 2 * (view.public.widest_range + 1) << view.public.encoding.pad_bits
    for position in sorted(set().union(*held.values())):
        shares = [(*key, own[position]) for key, own in held.items() if position in own]
        doubled = [2 * share % PRIME for _, _, share in shares]
        for close in _clusters(np.array(doubled), width):
            _open(sorted(_ObservedShare(doubled[at], *shares[at]) for at in close), view, known)


def _clusters(values: Ints, width: int) -> list[Ints]:
    """The places of each run of values that lie too close together for chance."""
    order = values.argsort()
    edges = np.r_[0, np.flatnonzero(np.diff(values[order]) > width) + 1, len(values)]
    return [order[edges[run] : edges[run + 1]] for run in np.flatnonzero(np.diff(edges) > 1)]


def _open(cluster: list[_ObservedShare], view: View, known: Knowledge) -> None:
    """A dummy or a member's own sum gives the randomness away. Without one, the ranking shows."""
    if cluster[0].value == cluster[-1].value:
        return  # the same share again and again may hide nothing at all
    # No channel is out in the first round, and none comes back, so the earliest share is real.
    real = min(cluster, key=lambda seen: seen.round)
    masks = [seen.value - COVER for seen in cluster if (seen.doubled - real.doubled) % 2]
    if pad_bits := view.public.encoding.pad_bits:
        # The cluster is sorted, so once every pad has come, the first dummy has none.
        masks = masks if len(set(masks)) == 1 << pad_bits else []
    elif known.plan.compares_totals:  # or else a sum is shared with a weight
        masks += [s.value - view.own_sums[s[1:3]] for s in cluster if s[1:3] in view.own_sums]
    if masks:
        elements = {(s.round, s.sensor): (s.value - masks[0]) % PRIME for s in cluster}
        record_sums(known, decode_all(view.public, elements))
    elif known.plan.users_per_channel == 1:
        shifted: dict[int, dict[int, int]] = defaultdict(dict)
        for seen in (seen for seen in cluster if not (seen.doubled - real.doubled) % 2):
            shifted[seen.round][seen.sensor] = signed((seen.value - real.value) % PRIME)
        for index, totals in shifted.items():
            known.shifted[index] = max(known.shifted[index], totals, key=len)
