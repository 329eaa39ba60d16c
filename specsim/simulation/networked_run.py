"""A run in which roles exchange messages over a network."""

from collections import defaultdict
from collections.abc import Callable, Collection, Generator, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import simpy

from specsim.bandits.algorithms import AlgorithmError
from specsim.core.errors import listing
from specsim.core.streams import Ints
from specsim.network.capture import PacketCapture
from specsim.network.names import role_and_number, role_of
from specsim.network.timers import Clock
from specsim.protocols.context import Context, DecisionListener, Radio
from specsim.simulation.energy import networked_energy
from specsim.simulation.episode import Episode
from specsim.simulation.fusion import TeamSums
from specsim.simulation.liars import corrupt
from specsim.simulation.outcome import Cause, Failure, NodeCost, Outcome
from specsim.simulation.radio import HostRadio, ModelRadio
from specsim.simulation.reference import ReferenceCheck
from specsim.simulation.tracing.observer import Reading
from specsim.simulation.watchdog import Watchdog


def _opaque(method: Callable[..., None]) -> Callable[..., None]:
    """A function that calls the method. Unlike the method, it has no `__self__` to follow."""
    return lambda *arguments: method(*arguments)


class NetworkedRun:
    """It starts at once, and `ended` fires with the Outcome. It never runs the environment."""

    def __init__(self, episode: Episode, clock: Clock) -> None:
        scenario, plan = episode.scenario, episode.scenario.plan
        capture = PacketCapture(clock, episode.observer.on_message) if episode.observer else None
        self.network = network = episode.secondary.connect(clock, episode.streams, capture)
        self.ended = clock.env.event()
        self._episode = episode
        self._clock = clock
        self._reference = ReferenceCheck(episode, self._clock.elapsed)
        self._readings = [0] * plan.assignment.sensors
        self._team_sums = None if plan.compares_totals else TeamSums(plan)
        self._sensed = False
        self._pads: dict[int, tuple[int, bytes]] = defaultdict(lambda: (0, b""))
        self._sensing_s: dict[str, float] = defaultdict(float)
        self._slot = scenario.slot
        radio = ModelRadio if episode.world.is_idle is None else HostRadio
        self._radios = {
            name: radio(episode, self._clock, network.nodes[name], user, self._add_reading)
            for user, name in enumerate(plan.users)
        }
        radios = {
            name: Radio(_opaque(own.sense), _opaque(own.wait), _opaque(own.sense_in_turn))
            for name, own in self._radios.items()
        }
        listener = DecisionListener(
            _opaque(self._round_started),
            _opaque(self._round_ended),
            _opaque(self._leave_out),
            _opaque(self._accuse),
            _opaque(self._choose),
            _opaque(self._give_up),
            _opaque(self._note_pad),
            _opaque(self._note_verdicts),
        )
        tie_orders, costs = episode.tie_orders, episode.secondary.costs
        context = Context(plan, network.nodes, radios, listener, tie_orders, episode.streams, costs)
        self.roles = {role.node.name: role for role in episode.protocol.roles(context)}
        corrupt(network, scenario.liars, episode.streams)
        Watchdog(network, episode.protocol, scenario.patience, self.fail)
        network.watchers.append(self._note_outage)
        if episode.observer:
            episode.observer.on_network(network.reaches)
        episode.secondary.outages.apply(network)
        for role in self.roles.values():
            role.node.after(0, role.start)

    def complete(self) -> Outcome:
        """Run the environment until the selection ends. Only its owner may do that."""
        return self._episode.world.run(self.ended)

    def process(self) -> Generator[simpy.Event, Any, Outcome]:
        """The selection as a process of its world's environment."""
        outcome: Outcome = yield self.ended
        return outcome

    def abort(self, reason: str) -> Outcome:
        self.fail(Cause.INTERRUPTED, reason)
        assert isinstance(self.ended.value, Outcome)
        return self.ended.value

    def _round_started(self) -> None:
        if not self.ended.triggered:
            self._readings, self._sensed = [0] * len(self._readings), False
            self._reference.begin_round(self._clock.elapsed)
            if self._team_sums:
                self._team_sums.begin_round(self._reference.round.afresh)

    def _round_ended(
        self, rejected: Collection[int], dropped: Sequence[int], accepted: Sequence[int] = ()
    ) -> None:
        reference, readings = self._reference, self._new_sums()
        if isinstance(rejected, frozenset):
            ranking = reference.ranking(readings)
            rejected = [arm for arm in ranking if arm in rejected]
            dropped = sorted(set(dropped).intersection(ranking))
        rejected, accepted = list(rejected), list(accepted)
        to_reject, to_accept = reference.follow(readings, rejected, dropped, accepted)
        reference.end_round(self._clock.elapsed, rejected, dropped, accepted)
        if rejected != to_reject:
            self._mismatch("rejected", rejected, to_reject)
        elif accepted != to_accept:
            self._mismatch("accepted", accepted, to_accept)

    def _new_sums(self) -> Ints:
        """What this round adds to the sum of each active channel."""
        active = self._reference.totals.active
        if self._team_sums:
            return self._team_sums.changes(self._readings, active.tolist())
        by_team = np.array(self._readings).reshape(self._episode.scenario.plan.channels, -1)
        totals: Ints = by_team.sum(1)[active]
        return totals

    def _leave_out(self, users: Iterable[str]) -> None:
        """A user whose channels are all out is no loss."""
        assert self._team_sums is not None
        assignment = self._episode.scenario.plan.assignment
        active = set(self._reference.totals.active.tolist())
        for number, name in sorted((role_and_number(name)[1], name) for name in users):
            self._team_sums.leave_out(number - 1)
            if observer := self._episode.observer:
                observer.on_left_out(self._clock.elapsed, self._reference.round_index, name)
            if not active.isdisjoint(assignment.channels_of[number - 1]):
                self._reference.left_out.append(name)

    def _note_pad(self, arm: int, pad: bytes, epoch: int = 0) -> None:
        if epoch >= self._pads[arm][0]:
            self._pads[arm] = epoch, pad

    def _note_verdicts(
        self,
        verdicts: Mapping[int, bytes],
        stays: Callable[[bytes, bytes], bool],
        accepted: Sequence[int] = (),
    ) -> None:
        """End a round of which no role knows who left it."""
        active, pads = self._reference.totals.active.tolist(), self._pads
        leaving = frozenset(
            a for a in active if a in verdicts and not stays(verdicts[a], pads[a][1])
        )
        dropped = [arm for arm in active if arm not in verdicts]
        self._round_ended(leaving.difference(accepted), dropped, accepted)

    def _accuse(self, liars: Iterable[str]) -> None:
        self._reference.liars.update(liars)

    def _choose(self, *channels: int) -> None:
        left = self._reference.selected
        if sorted(channels) != sorted(left) and not self.ended.triggered:
            self._mismatch("chose", channels, left)
        if not channels:
            self._give_up("the protocol rejected every channel")
        self._end(channels, None)

    def _give_up(self, reason: str) -> None:
        self.fail(Cause.WRONG_SHARES if self._has_liars else Cause.GAVE_UP, reason)

    def fail(self, cause: Cause, reason: str) -> None:
        self._end((), self._reference.failure(cause, reason))

    @property
    def _has_liars(self) -> bool:
        return any(node.tamper for node in self.network.nodes.values())

    def _mismatch(self, verb: str, decided: Sequence[int], expected: Sequence[int]) -> None:
        self._reference.matches_plain = False
        if self._episode.protocol.differs_from_plain:
            return
        name = self._episode.names.__getitem__
        theirs, ours = (listing(map(name, arms)) or "none" for arms in (decided, expected))
        difference = f"it {verb} {theirs}, where the plain algorithm has {ours}"
        if not self._has_liars:
            raise self._reference.wrong_decision(difference)
        self.fail(Cause.WRONG_SHARES, f"a wrong decision, from wrong shares: {difference}")

    def _add_reading(
        self, user: str, sensor: int, round_index: int, count: int, total: int, turns: int
    ) -> None:
        reference = self._reference
        reference.pulls += count
        self._sensing_s[user] += count * self._slot
        if round_index == reference.round_index:
            self._readings[sensor] += total
            if not self._sensed:
                self._sensed = True
                reference.count_sensing(count, turns)
                self._check_count(count)
        if observer := self._episode.observer:
            channel = self._episode.names[self._episode.scenario.plan.assignment.channel_of[sensor]]
            observer.on_reading(
                Reading(self._clock.elapsed, round_index, user, channel, count, total)
            )

    def _check_count(self, count: int) -> None:
        scenario, expected = self._episode.scenario, self._reference.round.readings
        if count != expected and scenario.plan.adaptive:
            raise AlgorithmError(
                f"the algorithm '{scenario.algorithm.type}' asked for {count:,} readings, and for "
                f"{expected:,} when it was checked; it may depend only on its arguments"
            )

    def _note_outage(self, name: str, up: bool) -> None:
        if name in self._radios:
            self._radios[name].note_change()
        if self._episode.observer:
            self._episode.observer.on_outage(self._clock.elapsed, name, up)

    def _end(self, arms: Sequence[int], failure: Failure | None) -> None:
        if self.ended.triggered:
            return
        self._clock.stop()
        self.network.stop()
        costs = [self._cost(name) for name in self.network.nodes]
        energy = networked_energy(self._episode.scenario.energy, self.network, self._sensing_s)
        outcome = self._reference.outcome(self._clock.elapsed, arms, failure, costs, energy)
        self.ended.succeed(outcome)

    def _cost(self, name: str) -> NodeCost:
        node, role = self.network.nodes[name], self.roles[name]
        traffic = node.messages, node.retransmissions, node.bytes
        return NodeCost(name, role_of(name), *traffic, role.compute_s, dict(role.operations))
