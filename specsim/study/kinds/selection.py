"""A study of protocols, which measures their choices and what those cost."""

from collections.abc import Sequence

from specsim.experiment.scenarios import Selection
from specsim.protocols.base import Protocol
from specsim.simulation import simulate
from specsim.study.analysis import display, findings, summary
from specsim.study.analysis.study import StoredStudy, StudyKind
from specsim.study.storage.records import SELECTION_FIELDS, USAGE_FIELDS, Record, pack_outcome

# Rough processor seconds. A study corrects them by what it measures.
_PER_RUN = 7e-4
_PER_MESSAGE = 1e-5
_PER_ROUTED_MESSAGE = 3e-5
_PER_ROUTED_NODE = 4e-4
_PER_ROUND = 3e-5
_PER_READING = 8e-9


class SelectionStudy(StudyKind[Selection, Protocol]):
    details = ("rounds", "rejections", "costs")
    traced = True
    summarise = staticmethod(summary.of_selection)
    columns = staticmethod(display.selection_columns)
    findings = staticmethod(findings.of_selection)

    def run(self, scenario: Selection, method: Protocol, run: int) -> Record:
        outcome = simulate(scenario, method, run)
        fields = {name: getattr(outcome, name) for name in SELECTION_FIELDS if name != "cpu_s"}
        fields |= {"rejected": "|".join(outcome.rejected), "liars": "|".join(outcome.liars)}
        if outcome.usage:
            fields |= {name: getattr(outcome.usage, name) for name in USAGE_FIELDS}
        return Record(fields, pack_outcome(outcome, scenario.spectrum.names))

    def seconds(self, scenario: Selection, method: Protocol) -> float:
        encrypting = method.processor_seconds_per_message()
        readings = 0 if scenario.spectrum.iid else scenario.budget
        selecting = _PER_RUN + len(scenario.plan.rounds) * _PER_ROUND + readings * _PER_READING
        routing, per_message = _network_seconds(scenario, method)
        sending = self.messages(scenario, method) * (per_message + encrypting)
        return _selections(scenario) * (selecting + routing) + sending

    def messages(self, scenario: Selection, method: Protocol) -> int:
        return _selections(scenario) * method.messages(scenario.plan)

    def fields(self, study: StoredStudy) -> Sequence[str]:
        uses = any("use" in point.settings for point in study.points)
        return (*SELECTION_FIELDS, *(USAGE_FIELDS if uses else ()))


def _network_seconds(scenario: Selection, protocol: Protocol) -> tuple[float, float]:
    """The time to set the network up, and the time to carry one message."""
    topology = scenario.topology
    if protocol.networked and topology.needs_routes():
        return len(protocol.nodes(scenario.plan)) * _PER_ROUTED_NODE, _PER_ROUTED_MESSAGE
    return 0.0, _PER_MESSAGE if topology.link.is_plain else _PER_ROUTED_MESSAGE


def _selections(scenario: Selection) -> int:
    use = scenario.use
    if not (use and use.reselect_every):
        return 1
    sensing = scenario.slot * sum(scenario.readings_per_round)
    return max(1, round(use.duration / max(use.reselect_every, sensing)))
