"""Combines all the attacks, to turn a coalition's view into claims."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from specsim.audit.attacks import (
    blind_shares,
    label_linkage,
    packed_lattice,
    packed_parity,
    plaintext,
    randomness_reuse,
    second_reports,
    share_reconstruction,
    ties,
)
from specsim.audit.attacks.inference import IN, OUT, UNKNOWN, Claims, Knowledge
from specsim.audit.attacks.label_linkage import LinkageModel, add_label_features, quasi_identifiers
from specsim.audit.attacks.traffic_analysis import TrafficModel, measure
from specsim.audit.views import View
from specsim.core.streams import Floats

Reader = Callable[[View, Knowledge], None]
"""An attack that needs no training. It adds what it reads from a view to the knowledge."""

_GUESSERS = (
    ties.follow_tie_order,
    ties.compare_with_choice,
    ties.bound_by_own_fate,
    ties.play_tie_orders,
)
READERS: tuple[Reader, ...] = (
    plaintext.read_decisions,
    plaintext.read_own_state,
    plaintext.read_own_output,
    plaintext.trust_ranking,
    plaintext.read_ring,
    plaintext.link_lineups,
    plaintext.open_ciphertexts,
    share_reconstruction.read_labels,
    label_linkage.link_late_shares,
    share_reconstruction.rebuild_sums,
    share_reconstruction.rebuild_totals,
    share_reconstruction.unmask,
    second_reports.subtract_reports,
    packed_parity.read_parities,
    packed_lattice.solve_blocks,
    randomness_reuse.compare_shares,
    blind_shares.open_reports,
    blind_shares.open_rankings,
    *_GUESSERS,
)

_RELIABLE_R_SQUARED = 0.9
_CERTAIN = 1000.0
_DIGITS = 9


def with_attacks(readers: Sequence[Reader], more: Sequence[Reader]) -> list[Reader]:
    """The attacks on ties come last, since they build on what the others have found."""
    return sorted([*readers, *more], key=_GUESSERS.__contains__)


def deduce(view: View, readers: Sequence[Reader] = READERS) -> Knowledge:
    known = Knowledge(view.public, view.left_out)
    for reader in readers:
        reader(view, known)
    known.conclude()
    return known


@dataclass(frozen=True)
class Attacker:
    """One coalition's attack on one protocol. Untrained, it deduces and never guesses."""

    readers: Sequence[Reader] = READERS
    linkage: LinkageModel = field(default_factory=LinkageModel)
    early: TrafficModel = field(default_factory=TrafficModel)
    last: TrafficModel = field(default_factory=TrafficModel)
    """The last round has a model of its own, since no traffic follows it."""

    def attack(self, view: View) -> Claims:
        known = deduce(view, self.readers)
        self.linkage.link(view, known)
        predictions = self._predictions(view, known)
        if self.early.r_squared > _RELIABLE_R_SQUARED:
            _take_as_fact(known, _chances(known, predictions, _stays_roughly))
        staying = predictions + _CERTAIN * known.status[1:]
        chosen = _chances(known, predictions, _stays_roughly)[-1]
        if trust := self.early.flawless:
            chosen += trust * (_chances(known, predictions, _stays_by_rank)[-1] - chosen)
        return Claims(
            known.claimed_sums(),
            known.claimed_totals(),
            staying.round(_DIGITS),
            (chosen / (chosen.max() or 1)).round(_DIGITS),
            known.claimed_places(),
            known.from_ties,
        )

    def _predictions(self, view: View, known: Knowledge) -> Floats:
        if known.status.all() or not (self.early.weights or self.last.weights):
            return np.zeros(known.status[1:].shape)
        add_label_features(quasi_identifiers(view, known), known)
        features = measure(view, known)
        return np.concatenate([self.early.predict(features)[:-1], self.last.predict(features)[-1:]])


def _chances(
    known: Knowledge, predictions: Floats, stays: Callable[[Floats, Floats, int], Floats]
) -> Floats:
    """After each round, about how likely each channel is to be active."""
    chances, active = np.empty_like(predictions), np.ones(known.plan.channels)
    for index, prediction in enumerate(predictions):
        status = known.status[index + 1]
        open_ = active * (status == UNKNOWN)
        if open_.any():
            places = max(0, known.counts[index + 1] - len(known.having(index + 1, IN)))
            open_ *= stays(prediction, open_, places)
        chances[index] = active = open_ + (status == IN)
    return chances


def _stays_roughly(prediction: Floats, active: Floats, places: int) -> Floats:
    """Each channel's chance to stay, where a prediction only shifts the odds."""
    stays: Floats = prediction + (places - prediction @ active) / active.sum()
    return stays.clip(1e-3, 1)


def _stays_by_rank(prediction: Floats, active: Floats, places: int) -> Floats:
    """The same, where the highest predictions are sure of the places. Equal ones share theirs."""
    _, rank = np.unique(-prediction.round(_DIGITS), return_inverse=True)
    equal = np.bincount(rank, active)
    left = (places - (equal.cumsum() - equal)).clip(0, equal)
    stays: Floats = left / np.where(equal, equal, 1)
    return stays[rank]


def _take_as_fact(known: Knowledge, chances: Floats) -> None:
    """A model that hardly ever fails can link sums: the user who falls silent had the lowest."""
    for index, row in enumerate(chances[:-1], 1):
        staying = row > 0.5
        if staying.sum() == known.counts[index] and (abs(row - 0.5) > 0.4).all():
            known.mark(index, np.flatnonzero(staying).tolist(), IN)
            known.mark(index, np.flatnonzero(~staying).tolist(), OUT)
    known.conclude()
