"""Starts selections, and runs those of one protocol. Studies, audits and hosts all start here."""

from collections.abc import Generator
from dataclasses import replace
from typing import Any

import simpy

from specsim.core.errors import InputError
from specsim.core.streams import Streams
from specsim.experiment.features.use import Use
from specsim.experiment.scenarios import Selection
from specsim.network.names import CLIENT
from specsim.protocols.base import Protocol
from specsim.simulation.episode import Episode
from specsim.simulation.local_run import LocalRun
from specsim.simulation.networked_run import NetworkedRun
from specsim.simulation.outcome import Outcome
from specsim.simulation.tracing.observer import Observer
from specsim.simulation.usage import ClientLog, measure_usage
from specsim.simulation.world import SecondaryNetwork

Run = LocalRun | NetworkedRun


def start_selection(episode: Episode) -> Run:
    """It starts at the world's present time, and never runs the environment."""
    if not episode.protocol.networked:
        return LocalRun(episode)
    clock = episode.world.new_clock()
    try:
        return NetworkedRun(episode, clock)
    except InputError:
        clock.stop()
        raise


def simulate(
    scenario: Selection, protocol: Protocol, run: int, observer: Observer | None = None
) -> Outcome:
    """With `use`, the outcome and what is observed are those of the first selection."""
    secondary = SecondaryNetwork.alone(scenario, protocol, Streams(scenario.seed, run))
    if scenario.use is None:
        return start_selection(Episode(secondary, observer)).complete()
    world = secondary.world
    return world.run(world.env.process(operate(secondary, scenario.use, observer)))


def operate(
    secondary: SecondaryNetwork, use: Use, observer: Observer | None = None
) -> Generator[simpy.Event, Any, Outcome]:
    """A selection starts on schedule, or when the one before it ends. A failure changes nothing."""
    clock, log = secondary.world.new_clock(), ClientLog()

    def note_outage(name: str, up: bool) -> None:
        if name == CLIENT:
            log.down_and_up.append(clock.elapsed)

    secondary.watch_outages(note_outage)
    period, start = use.reselect_every or use.duration, 0.0
    first = outcome = yield from start_selection(Episode(secondary, observer)).process()
    while True:
        if outcome.chosen is None:
            log.failures += 1
        elif clock.elapsed < use.duration:
            log.switches.append((clock.elapsed, outcome.selected))
        start = max(clock.elapsed, (int(start / period + 1e-9) + 1) * period)
        yield clock.until(min(start, use.duration))
        if start >= use.duration:
            return replace(first, usage=measure_usage(secondary, use, log))
        outcome = yield from start_selection(Episode(secondary)).process()
