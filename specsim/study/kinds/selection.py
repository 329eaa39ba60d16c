"""A study of protocols, which measures their choices and what those cost."""

from time import thread_time

from specsim.experiment.scenarios import Selection
from specsim.protocols.base import Protocol
from specsim.simulation import Outcome, simulate
from specsim.study.analysis.metrics import OF_PROTOCOLS
from specsim.study.kinds.base import StudyKind, measure
from specsim.study.storage.records import COST_FIELDS, Record, pack_outcome

# Rough processor seconds. A study corrects them by what it measures.
_PER_RUN = 7e-4
_PER_MESSAGE = 1e-5
_PER_ROUTED_MESSAGE = 3e-5
_PER_ROUTED_NODE = 4e-4
_PER_ROUND = 3e-5
_PER_READING = 8e-9
_PER_FRAME = 1e-5
_LIGHT_LOSS = 0.1
_SHORT_PATIENCE_SECONDS = 60

# These runs are made again without their faults: the first few, and a few of the rest.
_FIRST_REPEATED = 5
_FIRST_REPEATED_IF_RANDOM = 200  # the few runs that a random outage hits make most of its effect
_REPEATED_EVERY = 20


class SelectionStudy(StudyKind[Selection, Protocol]):
    engine = "simpy"
    """It is stored with each run."""

    def __init__(self, compares_faults: bool = True) -> None:
        self._compares_faults = compares_faults

    def run(self, scenario: Selection, method: Protocol, run: int) -> Record:
        started = thread_time()
        outcome = self.simulate(scenario, method, run)
        fields = measure(OF_PROTOCOLS, "outcome", outcome)
        fields["engine"] = self.engine
        fields["selected"] = fields["selected"] or None  # as `chosen` is
        if outcome.usage:
            fields |= measure(OF_PROTOCOLS, "usage", outcome.usage)
        if scenario.spectrum.drifts:
            means = scenario.spectrum.means_at(outcome.duration_s).tolist()
            fields |= {"best_idle": max(means), "best_ties": means.count(max(means))}
        if self._compares_faults and (scenario.outages or scenario.liars):
            fields["cpu_s"] = thread_time() - started  # without the time of the repeat
            fields |= self._fault_free_costs(scenario, method, run)
        return Record(fields, pack_outcome(outcome, scenario.spectrum.names))

    def simulate(self, scenario: Selection, protocol: Protocol, run: int) -> Outcome:
        return simulate(scenario, protocol, run)

    def _fault_free_costs(
        self, scenario: Selection, protocol: Protocol, run: int
    ) -> dict[str, float | None]:
        """What the same selection costs with no outage and no liar, if this is a run to repeat."""
        costs = dict.fromkeys(COST_FIELDS)
        if run < _first_repeated(scenario) or run % _REPEATED_EVERY == 0:
            once = {"duration": scenario.slot, "coexistence": None}
            use = scenario.use and scenario.use.model_copy(update=once)
            fault_free = scenario.model_copy(update={"outages": (), "liars": (), "use": use})
            outcome = self.simulate(fault_free, protocol, run)
            if outcome.status != "failed":
                costs = {name: getattr(outcome, name) for name in COST_FIELDS}
        return {f"fault_free_{name}": cost for name, cost in costs.items()}

    def seconds(self, scenario: Selection, method: Protocol) -> float:
        encrypting = method.processor_seconds_per_message()
        readings = 0 if scenario.spectrum.iid else scenario.budget
        selecting = (
            _PER_RUN + len(scenario.plan.active_counts()) * _PER_ROUND + readings * _PER_READING
        )
        routing, per_message = _network_seconds(scenario, method)
        sending = self.messages(scenario, method) * (per_message + encrypting)
        use = scenario.use
        frames = use.networks * use.duration / use.frame if use and use.frame else 0
        return _selections(scenario) * (selecting + routing) + sending + frames * _PER_FRAME

    def is_predictable(self, scenario: Selection, method: Protocol) -> bool:
        link, outages = scenario.topology.link, scenario.outages
        unknown = (
            not scenario.spectrum.iid,
            scenario.algorithm.states_confidence,
            scenario.use,
            scenario.liars,
            scenario.topology.needs_routes() or scenario.topology.links,
            link.bursts or link.medium or link.mtu or link.queue or link.plain.loss > _LIGHT_LOSS,
            any(each.mtbf or each.mttr for each in outages),
            scenario.patience > _SHORT_PATIENCE_SECONDS,  # messages are repeated for so long
        )
        return not any(unknown)

    def repeats(self, scenario: Selection, runs: int) -> int:
        if not (scenario.outages or scenario.liars):
            return 0
        first = min(runs, _first_repeated(scenario))
        return first + sum(run >= first for run in range(0, runs, _REPEATED_EVERY))

    def messages(self, scenario: Selection, method: Protocol) -> int:
        return _selections(scenario) * method.messages(scenario.plan)


def _first_repeated(scenario: Selection) -> int:
    random = any(each.mttr or each.availability or each.count for each in scenario.outages)
    return _FIRST_REPEATED_IF_RANDOM if random else _FIRST_REPEATED


def _network_seconds(scenario: Selection, protocol: Protocol) -> tuple[float, float]:
    """The time to set the network up, and the time to carry one message."""
    topology = scenario.topology
    if protocol.networked and topology.needs_routes():
        return len(protocol.nodes(scenario.plan)) * _PER_ROUTED_NODE, _PER_ROUTED_MESSAGE
    return 0.0, _PER_MESSAGE if topology.link.is_plain else _PER_ROUTED_MESSAGE


def _selections(scenario: Selection) -> int:
    """Those that are triggered cannot be foreseen."""
    use = scenario.use
    if not (use and use.reselect_every):
        return use.networks if use else 1
    sensing = scenario.slot * sum(scenario.readings_per_round)
    return use.networks * max(1, round(use.duration / max(use.reselect_every, sensing)))
