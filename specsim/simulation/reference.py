"""The simulator's own account of a run, kept outside the roles."""

from collections.abc import Sequence

from specsim.bandits.totals import Standings
from specsim.core.errors import listing
from specsim.core.streams import Ints
from specsim.simulation.outcome import NodeCost, Outcome, RoundRecord, Status
from specsim.simulation.world import Stage


class Ledger:
    """Runs the plain algorithm on what the users contribute, and writes down each round."""

    def __init__(self, stage: Stage, started: float) -> None:
        self.standings = Standings(stage.scenario.plan.channels)
        self.history: list[RoundRecord] = []
        self.round_index = -1
        self.pulls = 0
        self.slots = 0
        self.matches_plain = True
        self.liars: set[str] = set()
        self._stage = stage
        self._rounds = stage.scenario.plan.rounds
        self._dropped: list[str] = []
        self._started = self._round_started = started
        self._active = 0

    def begin_round(self, now: float) -> None:
        self.round_index += 1
        self._round_started, self._active = now, len(self.standings.active)
        if observer := self._stage.observer:
            active = [self._stage.names[seat] for seat in sorted(self.standings.active)]
            observer.on_round_start(now, self.round_index, active)

    def decide(self, readings: Ints, dropped: Sequence[int] = ()) -> list[int]:
        """What the plain algorithm rejects, given the new readings of each active channel."""
        _, keep, afresh = self._rounds[self.round_index]
        self.standings.add(readings, afresh)
        if dropped:
            self.standings.drop(dropped)
        return self.standings.reject(keep, self._stage.tie_orders[self.round_index])

    def end_round(self, now: float, rejected: Sequence[int], dropped: Sequence[int] = ()) -> None:
        name = self._stage.names.__getitem__
        leaving = tuple(map(name, rejected))
        if dropped:
            self._dropped += map(name, dropped)
            leaving = (*map(name, dropped), *leaving)
        self.history.append(RoundRecord(self._round_started, now, self._active, leaving))
        if observer := self._stage.observer:
            for channel in leaving:
                observer.on_rejection(now, self.round_index, channel)
            observer.on_round_end(self.round_index, self.history[-1])

    def outcome(
        self, now: float, seat: int | None, failure: str, costs: Sequence[NodeCost]
    ) -> Outcome:
        """`seat` is that of the chosen channel, or None after a `failure`."""
        stage, spectrum = self._stage, self._stage.scenario.spectrum
        status: Status = "failed" if seat is None else "degraded" if self._dropped else "ok"
        silence = f"dropped for silence: {listing(self._dropped)}" if self._dropped else ""
        best = correct = regret = None
        if stage.is_idle is None:
            best = spectrum.names[int(spectrum.means.argmax())]
            if seat is not None:
                regret = float(spectrum.means.max() - spectrum.means[stage.channel_at[seat]])
            correct = regret == 0
        return Outcome(
            status=status,
            reason="; ".join(filter(None, [failure, silence])),
            chosen=None if seat is None else stage.names[seat],
            best=best,
            correct=correct,
            regret=regret,
            rejected=tuple(name for record in self.history for name in record.rejected),
            matches_plain=self.matches_plain,
            pulls=self.pulls,
            rounds=len(self.history),
            nodes=len(costs),
            duration_s=now - self._started,
            sensing_s=self.slots * stage.scenario.slot,
            compute_s=sum(cost.compute_s for cost in costs),
            messages=sum(cost.messages for cost in costs),
            retransmissions=sum(cost.retransmissions for cost in costs),
            bytes=sum(cost.bytes for cost in costs),
            liars=tuple(cost.node for cost in costs if cost.node in self.liars),
            history=tuple(self.history),
            costs=tuple(costs),
        )
