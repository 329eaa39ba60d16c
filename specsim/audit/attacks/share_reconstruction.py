"""Reconstructs sums from secret shares.

The field is so much larger than any sum that a plausible result is no accident. So whatever shares
are held get combined, even too few: that opens a protocol whose polynomials are too short.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from operator import attrgetter, mul

import numpy as np

from specsim.audit.attacks.inference import IN, OUT, ClaimedSum, Knowledge
from specsim.audit.views import Messages, PublicParameters, View, first_rows
from specsim.core.streams import Ints
from specsim.crypto import reed_solomon
from specsim.crypto.field import PRIME
from specsim.crypto.sharing import weights_at_zero
from specsim.network.names import number_of
from specsim.protocols.additive import Additive
from specsim.protocols.encoding import COVER
from specsim.protocols.messages import Batch, Notice, Order, Share
from specsim.protocols.packed import MaskedOrder
from specsim.protocols.secret_sharing import Shares, SharingProtocol

SMALL_BOUND = PRIME >> 24
_PROBES = 100

Opened = dict[tuple[int, int], int]
"""A sum or `COVER`, by round and by sensor or label."""


def sharing_of(view: View) -> SharingProtocol | None:
    protocol = view.public.protocol
    return protocol if isinstance(protocol, SharingProtocol) else None


def decoded(public: PublicParameters, round_index: int, element: int) -> int | None:
    """The sum without its pads, `COVER` for a dummy, or None for anything else."""
    value, _ = public.encoding.decode(element)
    return value if value is None or value == COVER or public.is_sum(round_index, value) else None


def sums_are_small(public: PublicParameters) -> bool:
    """Whether a random element is unlikely to pass for a sum."""
    return public.widest_range << public.encoding.pad_bits < SMALL_BOUND


@lru_cache(maxsize=1)
def shares_of_users(view: View) -> dict[tuple[int, int], Shares]:
    """By round and sensor. All have one order of aggregators, for the cache of the weights."""
    held: dict[tuple[int, int], Shares] = defaultdict(dict)
    for shares, sensors in _shares_from_users(view):
        for aggregator in np.unique(shares.target):
            position, own = number_of(view.public.nodes[aggregator]), shares.target == aggregator
            for sensor, share in zip(sensors[own].tolist(), shares.body[own], strict=True):
                held[share.round, sensor][position] = share.value
    return dict(held)


def _shares_from_users(view: View) -> Iterator[tuple[Messages, Ints]]:
    """With the sensor of each."""
    for messages in view.of_kind(Share):
        own = messages.rows(np.flatnonzero(view.public.node_users[messages.source] >= 0))
        yield own, view.sensors_of(own)


def _labels(view: View) -> dict[tuple[int, int], int]:
    """The sensor by round and label. The client, a user and any aggregator see whose a label is."""
    seen = {
        (order.round, order.label): view.sensor(user, order)
        for _, user, order in view.read(Order)
        if order.senders and user in view.public.user_number
    }
    for shares, sensors in _shares_from_users(view):
        firsts = first_rows(shares.round * view.public.plan.assignment.sensors + sensors)
        labels = map(attrgetter("round", "label"), shares.body[firsts])
        seen.update(zip(labels, sensors[firsts].tolist(), strict=True))
    return seen


def read_labels(view: View, known: Knowledge) -> None:
    if (protocol := sharing_of(view)) is None:
        return
    channel_of, seats = known.plan.assignment.channel_of, view.public.encoding.seats
    for (index, label), sensor in _labels(view).items():
        known.channel_of[index][label // seats] = channel_of[sensor]
    for index, sensor in () if protocol.cover_traffic else shares_of_users(view):
        known.mark(index, channel_of[sensor], IN)


def rebuild_sums(view: View, known: Knowledge) -> None:
    """Reconstruct each user's own sum from the shares that it sent."""
    if (protocol := sharing_of(view)) is None or protocol.block > 1:
        return
    record_sums(known, _open(view.public, protocol, shares_of_users(view)))


def rebuild_totals(view: View, known: Knowledge) -> None:
    """Reconstruct each label's total, and decide, as the comparator does."""
    if (protocol := sharing_of(view)) is None or protocol.block > 1:
        return
    opened = _open(view.public, protocol, group_shares(view, protocol))
    if known.plan.median:
        opened = _medians(view, known, opened)
    for (index, label), value in opened.items():
        record_total(known, index, label, value)
    for _, _, notice in view.read(Notice):
        if len(totals := known.labelled[notice.round]) == notice.active:
            rejected, _ = notice.rule.apply(totals, notice.tie_order, notice.wanted)
            known.verdicts.setdefault(notice.round, set(rejected))


