"""A run in which roles exchange messages over a network."""

import gc
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from specsim.core.errors import listing
from specsim.network.capture import Wiretap
from specsim.network.delivery.base import Network, Wiring
from specsim.network.delivery.host import CarriedNetwork
from specsim.network.delivery.transport import Transport
from specsim.network.faults.injector import OutagePlan
from specsim.network.timers import Clock
from specsim.protocols.context import Context, Referee, role_of
from specsim.simulation.liars import corrupt
from specsim.simulation.outcome import NodeCost, Outcome
from specsim.simulation.radio import HostRadio, ModelRadio
from specsim.simulation.reference import Ledger
from specsim.simulation.tracing.observer import Reading
from specsim.simulation.watchdog import Supervisor
from specsim.simulation.world import Stage


class WrongDecisionError(AssertionError):
    """A protocol decided otherwise than the plain algorithm, and nobody lied: it has a bug."""


@contextmanager
def _seldom_collecting() -> Iterator[None]:
    """Collecting a round's messages, which are all alive, would cost a fifth of a run."""
    thresholds = gc.get_threshold()
    gc.set_threshold(200_000)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)


def connect(stage: Stage, clock: Clock, transport: Transport | None = None) -> Network:
    scenario, observer = stage.scenario, stage.observer
    wiretap = Wiretap(clock, observer.on_message) if observer else None
    nodes = stage.protocol.nodes(scenario.plan)
    wiring = Wiring(clock, nodes, stage.streams, scenario.patience, wiretap)
    if transport is None:
        return scenario.topology.connect(wiring, scenario.outages)
    return CarriedNetwork(wiring, scenario.topology.header, transport)


class NetworkedRun(Referee):
    """It starts at once, and `ended` fires with the Outcome. It never runs the environment."""

    def __init__(self, stage: Stage, network: Network, outages: OutagePlan | None = None) -> None:
        scenario, plan = stage.scenario, stage.scenario.plan
        self.network = network
        self.ended = network.clock.env.event()
        self._stage = stage
        self._clock = network.clock
        self._ledger = Ledger(stage, self._clock.elapsed)
        self._readings = [0] * plan.channels
        self._sensed = False
        radio = ModelRadio if stage.is_idle is None else HostRadio
        self._radios = {
            name: radio(stage, self._clock, network.nodes[name], user, self._tally)
            for user, name in enumerate(plan.users)
        }
        context = Context(
            plan, network.nodes, self._radios, self, stage.tie_orders, stage.streams, stage.costs
        )
        self.roles = {role.node.name: role for role in stage.protocol.roles(context)}
        corrupt(network, scenario.liars, stage.streams)
        Supervisor(network, stage.protocol, scenario.patience, self.fail)
        network.watchers.append(self._note_outage)
        (outages or OutagePlan(scenario.outages, list(network.nodes), stage.streams)).play(network)
        for role in self.roles.values():
            role.node.after(0, role.start)

    def play(self) -> Outcome:
        """For the owner of the environment."""
        with _seldom_collecting():
            outcome = self._clock.env.run(self.ended)
        assert isinstance(outcome, Outcome)
        return outcome

    def round_started(self) -> None:
        if not self.ended.triggered:
            self._readings, self._sensed = [0] * len(self._readings), False
            self._ledger.begin_round(self._clock.elapsed)

    def round_ended(self, rejected: Sequence[int], dropped: Sequence[int]) -> None:
        ledger = self._ledger
        expected = ledger.decide(np.array(self._readings)[ledger.standings.active], dropped)
        ledger.end_round(self._clock.elapsed, rejected, dropped)
        if list(rejected) != expected:
            self._mismatch("rejected", rejected, expected)

    def accuse(self, liars: Iterable[str]) -> None:
        self._ledger.liars.update(liars)

    def choose(self, channel: int) -> None:
        left = self._ledger.standings.active.tolist()
        if [channel] != left and not self.ended.triggered:
            self._mismatch("chose", [channel], left)
        self._end(channel, "")

    def fail(self, reason: str) -> None:
        self._end(None, f"round {max(0, self._ledger.round_index) + 1}: {reason}")

    def _mismatch(self, verb: str, decided: Sequence[int], expected: Sequence[int]) -> None:
        theirs, ours = (
            listing(self._stage.names[s] for s in seats) for seats in (decided, expected)
        )
        difference = f"it {verb} {theirs}, where the plain algorithm has {ours}"
        if not any(node.tamper for node in self.network.nodes.values()):
            streams = self._stage.streams
            where = f"seed {streams.seed}, run {streams.run}, round {self._ledger.round_index + 1}"
            raise WrongDecisionError(f"{self._stage.protocol.label} ({where}): {difference}")
        self._ledger.matches_plain = False
        self.fail(f"a wrong decision, from wrong shares: {difference}")

    def _tally(self, user: str, seat: int, round_index: int, count: int, total: int) -> None:
        ledger = self._ledger
        ledger.pulls += count
        if round_index == ledger.round_index:
            self._readings[seat] += total
            if not self._sensed:
                self._sensed = True
                ledger.slots += count
        if observer := self._stage.observer:
            channel = self._stage.names[seat]
            observer.on_reading(
                Reading(self._clock.elapsed, round_index, user, channel, count, total)
            )

    def _note_outage(self, name: str, up: bool) -> None:
        if name in self._radios:
            self._radios[name].note_change()
        if self._stage.observer:
            self._stage.observer.on_outage(self._clock.elapsed, name, up)

    def _end(self, seat: int | None, failure: str) -> None:
        if self.ended.triggered:
            return
        self._clock.stop()
        self.network.stop()
        costs = [self._cost(name) for name in self.network.nodes]
        self.ended.succeed(self._ledger.outcome(self._clock.elapsed, seat, failure, costs))

    def _cost(self, name: str) -> NodeCost:
        node, role = self.network.nodes[name], self.roles[name]
        traffic = node.messages, node.retransmissions, node.bytes
        return NodeCost(name, role_of(name), *traffic, role.compute_s, dict(role.operations))
