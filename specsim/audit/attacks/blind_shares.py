"""Opens the reports, steps and verdicts of `blind`, with whatever keys and shares are held.

Random elements hardly ever look like a report, a ranking or a known pad. So each attack also tries
with too few shares or keys, which opens a protocol that has short polynomials, or no seals, masks
or fresh pads.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from math import comb

import numpy as np
from numpy.typing import NDArray

from specsim.audit.attacks.inference import IN, OUT, Knowledge
from specsim.audit.views import View
from specsim.core.streams import Ints
from specsim.crypto.masks import groups
from specsim.crypto.ranking import Circuit
from specsim.crypto.small_field import combine, expand, from_bytes, seal, to_bytes
from specsim.network.names import number_of
from specsim.protocols.blind import Blind, Bundle, Report, Setup, Step, VerdictShares

Parts = dict[int, bytes]
"""The shares of one array, by the number of the aggregator."""

_FEWEST_TELLING = 4
"""Fewer random elements than this could look meaningful by chance."""


def open_reports(view: View, known: Knowledge) -> None:
    """Any m aggregators unseal their parts of a report, and read its sum or that it is empty."""
    if (setup := _setup_of(view)) is None:
        return
    for (index, channel), sealed in _sealed_parts(view).items():
        circuit, nonce = setup.circuits[index], setup.nonce(index)
        keys = {x: view.keys.get(f"seal {channel} {x}") for x in sealed}
        unsealed = {x: seal(sealed[x], key, nonce) for x, key in keys.items() if key}
        if len(unsealed) >= setup.threshold:
            _read_report(known, index, channel, circuit, _open(unsealed, setup.threshold, setup))
        elif circuit.digits * circuit.base >= _FEWEST_TELLING:
            for parts in filter(None, (unsealed, sealed)):
                _read_report(known, index, channel, circuit, _open(parts, setup.threshold, setup))


def _sealed_parts(view: View) -> dict[tuple[int, int], Parts]:
    """By round and channel."""
    held: dict[tuple[int, int], Parts] = defaultdict(dict)
    for _, _, report in view.read(Report):
        held[report.round, report.channel] |= dict(enumerate(report.parts, 1))
    for _, aggregator, bundle in view.read(Bundle):
        for channel, part in zip(bundle.roster, bundle.parts, strict=True):
            held[bundle.round, channel][number_of(aggregator)] = part
    return held


def _read_report(known: Knowledge, index: int, channel: int, circuit: Circuit, got: Ints) -> None:
    vectors = got[: -circuit.pad_length].reshape(circuit.digits, circuit.base)
    if not vectors.any():
        known.mark(index, channel, OUT)
    elif (vectors.sum(axis=1) == 1).all():
        digits = enumerate(vectors.argmax(axis=1)[::-1].tolist())
        [sensor] = known.plan.assignment.sensors_of[channel]
        known.sums[index][sensor] = circuit.lowest + sum(d * circuit.base**i for i, d in digits)


def open_rankings(view: View, known: Knowledge) -> None:
    """The tie orders, the places and the verdicts."""
    if (setup := _setup_of(view)) is None:
        return
    rosters = {bundle.round: np.array(bundle.roster) for _, _, bundle in view.read(Bundle)}
    ties = ((each.round, holder, each.ties) for _, holder, each in view.read(Bundle))
    for index, pairs in _open_rounds(ties, setup.threshold, setup).items():
        known.ties.setdefault(index, _tie_order(pairs, rosters[index], known.plan.channels))
    places = (
        (each.round, sender, each.shares)
        for sender, _, each in view.read(Step)
        if each.step == setup.circuits[each.round].checked + setup.circuits[each.round].digits
    )
    for index, opened in _open_rounds(places, setup.quorum, setup).items():
        if len(roster := rosters[index]) >= _FEWEST_TELLING:
            _read_places(view, known, setup, index, roster, opened)
    shares = ((each.round, sender, each.shares) for sender, _, each in view.read(VerdictShares))
    _read_verdicts(known, setup, rosters, _open_rounds(shares, setup.quorum, setup))


def _tie_order(is_later: Ints, roster: Ints, channels: int) -> list[int]:
    """From the order of each pair. Any m aggregators have that, as the client does."""
    first, second = np.triu_indices(len(roster), 1)
    return list(np.bincount(roster[np.where(is_later, first, second)], minlength=channels).tolist())


def _read_places(
    view: View, known: Knowledge, setup: Setup, index: int, roster: Ints, opened: Ints
) -> None:
    """One step opens each user's place plus a mask, of which each key held removes one term."""
    circuit = setup.circuits[index]
    # A user that is not active counts as in place `keep`.
    ranking = sorted([*range(circuit.active), *[circuit.keep] * (len(roster) - circuit.active)])
    terms = sum(_mask_terms(view, setup, index, len(roster)))
    for places in (opened, (opened - terms) % setup.prime):
        if sorted(places.tolist()) == ranking:
            _mark_fates(known, index, roster, places < circuit.keep)


def _mask_terms(view: View, setup: Setup, index: int, users: int) -> Iterator[Ints]:
    """What each key that is held adds to the masks of the places."""
    m, circuit = setup.threshold, setup.circuits[index]
    before = circuit.checked * circuit.pad_length + comb(users, 2) * (2 * circuit.digits - 1)
    for group in groups(m, len(setup.aggregators)):
        if key := view.keys.get(f"mask {group}"):
            stream = expand(key, setup.nonce(index), (before + users) * m, setup.prime)
            yield stream[before * m :: m].astype(np.int64)


def _read_verdicts(
    known: Knowledge, setup: Setup, rosters: Mapping[int, Ints], opened: Mapping[int, Ints]
) -> None:
    """A verdict whose test gave zero is the bare pad. It shows if that is zero, or comes twice."""
    verdicts = {index: own.reshape(len(rosters[index]), -1) for index, own in opened.items()}
    seen = Counter(row.tobytes() for rows in verdicts.values() for row in rows)
    for index, rows in verdicts.items():
        circuit = setup.circuits[index]
        bare = np.array([not row.any() or seen[row.tobytes()] > 1 for row in rows])
        if circuit.public:
            bare = np.array([circuit.place(to_bytes(row, setup.prime)) is not None for row in rows])
        if circuit.public or bare.any():
            _mark_fates(known, index, rosters[index], bare == circuit.zero_stays)


def _mark_fates(known: Knowledge, index: int, roster: Ints, stays: NDArray[np.bool_]) -> None:
    known.mark(index + 1, roster[stays].tolist(), IN)
    known.mark(index + 1, roster[~stays].tolist(), OUT)


def _setup_of(view: View) -> Setup | None:
    """Only the first selection of a run is audited."""
    protocol = view.public.protocol
    return protocol.setup(view.public.plan, selection=0) if isinstance(protocol, Blind) else None


def _open_rounds(
    shares: Iterable[tuple[int, str, bytes]], needed: int, setup: Setup
) -> dict[int, Ints]:
    """From each share's round and aggregator, the arrays of the rounds that have enough."""
    held: dict[int, Parts] = defaultdict(dict)
    for index, aggregator, share in shares:
        held[index][number_of(aggregator)] = share
    return {index: _open(own, needed, setup) for index, own in held.items() if len(own) >= needed}


def _open(parts: Mapping[int, bytes], most: int, setup: Setup) -> Ints:
    first = islice(parts.items(), most)
    return combine({x: from_bytes(part, setup.prime) for x, part in first}, setup.prime)
