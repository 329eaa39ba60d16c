"""Reconstructs sums from secret shares.

The field is so much larger than any sum that a plausible result is no accident. So whatever shares
are held get combined, even too few: that opens a protocol whose polynomials are too short.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import islice

from specsim.audit.attacks.inference import IN, OUT, Knowledge
from specsim.audit.views import PublicParameters, View
from specsim.crypto import reed_solomon
from specsim.crypto.field import PRIME, signed
from specsim.crypto.sharing import ShamirSharing
from specsim.network.names import number_of
from specsim.protocols.additive import Additive
from specsim.protocols.messages import Batch, Notice, Order, Share
from specsim.protocols.packed import MaskedOrder
from specsim.protocols.secret_sharing import COVER, Shares, SharingProtocol

SMALL_BOUND = PRIME >> 24


def sharing_of(view: View) -> SharingProtocol | None:
    protocol = view.public.protocol
    return protocol if isinstance(protocol, SharingProtocol) else None


def is_sum(public: PublicParameters, round_index: int, element: int) -> bool:
    low, high = public.sum_ranges[round_index]
    return low <= signed(element) <= high


def sums_are_small(public: PublicParameters) -> bool:
    """Whether a random element is unlikely to pass for a sum."""
    return public.widest_range < SMALL_BOUND


def shares_of_users(view: View) -> Iterator[tuple[int, int, Share]]:
    """Each share with the numbers of its sensor and of its aggregator."""
    number = view.public.user_number
    for user, aggregator, share in view.read(Share):
        if user in number:
            yield view.sensor(user, share), number_of(aggregator), share


def read_labels(view: View, known: Knowledge) -> None:
    """The client, a user and any aggregator see which label is whose."""
    if (protocol := sharing_of(view)) is None:
        return
    for _, user, order in view.read(Order):
        if order.senders:
            known.channel_of[order.round][order.label] = view.channel(user, order)
    for sensor, _, share in shares_of_users(view):
        channel = known.plan.assignment.channel_of[sensor]
        known.channel_of[share.round][share.label] = channel
        if not protocol.cover_traffic:
            known.mark(share.round, channel, IN)


def rebuild_sums(view: View, known: Knowledge) -> None:
    """Reconstruct each user's own sum from the shares that it sent."""
    if (protocol := sharing_of(view)) is None or protocol.block > 1:
        return
    held: dict[tuple[int, int], Shares] = defaultdict(dict)
    for sensor, position, share in shares_of_users(view):
        held[share.round, sensor][position] = share.value
    opened = {key: _combine(view.public, protocol, key[0], points) for key, points in held.items()}
    record_sums(known, {key: element for key, element in opened.items() if element is not None})


def rebuild_totals(view: View, known: Knowledge) -> None:
    """Reconstruct each label's total, as the comparator does."""
    if (protocol := sharing_of(view)) is None or protocol.block > 1:
        return
    for (index, label), points in group_shares(view, protocol).items():
        if (element := _combine(view.public, protocol, index, points)) is not None:
            record_total(known, index, label, element)


def unmask(view: View, known: Knowledge) -> None:
    """The client dealt the masks of `packed`, so with it any one share gives its sum away."""
    orders = view.read(MaskedOrder)
    masks = {(order.round, view.sensor(user, order)): order.masks for _, user, order in orders}
    if not masks or (protocol := sharing_of(view)) is None:
        return
    opened = {}
    for sensor, position, share in shares_of_users(view):
        if (key := (share.round, sensor)) in masks and key not in opened:
            scale = pow(position, -(share.label % protocol.block), PRIME)
            opened[key] = (share.value - masks[key][position - 1]) * scale % PRIME
    record_sums(known, opened)


def group_shares(view: View, protocol: SharingProtocol) -> dict[tuple[int, int], Shares]:
    """What aggregators forward, by round and group. A member's own total replaces its batch."""
    held: dict[tuple[int, int], Shares] = defaultdict(dict)
    for aggregator, _, batch in view.read(Batch):
        position = number_of(aggregator)
        for group, value in zip(batch.labels, batch.shares, strict=True):
            held[batch.round, group][position] = value
    if protocol.block * view.public.plan.users_per_channel > 1:
        parts: dict[tuple[int, int, int], list[int]] = defaultdict(list)
        scheme = protocol.scheme()
        for _, position, share in shares_of_users(view):
            group, whole = scheme.group(share)
            values = parts[share.round, group, position]
            values.append(share.value)
            if len(values) == whole:
                held[share.round, group][position] = sum(values) % PRIME
    return held


def label_counts(view: View) -> dict[int, int]:
    """How many labels are in use, by round, if teams are equal."""
    counts = {share.round: share.senders // share.team for _, _, share in view.read(Share)}
    return counts | {notice.round: len(notice.tie_order) for _, _, notice in view.read(Notice)}


def record_total(known: Knowledge, index: int, label: int, element: int) -> None:
    if element == COVER:
        known.dummies[index].add(label)
    elif is_sum(known.public, index, element):
        known.labelled[index][label] = signed(element)


def record_sums(known: Knowledge, opened: Mapping[tuple[int, int], int]) -> None:
    """Of a rejected channel's users the first shares the reserved value, and the others zero."""
    plan = known.plan
    for (index, sensor), element in opened.items():
        channel = plan.assignment.channel_of[sensor]
        team = known.teams[index][channel] or [sensor]
        first = opened.get((index, team[0]), COVER)
        if element == COVER:
            known.mark(index, channel, OUT)
        elif is_sum(known.public, index, element) and (element or first != COVER):
            known.sums[index][sensor] = signed(element) // plan.weight(len(team))


def _combine(
    public: PublicParameters, protocol: SharingProtocol, index: int, points: Shares
) -> int | None:
    threshold = protocol.shares_per_sum
    if len(points) >= threshold or sums_are_small(public):
        for element in _reconstructions(points, threshold, isinstance(protocol, Additive)):
            if element == COVER or is_sum(public, index, element):
                return element
    return None


def _reconstructions(points: Shares, threshold: int, additive: bool) -> Iterator[int]:
    if additive:
        yield sum(points.values()) % PRIME
        return
    first = dict(sorted(islice(points.items(), threshold)))
    yield _shamir(len(first)).combine(first)
    if len(points) > threshold and (
        corrected := reed_solomon.decode(points, threshold, threshold + 1)
    ):
        yield corrected[0]


@lru_cache(maxsize=256)
def _shamir(shares: int) -> ShamirSharing:
    return ShamirSharing(shares, shares)
