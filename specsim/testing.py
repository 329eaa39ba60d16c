"""What every protocol and every algorithm must do, as tests that a plugin's author can inherit.

class TestMyProtocol(specsim.testing.ProtocolConformance):
    protocol = MyProtocol
"""

import gc
from collections.abc import Iterator
from itertools import product
from random import Random
from types import FunctionType, ModuleType
from typing import Any

import simpy

from specsim.core.errors import InputError
from specsim.core.streams import Streams
from specsim.experiment import load
from specsim.experiment.config.tree import from_python
from specsim.experiment.scenarios import Selection
from specsim.network.capture import Transmission
from specsim.network.delivery.base import Network
from specsim.network.faults.injector import OutagePlan
from specsim.network.faults.settings import Outage
from specsim.network.node import Node
from specsim.protocols.context import Context
from specsim.protocols.costs import OPERATIONS
from specsim.protocols.roles import Role
from specsim.protocols.support import ABILITIES, ORDERS_CHOICE, needed_by
from specsim.simulation import Outcome, simulate
from specsim.simulation.embedding import select_channel
from specsim.simulation.episode import Episode
from specsim.simulation.networked_run import NetworkedRun
from specsim.simulation.run import start_selection
from specsim.simulation.tracing.observer import Tap
from specsim.simulation.world import SecondaryNetwork, World
from specsim.spectrum.model import Activity, Spectrum

_FIXED = ("successive-rejects", "sequential-halving", "uniform")
_FOUR_CHANNELS = {"type": "bernoulli", "idle": [0.5, 0.9, 0.6, 0.6]}
_SPREAD = {"type": "bernoulli", "idle": [0.5, 1, 0.6, 0, 0.6]}
_ROUGH_MESH = {"type": "mesh", "link": {"delay": "20ms", "jitter": "30ms", "loss": 0.2}}
_SIMULATOR = (World, SecondaryNetwork, Episode, Network, Outage, OutagePlan, Selection)
_SECRET = (*_SIMULATOR, Role, Node, Context, Spectrum, Activity)


