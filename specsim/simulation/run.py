"""Builds a run of one protocol. Studies, audits, traces and hosts all start here."""

from dataclasses import replace

import simpy

from specsim.core.errors import InputError
from specsim.core.streams import Streams
from specsim.experiment.features.use import Use
from specsim.experiment.scenarios import Selection
from specsim.network.delivery.host import Transport
from specsim.network.faults.injector import OutagePlan
from specsim.network.names import CLIENT
from specsim.network.timers import Clock
from specsim.protocols.base import Protocol
from specsim.simulation.local_run import LocalRun
from specsim.simulation.networked_run import NetworkedRun, connect
from specsim.simulation.outcome import Outcome
from specsim.simulation.tracing.observer import Observer
from specsim.simulation.usage import measure_usage
from specsim.simulation.world import World

Run = LocalRun | NetworkedRun


def build_run(
    world: World,
    start: float = 0.0,
    outages: OutagePlan | None = None,
    *,
    host: simpy.Environment | None = None,
    transport: Transport | None = None,
) -> Run:
    """One selection: from `start` in an environment of its own, or from now in a `host`'s."""
    if not world.protocol.networked:
        return LocalRun(world, start)
    clock = Clock(simpy.Environment(start), origin=0.0) if host is None else Clock(host)
    try:
        return NetworkedRun(world, connect(world, clock, transport), outages)
    except InputError:
        clock.stop()
        raise


def simulate(
    scenario: Selection, protocol: Protocol, run: int, observer: Observer | None = None
) -> Outcome:
    """With `use`, the outcome and what is observed are those of the first selection."""
    world = World(scenario, protocol, Streams(scenario.seed, run), observer)
    if scenario.use is None:
        return build_run(world).complete()
    return _select_and_use(world, scenario.use)


def _select_and_use(world: World, use: Use) -> Outcome:
    """A selection starts on schedule, or when the one before it ends. A failure changes nothing."""
    activity = world.scenario.spectrum.unfold(world.streams)
    world = replace(world, activity=activity)
    outages = _outage_plan(world)
    period = use.reselect_every or use.duration
    first = build_run(world, 0.0, outages).complete()
    outcome, start, selections, failures, switches = first, 0.0, 0, 0, []
    while True:
        end = start + outcome.duration_s
        selections += 1
        if outcome.chosen is None:
            failures += 1
        elif end < use.duration:
            switches.append((end, outcome.selected))
        start = max(end, (int(start / period + 1e-9) + 1) * period)
        if start >= use.duration:
            break
        streams = replace(world.streams, selection=selections)
        later = replace(world, streams=streams, observer=None)
        outcome = build_run(later, start, outages).complete()
    down_and_up = _client_outages(world, use.duration)
    usage = measure_usage(
        world.scenario, world.streams, activity, switches, down_and_up, selections, failures
    )
    return replace(first, usage=usage)


def _outage_plan(world: World) -> OutagePlan:
    nodes = world.protocol.nodes(world.scenario.plan)
    return OutagePlan(world.scenario.outages, nodes, world.streams)


def _client_outages(world: World, duration: float) -> list[float]:
    """When the client goes down and comes back, between selections too."""
    changes: list[float] = []
    if world.scenario.outages and world.protocol.networked:
        clock = Clock(simpy.Environment())
        network = connect(replace(world, observer=None), clock)

        def note(name: str, up: bool) -> None:
            if name == CLIENT:
                changes.append(clock.now)

        network.watchers.append(note)
        _outage_plan(world).apply(network)
        clock.env.run(duration)
    return changes
