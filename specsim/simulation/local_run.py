"""A run with no network: the plain algorithm on all the users' readings."""

from collections.abc import Generator, Iterator, Mapping, Sequence
from dataclasses import replace
from operator import add
from typing import Any

import numpy as np
import simpy

from specsim.core.streams import Ints
from specsim.network.names import CLIENT
from specsim.network.timers import Clock
from specsim.protocols.roles import Role
from specsim.simulation.energy import local_energy
from specsim.simulation.fusion import TeamSums
from specsim.simulation.outcome import Cause, Failure, NodeCost, Outcome
from specsim.simulation.reference import ReferenceCheck
from specsim.simulation.tracing.observer import Readings
from specsim.simulation.world import World


class LocalRun:
    """It needs no SimPy environment, unless a host waits for it."""

    def __init__(self, world: World, start: float = 0.0) -> None:
        self.roles: Mapping[str, Role] = {}
        self.now = start
        self._clock: Clock | None = None
        self._world = world
        self._reference = ReferenceCheck(world, start)
        plan = world.scenario.plan
        self._each, self._noise = plan.users_per_channel, world.noise
        all_at_once = plan.compares_totals and not (plan.assignment.in_turn or world.lying_users)
        self._team_sums = None if all_at_once and world.is_idle is None else TeamSums(plan)
        self._arm_to_channel = (
            None if world.arm_to_channel is None else np.array(world.arm_to_channel)
        )
        self._compare_s = world.costs(CLIENT).get("compare", 0.0)
        self._compared = 0

    def complete(self) -> Outcome:
        for _ in self._steps():
            pass
        return self._outcome()

    def process(self, env: simpy.Environment) -> Generator[simpy.Event, Any, Outcome]:
        """The selection as a process of a host's environment."""
        self._clock = clock = Clock(env)
        for time in self._steps():
            due = env.event()
            clock.at(clock.origin + time, due.succeed)
            yield due
        return self._outcome()

    def abort(self, reason: str) -> Outcome:
        if self._clock:
            self._clock.stop()
            self.now = self._clock.elapsed
        return self._outcome(Failure(Cause.INTERRUPTED, reason))

    def _steps(self) -> Iterator[float]:
        """It yields each time at which it next has something to do."""
        world, reference, slot = self._world, self._reference, self._world.scenario.slot
        while (active := len(arms := reference.totals.active)) > reference.wanted:
            reference.begin_round(self.now)
            index, count = reference.round_index, reference.round.readings
            if self._team_sums:
                readings = yield from self._sense_one_by_one(self._team_sums, arms)
            else:
                readings = self._sense_all_at_once(index, arms, count)
                self.now += count * slot
                yield self.now
                if world.observer and count:
                    self._report_readings(arms, count * self._each, readings)
                reference.pulls += count * active * self._each
                reference.slots += count
            self._compared += active
            if self._compare_s:
                self.now += self._compare_s * active
                yield self.now
            rejected, accepted = reference.decide(readings)
            reference.end_round(self.now, rejected, (), accepted)

    def _outcome(self, failure: Failure | None = None) -> Outcome:
        compute_s = self._compared * self._compare_s
        cost = NodeCost(CLIENT, CLIENT, 0, 0, 0, compute_s, {"compare": self._compared})
        arms = [] if failure else self._reference.selected
        outcome = self._reference.outcome(self.now, arms, failure, [cost])
        scenario = self._world.scenario
        if energy := local_energy(scenario.energy, outcome.pulls * scenario.slot):
            outcome = replace(outcome, energy=energy)
        return outcome

    def _sense_all_at_once(self, index: int, arms: Ints, count: int) -> Ints:
        channels = arms if self._arm_to_channel is None else self._arm_to_channel[arms]
        readings = self._world.sensors.of_channels(index, channels, self.now)
        if self._noise is not None and count:
            readings = readings + self._noise[index].reshape(-1, self._each).sum(1)[channels]
        return readings

    def _sense_one_by_one(self, team_sums: TeamSums, arms: Ints) -> Generator[float, None, Ints]:
        """The general way, which follows each sensor. It returns what the arms' sums gain."""
        world, reference, radios = self._world, self._reference, self._world.scenario.who_senses
        index, (count, _, afresh) = reference.round_index, reference.round
        readings = [0] * radios.sensors
        if count:
            turns = self._turns(arms.tolist())
            for turn, sensors in enumerate(turns):
                self.now += world.scenario.sensing.retune if turn else 0
                totals = yield from self._take_turn(sensors, count)
                for sensor, total in zip(sensors, totals, strict=True):
                    readings[sensor] = world.reported(index, sensor, count, total, self.now)
                reference.pulls += count * len(sensors)
            reference.count_sensing(count, len(turns))
            if world.observer:
                self._report_by_team_size(arms, count, readings)
        team_sums.begin_round(afresh)
        return team_sums.changes(readings, arms.tolist())

    def _turns(self, arms: list[int]) -> list[list[int]]:
        radios = self._world.scenario.who_senses
        if radios.in_turn:
            return radios.turns(arms)
        return [[sensor for arm in arms for sensor in radios.sensors_of[arm]]]

    def _take_turn(self, sensors: list[int], count: int) -> Generator[float, None, Sequence[int]]:
        world, slot = self._world, self._world.scenario.slot
        if world.is_idle is None:
            index, spans = self._reference.round_index, [(self.now, count)]
            self.now += count * slot
            yield self.now
            return [world.sensors.of_user(index, world.sensor_at[each], spans) for each in sensors]
        totals = [0] * len(sensors)
        for _ in range(count):
            self.now += slot
            yield self.now
            totals = list(map(add, totals, map(world.ask_host, sensors)))
        return totals

    def _report_by_team_size(self, arms: Ints, count: int, readings: list[int]) -> None:
        radios = self._world.scenario.who_senses
        teams = [radios.sensors_of[arm] for arm in arms.tolist()]
        sizes = np.array([len(team) for team in teams])
        totals = np.array([sum(readings[team.start : team.stop]) for team in teams])
        for size in np.unique(sizes).tolist():
            self._report_readings(arms[sizes == size], count * size, totals[sizes == size])

    def _report_readings(self, arms: Ints, count: int, totals: Ints) -> None:
        """Here the client takes all the readings itself."""
        observer, index = self._world.observer, self._reference.round_index
        assert observer is not None
        taken = Readings(self.now, index, CLIENT, self._world.names, arms, count, totals)
        observer.on_readings(taken)
