"""Trains the linear attack on messages that no special attack knows, and says what stays unread."""

from collections.abc import Collection, Sequence
from dataclasses import fields, is_dataclass, replace
from typing import NamedTuple

from specsim.audit.attacks.attacker import deduce
from specsim.audit.attacks.linear import LinearAttack, Owner, Sample, learn, samples_needed
from specsim.audit.attacks.numbers import numbers_by_round
from specsim.audit.coalitions import Coalition
from specsim.audit.recorded_run import RecordedRun
from specsim.audit.scoring import Truth
from specsim.audit.views import PublicParameters, View
from specsim.core.modules import package_of
from specsim.core.streams import Streams
from specsim.experiment.scenarios import Selection
from specsim.network.topology.base import TOPOLOGIES
from specsim.protocols.messages import Sum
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
    return {kind.__name__ for kind in kinds if not _is_known(kind)}


def _is_known(kind: type) -> bool:
    base = next((each for each in kind.mro() if package_of(each.__module__) == "specsim"), None)
    return base is not Sum and is_dataclass(base) and fields(kind) == fields(base)


def train_linear(
    scenario: Selection, public: PublicParameters, coalitions: Sequence[Coalition]
) -> dict[Coalition, Reading]:
    """All messages together must hold the sums. If no attack finds them there, it can read none."""
    scenario, everybody = _undisturbed(scenario), ()
    samples: dict[Coalition, list[Sample]] = {each: [] for each in (*coalitions, everybody)}
    wanted, types, opened, run = dict.fromkeys(samples, _WHOLE_RUNS), set[str](), False, 0
    while lacking := [members for members, count in wanted.items() if run < count]:
        recording = RecordedRun(scenario, public, Streams(_SEED, run), run >= _WHOLE_RUNS)
        types |= own_types(recording)
        secrets = _secrets(recording.truth)
        for members in lacking if secrets else ():
            view = recording.view(members) if members else _all_messages(recording)
            samples[members].append(Sample(numbers_by_round(view)[: len(secrets)], secrets))
            opened |= not (members or run) and bool(deduce(view).values())
        if (run := run + 1) == _WHOLE_RUNS:
            wanted = {members: samples_needed(own, public) for members, own in samples.items()}
    opened = opened or bool(learn(samples[everybody], public))
    opaque = types & _opaque(samples[everybody], public) if opened else types
    readings = {}
    for members in coalitions:
        attack, received = learn(samples[members], public), _received(samples[members], members)
        received = types & received if samples[members] else types
        readings[members] = Reading(
            attack, received, received & (opaque if attack.complete else types)
        )
    return readings


def _undisturbed(scenario: Selection) -> Selection:
    """Every message arrives, and in order. Detectors err, so that a team's sums differ."""
    detector = DETECTORS.build({"type": "fixed", "detection": 0.9, "false_alarm": 0.1})
    settings = {name: getattr(scenario, name) for name in Selection.model_fields}
    settings["sensing"] = scenario.sensing.model_copy(update={"detector": detector})
    settings["topology"] = TOPOLOGIES.build({"type": "mesh", "link": {"delay": "1us"}})
    return Selection.model_construct(**settings | {"outages": ()})


def _all_messages(recording: RecordedRun) -> View:
    return replace(recording.view(recording.public.nodes), own_sums={}, tie_orders=[])


def _secrets(truth: Truth) -> list[dict[Owner, int]]:
    """For each round that was decided."""
    rounds: list[dict[Owner, int]] = [{} for _ in truth.rejected]
    for is_channel, table in ((False, truth.sums), (True, truth.totals)):
        for (index, number), value in table.items():
            if index < len(rounds):
                rounds[index][Owner(is_channel, number)] = value
    return rounds


def _received(samples: Sequence[Sample], members: Collection[str]) -> set[str]:
    slots = (slot for each in samples[:_WHOLE_RUNS] for own in each.numbers for slot in own)
    return {slot.message for slot in slots if slot.source not in members}


def _opaque(samples: Sequence[Sample], public: PublicParameters) -> set[str]:
    """The types that hold something other than small integers and elements of the field."""
    largest: dict[str, int] = {}
    for numbers in (own for each in samples[:_WHOLE_RUNS] for own in each.numbers):
        for slot, value in numbers.items():
            size = _FAR * public.modulus if value is None else abs(value)
            largest[slot.field] = max(largest.get(slot.field, 0), size)
    small, modulus = _FAR * max(public.widest_range, public.plan.channels, 32), public.modulus
    return {
        field.partition(".")[0]
        for field, size in largest.items()
        if small < size < modulus / _FAR or size >= modulus * _FAR
    }
