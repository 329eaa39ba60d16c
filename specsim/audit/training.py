"""One protocol in one scenario, examined: attackers train, and are then scored on real runs."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from specsim.audit.attacks.attacker import READERS, Attacker, Reader, understands
from specsim.audit.attacks.blocks import LARGEST_BLOCK
from specsim.audit.attacks.training import Training, true_links
from specsim.audit.coalitions import Coalition
from specsim.audit.recorded_run import RecordedRun, public_parameters
from specsim.audit.scoring import Score, score
from specsim.audit.views import Public
from specsim.core.errors import listing
from specsim.core.streams import Streams
from specsim.experiment.scenarios import EAVESDROPPER, Selection
from specsim.protocols.base import Protocol
from specsim.protocols.secret_sharing import SharingProtocol
from specsim.spectrum.models.bernoulli import Bernoulli
from specsim.spectrum.sensing import Sensing

_REHEARSAL_SEED = -1  # no experiment has it
_LEAST_REHEARSALS, _MOST_REHEARSALS = 24, 400


def training_runs_for(runs: int) -> int:
    """More runs can show a fainter leak, so the attacker gets more practice too."""
    return min(max(runs // 2, _LEAST_REHEARSALS), _MOST_REHEARSALS)


@dataclass(frozen=True)
class TrainedAttackers:
    """Trained attackers. They can be pickled, so that workers share the runs."""

    scenario: Selection
    protocol: Protocol
    attackers: dict[Coalition, Attacker]
    notes: list[str] = field(default_factory=list)
    """Where the audit falls short on this protocol."""

    def scores(self, runs: Iterable[int]) -> list[dict[Coalition, Score]]:
        public = public_parameters(self.scenario, self.protocol)
        return [self._score(public, run) for run in runs]

    def _score(self, public: Public, run: int) -> dict[Coalition, Score]:
        recording = RecordedRun(self.scenario, public, Streams(self.scenario.seed, run))
        return {
            members: score(
                attacker.attack(recording.view(members)),
                recording.truth,
                {public.user_number[name] for name in members if name in public.user_number},
            )
            for members, attacker in self.attackers.items()
        }


def train(
    scenario: Selection,
    protocol: Protocol,
    coalitions: Sequence[Coalition],
    rehearsals: int = _LEAST_REHEARSALS,
    readers: Sequence[Reader] = READERS,
) -> TrainedAttackers:
    """Rehearsals have the scenario's network, and neither its seed nor its channels."""
    if not protocol.networked:
        attackers = dict.fromkeys(coalitions, Attacker())
        return TrainedAttackers(
            scenario, protocol, attackers, ["it has no network: nothing to see"]
        )
    public, stand_ins = public_parameters(scenario, protocol), _stand_ins(scenario)
    trainings = {members: Training(readers) for members in coalitions}
    unknown: set[str] = set()
    for run in range(rehearsals):
        recording = RecordedRun(stand_ins[run % 2], public, Streams(_REHEARSAL_SEED, run))
        everything = recording.view(public.nodes)
        bodies = {type(letter.body): letter.body for letter in everything.letters}
        unknown |= {kind.__name__ for kind, body in bodies.items() if not understands(body)}
        links = true_links(everything)
        for members, training in trainings.items():
            training.study(recording.view(members), recording.truth, links)
    guessers = {reader.__name__ for each in trainings.values() for reader in each.guessers}
    attackers = {members: training.attacker() for members, training in trainings.items()}
    notes = _notes(protocol, unknown, guessers, _relays(scenario, public, coalitions))
    return TrainedAttackers(scenario, protocol, attackers, notes)


def _stand_ins(scenario: Selection) -> list[Selection]:
    """Channels that all tie, and channels that lie far apart."""
    channels = scenario.plan.channels
    settings = {name: getattr(scenario, name) for name in Selection.model_fields}
    settings |= {"seed": 0, "sensing": Sensing(slot=scenario.slot), "liars": ()}
    stand_ins = []
    for idle in ([1.0] * channels, np.linspace(0.05, 0.95, channels).tolist()):
        settings["channels"] = Bernoulli(type="bernoulli", idle=idle)
        stand_ins.append(Selection.model_construct(**settings))
    return stand_ins


def _relays(scenario: Selection, public: Public, coalitions: Sequence[Coalition]) -> list[str]:
    """The members that may pass on the packets of others."""
    chart = scenario.topology.chart(public.nodes, Streams(scenario.seed, 0))
    links = Counter(site for ends in chart.links or () for site in ends)
    members = {name for members in coalitions if EAVESDROPPER not in members for name in members}
    return [name for name in public.nodes if name in members and links[name] > 1]


def _notes(
    protocol: Protocol, unknown: set[str], guessers: set[str], relays: list[str]
) -> list[str]:
    notes = []
    if relays:
        notes.append(
            f"packets that pass through {listing(relays)} are in no view but the eavesdropper's; "
            "add it to a coalition to cover them"
        )
    if unknown:
        notes.append(
            f"no attack reads its messages {listing(sorted(unknown))}: they got traffic analysis "
            "only, so a low score is no sign that they hide anything"
        )
    if guessers:
        notes.append(f"{listing(sorted(guessers))} gave wrong sums in rehearsal, and was left out")
    if isinstance(protocol, SharingProtocol) and protocol.block > LARGEST_BLOCK:
        notes.append(f"blocks of over {LARGEST_BLOCK} sums were not attacked with too few shares")
    return notes
