"""Trains an attacker for each coalition.

An attacker knows the protocol, so it can run it on channels of its own and learn from those runs.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from specsim.audit.attacks import plaintext, randomness_reuse, share_reconstruction
from specsim.audit.attacks.attacker import READERS, Attacker, Reader, with_attacks
from specsim.audit.attacks.inference import Knowledge
from specsim.audit.attacks.label_linkage import (
    LinkageCounts,
    Links,
    add_label_features,
    quasi_identifiers,
)
from specsim.audit.attacks.packed_lattice import MAX_BLOCK
from specsim.audit.attacks.traffic_analysis import Examples, fit, may_become_significant, measure
from specsim.audit.audited_run import AuditedRun
from specsim.audit.coalitions import Coalition
from specsim.audit.own_messages import Reading, own_types, train_linear
from specsim.audit.radio_map import sums_show_location
from specsim.audit.recorded_run import RecordedRun, changed, public_parameters
from specsim.audit.scoring import Truth
from specsim.audit.views import View
from specsim.core.errors import listing
from specsim.core.registry import is_plugin
from specsim.core.streams import Streams
from specsim.core.units import format_seconds
from specsim.experiment.features.analysis import Attack
from specsim.experiment.scenarios import Selection
from specsim.protocols.base import Protocol
from specsim.protocols.context import Plan
from specsim.protocols.secret_sharing import SharingProtocol
from specsim.spectrum.models.bernoulli import Bernoulli
from specsim.spectrum.sensing import Sensing

_TRAINING_SEED = -1  # no experiment has it
_MIN_TRAINING_RUNS, _MAX_TRAINING_RUNS = 24, 400
_MAX_ROWS = 30_000
_ENOUGH_RUNS = 10
_ENOUGH_ROWS = 4_500  # a pattern that explains 0.5% of their variance is significant
_MAX_WRONG_FRACTION = 0.05
_SEARCHES = (
    share_reconstruction.rebuild_sums,
    share_reconstruction.rebuild_totals,
    randomness_reuse.compare_shares,
)
"""The costly readers, which training gives up on if they find nothing at first."""


def true_links(conductor: View) -> Links:
    """Find the channel behind each label, from the view of whoever gave the labels out."""
    known = Knowledge(conductor.public)
    known.ties = {index: list(order) for index, order in enumerate(conductor.tie_orders)}
    plaintext.link_lineups(conductor, known)
    share_reconstruction.read_labels(conductor, known)
    return known.channel_of


class Training:
    """What one coalition learns from the training runs."""

    def __init__(self, plan: Plan, readers: Sequence[Reader], planned_runs: int) -> None:
        self._plan, self._readers, self._planned_runs = plan, list(readers), planned_runs
        # If there is no room for all rounds, each pair of runs gives other ones.
        self._step = max(1, planned_runs * (len(plan.rounds) - 1) * plan.channels // _MAX_ROWS)
        self._values: Counter[Reader] = Counter()
        self._wrong: Counter[Reader] = Counter()
        self._runs = self._transparent = self._rows = 0
        self._linkage = LinkageCounts()
        self._early: list[Examples] = []
        self._last: list[Examples] = []

    def is_done(self, least_runs: int) -> bool:
        """Whether it deduced everything on both kinds of channels, or has examples enough.

        Long runs soon give enough of the early rounds. The last round and the labels give one
        example a run, so the training goes on if they may leak.
        """
        runs, last = self._runs, self._plan.active_counts()[-1]
        return self._transparent == runs >= 2 or (
            runs >= max(least_runs, 2 * self._step)
            and self._rows / self._step >= _ENOUGH_ROWS
            and not may_become_significant(self._last, (self._planned_runs - runs) * (last - 1))
            and not self._linkage.linkage(self._plan.channels).channels
        )

    def add_run(self, view: View, truth: Truth, links: Links) -> None:
        if plaintext.trust_ranking in self._readers and not _is_ranked(view, truth):
            self._readers.remove(plaintext.trust_ranking)
        known = self._read(view, truth)
        self._runs += 1
        self._rows += sum(map(len, truth.active[:-2]))  # a run that fails gives fewer
        self._transparent += bool(known.status.all()) and truth.totals == {
            claimed[::2]: claimed.value for claimed in known.claimed_totals()
        }
        identifiers = quasi_identifiers(view, known)
        self._linkage.add(identifiers, known, links, truth.active)
        if known.status.all():
            return  # it knows every rejection without studying the traffic
        add_label_features(identifiers, known)
        features, last = measure(view, known), len(self._plan.rounds) - 1
        early = range(self._runs // 2 % self._step, last, self._step)
        for examples, rounds in ((self._early, early), (self._last, [last])):
            decided = [index for index in rounds if index < len(truth.rejected)]
            if decided and sum(len(each.stayed) for each in examples) < _MAX_ROWS:
                examples.append(Examples.of(features, decided, truth.active))

    @property
    def unreliable(self) -> list[Reader]:
        """The readers that gave wrong sums. On easy channels they might be right by luck."""
        return [r for r in self._readers if self._wrong[r] > _MAX_WRONG_FRACTION * self._values[r]]

    def attacker(self) -> Attacker:
        readers = [reader for reader in self._readers if reader not in self.unreliable]
        last = fit(self._last)
        if not last.weights:
            # A run has only one last round, but what shows within a round shows in the others too.
            last = fit(self._early + self._last, "this round")
        return Attacker(readers, self._linkage.linkage(self._plan.channels), fit(self._early), last)

    def _read(self, view: View, truth: Truth) -> Knowledge:
        known, before = Knowledge(view.public, view.left_out), set[tuple[int, int]]()
        for reader in self._readers:
            if self._runs >= 2 and reader in _SEARCHES and not self._values[reader]:
                continue  # the scored runs still try it
            reader(view, known)
            new = known.values() - before
            before |= new
            self._values[reader] += len(new)
            self._wrong[reader] += len(new - truth.values)
        known.conclude()
        return known


def _is_ranked(view: View, truth: Truth) -> bool:
    totals = (
        [truth.totals[index, channel] for channel in leaving if (index, channel) in truth.totals]
        for index, leaving in view.rejections.items()
    )
    return all(each == sorted(each) for each in totals)


def training_runs_for(runs: int) -> int:
    """More runs can show a fainter leak, so the attacker gets more training runs too."""
    return min(max(runs // 2, _MIN_TRAINING_RUNS), _MAX_TRAINING_RUNS)


@dataclass(frozen=True)
class TrainedAttackers:
    """An attacker for each coalition. It can be pickled, so that workers can divide the runs."""

    scenario: Selection
    protocol: Protocol
    attackers: dict[Coalition, Attacker]
    notes: list[str] = field(default_factory=list)
    """Where the audit falls short on this protocol."""
    unmeasured: Sequence[Coalition] = ()
    """Those that receive messages which no attack can read."""

    def audit(self, run: int) -> AuditedRun:
        return AuditedRun(self.scenario, self.protocol, self.attackers, run)


def attacks_of(scenario: Selection) -> Sequence[Attack]:
    return scenario.audit.attacks if scenario.audit else ()


def train_attackers(
    scenario: Selection,
    protocol: Protocol,
    coalitions: Sequence[Coalition],
    training_runs: int = _MIN_TRAINING_RUNS,
    readers: Sequence[Reader] = READERS,
) -> TrainedAttackers:
    """Training runs have the scenario's network, but neither its seed nor its channels."""
    if not protocol.networked:
        notes = ["this protocol has no network, so there are no messages to see"]
        notes += _notes_on_scenario(scenario, longest_run=0)
        return TrainedAttackers(scenario, protocol, dict.fromkeys(coalitions, Attacker()), notes)
    public, channels = public_parameters(scenario, protocol), scenario.plan.channels
    tied, apart = [1.0] * channels, np.linspace(0.05, 0.95, channels).tolist()
    scenarios = [_with_channels(scenario, idle) for idle in (tied, apart)]
    own: dict[Reader, Attack] = {attack.read: attack for attack in attacks_of(scenario)}
    trainings: dict[Coalition, Training] = {}
    readings: dict[Coalition, Reading] = {}
    longest, unfinished = 0.0, list(coalitions)
    # An early end can miss the faintest leaks, and nothing is known yet of a plugin's.
    least_runs = training_runs if is_plugin(type(protocol)) else _ENOUGH_RUNS
    for run in range(training_runs):
        recording = RecordedRun.alone(scenarios[run % 2], public, Streams(_TRAINING_SEED, run))
        if not trainings:
            if own_types(recording):
                readings = train_linear(scenarios[1], public, coalitions)
            for each in coalitions:
                linear = [readings[each].attack] if readings and readings[each].attack else []
                attacks = with_attacks(readers, [*linear, *own])
                trainings[each] = Training(scenario.plan, attacks, training_runs)
        if recording.outcome.selected:
            longest = max(longest, recording.outcome.duration_s)
        if unfinished:
            links = true_links(recording.view(recording.conductors))
            for members in unfinished:
                trainings[members].add_run(recording.view(members), recording.truth, links)
        recording.release()
        unfinished = [each for each in unfinished if not trainings[each].is_done(least_runs)]
        if not unfinished and run + 1 >= _ENOUGH_RUNS:
            break
    attackers = {members: training.attacker() for members, training in trainings.items()}
    unread = {each: _unread(readings[each], trainings[each], own) for each in readings}
    unreliable = {
        own[reader].type if reader in own else getattr(reader, "__name__", "the linear attack")
        for each in trainings.values()
        for reader in each.unreliable
    }
    notes = list(_notes_on_attacks(protocol, set().union(*unread.values()), unreliable))
    notes += _notes_on_scenario(scenario, longest)
    return TrainedAttackers(scenario, protocol, attackers, notes, [c for c in unread if unread[c]])


