"""The true world of one selection: the spectrum, the noise and the tie orders."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property

import numpy as np

from specsim.bandits.totals import permutations
from specsim.core.assignment import Assignment
from specsim.core.streams import Ints, RoundTable, Streams
from specsim.experiment.features.liars import Liar
from specsim.experiment.scenarios import Selection
from specsim.network.airtime import Allowance
from specsim.network.names import USER
from specsim.protocols.base import Protocol
from specsim.simulation.liars import falsified, lies_of
from specsim.simulation.tracing.observer import Observer
from specsim.spectrum.model import Activity
from specsim.spectrum.sensing import Sampler


@dataclass(frozen=True, eq=False)
class World:
    """A protocol numbers channels by arm: its channel i is the one that the i-th team senses."""

    scenario: Selection
    protocol: Protocol
    streams: Streams
    observer: Observer | None = None
    arm_to_channel: Sequence[int] | None = None
    """The scenario's channel at each arm. By default they are in order."""
    activity: Activity | None = None
    """The spectrum of a run that is already under way."""
    is_idle: Callable[[str, str], bool] | None = None
    """A host's own channels, in place of the scenario's. It takes the channel and the user."""
    allowances: dict[str, Allowance] = field(default_factory=dict)
    """What each site has used of its duty cycle. The selections of a run share it."""

    @cached_property
    def channel_at(self) -> Sequence[int]:
        return self.arm_to_channel or range(self.scenario.plan.channels)

    @cached_property
    def names(self) -> list[str]:
        """By arm."""
        names = self.scenario.spectrum.names
        return [names[channel] for channel in self.channel_at]

    @cached_property
    def radios(self) -> Assignment:
        """Who senses which of the scenario's channels. Default teams differ only in name."""
        radios = self.scenario.who_senses
        in_order = self.arm_to_channel is None or radios.is_default
        return radios if in_order else radios.moved(self.channel_at)

    @cached_property
    def sensor_at(self) -> Sequence[int]:
        """For each sensor of the plan, its number in `radios`."""
        if self.arm_to_channel is None:
            return range(self.radios.sensors)
        return [sensor for channel in self.channel_at for sensor in self.radios.sensors_of[channel]]

    @cached_property
    def tie_orders(self) -> RoundTable:
        plan = self.scenario.plan
        return permutations(self.streams, "ties", plan.bounds.rounds, plan.channels)

    @cached_property
    def readings_by_round(self) -> list[int]:
        """Those of an adaptive algorithm are added as its rounds begin."""
        return self.scenario.readings_per_round

    @cached_property
    def sensors(self) -> Sampler:
        scenario, plan = self.scenario, self.scenario.plan
        moved = scenario.who_senses.moved(self.channel_at)
        return Sampler(
            scenario.spectrum,
            scenario.sensing,
            self.streams,
            self.readings_by_round,
            self.radios,
            self.activity,
            plan.bounds.rounds if plan.adaptive else None,
            scenario.scene(self.streams).snr_of(moved)
            if scenario.sensing.detector.needs_space
            else None,
        )

    @cached_property
    def noise(self) -> RoundTable | None:
        """What each sensor adds in a round that takes readings."""
        noise, plan, span = self.protocol.noise, self.scenario.plan, self.scenario.spectrum.span
        if noise is None:
            return None
        sensors = self.radios.sensors

        def draw(generator: np.random.Generator, rounds: range) -> Ints:
            return noise.draw(generator, (len(rounds), sensors), span)

        return RoundTable(self.streams, "noise", plan.bounds.rounds, sensors, draw)

    @cached_property
    def lying_users(self) -> dict[str, list[Liar]]:
        return lies_of(USER, self.scenario.plan.users, self.scenario.liars, self.streams)

    @cached_property
    def alters_readings(self) -> bool:
        return bool(self.lying_users) or self.noise is not None

    def reported(self, round_index: int, sensor: int, count: int, total: int, time: float) -> int:
        """What a sensor of the plan contributes, after its user's lies and noise."""
        plan = self.scenario.plan
        if lies := self.lying_users.get(plan.users[plan.assignment.user_of[sensor]]):
            total = falsified(lies, count, total, time)
        if self.noise is not None:
            total += int(self.noise[round_index][self.sensor_at[sensor]])
        return total

    @cached_property
    def ask_host(self) -> Callable[[int], int]:
        """One reading of the host's channels, now, as a sensor of the plan reports it."""
        is_idle, plan, names = self.is_idle, self.scenario.plan, self.names
        assert is_idle is not None
        detection, false_alarm = self.scenario.detector_rates(self.streams)
        user_of, arm_of = plan.assignment.user_of, plan.assignment.channel_of
        chance = self.streams.generator("detector").random

        def read(sensor: int) -> int:
            idle = is_idle(names[arm_of[sensor]], plan.users[user_of[sensor]])
            return int(chance() >= (false_alarm[sensor] if idle else detection[sensor]))

        return read

    @cached_property
    def costs(self) -> Callable[[str], Mapping[str, float]]:
        """A role's seconds by operation, worked out once for all its nodes."""
        cpu = self.scenario.cpu
        return cache(cpu.costs) if cpu else lambda role: {}
