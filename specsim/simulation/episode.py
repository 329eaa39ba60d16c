"""One selection as the simulator knows it: the true readings, the noise and the tie orders."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property

import numpy as np

from specsim.bandits.totals import permutations
from specsim.core.errors import InputError
from specsim.core.streams import Floats, Ints, RoundTable
from specsim.simulation.liars import falsified
from specsim.simulation.tracing.observer import Observer
from specsim.simulation.world import SecondaryNetwork
from specsim.spectrum.sensing import Sampler


class Episode:
    """A network's next selection. No role can reach it.

    A protocol numbers channels by arm: its channel i is the one that the i-th team senses.
    """

    def __init__(
        self,
        secondary: SecondaryNetwork,
        observer: Observer | None = None,
        channel_at: Sequence[int] | None = None,
    ) -> None:
        self.secondary, self.world, self.observer = secondary, secondary.world, observer
        self.scenario, self.protocol = secondary.scenario, secondary.protocol
        self.streams = secondary.begin_selection()
        scenario, plan = self.scenario, self.scenario.plan
        self.shuffled = channel_at is not None
        self.channel_at = channel_at or range(plan.channels)
        """The scenario's channel at each arm. By default they are in order."""
        self.names = [scenario.spectrum.names[channel] for channel in self.channel_at]
        """By arm."""
        self.tie_orders = permutations(self.streams, "ties", plan.bounds.rounds, plan.channels)
        self.readings_by_round = scenario.readings_per_round
        """Those of an adaptive algorithm are added as its rounds begin."""
        self.barred = secondary.barred
        """The channels that a regulation keeps out. Their users report no idle reading."""
        self.alters_readings = bool(secondary.lying_users or self.barred or self.protocol.noise)
        moved = plan.assignment.moved(channel_at) if channel_at else plan.assignment
        self.scene = None
        if scenario.space:  # Only the first selection of a run is ever shuffled.
            self.scene = scenario.scene(self.streams, moved) if channel_at else secondary.scene
        self._assignment = plan.assignment if plan.assignment.is_default else moved
        """Who senses which of the scenario's channels. Default teams differ only in name."""

    @cached_property
    def sensor_at(self) -> Sequence[int]:
        """For each sensor of the plan, its number in the `sampler`."""
        if not self.shuffled:
            return range(self._assignment.sensors)
        return [each for at in self.channel_at for each in self._assignment.sensors_of[at]]

    @cached_property
    def sampler(self) -> Sampler:
        scenario, plan = self.scenario, self.scenario.plan
        needs_space = scenario.sensing.detector.needs_space
        return Sampler(
            scenario.spectrum,
            scenario.sensing,
            self.streams,
            self.readings_by_round,
            self._assignment,
            self.secondary.overheard or (None if scenario.spectrum.iid else self.world.activity),
            plan.bounds.rounds if plan.adaptive else None,
            self.scene.snr if self.scene and needs_space else None,
        )

    @cached_property
    def noise(self) -> RoundTable | None:
        """What each sensor adds in a round that takes readings."""
        noise, plan, span = self.protocol.noise, self.scenario.plan, self.scenario.spectrum.span
        if noise is None:
            return None
        sensors, sizes = self._assignment.sensors, [len(team) for team in self._assignment.teams]
        teams = np.repeat(sizes, sizes)

        def draw(generator: np.random.Generator, rounds: range) -> Ints:
            return noise.draw(generator, (len(rounds), sensors), span, teams)

        return RoundTable(self.streams, "noise", plan.bounds.rounds, sensors, draw)

    def means_at(self, time: float) -> Floats:
        """The idle fractions by which a choice is scored. A barred channel's is 0."""
        means = self.scenario.spectrum.means_at(time)
        if not self.barred:
            return means
        return np.where(np.isin(range(len(means)), list(self.barred)), 0, means)

    def reported(self, round_index: int, sensor: int, count: int, total: int, time: float) -> int:
        """What a sensor of the plan contributes, after its user's lies and noise."""
        plan = self.scenario.plan
        if self.barred and self.channel_at[plan.assignment.channel_of[sensor]] in self.barred:
            total = 0
        if lies := self.secondary.lying_users.get(plan.users[plan.assignment.user_of[sensor]]):
            total = falsified(lies, count, total, time)
        if self.noise is not None:
            total += int(self.noise[round_index][self.sensor_at[sensor]])
        return total

    @cached_property
    def ask_host(self) -> Callable[[int], int]:
        """One reading of the host's channels, now, as a sensor of the plan reports it."""
        is_idle, plan, names = self.world.is_idle, self.scenario.plan, self.names
        assert is_idle is not None
        detection, false_alarm = self.scenario.detector_rates(self.streams, self.scene)
        user_of, arm_of = plan.assignment.user_of, plan.assignment.channel_of
        chance = self.streams.generator("detector").random

        def read(sensor: int) -> int:
            name = names[arm_of[sensor]]
            idle = is_idle(name, plan.users[user_of[sensor]])
            if type(idle) is not bool:
                idle = _truth(idle, name)
            return int(chance() >= (false_alarm[sensor] if idle else detection[sensor]))

        return read


def _truth(answer: object, channel: str) -> bool:
    """Python would take a forgotten `return` for busy, and NaN or a generator for idle."""
    with suppress(TypeError, ValueError):  # pandas's NA, or an array
        if answer in (True, False):
            return bool(answer)
    raise InputError(f"`is_idle` returned {answer!r} for '{channel}'; return True or False")
