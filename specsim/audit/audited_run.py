"""Follows all the selections of one run. Each is attacked and scored, and then let go."""

from collections import deque
from collections.abc import Callable, Generator, Mapping
from dataclasses import replace
from math import exp
from typing import Any

import numpy as np
import simpy

from specsim.audit.attacks.attacker import Attacker
from specsim.audit.attacks.location import Locator, Rivalry
from specsim.audit.coalitions import Coalition
from specsim.audit.radio_map import radio_map, sums_show_location
from specsim.audit.recorded_run import RecordedRun, public_parameters
from specsim.audit.scoring import Errors, Score, checkpoints, location_errors, score
from specsim.audit.views import PublicParameters
from specsim.core.streams import Floats, Streams
from specsim.experiment.scenarios import Selection
from specsim.protocols.base import Protocol
from specsim.simulation.operation import follower
from specsim.simulation.operation.run import operate
from specsim.simulation.outcome import Outcome
from specsim.simulation.run import start_selection
from specsim.simulation.world import SecondaryNetwork
from specsim.spectrum.model import grid_slot

_TIE_BREAK = 1e-10
"""Less than the last digit of `Claims.chosen`."""


class AuditedRun:
    """Making the object simulates the run."""

    def __init__(
        self,
        scenario: Selection,
        protocol: Protocol,
        attackers: Mapping[Coalition, Attacker],
        run: int,
    ) -> None:
        self._scenario, self._attackers = scenario, attackers
        self._public = public = public_parameters(scenario, protocol)
        number = public.user_number
        self._own = {each: {number[name] for name in each if name in number} for each in attackers}
        self._scores: dict[Coalition, list[Score]] = {each: [] for each in attackers}
        self._suspected = {each: np.zeros(public.plan.channels) for each in attackers}
        self._locators: dict[Coalition, Locator] = {}
        self._errors: dict[Coalition, list[Errors]] = {each: [] for each in attackers}
        self._count, self._time = 0, 0.0
        streams = Streams(scenario.seed, run)
        if scenario.use:
            operate(scenario, protocol, streams, recorder := _Recorder(public, self._add))
            recorder.hand_over(keep=0)
        else:
            self._add(RecordedRun.alone(scenario, public, streams))
        self._locate()
        self.scores = {
            each: Score.of_run(self._scores[each], self._errors[each]) for each in attackers
        }

    def positions(self) -> dict[str, object] | None:
        """What a map of the last selection shows, as JSON. None if sums do not show location."""
        if not (self._estimates and self._scenario.space):
            return None
        return {
            "area": self._scenario.space.area,
            "transmitters": self._scene.transmitters.tolist(),
            "users": self._scene.radios.tolist(),
            "estimates": {"+".join(each): own.tolist() for each, own in self._estimates.items()},
        }

    def _add(self, recording: RecordedRun) -> None:
        if self._count in checkpoints(self._count):
            self._locate()
        self._count += 1
        barred = {
            arm for arm, at in enumerate(recording.channel_at) if at in recording.episode.barred
        }
        kept = self._move_on(recording)
        for members, attacker in self._attackers.items():
            claims, suspected = attacker.attack(recording.view(members)), self._suspected[members]
            # Where this selection leaves it in doubt, it names what it has suspected most so far.
            pooled = replace(claims, chosen=claims.chosen + _TIE_BREAK * suspected / self._count)
            suspected += claims.chosen
            self._scores[members].append(score(pooled, recording.truth, self._own[members]))
            if self._locators:
                self._locators[members].add(claims.sums, claims.places, barred, kept)
        recording.release()

    def _move_on(self, recording: RecordedRun) -> float:
        """It returns the weight that earlier evidence keeps, which fades as shadowing does."""
        space, scene = self._scenario.space, recording.episode.scene
        if not (space and scene and sums_show_location(self._scenario)):
            return 1
        if not self._locators:
            known = radio_map(self._scenario, scene, recording.channel_at)
            rivalry = Rivalry(self._public, known)
            self._locators = {
                each: Locator(self._public, known, rivalry) for each in self._attackers
            }
            self._guess = known.prior
        walked = space.speed * (recording.start - self._time)
        self._scene, self._time = scene, recording.start
        return exp(-walked / space.decorrelation)

    def _locate(self) -> None:
        self._estimates: dict[Coalition, Floats] = {}
        for members, locator in self._locators.items():
            self._estimates[members] = found = locator.estimates()
            errors = location_errors(found, self._guess, self._scene.radios, self._own[members])
            self._errors[members].append(errors)


class _Recorder(follower.Follower):
    """Records the first network's selections, and what its client transmits on after each."""

    def __init__(self, public: PublicParameters, take: Callable[[RecordedRun], None]) -> None:
        super().__init__()
        self._public, self._take = public, take
        self._ended: deque[tuple[int, RecordedRun]] = deque()
        """Each with the slot from which it holds. A burst is reported late, so they wait here."""

    def select(self, secondary: SecondaryNetwork) -> Generator[simpy.Event, Any, Outcome]:
        if secondary.streams.network:
            return (yield from super().select(secondary))
        recording = RecordedRun(secondary, self._public)
        recording.watch(run := start_selection(recording.episode))
        recording.end((yield from run.process()))
        self._ended.append((grid_slot(secondary.world.elapsed, self._public.slot), recording))
        self.hand_over(keep=3)
        return recording.outcome

    def bursts_of(self, who: str, network: int) -> follower.OnBurst | None:
        return self._on_burst if (who, network) == ("client", 0) else None

    def _on_burst(self, channel: int, start: int, end: int, score: follower.Score) -> None:
        # A client that listens has only an expected number of slots on each channel.
        if sum(score(start, end)) < 0.5:
            return
        for since, recording in reversed(self._ended):
            if since < end and recording.outcome.selected:
                recording.on_air.add(recording.channel_at.index(channel))
            if since <= start:
                break

    def hand_over(self, keep: int) -> None:
        while len(self._ended) > keep:
            self._take(self._ended.popleft()[1])
