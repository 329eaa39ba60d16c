"""A run with no network: the plain algorithm on all the users' readings."""

from collections.abc import Generator, Iterator, Mapping, Sequence
from functools import cached_property
from operator import add
from typing import Any

import numpy as np
import simpy

from specsim.core.streams import Ints
from specsim.network.names import CLIENT
from specsim.network.timers import Clock
from specsim.protocols.roles import Role
from specsim.simulation.energy import local_energy
from specsim.simulation.episode import Episode
from specsim.simulation.fusion import TeamSums
from specsim.simulation.outcome import Cause, Failure, NodeCost, Outcome
from specsim.simulation.reference import ReferenceCheck
from specsim.simulation.tracing.observer import Observer, Readings


class LocalRun:
    """It schedules no event, unless a process waits for it."""

    def __init__(self, episode: Episode) -> None:
        self.roles: Mapping[str, Role] = {}
        self.now = episode.world.elapsed
        self._clock: Clock | None = None
        self._episode = episode
        self._reference = ReferenceCheck(episode, self.now)
        plan, secondary = episode.scenario.plan, episode.secondary
        self._each, self._noise = plan.users_per_channel, episode.noise
        host_senses = episode.world.is_idle is not None
        one_by_one = (
            plan.assignment.in_turn or secondary.lying_users or episode.barred or host_senses
        )
        self._team_sums = TeamSums(plan) if one_by_one or not plan.compares_totals else None
        self._channel_at = np.array(episode.channel_at) if episode.shuffled else None
        self._compare_s = secondary.costs(CLIENT).get("compare", 0.0)
        self._compared = 0

    def complete(self) -> Outcome:
        for _ in self._steps():
            pass
        return self._outcome()

    def process(self) -> Generator[simpy.Event, Any, Outcome]:
        """The selection as a process of its world's environment."""
        world, steps = self._episode.world, self._steps()
        self._clock = clock = world.new_clock()
        # Unless a host or another network can affect the selection, it runs ahead.
        for time in steps if world.hosted or self._episode.secondary.overheard else [max(steps)]:
            yield clock.until(time)
        return self._outcome()

    def abort(self, reason: str) -> Outcome:
        if self._clock:
            self._clock.stop()
            self.now = self._clock.elapsed
        return self._outcome(Failure(Cause.INTERRUPTED, reason))

    def _steps(self) -> Iterator[float]:
        """It yields each time at which it next has something to do."""
        episode, reference, slot = self._episode, self._reference, self._episode.scenario.slot
        totals = reference.totals
        while (active := len(arms := totals.active)) > reference.wanted:
            reference.begin_round(self.now)
            index, (count, keep, afresh) = reference.round_index, reference.round
            if self._team_sums:
                readings = yield from self._sense_one_by_one(self._team_sums, arms)
            else:
                start, self.now = self.now, self.now + count * slot
                yield self.now
                readings = self._sense_all_at_once(index, arms, count, start)
                if episode.observer and count:
                    self._report(episode.observer, arms, count, readings)
                reference.pulls += count * active * self._each
                reference.slots += count
            self._compared += active
            if self._compare_s:
                self.now += self._compare_s * active
                yield self.now
            totals.add(readings, afresh)
            rejected, accepted = totals.decide(keep, episode.tie_orders[index], reference.wanted)
            reference.end_round(self.now, rejected, (), accepted)

    def _outcome(self, failure: Failure | None = None) -> Outcome:
        compute_s = self._compared * self._compare_s
        cost = NodeCost(CLIENT, CLIENT, 0, 0, 0, compute_s, {"compare": self._compared})
        arms = [] if failure else self._reference.selected
        scenario = self._episode.scenario
        energy = local_energy(scenario.energy, self._reference.pulls * scenario.slot)
        return self._reference.outcome(self.now, arms, failure, [cost], energy)

    def _sense_all_at_once(self, index: int, arms: Ints, count: int, start: float) -> Ints:
        channels = arms if self._channel_at is None else self._channel_at[arms]
        readings = self._episode.sampler.of_channels(index, channels, start)
        if self._noise is not None and count:
            readings = readings + self._noise[index].reshape(-1, self._each).sum(1)[channels]
        return readings

    def _sense_one_by_one(self, team_sums: TeamSums, arms: Ints) -> Generator[float, None, Ints]:
        """The general way, which follows each sensor. It returns what the arms' sums gain."""
        episode, reference = self._episode, self._reference
        index, (count, _, afresh) = reference.round_index, reference.round
        assignment = episode.scenario.plan.assignment
        readings = [0] * assignment.sensors
        if count:
            turns = [[sensor for arm in arms.tolist() for sensor in assignment.sensors_of[arm]]]
            if assignment.in_turn:
                turns = assignment.turns(arms.tolist())
            for turn, sensors in enumerate(turns):
                self.now += episode.scenario.sensing.retune if turn else 0
                totals = yield from self._take_turn(sensors, count)
                for sensor, total in zip(sensors, totals, strict=True):
                    if episode.alters_readings:
                        total = episode.reported(index, sensor, count, total, self.now)
                    readings[sensor] = total
                reference.pulls += count * len(sensors)
            reference.count_sensing(count, len(turns))
            if episode.observer:
                by_team = np.add.reduceat(readings, [team.start for team in assignment.sensors_of])
                self._report(episode.observer, arms, count, by_team[arms])
        team_sums.begin_round(afresh)
        return team_sums.changes(readings, arms.tolist())

    def _take_turn(self, sensors: list[int], count: int) -> Generator[float, None, Sequence[int]]:
        episode, slot = self._episode, self._episode.scenario.slot
        if episode.world.is_idle is None:
            index, spans = self._reference.round_index, [(self.now, count)]
            self.now += count * slot
            yield self.now
            read = episode.sampler.of_user
            return [read(index, episode.sensor_at[each], spans) for each in sensors]
        totals = [0] * len(sensors)
        for _ in range(count):
            self.now += slot
            yield self.now
            totals = list(map(add, totals, map(episode.ask_host, sensors)))
        return totals

    def _report(self, observer: Observer, arms: Ints, count: int, totals: Ints) -> None:
        """Here the client takes all the readings itself."""
        index, names = self._reference.round_index, self._episode.names
        counts = count * self._team_sizes[arms]
        observer.on_readings(Readings(self.now, index, CLIENT, names, arms, counts, totals))

    @cached_property
    def _team_sizes(self) -> Ints:
        return np.array([len(team) for team in self._episode.scenario.plan.assignment.teams])
