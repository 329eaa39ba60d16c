"""How much work an experiment means, told without running it."""

from dataclasses import dataclass
from typing import cast

from specsim.core.settings import LabelledKind
from specsim.experiment import Experiment
from specsim.experiment.scenarios import Learning, Scenario, Selection
from specsim.network.topology.mesh import Mesh
from specsim.protocols.base import Protocol

# Rough processor seconds. A study corrects them by what it measures.
_A_RUN = 7e-4
_A_MESSAGE = 1e-5
_A_ROUTED_MESSAGE = 3e-5
_ROUTING_A_NODE = 4e-4
_A_ROUND = 3e-5
_A_SLOT_OF_A_CHANNEL = 8e-9
_A_PAILLIER_MESSAGE = 4e-3
_PAILLIER_BITS = 2048


@dataclass
class Workload:
    runs: int = 0
    messages: int = 0
    """Without faults or repeats."""
    seconds: float = 0.0
    """On one core."""


def workload(experiment: Experiment) -> Workload:
    total, runs = Workload(), experiment.runs.most
    for point in experiment.points:
        for method in point.scenario.methods:
            total.runs += runs
            total.messages += runs * _messages(point.scenario, method)
            total.seconds += runs * seconds_per_run(point.scenario, method)
    return total


def seconds_per_run(scenario: Scenario, method: LabelledKind) -> float:
    if isinstance(scenario, Learning):
        return _A_RUN + scenario.horizon * len(scenario.spectrum.names) * _A_SLOT_OF_A_CHANNEL
    assert isinstance(scenario, Selection)
    encrypting = _A_PAILLIER_MESSAGE * (getattr(method, "key_bits", 0) / _PAILLIER_BITS) ** 3
    readings = 0 if scenario.spectrum.iid else scenario.budget
    selecting = _A_RUN + len(scenario.plan.rounds) * _A_ROUND + readings * _A_SLOT_OF_A_CHANNEL
    routing, a_message = _network_seconds(scenario, cast(Protocol, method))
    sending = _messages(scenario, method) * (a_message + encrypting)
    return _selections(scenario) * (selecting + routing) + sending


def _network_seconds(scenario: Selection, protocol: Protocol) -> tuple[float, float]:
    """To set the network up, and to carry a message."""
    topology = scenario.topology
    if protocol.networked and not isinstance(topology, Mesh):
        return len(protocol.nodes(scenario.plan)) * _ROUTING_A_NODE, _A_ROUTED_MESSAGE
    return 0.0, _A_MESSAGE if topology.link.is_plain else _A_ROUTED_MESSAGE


def _messages(scenario: Scenario, method: LabelledKind) -> int:
    if not isinstance(scenario, Selection):
        return 0
    return _selections(scenario) * cast(Protocol, method).messages(scenario.plan)


def _selections(scenario: Selection) -> int:
    use = scenario.use
    if not (use and use.reselect_every):
        return 1
    sensing = scenario.slot * sum(round_.readings for round_ in scenario.plan.rounds)
    return max(1, round(use.duration / max(use.reselect_every, sensing)))
