"""The simulator's own account of a run, kept outside the roles."""

from collections.abc import Sequence

import numpy as np

from specsim.bandits.algorithms import Round, Rule
from specsim.bandits.totals import ArmTotals
from specsim.core.errors import listing
from specsim.core.streams import Floats
from specsim.simulation.episode import Episode
from specsim.simulation.outcome import (
    Cause,
    Failure,
    NodeCost,
    NodeEnergy,
    Outcome,
    RoundRecord,
    Status,
)

_ROUNDING = 1e-9  # 0.9 - 0.899 is more than 0.001 in floats


class WrongDecisionError(AssertionError):
    """A protocol decided otherwise than the plain algorithm, and nobody lied: it has a bug."""


def score(
    means: Floats, channels: list[int], choose: int, tolerance: float
) -> tuple[bool, float | None]:
    """Whether the choice of these channels is correct, and its regret for each channel."""
    if not channels:
        return False, None
    best, chosen = np.sort(means)[::-1], np.sort(means[channels])[::-1]
    shortfall = float(best[choose - 1] - chosen[-1])
    correct = len(channels) == choose and shortfall <= tolerance * (1 + _ROUNDING)
    return correct, float((best[: len(channels)] - chosen).sum()) / len(channels)


class ReferenceCheck:
    """Runs the plain algorithm on what the users contribute, and writes down each round."""

    round: Round

    def __init__(self, episode: Episode, started: float) -> None:
        plan = episode.scenario.plan
        self.totals = ArmTotals(plan.channels)
        self.accepted: list[int] = []
        self.wanted = plan.choose
        self.history: list[RoundRecord] = []
        self.round_index = -1
        self.pulls = 0
        self.slots = self.retunes = 0
        self.left_out: list[str] = []
        """The silent users without which their channels went on."""
        self.matches_plain = True
        self.liars: set[str] = set()
        self._episode = episode
        self._tie_orders, self._observer = episode.tie_orders, episode.observer
        self._name = episode.names.__getitem__
        self._selector, self._adaptive = plan.selector(), plan.adaptive is not None
        self._dropped: list[str] = []
        self._started = self._round_started = started
        self._active = 0

    @property
    def selected(self) -> list[int]:
        """The choice, once no more channels are active than are wanted."""
        return [*self.accepted, *self.totals.active.tolist()]

    def begin_round(self, now: float) -> None:
        self.round_index += 1
        self._round_started, self._active = now, len(self.totals.active)
        self.round = self._selector.next_round(self._active, self.wanted)
        if self._adaptive:
            self._episode.readings_by_round.append(self.round.readings)
        if observer := self._observer:
            active = list(map(self._name, np.sort(self.totals.active).tolist()))
            observer.on_round_start(now, self.round_index, active)
            observer.on_round_planned(self.round_index, self.round)

    def count_sensing(self, readings: int, turns: int) -> None:
        """The time that a round's sensing takes is that of its busiest user."""
        self.slots += readings * turns
        self.retunes += turns - 1

    def end_round(
        self, now: float, rejected: Sequence[int], dropped: Sequence[int], accepted: Sequence[int]
    ) -> None:
        if accepted:
            self.accepted += accepted
            self.wanted -= len(accepted)
        leaving = tuple(map(self._name, rejected))
        if dropped:
            self._dropped += map(self._name, dropped)
            leaving = (*map(self._name, dropped), *leaving)
        self.history.append(RoundRecord(self._round_started, now, self._active, leaving))
        if observer := self._observer:
            for channel in leaving:
                observer.on_rejection(now, self.round_index, channel)
            observer.on_round_end(self.round_index, self.history[-1])

    def failure(self, cause: Cause, reason: str) -> Failure:
        return Failure(cause, f"round {max(0, self.round_index) + 1}: {reason}")

    def wrong_decision(self, difference: str) -> WrongDecisionError:
        streams = self._episode.streams
        where = f"seed {streams.seed}, run {streams.run}, round {self.round_index + 1}"
        return WrongDecisionError(f"{self._episode.protocol.label} ({where}): {difference}")

    def outcome(
        self,
        now: float,
        arms: Sequence[int],
        failure: Failure | None,
        costs: Sequence[NodeCost],
        energy: tuple[NodeEnergy, ...] = (),
    ) -> Outcome:
        """`arms` are those of the chosen channels. There are none after a `failure`."""
        episode, scenario = self._episode, self._episode.scenario
        losses = {"went on without": self.left_out, "dropped for silence": self._dropped}
        silence = "; ".join(f"{loss}: {listing(names)}" for loss, names in losses.items() if names)
        status: Status = "failed" if failure else "degraded" if silence else "ok"
        cause, reason = failure or (Cause.SILENT_USER if silence else "", "")
        best = correct = regret = None
        if episode.world.is_idle is None:
            means = episode.means_at(now)
            best = scenario.spectrum.names[int(means.argmax())]
            channels = [episode.channel_at[arm] for arm in arms]
            correct, regret = score(means, channels, scenario.plan.choose, scenario.shortfall)
        selected = tuple(episode.names[arm] for arm in arms)
        confident = None
        if scenario.algorithm.states_confidence:
            confident = status == "ok" and self.matches_plain and isinstance(self.round.keep, Rule)
        return Outcome(
            status=status,
            reason="; ".join(filter(None, [reason, silence])),
            cause=str(cause),
            chosen=selected[0] if selected else None,
            selected=selected,
            confident=confident,
            best=best,
            correct=correct,
            regret=regret,
            rejected=tuple([name for record in self.history for name in record.rejected]),
            matches_plain=self.matches_plain,
            pulls=self.pulls,
            rounds=len(self.history),
            nodes=len(costs),
            duration_s=now - self._started,
            sensing_s=self.slots * scenario.slot + self.retunes * scenario.sensing.retune,
            compute_s=sum(cost.compute_s for cost in costs),
            messages=sum(cost.messages for cost in costs),
            retransmissions=sum(cost.retransmissions for cost in costs),
            bytes=sum(cost.bytes for cost in costs),
            liars=tuple(cost.node for cost in costs if cost.node in self.liars),
            history=tuple(self.history),
            costs=tuple(costs),
            energy=energy,
        )
