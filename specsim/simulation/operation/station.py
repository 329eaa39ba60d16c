"""Puts a network's client, and the references beside it, to work in the world's time."""

from abc import ABC, abstractmethod
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Generator, Sequence
from functools import cache, partial
from math import inf

import numpy as np

from specsim.core.streams import one_by_one
from specsim.experiment.features.use import Use
from specsim.experiment.scenarios import Selection
from specsim.simulation.operation.agenda import Agenda
from specsim.simulation.operation.air import Air, Overheard, PrimaryUser
from specsim.simulation.operation.client import Bars, Client, Timing
from specsim.simulation.operation.follower import Follower
from specsim.simulation.operation.steady import Listening, SteadyClient, periods
from specsim.simulation.operation.transceiver import Errors, OnBurst, Tally, Transceiver
from specsim.simulation.operation.triggers import Triggers
from specsim.simulation.world import SecondaryNetwork, World
from specsim.spectrum.model import grid_slot


class Band:
    """What the networks of an operation share. Hopping clients meet only one another."""

    def __init__(self, world: World, scenario: Selection, use: Use) -> None:
        self.world, self.use, self.slot = world, use, scenario.slot
        self.slots = round(use.duration / self.slot)
        self.agenda = Agenda(world, self.slot, self.slots)
        self.selecting: dict[int, int] = {}
        """The slot in which each selection that is under way began, by network and oldest first."""
        self._longest_burst = round(((use.frame or 0) + use.rules.closing_time) / self.slot) + 2
        primary = cache(lambda channel: PrimaryUser(world.activity, channel, self.slot, self.slots))
        self.hears = bool(use.coexistence and use.coexistence.hear and use.networks > 1)
        self.air = Air(primary, partial(self._horizon, self.selecting if self.hears else {}))
        self.hopping_air = Air(primary, partial(self._horizon, {}))

    @property
    def now(self) -> int:
        """The first slot whose middle is still to come."""
        return min(grid_slot(self.world.elapsed, self.slot), self.slots)

    def _horizon(self, listening_since: dict[int, int]) -> int:
        return next(iter(listening_since.values()), self.agenda.slot) - self._longest_burst


class Station(ABC):
    tally: Tally
    all_barred = 0
    """In how many slots the regulation barred every channel."""

    @abstractmethod
    def take(self, selected: Sequence[int]) -> None:
        """The client has these channels from now on. It has none while it is down."""

    @abstractmethod
    def set_running(self, running: bool) -> None:
        """The network has started or come back, or else its client has gone down."""

    def barred(self) -> frozenset[int]:
        return frozenset()

    @abstractmethod
    def finish(self) -> dict[str, Sequence[float]]:
        """For each reference, the slots that got through and that collided."""


class SteadyStation(Station):
    def __init__(self, band: Band, secondary: SecondaryNetwork, follower: Follower) -> None:
        self._band, self._secondary, self._follower = band, secondary, follower
        listening = None
        if band.use.listen:
            detection, false_alarm = secondary.client_rates()
            listening = Listening(1 - false_alarm, 1 - detection, secondary.scenario.choose)
        on_burst = partial(follower.on_burst, 0) if follower.follows_bursts else None
        self._client = SteadyClient(band.world.activity, band.slot, listening, on_burst)
        self.tally = self._client.tally
        self._running_from: dict[int, bool] = {}

    def take(self, selected: Sequence[int]) -> None:
        self._client.take(selected, self._band.now)

    def set_running(self, running: bool) -> None:
        self._running_from[self._band.now] = running

    def finish(self) -> dict[str, Sequence[float]]:
        band, follower, totals = self._band, self._follower, np.zeros((3, 2))
        self._client.take((), band.slots)
        rng = self._secondary.streams.generator("orders")
        period = (band.use.reselect_every or band.use.duration) / band.slot
        cuts, running = sorted({*follower.edges, *self._running_from}), False
        for start, end in periods(band.slots, period):
            edges = [start, *cuts[bisect_right(cuts, start) : bisect_left(cuts, end)], end]
            for first, outcomes in zip(edges, self._client.references(edges, rng)):  # noqa: B905
                running = self._running_from.get(first, running)
                outcomes[-1] *= running  # the hopping client is down whenever ours is
                totals += outcomes
                follower.on_references(first, outcomes)
        return dict(zip(("oracle", "random", "hopping"), totals.tolist(), strict=True))


class FramedStation(Station):
    def __init__(
        self, band: Band, secondary: SecondaryNetwork, follower: Follower, triggers: Triggers
    ) -> None:
        self._band, self._secondary, self._triggers = band, secondary, triggers
        use, network, rivals = band.use, secondary.streams.network, band.use.coexistence
        if band.hears:
            secondary.overheard = Overheard(band.world.activity, band.air, network)
        own, hopping = (
            partial(call, network) if follower.follows_bursts else None
            for call in (follower.on_burst, follower.on_hopping)
        )
        sticky = bool(rivals and rivals.pick == "sticky")
        report = self._report if use.reselect_on or use.reselect_below else None
        self._own = _Driver(band, self._client("client", band.air, own, sticky, report))
        self._hopping = _Driver(band, self._client("hopping", band.hopping_air, hopping, True))
        self.tally = self._own.client.radio.tally

    def take(self, selected: Sequence[int]) -> None:
        self._own.take(selected)

    def set_running(self, running: bool) -> None:
        self._hopping.take(range(self._band.world.activity.channels) if running else ())

    def barred(self) -> frozenset[int]:
        return frozenset(self._own.client.bars.at(self._band.now))

    def finish(self) -> dict[str, Sequence[float]]:
        for driver in (self._own, self._hopping):
            driver.client.radio.stop(self._band.slots)
        self.all_barred = self._own.client.bars.all_barred
        hopping = self._hopping.client.radio.tally
        return {"hopping": (hopping.through, hopping.collided)}

    def _report(self, now: int, vacated: bool, stranded: bool) -> None:
        slot = self._band.slot
        self._triggers.note_frame(now * slot, self.tally.through * slot, vacated, stranded)

    def _client(
        self,
        name: str,
        air: Air,
        on_burst: OnBurst | None,
        sticky: bool,
        report: Callable[[int, bool, bool], None] | None = None,
    ) -> Client:
        band, streams, scenario = self._band, self._secondary.streams, self._secondary.scenario
        luck, rules = one_by_one(streams.generator("frames", name).random).__next__, band.use.rules
        detection, false_alarm = (rates.tolist() for rates in self._secondary.client_rates())
        errs = not rules.heartbeat and (min(detection) < 1 or max(false_alarm) > 0)
        move_time = round(rules.move_time / band.slot, 6) if rules.move_time else inf
        detector = Errors(luck, (detection, false_alarm)) if errs else None
        radio = Transceiver(
            air, streams.network, band.slots, detector, band.hears, move_time, on_burst
        )
        timing = Timing.of(band.use, band.slot, scenario.sensing.retune)
        bars = Bars(len(detection), band.slots)
        return Client(radio, timing, bars, luck if sticky else None, report)


class _Driver:
    """Runs a client's cycle from when it is first given channels."""

    def __init__(self, band: Band, client: Client) -> None:
        self.client, self._band = client, band
        self._cycle: Generator[int, None, None] | None = None

    def take(self, selected: Sequence[int]) -> None:
        now = self._band.now
        if now < self._band.slots and (self.client.take(selected, now) or self._cycle is None):
            if self._cycle:
                self._cycle.close()
            self._cycle = self.client.cycle(now)
            self._band.agenda.add(self._cycle)