def _medians(view: View, known: Knowledge, opened: Opened) -> Opened:
    """For a median, each label has one user's sum, and a team has `seats` labels in a row."""
    encoding, sensors = view.public.encoding, _labels(view)
    record_sums(known, {(k[0], sensors[k]): value for k, value in opened.items() if k in sensors})
    teams: dict[tuple[int, int], list[int]] = defaultdict(list)
    for (index, label), value in opened.items():
        teams[index, label // encoding.seats].append(value)
        if value != COVER:
            known.unlinked_sums.append(ClaimedSum(index, value, None))
    whole = {key: encoding.median(own) for key, own in teams.items() if len(own) == encoding.seats}
    return {key: value for key, value in whole.items() if value is not None}


def unmask(view: View, known: Knowledge) -> None:
    """The client dealt the masks of `packed`, so with it any one share gives its sum away."""
    if (protocol := sharing_of(view)) is None:
        return
    opened = {}
    for _, user, order in view.read(MaskedOrder):
        if shares := shares_of_users(view).get(key := (order.round, view.sensor(user, order))):
            position, share = next(iter(shares.items()))
            scale = pow(position, -(order.label % protocol.block), PRIME)
            opened[key] = (share - order.masks[position - 1]) * scale % PRIME
    record_sums(known, decode_all(view.public, opened))


def group_shares(view: View, protocol: SharingProtocol) -> dict[tuple[int, int], Shares]:
    """What aggregators forward, by round and group. A member's own total replaces its batch."""
    alike: dict[tuple[int, tuple[int, ...]], dict[int, Sequence[int]]] = defaultdict(dict)
    for aggregator, _, batch in view.read(Batch):
        alike[batch.round, tuple(batch.labels)][number_of(aggregator)] = batch.shares
    held: dict[tuple[int, int], Shares] = defaultdict(dict)
    for (index, groups), batches in alike.items():
        own = [held[index, group] for group in groups]
        for position, shares in batches.items():
            for points, value in zip(own, shares, strict=True):
                points[position] = value
    if protocol.block * view.public.plan.users_per_channel > 1:
        parts: dict[tuple[int, int, int], list[int]] = defaultdict(list)
        scheme = protocol.scheme()
        for _, aggregator, share in view.read(Share):
            position, (group, whole) = number_of(aggregator), scheme.group(share)
            values = parts[share.round, group, position]
            values.append(share.value)
            if len(values) == whole:
                held[share.round, group][position] = sum(values) % PRIME
    return held


def label_counts(view: View) -> dict[int, int]:
    """How many labels are in use, by round, if teams are equal."""
    counts = {share.round: share.senders // share.team for _, _, share in view.read(Share)}
    return counts | {notice.round: len(notice.tie_order) for _, _, notice in view.read(Notice)}


def decode_all(public: PublicParameters, elements: Mapping[tuple[int, int], int]) -> Opened:
    values = {key: decoded(public, key[0], element) for key, element in elements.items()}
    return {key: value for key, value in values.items() if value is not None}


def record_total(known: Knowledge, index: int, label: int, value: int | None) -> None:
    if value == COVER:
        known.dummies[index].add(label)
    elif value is not None:
        known.labelled[index][label] = value


def record_sums(known: Knowledge, opened: Opened) -> None:
    """Of a rejected channel's users the first shares the reserved value, and the others zero."""
    plan = known.plan
    for (index, sensor), value in opened.items():
        channel = plan.assignment.channel_of[sensor]
        team = known.teams[index][channel] or [sensor]
        first = opened.get((index, team[0]), COVER)
        if value == COVER:
            known.mark(index, channel, OUT)
        elif plan.median:
            known.sums[index][sensor] = value
        elif value or first != COVER:
            known.sums[index][sensor] = value // plan.weight(len(team))


def _open(
    public: PublicParameters, protocol: SharingProtocol, held: Mapping[tuple[int, int], Shares]
) -> Opened:
    threshold, additive = protocol.shares_per_sum, isinstance(protocol, Additive)

    def value_of(key: tuple[int, int]) -> int | None:
        if additive:
            return decoded(public, key[0], sum(held[key].values()) % PRIME)
        points = held[key]
        weights = weights_at_zero(tuple(points)[:threshold], PRIME)
        element = sum(map(mul, weights, points.values())) % PRIME
        if (value := decoded(public, key[0], element)) is None and len(points) > threshold:
            corrected = reed_solomon.decode(points, threshold, threshold + 1)
            return decoded(public, key[0], corrected[0]) if corrected else None
        return value

    keys = [key for key, points in held.items() if len(points) >= threshold]
    too_few = [key for key, points in held.items() if len(points) < threshold]
    probes = too_few[:: 1 + len(too_few) // _PROBES]
    if sums_are_small(public) and any(value_of(key) is not None for key in probes):
        keys += too_few
    return {key: value for key in keys if (value := value_of(key)) is not None}
