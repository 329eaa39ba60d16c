"""Trains the linear attack on messages that no special attack knows, and says what stays unread."""

from collections.abc import Collection, Sequence
from dataclasses import fields, is_dataclass, replace
from math import inf
from typing import NamedTuple

from specsim.audit.attacks import linear
from specsim.audit.attacks.attacker import deduce
from specsim.audit.attacks.linear import LinearAttack, Owner, Sample, learn, samples_needed
from specsim.audit.attacks.numbers import KEYS, numbers_by_round
from specsim.audit.coalitions import Coalition
from specsim.audit.recorded_run import RecordedRun, changed
from specsim.audit.scoring import Truth
from specsim.audit.views import PublicParameters
from specsim.core.modules import package_of
from specsim.core.streams import Streams
from specsim.experiment.scenarios import Selection
from specsim.network.topology.base import TOPOLOGIES
from specsim.protocols.base import Protocol
from specsim.protocols.messages import Order, Orders, Sum
from specsim.spectrum.detectors import DETECTORS

_SEED = -2  # neither an experiment nor the other training runs have it
_WHOLE_RUNS = 12
_FAR = 1024


class Reading(NamedTuple):
    """What the linear attack makes of one coalition's messages."""

    attack: LinearAttack
    received: set[str]
    """The types of the protocol's own that reach the coalition from outside."""
    unread: set[str]
    """Those of them in which a sum could hide from the attack."""


def own_types(recording: RecordedRun) -> set[str]:
    """The types of message that the special attacks do not know, or know only a part of."""
    kinds = {type(packet.body) for packet in recording.transmissions}
    if _built_in(type(recording.public.protocol)).__module__ == Protocol.__module__:
        # A protocol that is written from scratch may put anything into a type that it borrows.
        return {kind.__name__ for kind in kinds - {Order, Orders}}
    return {kind.__name__ for kind in kinds if not _is_known(kind)}


def _is_known(kind: type) -> bool:
    base = _built_in(kind)
    return base is not Sum and is_dataclass(base) and fields(kind) == fields(base)


def _built_in(kind: type) -> type:
    return next((each for each in kind.mro() if package_of(each.__module__) == "specsim"), object)


def train_linear(
    scenario: Selection, public: PublicParameters, coalitions: Sequence[Coalition]
) -> dict[Coalition, Reading]:
    """A team's messages are the control, since they must hold its total.

    If no attack finds it there, or they hold numbers that are not linear, nothing counts as read.
    """
    scenario, team = _undisturbed(scenario), ()
    samples: dict[Coalition, list[Sample]] = {each: [] for each in (*coalitions, team)}
    wanted, types, opened, run = dict.fromkeys(samples, _WHOLE_RUNS), set[str](), False, 0
    while lacking := [members for members, count in wanted.items() if run < count]:
        recording = RecordedRun.alone(scenario, public, Streams(_SEED, run), run >= _WHOLE_RUNS)
        types |= own_types(recording)
        secrets = _secrets(recording.truth)
        for members in lacking if secrets else ():
            view = recording.view(members or public.plan.teams[0])
            if not members:
                view = replace(view, own_sums={})
                opened = opened or (not run and bool(deduce(view).values()))
            samples[members].append(Sample(numbers_by_round(view)[: len(secrets)], secrets))
        if (run := run + 1) == _WHOLE_RUNS:
            wanted = {members: samples_needed(own, public) for members, own in samples.items()}
    loose = linear.unexplained(samples[team], public, public.plan.teams[0])
    opened = opened or bool(learn(samples[team], public))
    is_linear = opened and types.isdisjoint(_message(slot.field) for slot in loose)
    readings = {}
    for members in coalitions:
        attack, sizes = learn(samples[members], public), _largest(samples[members], members)
        received = types.intersection(map(_message, sizes)) if samples[members] else types
        opaque = {_message(field) for field, size in sizes.items() if _is_foreign(size, public)}
        has_keys = KEYS in map(_message, sizes)  # whose streams the attack cannot make
        unread = received & opaque if is_linear and attack.complete and not has_keys else received
        readings[members] = Reading(attack, received, unread)
    return readings


def _undisturbed(scenario: Selection) -> Selection:
    """Every message arrives, and in order. Detectors err, so that a team's sums differ."""
    detector = DETECTORS.build({"type": "fixed", "detection": 0.9, "false_alarm": 0.1})
    sensing = scenario.sensing.model_copy(update={"detector": detector})
    topology = TOPOLOGIES.build({"type": "mesh", "link": {"delay": "1us"}})
    return changed(scenario, sensing=sensing, topology=topology, outages=(), space=None)


def _secrets(truth: Truth) -> list[dict[Owner, int]]:
    """For each round that was decided."""
    rounds: list[dict[Owner, int]] = [{} for _ in truth.rejected]
    for is_channel, table in ((False, truth.sums), (True, truth.totals)):
        for (index, number), value in table.items():
            if index < len(rounds):
                rounds[index][Owner(is_channel, number)] = value
    return rounds


def _largest(samples: Sequence[Sample], members: Collection[str]) -> dict[str, float]:
    """The largest number in each field that comes from outside. What is no integer is infinite."""
    largest: dict[str, float] = {}
    for numbers in (own for each in samples[:_WHOLE_RUNS] for own in each.numbers):
        for slot, value in numbers.items():
            if slot.source not in members:
                size = inf if value is None else abs(value)
                largest[slot.field] = max(largest.get(slot.field, 0), size)
    return largest


def _is_foreign(size: float, public: PublicParameters) -> bool:
    """Whether numbers of this size are neither small nor taken modulo the attack's modulus."""
    small = _FAR * max(public.widest_range, public.plan.channels, 32)
    return small < size < public.modulus / _FAR or size >= public.modulus * _FAR


def _message(field: str) -> str:
    return field.partition(".")[0]
