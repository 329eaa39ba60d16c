"""The simulator's own account of a run, kept outside the roles."""

from collections.abc import Sequence

from specsim.bandits.totals import ArmTotals
from specsim.core.errors import listing
from specsim.core.streams import Ints
from specsim.simulation.outcome import Cause, Failure, NodeCost, Outcome, RoundRecord, Status
from specsim.simulation.world import World


class ReferenceCheck:
    """Runs the plain algorithm on what the users contribute, and writes down each round."""

    def __init__(self, world: World, started: float) -> None:
        self.totals = ArmTotals(world.scenario.plan.channels)
        self.history: list[RoundRecord] = []
        self.round_index = -1
        self.pulls = 0
        self.slots = 0
        self.matches_plain = True
        self.liars: set[str] = set()
        self._world = world
        self._rounds = world.scenario.plan.rounds
        self._dropped: list[str] = []
        self._started = self._round_started = started
        self._active = 0

    def begin_round(self, now: float) -> None:
        self.round_index += 1
        self._round_started, self._active = now, len(self.totals.active)
        if observer := self._world.observer:
            active = [self._world.names[arm] for arm in sorted(self.totals.active)]
            observer.on_round_start(now, self.round_index, active)

    def decide(self, readings: Ints, dropped: Sequence[int] = ()) -> list[int]:
        """What the plain algorithm rejects, given the new readings of each active channel."""
        _, keep, afresh = self._rounds[self.round_index]
        self.totals.add(readings, afresh)
        if dropped:
            self.totals.drop(dropped)
        return self.totals.reject(keep, self._world.tie_orders[self.round_index])

    def end_round(self, now: float, rejected: Sequence[int], dropped: Sequence[int] = ()) -> None:
        name = self._world.names.__getitem__
        leaving = tuple(map(name, rejected))
        if dropped:
            self._dropped += map(name, dropped)
            leaving = (*map(name, dropped), *leaving)
        self.history.append(RoundRecord(self._round_started, now, self._active, leaving))
        if observer := self._world.observer:
            for channel in leaving:
                observer.on_rejection(now, self.round_index, channel)
            observer.on_round_end(self.round_index, self.history[-1])

    def outcome(
        self, now: float, arm: int | None, failure: Failure | None, costs: Sequence[NodeCost]
    ) -> Outcome:
        """`arm` is that of the chosen channel, or None after a `failure`."""
        world, spectrum = self._world, self._world.scenario.spectrum
        status: Status = "failed" if arm is None else "degraded" if self._dropped else "ok"
        silence = f"dropped for silence: {listing(self._dropped)}" if self._dropped else ""
        cause, reason = failure or (Cause.SILENT_USER if silence else "", "")
        best = correct = regret = None
        if world.is_idle is None:
            means = spectrum.means_at(now)
            best = spectrum.names[int(means.argmax())]
            if arm is not None:
                regret = float(means.max() - means[world.channel_at[arm]])
            correct = regret == 0
        return Outcome(
            status=status,
            reason="; ".join(filter(None, [reason, silence])),
            cause=str(cause),
            chosen=None if arm is None else world.names[arm],
            best=best,
            correct=correct,
            regret=regret,
            rejected=tuple(name for record in self.history for name in record.rejected),
            matches_plain=self.matches_plain,
            pulls=self.pulls,
            rounds=len(self.history),
            nodes=len(costs),
            duration_s=now - self._started,
            sensing_s=self.slots * world.scenario.slot,
            compute_s=sum(cost.compute_s for cost in costs),
            messages=sum(cost.messages for cost in costs),
            retransmissions=sum(cost.retransmissions for cost in costs),
            bytes=sum(cost.bytes for cost in costs),
            liars=tuple(cost.node for cost in costs if cost.node in self.liars),
            history=tuple(self.history),
            costs=tuple(costs),
        )
