"""Opens the reports, steps and verdicts of `blind`, with whatever keys and shares are held.

Random elements hardly ever look like a report, a ranking or a known pad. So each attack also tries
with too few shares or keys, which opens a protocol that has short polynomials, or no seals, masks
or fresh pads.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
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


def open_ties(view: View, known: Knowledge) -> None:
    """Any m aggregators have the tie order, as the client does."""
    if (setup := _setup_of(view)) is None:
        return
    held: dict[int, Parts] = defaultdict(dict)
    for _, aggregator, bundle in view.read(Bundle):
        held[bundle.round][number_of(aggregator)] = bundle.ties
    for index, roster in _rosters(view).items():
        if index not in known.ties and len(held[index]) >= setup.threshold:
            later = np.zeros((len(roster), len(roster)), np.int64)
            pairs = np.triu_indices(len(roster), 1)
            later[pairs] = _open(held[index], setup.threshold, setup)
            later.T[pairs] = 1 - later[pairs]
            ranks = np.zeros(known.plan.channels, np.int64)
            ranks[roster] = later.sum(axis=1)
            known.ties[index] = ranks.tolist()


def open_places(view: View, known: Knowledge) -> None:
    """One step opens each user's place plus a mask, of which each key held removes one term."""
    if (setup := _setup_of(view)) is None:
        return
    held: dict[int, Parts] = defaultdict(dict)
    for aggregator, _, step in view.read(Step):
        circuit = setup.circuits[step.round]
        if step.step == circuit.checked + circuit.digits:
            held[step.round][number_of(aggregator)] = step.shares
    for index, roster in _rosters(view).items():
        if len(held[index]) < setup.quorum or len(roster) < _FEWEST_TELLING:
            continue
        circuit, opened = setup.circuits[index], _open(held[index], setup.quorum, setup)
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


def open_verdicts(view: View, known: Knowledge) -> None:
    """A verdict whose test gave zero is the bare pad. It shows if that is zero, or comes twice."""
    if (setup := _setup_of(view)) is None:
        return
    held: dict[int, Parts] = defaultdict(dict)
    for aggregator, _, result in view.read(VerdictShares):
        held[result.round][number_of(aggregator)] = result.shares
    rosters = _rosters(view)
    verdicts = {
        index: _open(parts, setup.quorum, setup).reshape(len(rosters[index]), -1)
        for index, parts in held.items()
        if len(parts) >= setup.quorum
    }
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


def _rosters(view: View) -> dict[int, Ints]:
    return {bundle.round: np.array(bundle.roster) for _, _, bundle in view.read(Bundle)}


def _open(parts: Mapping[int, bytes], most: int, setup: Setup) -> Ints:
    first = islice(parts.items(), most)
    return combine({x: from_bytes(part, setup.prime) for x, part in first}, setup.prime)
