"""What lasts for a whole run, through all its selections."""

import gc
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache, cached_property

import numpy as np
import simpy

from specsim.core.streams import Floats, Streams
from specsim.experiment.scenarios import Selection
from specsim.network.airtime import Airtime, Allowance
from specsim.network.capture import PacketCapture
from specsim.network.delivery.base import Network, NetworkContext
from specsim.network.delivery.host import HostNetwork, Transport
from specsim.network.faults.injector import OutagePlan
from specsim.network.names import USER
from specsim.network.timers import Clock, run_until
from specsim.network.topology.geometric import Geometric
from specsim.protocols.base import Protocol
from specsim.simulation.liars import lies_of
from specsim.simulation.outcome import Outcome
from specsim.spectrum.model import Activity, Spectrum
from specsim.spectrum.space import Scene
from specsim.spectrum.walk import Walk


class World:
    """The time and the primary users, which any number of secondary networks can share.

    It lives in a `host`'s environment, from the host's present time on, or else in one of its own.
    """

    def __init__(
        self,
        spectrum: Spectrum,
        streams: Streams,
        host: simpy.Environment | None = None,
        is_idle: Callable[[str, str], bool] | None = None,
    ) -> None:
        self.env = simpy.Environment(0.0) if host is None else host
        self.hosted = host is not None
        self.is_idle = is_idle
        """A host's own channels, in place of the spectrum. It takes the channel and the user."""
        self.origin = self.env.now
        self._spectrum = spectrum
        self.streams = streams

    @property
    def elapsed(self) -> float:
        return self.env.now - self.origin

    @cached_property
    def activity(self) -> Activity:
        return self._spectrum.unfold(self.streams.lasting)

    def new_clock(self) -> Clock:
        """Timers in the world's time, which can be stopped without stopping any others."""
        return Clock(self.env, self.origin)

    def run(self, until: simpy.Event) -> Outcome:
        """Only the owner of the environment may run it."""
        thresholds = gc.get_threshold()
        gc.set_threshold(200_000)  # scanning messages that are still in use costs a fifth of a run
        try:
            outcome = run_until(self.env, until)
        finally:
            gc.set_threshold(*thresholds)
        assert isinstance(outcome, Outcome)
        return outcome


class SecondaryNetwork:
    """The nodes of one protocol in a world, with their positions, faults and duty-cycle credit."""

    def __init__(
        self,
        world: World,
        scenario: Selection,
        protocol: Protocol,
        streams: Streams,
        transport: Transport | None = None,
    ) -> None:
        self.world, self.scenario, self.protocol = world, scenario, protocol
        self.streams = streams
        """Those of its first selection."""
        self.selections = 0
        """How many it has started."""
        self.lying_users = lies_of(USER, scenario.plan.users, scenario.liars, streams)
        self.overheard: Activity | None = None
        """The channels as its users find them, if they hear other networks."""
        self.barred: frozenset[int] = frozenset()
        """The channels that a regulation keeps out of its next selection."""
        self._transport = transport
        self._allowances: dict[str, Allowance] = {}

    @classmethod
    def alone(cls, scenario: Selection, protocol: Protocol, streams: Streams) -> "SecondaryNetwork":
        """The only network in a new world."""
        return cls(World(scenario.spectrum, streams), scenario, protocol, streams)

    @cached_property
    def nodes(self) -> list[str]:
        return self.protocol.nodes(self.scenario.plan)

    @cached_property
    def scene(self) -> Scene:
        """Its `space`, as it was when the latest selection started."""
        return self.scenario.scene(self.streams)

    def client_rates(self) -> tuple[Floats, Floats]:
        """By channel, the client's chances of detection and of false alarm.

        In `space` they follow from where it stands. Otherwise they are the means of the users'.
        """
        scenario = self.scenario
        if scenario.sensing.detector.needs_space:
            return scenario.sensing.detector.for_slot(scenario.slot).rates_at(self.scene.client_snr)
        detection, false_alarm = scenario.detector_rates(self.streams)
        channels = scenario.plan.channels
        return np.full(channels, detection.mean()), np.full(channels, false_alarm.mean())

    @cached_property
    def _walkers(self) -> list[int]:
        """The users that move. One that is placed on another's site stays there."""
        space, network, users = self.scenario.space, self.scenario.network, self.scenario.plan.users
        if not (space and space.speed):
            return []
        place = network.homes(users) if isinstance(network, Geometric) else {}
        return [number for number, user in enumerate(users) if place.get(user, user) == user]

    @cached_property
    def _walk(self) -> Walk:
        assert self.scenario.space is not None
        return Walk(self.scenario.space, self.scene, self.streams, self._walkers)

    @cached_property
    def outages(self) -> OutagePlan:
        return OutagePlan(self.scenario.outages, self.nodes, self.streams)

    @cached_property
    def costs(self) -> Callable[[str], Mapping[str, float]]:
        """A role's seconds by operation, worked out once for all its nodes."""
        cpu = self.scenario.cpu
        return cache(cpu.costs) if cpu else lambda role: {}

    def begin_selection(self) -> Streams:
        """Bring the users' positions up to date, and give the streams of the new selection."""
        if self._walkers:
            self.scene = self._walk.scene_at(self.world.elapsed)
        earlier, self.selections = self.selections, self.selections + 1
        return replace(self.streams, selection=earlier) if earlier else self.streams

    def connect(
        self, clock: Clock, streams: Streams, capture: PacketCapture | None = None
    ) -> Network:
        """The nodes and links, with nothing queued and no outage applied yet."""
        scenario, transport = self.scenario, self._transport
        airtime = Airtime() if scenario.energy and transport is None else None
        moved = {scenario.plan.users[at]: tuple(self.scene.radios[at]) for at in self._walkers}
        steady = not (scenario.outages or self.world.hosted)  # a host may `take_down` at any time
        context = NetworkContext(
            clock,
            self.nodes,
            streams,
            scenario.patience,
            capture,
            airtime,
            self._allowances,
            moved,
            steady,
        )
        if transport is None:
            return scenario.network.connect(context, scenario.outages)
        return HostNetwork(context, scenario.topology.header, transport)

    def watch_outages(self, watcher: Callable[[str, bool], None]) -> None:
        """Tell it what goes down (False) and comes back (True), between selections too."""
        if self.scenario.outages and self.protocol.networked:
            silent = self.connect(self.world.new_clock(), self.streams)
            silent.watchers.append(watcher)
            self.outages.apply(silent)
