"""How one run of protocols or of policies is made and measured, and how long that takes."""

from collections.abc import Mapping
from time import thread_time
from typing import Any

import numpy as np

from specsim.bandits.policies import Policy
from specsim.experiment.scenarios import Learning, Scenario, Selection
from specsim.protocols.base import Protocol
from specsim.simulation import Outcome, simulate
from specsim.simulation.learning import learn
from specsim.study.analysis.metrics import OF_POLICIES, OF_PROTOCOLS, Metric
from specsim.study.storage.records import COST_FIELDS, Record, pack_curve, pack_outcome

# Rough processor seconds. A study corrects them by what it measures.
_PER_RUN = 7e-4
_PER_MESSAGE = 1e-5
_PER_ROUTED_MESSAGE = 3e-5
_PER_ROUTED_NODE = 4e-4
_PER_ROUND = 3e-5
_PER_READING = 8e-9
_PER_FRAME = 1e-5

# These runs are made again without their faults: the first few, and a few of the rest.
_FIRST_REPEATED = 5
_FIRST_REPEATED_IF_RANDOM = 200  # the few runs that a random outage hits make most of its effect
_REPEATED_EVERY = 20

_STORED = {str, int, float, bool, type(None)}


class LearningStudy:
    def run(self, scenario: Learning, policy: Policy, run: int) -> Record:
        regret = learn(scenario, policy, run)
        fields = _measure(OF_POLICIES, "outcome", regret)
        return Record(fields, pack_curve(regret.slots, regret.curve))

    def seconds(self, scenario: Learning, policy: Policy) -> float:
        return _PER_RUN + scenario.horizon * len(scenario.spectrum.names) * _PER_READING


class SelectionStudy:
    engine = "simpy"
    """It is stored with each run."""

    def __init__(self, compares_faults: bool = True, traces: bool = False) -> None:
        self._compares_faults, self._traces = compares_faults, traces

    def run(self, scenario: Selection, protocol: Protocol, run: int) -> Record:
        if self._traces:  # the import is no part of the run's time
            from specsim.simulation.tracing.recorder import record_run

        started = thread_time()
        if self._traces:
            outcome, trace = record_run(scenario, protocol, run)
        else:
            outcome, trace = self.simulate(scenario, protocol, run), None
        fields = _measure(OF_PROTOCOLS, "outcome", outcome)
        fields["selected"] = fields["selected"] or None  # as `chosen` is
        fields |= {"engine": self.engine, "cpu_s": thread_time() - started}
        if outcome.usage:
            fields |= _measure(OF_PROTOCOLS, "usage", outcome.usage)
        if scenario.spectrum.drifts:
            means = scenario.spectrum.means_at(outcome.duration_s).tolist()
            fields |= {"best_idle": max(means), "best_ties": means.count(max(means))}
        if self._compares_faults and (scenario.outages or scenario.liars):
            fields |= self._fault_free_costs(scenario, protocol, run)
        return Record(
            fields,
            pack_outcome(outcome, scenario.spectrum.names),
            trace.to_bytes() if trace else None,
        )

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

    def seconds(self, scenario: Selection, protocol: Protocol) -> float:
        """A rough guess of the processor time of one run."""
        topology, use = scenario.topology, scenario.use
        readings = 0 if scenario.spectrum.iid else scenario.budget
        each = _PER_RUN + len(scenario.plan.active_counts()) * _PER_ROUND + readings * _PER_READING
        if routed := protocol.networked and topology.needs_routes():
            each += len(protocol.nodes(scenario.plan)) * _PER_ROUTED_NODE
        carrying = _PER_ROUTED_MESSAGE if routed or not topology.link.is_plain else _PER_MESSAGE
        encrypting = protocol.processor_seconds_per_message()
        sending = messages(scenario, protocol) * (carrying + encrypting)
        frames = use.networks * use.duration / use.frame if use and use.frame else 0
        return _selections(scenario) * each + sending + frames * _PER_FRAME


StudyKind = LearningStudy | SelectionStudy


def messages(scenario: Selection, protocol: Protocol) -> int:
    """How many a run sends if nothing fails."""
    return _selections(scenario) * protocol.messages(scenario.plan)


def repeats(scenario: Scenario, runs: int) -> int:
    """How many of so many runs are made a second time, without their faults."""
    if not (isinstance(scenario, Selection) and (scenario.outages or scenario.liars)):
        return 0
    first = min(runs, _first_repeated(scenario))
    return first + sum(run >= first for run in range(0, runs, _REPEATED_EVERY))


def _first_repeated(scenario: Selection) -> int:
    random = any(each.mttr or each.availability or each.count for each in scenario.outages)
    return _FIRST_REPEATED_IF_RANDOM if random else _FIRST_REPEATED


def _selections(scenario: Selection) -> int:
    """Those that are triggered cannot be foreseen."""
    use = scenario.use
    if not (use and use.reselect_every):
        return use.networks if use else 1
    sensing = scenario.slot * sum(scenario.readings_per_round)
    return use.networks * max(1, round(use.duration / max(use.reselect_every, sensing)))


def _measure(metrics: Mapping[str, Metric], source: str, result: object) -> dict[str, Any]:
    """A run's value of each metric that has this source."""
    fields = {name: getattr(result, name) for name, it in metrics.items() if it.source == source}
    return fields | {name: _storable(it) for name, it in fields.items() if type(it) not in _STORED}


def _storable(value: Any) -> Any:
    """Names are joined. Of a NumPy integer, SQLite would store the bytes."""
    return "|".join(value) if isinstance(value, tuple) else np.asarray(value).item()
