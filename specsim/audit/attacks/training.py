"""An attacker knows the protocol, so it can play it on channels of its own and study those runs."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from specsim.audit.attacks import plaintext, shares
from specsim.audit.attacks.attacker import READERS, Attacker, Reader
from specsim.audit.attacks.features import THIS_ROUND, measure
from specsim.audit.attacks.habits import Links, Sightings, note_hints
from specsim.audit.attacks.knowledge import Knowledge
from specsim.audit.attacks.patterns import Example, example, fit
from specsim.audit.truth import Truth
from specsim.audit.views import View

_MOST_ROUNDS_STUDIED = 12
_MOST_ROWS = 30_000
_MOST_WRONG = 0.05


def true_links(everything: View) -> Links:
    """Whose each label was, from the view of all nodes together."""
    known = Knowledge(everything.public)
    known.ties = {index: list(order) for index, order in enumerate(everything.tie_orders)}
    plaintext.link_lineups(everything, known)
    shares.read_labels(everything, known)
    return known.channel_of


class Training:
    """What one coalition learns from rehearsals."""

    def __init__(self, readers: Sequence[Reader] = READERS) -> None:
        self._readers = readers
        self._values: Counter[Reader] = Counter()
        self._wrong: Counter[Reader] = Counter()
        self._sightings = Sightings()
        self._early: list[Example] = []
        self._last: list[Example] = []

    def study(self, view: View, truth: Truth, links: Links) -> None:
        known = self._read(view, truth)
        self._sightings.add(view, known, links, truth.active)
        if known.status.all():
            return  # it knows every rejection without studying the traffic
        note_hints(view, known)
        features, last = measure(view, known), len(truth.plan.rounds) - 1
        spread = np.linspace(0, last, min(last + 1, _MOST_ROUNDS_STUDIED)).round().astype(int)
        for index in spread[spread < len(truth.rejected)].tolist():
            examples = self._last if index == last else self._early
            if len(examples) * truth.plan.channels < _MOST_ROWS:
                active, leaving = truth.active[index], truth.rejected[index]
                examples.append(example(features, index, active, leaving))

    @property
    def guessers(self) -> list[Reader]:
        """The readers that gave wrong sums. On easy channels they might be right by luck."""
        return [r for r in self._readers if self._wrong[r] > _MOST_WRONG * self._values[r]]

    def attacker(self) -> Attacker:
        readers = [reader for reader in self._readers if reader not in self.guessers]
        # A run has only one last round, but what shows within a round shows in the others too.
        last = fit(self._last) or fit(self._early + self._last, THIS_ROUND)
        return Attacker(readers, self._sightings.habits(), fit(self._early), last)

    def _read(self, view: View, truth: Truth) -> Knowledge:
        true = {(i, v) for table in (truth.sums, truth.totals) for (i, _), v in table.items()}
        known, before = Knowledge(view.public), set[tuple[int, int]]()
        for reader in self._readers:
            reader(view, known)
            new = known.values() - before
            before |= new
            self._values[reader] += len(new)
            self._wrong[reader] += len(new - true)
        known.conclude()
        return known
