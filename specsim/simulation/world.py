"""What lasts for a whole run, through all its selections."""

import gc
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache, cached_property

import simpy

from specsim.core.streams import Streams
from specsim.experiment.scenarios import Selection
from specsim.network.airtime import Airtime, Allowance
from specsim.network.capture import PacketCapture
from specsim.network.delivery.base import Network, NetworkContext
from specsim.network.delivery.host import HostNetwork, Transport
from specsim.network.faults.injector import OutagePlan
from specsim.network.names import USER
from specsim.network.timers import Clock
from specsim.protocols.base import Protocol
from specsim.simulation.liars import lies_of
from specsim.simulation.outcome import Outcome
from specsim.spectrum.model import Activity, Spectrum
from specsim.spectrum.space import Scene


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
        self._origin = self.env.now
        self._spectrum = spectrum
        self._streams = streams

    @property
    def elapsed(self) -> float:
        return self.env.now - self._origin

    @cached_property
    def activity(self) -> Activity:
        return self._spectrum.unfold(self._streams.lasting)

    def new_clock(self) -> Clock:
        """Timers in the world's time, which can be stopped without stopping any others."""
        return Clock(self.env, self._origin)

    def run(self, until: simpy.Event) -> Outcome:
        """Only the owner of the environment may run it."""
        thresholds = gc.get_threshold()
        gc.set_threshold(200_000)  # scanning messages that are still in use costs a fifth of a run
        try:
            outcome = self.env.run(until)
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
        return self.scenario.scene(self.streams)

    @cached_property
    def outages(self) -> OutagePlan:
        return OutagePlan(self.scenario.outages, self.nodes, self.streams)

    @cached_property
    def costs(self) -> Callable[[str], Mapping[str, float]]:
        """A role's seconds by operation, worked out once for all its nodes."""
        cpu = self.scenario.cpu
        return cache(cpu.costs) if cpu else lambda role: {}

    def next_streams(self) -> Streams:
        """Those of a selection that starts now."""
        earlier, self.selections = self.selections, self.selections + 1
        first = self.streams
        return replace(first, selection=first.selection + earlier) if earlier else first

    def connect(
        self, clock: Clock, streams: Streams, capture: PacketCapture | None = None
    ) -> Network:
        """The nodes and links, with nothing queued and no outage applied yet."""
        scenario, transport = self.scenario, self._transport
        airtime = Airtime() if scenario.energy and transport is None else None
        context = NetworkContext(
            clock, self.nodes, streams, scenario.patience, capture, airtime, self._allowances
        )
        if transport is None:
            return scenario.network.connect(context, scenario.outages)
        return HostNetwork(context, scenario.topology.header, transport)

    def watch_outages(self, watcher: Callable[[str, bool], None]) -> None:
        """Tell it what goes down (False) and comes back (True), between selections too."""
        if self.scenario.outages and self.protocol.networked:
            silent = self.connect(self.world.new_clock(), self.streams)
            silent.watchers.append(watcher)
            OutagePlan(self.scenario.outages, self.nodes, self.streams).apply(silent)
