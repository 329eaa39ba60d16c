"""The true world of one selection: the spectrum, the noise and the tie orders."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property

import numpy as np

from specsim.bandits.totals import permutations
from specsim.core.streams import Ints, RoundTable, Streams
from specsim.experiment.scenarios import Selection
from specsim.protocols.base import Protocol
from specsim.simulation.tracing.observer import Observer
from specsim.spectrum.model import Activity
from specsim.spectrum.sensing import Sensors


@dataclass(frozen=True, eq=False)
class World:
    """A protocol numbers channels by arm: its channel i is the one that the i-th users sense."""

    scenario: Selection
    protocol: Protocol
    streams: Streams
    observer: Observer | None = None
    arm_to_channel: Sequence[int] | None = None
    """The scenario's channel at each arm. By default they are in order."""
    activity: Activity | None = None
    """The spectrum of a run that is already under way."""
    is_idle: Callable[[str], bool] | None = None
    """A host's own channels, in place of the scenario's."""
    silent_until: dict[str, float] = field(default_factory=dict)
    """When the duty cycle lets each site transmit again. The selections of a run share it."""

    @cached_property
    def channel_at(self) -> Sequence[int]:
        return self.arm_to_channel or range(self.scenario.plan.channels)

    @cached_property
    def names(self) -> list[str]:
        """By arm."""
        names = self.scenario.spectrum.names
        return [names[channel] for channel in self.channel_at]

    @cached_property
    def tie_orders(self) -> RoundTable:
        plan = self.scenario.plan
        return permutations(self.streams, "ties", plan.bounds.rounds, plan.channels)

    @cached_property
    def readings_by_round(self) -> list[int]:
        """Those of an adaptive algorithm are added as its rounds begin."""
        return self.scenario.readings_per_round

    @cached_property
    def sensors(self) -> Sensors:
        scenario, plan = self.scenario, self.scenario.plan
        return Sensors(
            scenario.spectrum,
            scenario.sensing,
            self.streams,
            self.readings_by_round,
            scenario.users_per_channel,
            self.activity,
            plan.bounds.rounds if plan.adaptive else None,
        )

    @cached_property
    def noise(self) -> RoundTable | None:
        """What each user adds in a round that takes readings."""
        noise, plan, span = self.protocol.noise, self.scenario.plan, self.scenario.spectrum.span
        if noise is None:
            return None
        users = len(plan.users)

        def draw(generator: np.random.Generator, rounds: range) -> Ints:
            return noise.draw(generator, (len(rounds), users), span)

        return RoundTable(self.streams, "noise", plan.bounds.rounds, users, draw)

    @cached_property
    def ask_host(self) -> Callable[[int], int]:
        """One reading of the host's channels, now, as the detector of that user reports it."""
        is_idle, scenario = self.is_idle, self.scenario
        assert is_idle is not None
        detection, false_alarm = scenario.sensing.detector.rates(len(scenario.plan.users))
        chance = self.streams.generator("detector").random

        def read(user: int) -> int:
            idle = is_idle(scenario.spectrum.names[user // scenario.users_per_channel])
            return int(chance() >= (false_alarm[user] if idle else detection[user]))

        return read

    @cached_property
    def costs(self) -> Callable[[str], Mapping[str, float]]:
        """A role's seconds by operation, worked out once for all its nodes."""
        cpu = self.scenario.cpu
        return cache(cpu.costs) if cpu else lambda role: {}
