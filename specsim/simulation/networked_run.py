"""A run in which roles exchange messages over a network."""

from collections.abc import Callable, Generator
from typing import Any

import simpy

from specsim.network.capture import PacketCapture
from specsim.network.names import role_of
from specsim.network.timers import Clock
from specsim.protocols.context import Context, DecisionListener, Radio
from specsim.protocols.roles import Role
from specsim.simulation.energy import networked_energy
from specsim.simulation.episode import Episode
from specsim.simulation.liars import corrupt
from specsim.simulation.outcome import Cause, NodeCost, Outcome
from specsim.simulation.radio import HostRadio, ModelRadio
from specsim.simulation.referee import Referee, Spent
from specsim.simulation.watchdog import Watchdog


def _opaque(method: Callable[..., None]) -> Callable[..., None]:
    """A function that calls the method. Unlike the method, it has no `__self__` to follow."""
    return lambda *arguments: method(*arguments)


class NetworkedRun(Referee):
    """It starts at once, and `ended` fires with the Outcome. It never runs the environment."""

    def __init__(self, episode: Episode, clock: Clock) -> None:
        scenario, plan = episode.scenario, episode.scenario.plan
        capture = PacketCapture(clock, episode.observer.on_message) if episode.observer else None
        network = episode.secondary.connect(clock, episode.streams, capture)
        super().__init__(episode, clock, network, self._stop)
        radio = ModelRadio if episode.world.is_idle is None else HostRadio
        self._radios = {
            name: radio(episode, self._clock, network.nodes[name], user, self.add_reading)
            for user, name in enumerate(plan.users)
        }
        radios = {
            name: Radio(_opaque(own.sense), _opaque(own.wait), _opaque(own.sense_in_turn))
            for name, own in self._radios.items()
        }
        listener = DecisionListener(*[_opaque(it) for it in self.listener._asdict().values()])
        tie_orders, costs = episode.tie_orders, episode.secondary.costs
        context = Context(plan, network.nodes, radios, listener, tie_orders, episode.streams, costs)
        self.roles = {role.node.name: role for role in episode.protocol.roles(context)}
        corrupt(self.roles, clock, scenario.liars, episode.streams)
        Watchdog(network, episode.protocol, scenario.patience, self.fail)
        network.watchers.append(self._note_outage)
        if episode.observer:
            episode.observer.on_network(network.reaches)
        episode.secondary.outages.apply(network)
        for role in self.roles.values():
            role.node.after(0, role.start)

    def process(self) -> Generator[simpy.Event, Any, Outcome]:
        """The selection as a process of its world's environment."""
        outcome: Outcome = yield self.ended
        return outcome

    def abort(self, reason: str) -> Outcome:
        self.fail(Cause.INTERRUPTED, reason)
        assert isinstance(self.ended.value, Outcome)
        return self.ended.value

    def _note_outage(self, name: str, up: bool) -> None:
        if name in self._radios:
            self._radios[name].note_change()
        if self._episode.observer:
            self._episode.observer.on_outage(self._clock.elapsed, name, up)

    def _stop(self) -> Spent:
        self.network.stop()
        costs = [cost_of(self.roles[name]) for name in self.network.nodes]
        return costs, networked_energy(self._episode.scenario.energy, self.network, self._sensing_s)


def cost_of(role: Role) -> NodeCost:
    node = role.node
    traffic = node.messages, node.retransmissions, node.bytes
    return NodeCost(node.name, role_of(node.name), *traffic, role.compute_s, dict(role.operations))
