"""One run of one protocol, in an environment of its own."""

from dataclasses import replace

import simpy

from specsim.core.streams import Streams
from specsim.experiment.selection import Selection, Use
from specsim.network.faults.injector import OutagePlan
from specsim.network.timers import Clock
from specsim.protocols.base import Protocol
from specsim.protocols.context import CLIENT
from specsim.simulation.local_run import RunInPlace
from specsim.simulation.networked_run import NetworkedRun, connect
from specsim.simulation.outcome import Outcome
from specsim.simulation.tracing.observer import Observer
from specsim.simulation.usage import measure_usage
from specsim.simulation.world import Stage


def simulate(
    scenario: Selection, protocol: Protocol, run: int, observer: Observer | None = None
) -> Outcome:
    """With `use`, the outcome and what is observed are those of the first selection."""
    stage = Stage(scenario, protocol, Streams(scenario.seed, run), observer)
    if scenario.use is None:
        return _select(stage, 0.0, None)
    return _select_and_use(stage, scenario.use)


def _select(stage: Stage, start: float, outages: OutagePlan | None) -> Outcome:
    if not stage.protocol.networked:
        return RunInPlace(stage, start).play()
    clock = Clock(simpy.Environment(start), origin=0.0)
    return NetworkedRun(stage, connect(stage, clock), outages).play()


def _select_and_use(stage: Stage, use: Use) -> Outcome:
    """A selection starts on schedule, or when the one before it ends. A failure changes nothing."""
    activity = stage.scenario.spectrum.unfold(stage.streams)
    stage = replace(stage, activity=activity)
    outages = _outage_plan(stage)
    period = use.reselect_every or use.duration
    first = _select(stage, 0.0, outages)
    outcome, start, selections, failures, switches = first, 0.0, 0, 0, []
    while True:
        end = start + outcome.duration_s
        selections += 1
        if outcome.chosen is None:
            failures += 1
        elif end < use.duration:
            switches.append((end, outcome.chosen))
        start = max(end, (int(start / period + 1e-9) + 1) * period)
        if start >= use.duration:
            break
        streams = replace(stage.streams, selection=selections)
        outcome = _select(replace(stage, streams=streams, observer=None), start, outages)
    silences = _client_outages(stage, use.duration)
    usage = measure_usage(stage.scenario, activity, switches, silences, selections, failures)
    return replace(first, usage=usage)


def _outage_plan(stage: Stage) -> OutagePlan:
    nodes = stage.protocol.nodes(stage.scenario.plan)
    return OutagePlan(stage.scenario.outages, nodes, stage.streams)


def _client_outages(stage: Stage, duration: float) -> list[float]:
    """When the client goes down and comes back, between selections too."""
    changes: list[float] = []
    if stage.scenario.outages and stage.protocol.networked:
        clock = Clock(simpy.Environment())
        network = connect(replace(stage, observer=None), clock)

        def note(name: str, up: bool) -> None:
            if name == CLIENT:
                changes.append(clock.now)

        network.watchers.append(note)
        _outage_plan(stage).play(network)
        clock.env.run(duration)
    return changes