class ProtocolConformance:
    """Set `protocol` to the entry that an experiment would hold under `protocols`.

    That is a class, an instance, an installed type, or a mapping with a `type`.
    """

    protocol: Any

    def test_rejects_what_local_rejects(self) -> None:
        """Budgets are small, so that most rounds have ties."""
        for run, (algorithm, count) in enumerate(product(_FIXED, (2, 3, 7, 13))):
            bernoulli = {"type": "bernoulli", "idle": [0.5] * count}
            uniform = {"type": "uniform", "mean": [-1, *[0] * (count - 1)], "spread": 2}
            for channels in (bernoulli, uniform):
                scenario = self._scenario(
                    channels=channels, algorithm=algorithm, budget=5 * count, merge_phases=run % 2
                )
                _assert_agrees_with_local(scenario, run)

    def test_draws_the_same_noise_as_local(self) -> None:
        for run, algorithm in enumerate(_FIXED):
            _assert_agrees_with_local(self._scenario(epsilon=0.2, algorithm=algorithm), run)

    def test_delays_losses_and_passing_outages_change_no_decision(self) -> None:
        nodes = self._nodes()
        for run in range(12):
            draw = Random(run)
            link = {"delay": draw.random() / 10, "jitter": draw.random() / 10}
            link |= {"loss": draw.uniform(0, 0.3), "rate": draw.choice([2e4, 1e6])}
            outages = [
                {"node": draw.choice(nodes), "from": start, "until": start + draw.uniform(0, 3)}
                for start in (draw.uniform(0, 2) for _ in range(3))
            ]
            outages.append({"node": draw.choice(nodes), "mtbf": 0.5, "mttr": 0.1})
            topology = {"type": "mesh", "link": link}
            cpu = {"split": 0.01, "aes_encrypt": 0.01, "compare": 0.01} if run % 2 else None
            scenario = self._scenario(topology=topology, outages=outages, cpu=cpu, patience=120)
            _assert_agrees_with_local(scenario, run)

    def test_ends_and_says_why_whichever_node_is_dead(self) -> None:
        for node, start in product(self._nodes(), (0, 0.1)):
            scenario = self._scenario(outages=[{"node": node, "from": start}], patience=1)
            outcome = _run(scenario, 0)
            if outcome.status == "ok":
                _assert_agrees_with_local(scenario, 0)
            else:
                assert outcome.chosen is None, outcome
                assert node in outcome.reason, outcome
                assert outcome.duration_s <= outcome.sensing_s + 10, outcome

    def test_repeats_exactly_and_accounts_for_all_traffic(self) -> None:
        outages = [{"node": "*", "mtbf": 2, "mttr": 0.2}]
        scenario = self._scenario(topology=_ROUGH_MESH, outages=outages)
        log: list[Transmission] = []
        outcome = simulate(scenario, scenario.protocols[0], 0, Tap(log.append))
        assert outcome == _run(scenario, 0), "a run differs when it is repeated or watched"
        attempts = [sent.attempt for sent in log if not sent.acknowledgement]
        assert outcome.messages == attempts.count(0)
        assert outcome.retransmissions == len(attempts) - attempts.count(0)
        assert outcome.bytes == sum(sent.size for sent in log)

    def test_does_what_it_declares_and_refuses_the_rest(self) -> None:
        """The example of each ability, with noise and over a rough network."""
        sensing = {"detector": {"type": "fixed", "detection": 0.8, "false_alarm": 0.1}}
        rough = {"sensing": sensing, "topology": _ROUGH_MESH, "epsilon": 1}
        examples = [*(each.example for each in ABILITIES), {"users": 3, "users_per_channel": 2}]
        for run, example in enumerate(examples):
            for algorithm in _FIXED[:2]:
                changes = {"algorithm": algorithm, **rough, **example}
                if self._takes(**changes):
                    _assert_agrees_with_local(self._scenario(**changes), run)

    def test_goes_on_without_a_silent_user_if_it_declares_that(self) -> None:
        if not self._scenario().protocols[0].networked:
            return
        drop = {"on_silent_user": "drop", "outages": [{"node": "user-2", "until": 60}]}
        if self._takes(**drop):
            outcome = _run(self._scenario(**drop), 0)
            assert (outcome.status, outcome.rejected[0]) == ("degraded", "ch2"), outcome
            assert {outcome.chosen, *outcome.rejected} == {"ch1", "ch2", "ch3", "ch4"}, outcome
        teams = {"channels": _SPREAD, "users_per_channel": 2, "on_silent_user": "continue"}
        if self._takes(**teams):
            outcome = _run(self._scenario(outages=[{"node": "user-3"}], **teams), 0)
            assert (outcome.status, outcome.chosen) == ("degraded", "ch2"), outcome

    def test_chooses_and_orders_several_channels_if_it_declares_that(self) -> None:
        """The best channel comes last, so that the order of the channels is not the right one."""
        channels = {"type": "bernoulli", "idle": [0.3, 0.5, 0.7, 0.9]}
        for run, algorithm in enumerate(_FIXED):
            changes = {"channels": channels, "algorithm": algorithm, **ORDERS_CHOICE.example}
            if self._takes(**changes):
                _assert_agrees_with_local(self._scenario(**changes), run)

    def test_applies_any_rule_if_it_declares_that(self) -> None:
        algorithms = ("accepts-and-rejects", 20), ("successive-elimination", 600)
        for (algorithm, budget), choose in product(algorithms, (1, 3)):
            changes = {"algorithm": algorithm, "budget": budget, "choose": choose}
            if self._takes(channels=_SPREAD, **changes):
                _assert_agrees_with_local(self._scenario(channels=_SPREAD, **changes), choose)

    def test_roles_hold_nothing_that_they_were_not_sent(self) -> None:
        """No role holds another role, the network, the outages or the true channel means."""
        scenario = self._scenario()
        secondary = SecondaryNetwork.alone(scenario, scenario.protocols[0], Streams(0, 0))
        run = start_selection(Episode(secondary))
        run.complete()
        for name, role in run.roles.items():
            for held in _reachable(role):
                assert held is not scenario.spectrum.means, f"{name} holds the true means"
                assert not isinstance(held, _SECRET), f"{name} holds a {type(held).__name__}"

    def test_leaves_a_host_s_environment_quiet(self) -> None:
        env = simpy.Environment(initial_time=1000)
        outages = [{"node": "*", "mtbf": 5, "mttr": 0.1}]
        experiment = load(self._settings(outages=outages))
        selection = select_channel(env, experiment, "tested")
        env.run(selection)
        ended = env.now
        env.run()
        assert env.now - ended <= max(0.1, (ended - 1000) / 4), "long timers were left behind"

    def _settings(self, epsilon: float | None = None, **changes: Any) -> dict[str, Any]:
        written = from_python(self.protocol).plain()
        own = written if isinstance(written, dict) else {"type": written}
        noise = {"noise": {"epsilon": epsilon}} if epsilon else {}
        protocols = [own | {"label": "tested"} | noise, {"type": "local"} | noise]
        return {"budget": 90, "channels": _FOUR_CHANNELS, "protocols": protocols} | changes

    def _scenario(self, **changes: Any) -> Selection:
        return load(self._settings(**changes)).points[0].scenario.as_selection("test")

    def _nodes(self) -> list[str]:
        scenario = self._scenario()
        return scenario.protocols[0].nodes(scenario.plan)

    def _takes(self, **changes: Any) -> bool:
        """Whether it declares all that these settings need. If not, it must refuse them."""
        plan = self._scenario(**changes | {"protocols": ["local"], "outages": []}).plan
        if all(map(self._scenario().protocols[0].supports, needed_by(plan))):
            return True
        try:
            self._scenario(**changes)
        except InputError:
            return False
        raise AssertionError(f"{changes} is neither supported nor refused")


