"""A run with no network: the plain algorithm on all the users' readings."""

from collections.abc import Generator, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import simpy

from specsim.core.streams import Ints
from specsim.network.timers import Clock
from specsim.protocols.context import CLIENT
from specsim.protocols.roles import Role
from specsim.simulation.energy import local_energy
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
        self._each = world.scenario.users_per_channel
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
        while len(arms := reference.totals.active) > reference.wanted:
            reference.begin_round(self.now)
            index, count = reference.round_index, reference.round.readings
            channels = arms if self._arm_to_channel is None else self._arm_to_channel[arms]
            if world.is_idle is None:
                readings = world.sensors.of_channels(index, channels, self.now)
                self.now += count * slot
                yield self.now
            else:
                readings = np.zeros(len(channels), np.int64)
                for _ in range(count):
                    self.now += slot
                    yield self.now
                    readings += [self._ask_host(channel) for channel in channels.tolist()]
            if world.noise is not None and count:
                readings = readings + world.noise[index].reshape(-1, self._each).sum(1)[channels]
            if world.observer and count:
                self._report_readings(index, arms, count, readings)
            reference.pulls += count * len(arms) * self._each
            reference.slots += count
            self._compared += len(arms)
            if self._compare_s:
                self.now += self._compare_s * len(arms)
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

    def _ask_host(self, channel: int) -> int:
        users = range(channel * self._each, (channel + 1) * self._each)
        return sum(map(self._world.ask_host, users))

    def _report_readings(self, index: int, arms: Ints, count: int, readings: Ints) -> None:
        """Here the client takes all the readings itself."""
        observer, names = self._world.observer, self._world.names
        assert observer is not None
        taken = Readings(self.now, index, CLIENT, names, arms, count * self._each, readings)
        observer.on_readings(taken)
