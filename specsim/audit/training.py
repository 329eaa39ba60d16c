"""Trains an attacker for each coalition, and estimates what that and the scoring will cost.

An attacker knows the protocol, so it can run it on channels of its own and learn from those runs.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import ceil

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
from specsim.audit.attacks.traffic_analysis import Examples, fit, measure
from specsim.audit.audited_run import AuditedRun
from specsim.audit.coalitions import Coalition, coalitions_of
from specsim.audit.own_messages import Reading, own_types, train_linear
from specsim.audit.radio_map import sums_show_location
from specsim.audit.recorded_run import RecordedRun, public_parameters
from specsim.audit.scoring import Score, Truth
from specsim.audit.views import View
from specsim.core.errors import InputError, listing
from specsim.core.registry import is_plugin
from specsim.core.streams import Streams
from specsim.core.units import format_seconds
from specsim.experiment import Experiment
from specsim.experiment.features.analysis import Attack
from specsim.experiment.scenarios import Selection
from specsim.protocols.base import Protocol
from specsim.protocols.blind import Blind
from specsim.protocols.secret_sharing import SharingProtocol
from specsim.spectrum.models.bernoulli import Bernoulli
from specsim.spectrum.sensing import Sensing

_TRAINING_SEED = -1  # no experiment has it
_MIN_TRAINING_RUNS, _USUAL_TRAINING_RUNS, _MAX_TRAINING_RUNS = 8, 24, 400
_USUAL_ROUNDS = 12
_MAX_ROWS = 30_000
_MAX_WRONG_FRACTION = 0.05
_SEARCHES = (
    share_reconstruction.rebuild_sums,
    share_reconstruction.rebuild_totals,
    randomness_reuse.compare_shares,
)
"""The costly readers, which training gives up on if they find nothing at first."""
_MAX_MESSAGES = 500_000
_MAX_USER_ROUNDS = 100_000
_MAX_TRANSMITTERS = 2_000
_MAX_BLIND_SHARES = 200_000_000

# These are rough processor times for one coalition.
_SECONDS_PER_MESSAGE = 5e-6
_SECONDS_PER_USER_ROUND = 15e-6
_SECONDS_PER_VIEW = 2e-3
_LONG_AUDIT_SECONDS = 60


def true_links(conductor: View) -> Links:
    """Find the channel behind each label, from the view of whoever gave the labels out."""
    known = Knowledge(conductor.public)
    known.ties = {index: list(order) for index, order in enumerate(conductor.tie_orders)}
    plaintext.link_lineups(conductor, known)
    share_reconstruction.read_labels(conductor, known)
    return known.channel_of


class Training:
    """What one coalition learns from the training runs."""

    def __init__(self, readers: Sequence[Reader], planned_runs: int) -> None:
        self._readers, self._planned_runs = list(readers), planned_runs
        self._values: Counter[Reader] = Counter()
        self._wrong: Counter[Reader] = Counter()
        self._runs = self._transparent = 0
        self._linkage = LinkageCounts()
        self._early: list[Examples] = []
        self._last: list[Examples] = []

    @property
    def is_done(self) -> bool:
        """Whether it deduced everything on both kinds of channels, so has nothing to learn."""
        return self._transparent == self._runs >= 2

    def add_run(self, view: View, truth: Truth, links: Links) -> None:
        if plaintext.trust_ranking in self._readers and not _is_ranked(view, truth):
            self._readers.remove(plaintext.trust_ranking)
        known = self._read(view, truth)
        self._runs += 1
        self._transparent += bool(known.status.all()) and truth.totals == {
            claimed[::2]: claimed.value for claimed in known.claimed_totals()
        }
        identifiers, plan = quasi_identifiers(view, known), truth.plan
        self._linkage.add(identifiers, known, links, truth.active)
        if known.status.all():
            return  # it knows every rejection without studying the traffic
        add_label_features(identifiers, known)
        features, last = measure(view, known), len(plan.rounds) - 1
        # If there is no room for all rounds, each run gives other ones.
        step = max(1, self._planned_runs * last * plan.channels // _MAX_ROWS)
        early = range(self._runs // 2 % step, last, step)
        for examples, rounds in ((self._early, early), (self._last, [last])):
            decided = [index for index in rounds if index < len(truth.rejected)]
            if decided and sum(each.rounds for each in examples) * plan.channels < _MAX_ROWS:
                examples.append(Examples.of(features, decided, truth.active))

    @property
    def unreliable(self) -> list[Reader]:
        """The readers that gave wrong sums. On easy channels they might be right by luck."""
        return [r for r in self._readers if self._wrong[r] > _MAX_WRONG_FRACTION * self._values[r]]

    def attacker(self, channels: int) -> Attacker:
        readers = [reader for reader in self._readers if reader not in self.unreliable]
        last = fit(self._last)
        if not last.weights:
            # A run has only one last round, but what shows within a round shows in the others too.
            last = fit(self._early + self._last, "this round")
        return Attacker(readers, self._linkage.linkage(channels), fit(self._early), last)

    def _read(self, view: View, truth: Truth) -> Knowledge:
        true = {(i, v) for table in (truth.sums, truth.totals) for (i, _), v in table.items()}
        known, before = Knowledge(view.public, view.left_out), set[tuple[int, int]]()
        for reader in self._readers:
            if self._runs >= 2 and reader in _SEARCHES and not self._values[reader]:
                continue  # the scored runs still try it
            reader(view, known)
            new = known.values() - before
            before |= new
            self._values[reader] += len(new)
            self._wrong[reader] += len(new - true)
        known.conclude()
        return known


def _is_ranked(view: View, truth: Truth) -> bool:
    totals = (
        [truth.totals[index, channel] for channel in leaving if (index, channel) in truth.totals]
        for index, leaving in view.rejections.items()
    )
    return all(each == sorted(each) for each in totals)


def training_runs_for(runs: int, scenario: Selection, protocol: Protocol) -> int:
    """More runs can show a fainter leak, so the attacker gets more training runs too.

    The built-in protocols' leaks show in every round, so it is the number of rounds that counts.
    A plugin's may show only once a run.
    """
    usual = min(max(runs // 2, _USUAL_TRAINING_RUNS), _MAX_TRAINING_RUNS)
    rounds = 0 if is_plugin(type(protocol)) else len(scenario.plan.rounds)
    return max(ceil(usual * _USUAL_ROUNDS / max(rounds, _USUAL_ROUNDS)), _MIN_TRAINING_RUNS)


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

    def scores(self, run: int) -> dict[Coalition, Score]:
        return AuditedRun(self.scenario, self.protocol, self.attackers, run).scores

    def positions(self, run: int) -> dict[str, object] | None:
        """What a map of one run shows, as JSON. None if sums do not depend on location."""
        if not (self.scenario.space and sums_show_location(self.scenario)):
            return None
        audited = AuditedRun(self.scenario, self.protocol, self.attackers, run)
        scene, estimates = audited.scene, audited.estimates
        return {
            "area": self.scenario.space.area,
            "transmitters": scene.transmitters.tolist(),
            "users": scene.radios.tolist(),
            "estimates": {"+".join(members): own.tolist() for members, own in estimates.items()},
        }


def attacks_of(scenario: Selection) -> Sequence[Attack]:
    return scenario.audit.attacks if scenario.audit else ()


def train_attackers(
    scenario: Selection,
    protocol: Protocol,
    coalitions: Sequence[Coalition],
    training_runs: int = _USUAL_TRAINING_RUNS,
    readers: Sequence[Reader] = READERS,
) -> TrainedAttackers:
    """Training runs have the scenario's network, but neither its seed nor its channels."""
    if not protocol.networked:
        notes = ["this protocol has no network, so there are no messages to see"]
        notes += _notes_on_use(scenario)
        return TrainedAttackers(scenario, protocol, dict.fromkeys(coalitions, Attacker()), notes)
    public, scenarios = public_parameters(scenario, protocol), _training_scenarios(scenario)
    own: dict[Reader, Attack] = {attack.read: attack for attack in attacks_of(scenario)}
    trainings: dict[Coalition, Training] = {}
    readings: dict[Coalition, Reading] = {}
    longest = 0.0
    for run in range(training_runs):
        recording = RecordedRun.alone(scenarios[run % 2], public, Streams(_TRAINING_SEED, run))
        if not trainings:
            readings = (
                train_linear(scenarios[1], public, coalitions) if own_types(recording) else {}
            )
            for each in coalitions:
                linear = [readings[each].attack] if readings and readings[each].attack else []
                trainings[each] = Training(with_attacks(readers, [*linear, *own]), training_runs)
        if recording.outcome.selected:
            longest = max(longest, recording.outcome.duration_s)
        if unfinished := [each for each in trainings if not trainings[each].is_done]:
            links = true_links(recording.view(recording.conductors))
            for members in unfinished:
                trainings[members].add_run(recording.view(members), recording.truth, links)
    attackers = {
        members: training.attacker(public.plan.channels) for members, training in trainings.items()
    }
    unread = {each: _unread(readings[each], trainings[each], own) for each in readings}
    unreliable = {
        own[reader].type if reader in own else getattr(reader, "__name__", "the linear attack")
        for each in trainings.values()
        for reader in each.unreliable
    }
    notes = _notes(protocol, set().union(*unread.values()), unreliable) + _notes_on_use(scenario)
    if (length := scenario.spectrum.length) and longest > length:
        notes.append(f"runs can outlast the {format_seconds(length)} of data, and then wrap round")
    if sums_show_location(scenario) and scenario.plan.users_per_channel > 1:
        notes.append(
            "users in teams are located from their own sums only, so a coalition that links or "
            "ranks the teams' totals may locate them better than `location_error_m` says"
        )
    return TrainedAttackers(scenario, protocol, attackers, notes, [c for c in unread if unread[c]])


