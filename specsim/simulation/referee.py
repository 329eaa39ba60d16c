"""Follows what the roles of one selection read and decide, wherever they run."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from copy import copy

import numpy as np

from specsim.bandits.algorithms import AlgorithmError
from specsim.core.errors import listing
from specsim.core.streams import Ints
from specsim.network.delivery.base import Network
from specsim.network.names import number_of
from specsim.network.timers import Clock
from specsim.protocols.context import DecisionListener
from specsim.simulation.episode import Episode
from specsim.simulation.fusion import TeamSums
from specsim.simulation.outcome import Cause, Failure, NodeCost, NodeEnergy, Outcome
from specsim.simulation.reference import ReferenceCheck
from specsim.simulation.tracing.observer import Reading

Spent = tuple[Sequence[NodeCost], tuple[NodeEnergy, ...]]


class Referee(ReferenceCheck):
    """It checks each decision against the plain algorithm, and `ended` fires with the Outcome."""

    def __init__(
        self, episode: Episode, clock: Clock, network: Network, close: Callable[[], Spent]
    ) -> None:
        """`close` stops the nodes, and says what each has spent."""
        super().__init__(episode, clock.elapsed)
        plan = episode.scenario.plan
        self.ended, self.network = clock.env.event(), network
        self._clock, self._close, self._slot = clock, close, episode.scenario.slot
        self._readings, self._sensed = [0] * plan.assignment.sensors, False
        self._team_sums = None if plan.compares_totals else TeamSums(plan)
        self._pads: dict[int, tuple[int, bytes]] = defaultdict(lambda: (0, b""))
        self._sensing_s: dict[str, float] = defaultdict(float)

    @property
    def listener(self) -> DecisionListener:
        return DecisionListener(
            self._start_round,
            self._round_ended,
            self._leave_out,
            self._accuse,
            self._choose,
            self._give_up,
            self._note_pad,
            self._note_verdicts,
        )

    def complete(self) -> Outcome:
        """Run the environment until the selection ends. Only its owner may do that."""
        return self._episode.world.run(self.ended)

    @property
    def _has_liars(self) -> bool:
        return any(node.tamper for node in self.network.nodes.values())

    def _start_round(self) -> None:
        if not self.ended.triggered:
            self._readings, self._sensed = [0] * len(self._readings), False
            self.begin_round(self._clock.elapsed)
            if self._team_sums:
                self._team_sums.begin_round(self.round.afresh)

    def _round_ended(
        self, rejected: Collection[int], dropped: Sequence[int], accepted: Sequence[int] = ()
    ) -> None:
        """The plain algorithm goes on from what the protocol decided."""
        totals, ties = self.totals, self._tie_orders[self.round_index]
        totals.add(self._new_sums(), self.round.afresh)
        if isinstance(rejected, frozenset):
            ranking = totals.active[np.lexsort((ties[totals.active], totals.sums))].tolist()
            rejected = [arm for arm in ranking if arm in rejected]
            dropped = sorted(set(dropped).intersection(ranking))
        if dropped:
            totals.drop(dropped)
        rejected, accepted, plain = list(rejected), list(accepted), copy(totals)
        to_reject, to_accept = plain.decide(self.round.keep, ties, self.wanted)
        if (rejected, accepted) == (to_reject, to_accept):
            self.totals = plain
        else:
            totals.drop(rejected + accepted)
        self.end_round(self._clock.elapsed, rejected, dropped, accepted)
        if rejected != to_reject:
            self._mismatch("rejected", rejected, to_reject)
        elif accepted != to_accept and (accepted or len(plain.active)):  # the last need no ranking
            self._mismatch("accepted", accepted, to_accept)

    def _new_sums(self) -> Ints:
        """What this round adds to the sum of each active channel."""
        active = self.totals.active
        if self._team_sums:
            return self._team_sums.changes(self._readings, active.tolist())
        by_team = np.array(self._readings).reshape(self._episode.scenario.plan.channels, -1)
        totals: Ints = by_team.sum(1)[active]
        return totals

    def _leave_out(self, users: Iterable[str]) -> None:
        """A user whose channels are all out is no loss."""
        assert self._team_sums is not None
        assignment = self._episode.scenario.plan.assignment
        active = set(self.totals.active.tolist())
        for number, name in sorted((number_of(name), name) for name in users):
            self._team_sums.leave_out(number - 1)
            if observer := self._observer:
                observer.on_left_out(self._clock.elapsed, self.round_index, name)
            if not active.isdisjoint(assignment.channels_of[number - 1]):
                self.left_out.append(name)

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
        active, pads = self.totals.active.tolist(), self._pads
        leaving = frozenset(
            a for a in active if a in verdicts and not stays(verdicts[a], pads[a][1])
        )
        dropped = [arm for arm in active if arm not in verdicts]
        self._round_ended(leaving.difference(accepted), dropped, accepted)

    def _accuse(self, liars: Iterable[str]) -> None:
        self.liars.update(liars)

    def _choose(self, *channels: int) -> None:
        left = self.selected
        if sorted(channels) != sorted(left) and not self.ended.triggered:
            self._mismatch("chose", channels, left)
        if not channels:
            self._give_up("the protocol rejected every channel")
        self._end(channels, None)

    def _give_up(self, reason: str) -> None:
        self.fail(Cause.WRONG_SHARES if self._has_liars else Cause.GAVE_UP, reason)

    def fail(self, cause: Cause, reason: str) -> None:
        self._end((), self.failure(cause, reason))

    def _mismatch(self, verb: str, decided: Sequence[int], expected: Sequence[int]) -> None:
        self.matches_plain = False
        if self._episode.protocol.differs_from_plain:
            return
        theirs, ours = (listing(map(self._name, arms)) or "none" for arms in (decided, expected))
        difference = f"it {verb} {theirs}, where the plain algorithm has {ours}"
        if not self._has_liars:
            raise self.wrong_decision(difference)
        self.fail(Cause.WRONG_SHARES, f"a wrong decision, from wrong shares: {difference}")

    def add_reading(
        self, user: str, sensor: int, round_index: int, count: int, total: int, turns: int
    ) -> None:
        self.pulls += count
        self._sensing_s[user] += count * self._slot
        if round_index == self.round_index:
            self._readings[sensor] += total
            if not self._sensed:
                self._sensed = True
                self.count_sensing(count, turns)
                self._check_count(count)
        if observer := self._observer:
            channel = self._name(self._episode.scenario.plan.assignment.channel_of[sensor])
            now = self._clock.elapsed
            observer.on_reading(Reading(now, round_index, user, channel, count, total))

    def _check_count(self, count: int) -> None:
        scenario, expected = self._episode.scenario, self.round.readings
        if count != expected and scenario.plan.adaptive:
            raise AlgorithmError(
                f"the algorithm '{scenario.algorithm.type}' asked for {count:,} readings, and for "
                f"{expected:,} when it was checked; it may depend only on its arguments"
            )

    def _end(self, arms: Sequence[int], failure: Failure | None) -> None:
        if not self.ended.triggered:
            self._clock.stop()
            spent = self._close()
            self.ended.succeed(self.outcome(self._clock.elapsed, arms, failure, *spent))