class AlgorithmConformance:
    """Set `algorithm` to what an experiment would hold under `algorithm`.

    An algorithm that refuses a `choose` above 1, in a message that names the key, is tested with 1.
    """

    algorithm: Any
    budget = 600
    """It must be enough for five channels."""

    def test_finds_channels_that_are_clearly_the_best(self) -> None:
        for choose in self._choices():
            idle = [0] * (5 - choose) + [1] * choose
            outcome = _run(self._scenario({"type": "bernoulli", "idle": idle}, choose), 0)
            assert outcome.correct, outcome

    def test_ends_within_its_budget_when_channels_tie(self) -> None:
        for idle, choose in product((0, 0.5, 1), self._choices()):
            scenario = self._scenario({"type": "bernoulli", "idle": [idle] * 5}, choose)
            outcome = _run(scenario, 0)
            assert len(set(outcome.selected)) == choose, outcome
            assert 0 < outcome.pulls <= self.budget, outcome

    def test_repeats_exactly(self) -> None:
        first, again = ([_run(self._scenario(), run) for run in range(3)] for _ in range(2))
        assert first == again, "it must take no random numbers, and keep nothing between runs"

    def test_decides_alike_over_a_rough_network(self) -> None:
        sharing = {"type": "threshold", "aggregators": 3, "threshold": 2, "comparators": 2}
        rough = {"topology": _ROUGH_MESH, "outages": [{"node": "*", "mtbf": 2, "mttr": 0.2}]}
        for protocol, choose in product(("plain", sharing), self._choices()):
            scenario = self._scenario(choose=choose, protocols=[protocol, "local"], **rough)
            _assert_agrees_with_local(scenario, choose)

    def test_goes_on_without_a_silent_user(self) -> None:
        silent = {"on_silent_user": "drop", "outages": [{"node": "user-2", "from": 0}]}
        for choose in self._choices():
            outcome = _run(self._scenario(choose=choose, protocols=["plain"], **silent), 0)
            assert (outcome.status, len(outcome.selected)) == ("degraded", choose), outcome

    def _choices(self) -> tuple[int, ...]:
        try:
            self._scenario(choose=2)
        except InputError as error:
            if "choose" not in str(error):
                raise
            return (1,)
        return (1, 2, 4)

    def _scenario(self, channels: object = _SPREAD, choose: int = 1, **changes: Any) -> Selection:
        settings = {"algorithm": self.algorithm, "budget": self.budget, "protocols": ["local"]}
        experiment = load(settings | {"channels": channels, "choose": choose} | changes)
        return experiment.points[0].scenario.as_selection("test")


def _run(scenario: Selection, run: int) -> Outcome:
    return simulate(scenario, scenario.protocols[0], run)


def _assert_agrees_with_local(scenario: Selection, run: int) -> None:
    tested, local = (simulate(scenario, protocol, run) for protocol in scenario.protocols)
    case = f"run {run} of {scenario.model_dump(mode='json', exclude_defaults=True)}"
    assert tested.status == "ok", f"{tested.reason}, in {case}"
    protocol = scenario.protocols[0]
    for cost in tested.costs:
        declared = protocol.operations.get(cost.role, ()) if protocol.operations else OPERATIONS
        undeclared = sorted(cost.operations.keys() - {*declared})
        assert not undeclared, f"`operations` does not declare {undeclared} for the {cost.role}"
    if protocol.differs_from_plain and not tested.matches_plain:
        return
    assert (tested.rejected, {*tested.selected}) == (local.rejected, {*local.selected}), case
    assert (tested.pulls, tested.rounds) == (local.pulls, local.rounds), case
    if protocol.supports(ORDERS_CHOICE):
        assert tested.selected == local.selected, f"the choice is not best first, in {case}"


def _reachable(role: Role) -> Iterator[object]:
    """All that a role holds through containers, attributes, bound methods and its own closures.

    The search stops at the role's own node, since that is part of the simulated network.
    """
    seen, things = {id(role), id(role.node)}, list(vars(role).values())
    while things:
        thing = things.pop()
        if id(thing) in seen or isinstance(thing, type | ModuleType):
            continue
        seen.add(id(thing))
        yield thing
        if not isinstance(thing, FunctionType):
            things += gc.get_referents(thing)
        elif thing.__module__ != NetworkedRun.__module__:  # those pass calls to the simulator
            things += [thing.__closure__, thing.__defaults__]