def _unread(reading: Reading, training: Training, own: Mapping[Reader, Attack]) -> set[str]:
    """An attack that was left out for its wrong sums has read nothing."""
    unreliable = training.unreliable
    unread = reading.received if reading.attack in unreliable else reading.unread
    return unread.difference(*(own[reader].reads for reader in own if reader not in unreliable))


def _training_scenarios(scenario: Selection) -> list[Selection]:
    """Make one scenario whose channels all tie, and one whose channels lie far apart."""
    channels = scenario.plan.channels
    settings = {name: getattr(scenario, name) for name in Selection.model_fields}
    sensing = Sensing(slot=scenario.slot, retune=scenario.sensing.retune)
    settings |= {"seed": 0, "sensing": sensing, "liars": ()}
    scenarios = []
    for idle in ([1.0] * channels, np.linspace(0.05, 0.95, channels).tolist()):
        # An `assignment` goes by the channels' names.
        by_name = dict(zip(scenario.spectrum.names, idle, strict=True))
        settings["channels"] = Bernoulli(type="bernoulli", idle=by_name)
        scenarios.append(Selection.model_construct(**settings))
    return scenarios


def _notes(protocol: Protocol, unknown: set[str], unreliable: set[str]) -> list[str]:
    notes = []
    if unknown:
        notes.append(
            f"no attack can read all of {listing(sorted(unknown))}, so whoever gets such messages "
            "may learn more than is shown; an attack of your own in `audit.attacks` could tell"
        )
    if unreliable:
        notes.append(f"{listing(sorted(unreliable))} gave wrong sums in training and was not used")
    if isinstance(protocol, SharingProtocol) and protocol.block > MAX_BLOCK:
        notes.append(f"blocks of over {MAX_BLOCK} sums were not attacked below the threshold")
    return notes


