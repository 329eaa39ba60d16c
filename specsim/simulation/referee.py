"""Follows what the roles of one selection read and decide, wherever they run."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence

import numpy as np

from specsim.bandits.algorithms import AlgorithmError
from specsim.core.errors import listing
from specsim.core.streams import Ints
from specsim.network.names import number_of
from specsim.network.timers import Clock
from specsim.protocols.context import DecisionListener
from specsim.simulation.episode import Episode
from specsim.simulation.fusion import TeamSums
from specsim.simulation.outcome import Cause, Failure, NodeCost, NodeEnergy, Outcome
from specsim.simulation.reference import ReferenceCheck
from specsim.simulation.tracing.observer import Reading


class Referee(ABC):
    """It checks each decision against the plain algorithm, and `ended` fires with the Outcome."""

    def __init__(self, episode: Episode, clock: Clock) -> None:
        scenario, plan = episode.scenario, episode.scenario.plan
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

    @property
    def listener(self) -> DecisionListener:
        return DecisionListener(
            self._round_started,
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
    @abstractmethod
    def _has_liars(self) -> bool: ...

    @abstractmethod
    def _close(self) -> tuple[Sequence[NodeCost], tuple[NodeEnergy, ...]]:
        """Stop the nodes, and say what each has spent."""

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
        for number, name in sorted((number_of(name), name) for name in users):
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

    def add_reading(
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

    def _end(self, arms: Sequence[int], failure: Failure | None) -> None:
        if not self.ended.triggered:
            self._clock.stop()
            spent = self._close()
            self.ended.succeed(self._reference.outcome(self._clock.elapsed, arms, failure, *spent))