def _unread(reading: Reading, training: Training, own: Mapping[Reader, Attack]) -> set[str]:
    """An attack that was left out for its wrong sums has read nothing."""
    unreliable = training.unreliable
    unread = reading.received if reading.attack in unreliable else reading.unread
    return unread.difference(*(own[reader].reads for reader in own if reader not in unreliable))


def _with_channels(scenario: Selection, idle: Sequence[float]) -> Selection:
    # An `assignment` goes by the channels' names.
    channels = Bernoulli(
        type="bernoulli", idle=dict(zip(scenario.spectrum.names, idle, strict=True))
    )
    sensing = Sensing(slot=scenario.slot, retune=scenario.sensing.retune)
    return changed(scenario, seed=0, channels=channels, sensing=sensing, liars=())


def _notes_on_attacks(protocol: Protocol, unread: set[str], unreliable: set[str]) -> Iterator[str]:
    if unread:
        yield (
            f"no attack can read all of {listing(sorted(unread))}, so whoever gets such messages "
            "may learn more than is shown; an attack of your own in `audit.attacks` could tell"
        )
    if unreliable:
        yield f"{listing(sorted(unreliable))} gave wrong sums in training and was not used"
    if isinstance(protocol, SharingProtocol) and protocol.block > MAX_BLOCK:
        yield f"blocks of over {MAX_BLOCK} sums were not attacked below the threshold"


def _notes_on_scenario(scenario: Selection, longest_run: float) -> Iterator[str]:
    use, located = scenario.use, sums_show_location(scenario)
    if use and use.coexistence and use.networks > 1:
        yield f"only the first of the {use.networks} networks is audited"
        if use.coexistence.hear and located:
            yield (
                "the attack takes the rivals that a user hears for primary users, so a better one "
                "may locate more closely"
            )
    if (length := scenario.spectrum.length) and longest_run > length:
        yield f"runs can outlast the {format_seconds(length)} of data, and then wrap round"
    if located and scenario.plan.users_per_channel > 1:
        yield (
            "users in teams are located from their own sums only, so a coalition that links or "
            "ranks the teams' totals may locate them better than `location_error_m` says"
        )