def _notes_on_use(scenario: Selection) -> list[str]:
    use, notes = scenario.use, []
    if use and use.coexistence and use.networks > 1:
        notes.append(f"only the first of the {use.networks} networks is audited")
        if use.coexistence.hear and sums_show_location(scenario):
            notes.append(
                "the attack takes the rivals that a user hears for primary users, so a better one "
                "may locate more closely"
            )
    return notes


def _most_selections(scenario: Selection) -> float:
    if not (use := scenario.use):
        return 1
    triggered = use.duration / use.reselect_gap if use.reselect_on or use.reselect_below else 0
    asked = ceil(use.duration / (use.reselect_every or use.duration)) + triggered
    return min(asked, 1 + use.duration / (sum(scenario.readings_per_round) * scenario.slot))


def check_audit_cost(experiment: Experiment) -> list[str]:
    """Refuse an audit if one run's traffic would not fit in memory, and announce a long one."""
    runs, seconds, most = experiment.runs.most, 0.0, 0
    for scenario in (point.scenario.as_selection("audit") for point in experiment.points):
        for protocol in scenario.protocols:
            training_runs = training_runs_for(runs, scenario, protocol)
            selections = runs * _most_selections(scenario) + training_runs
            seconds += selections * _seconds_per_run(scenario, protocol)
            most = max(most, training_runs)
    if seconds < _LONG_AUDIT_SECONDS:
        return []
    return [
        f"this audit takes about {format_seconds(float(f'{seconds:.1g}'))} on one core, and starts "
        f"with up to {most} training runs of each protocol; list fewer `audit.coalitions` "
        "to make it quicker"
    ]


def _seconds_per_run(scenario: Selection, protocol: Protocol) -> float:
    plan, coalitions = scenario.plan, len(coalitions_of(scenario, protocol))
    messages, user_rounds = protocol.messages(plan), plan.assignment.sensors * len(plan.rounds)
    located = sums_show_location(scenario)
    transmitters = len(scenario.scene(Streams(scenario.seed, 0)).channel_of) if located else 0
    shares = protocol.shares(plan) if isinstance(protocol, Blind) else 0
    for count, most, what in (
        (transmitters, _MAX_TRANSMITTERS, "transmitters"),
        (user_rounds, _MAX_USER_ROUNDS, "users times rounds"),
        (messages, _MAX_MESSAGES, "messages"),
        (shares, _MAX_BLIND_SHARES, "shares"),
    ):
        if coalitions and count > most:
            raise InputError(
                f"a run of '{protocol.label}' has {count:,} {what}, and an audit takes at most "
                f"{most:,}; use fewer channels, or a smaller budget, which needs fewer rounds"
            )
    return coalitions * (
        _SECONDS_PER_VIEW + messages * _SECONDS_PER_MESSAGE + user_rounds * _SECONDS_PER_USER_ROUND
    )
