"""One run of a protocol: a single selection or, with `use`, all the selections of all networks."""

from collections import Counter, defaultdict
from collections.abc import Generator, Iterator, Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any

import numpy as np
import simpy

from specsim.core.streams import Floats, Streams
from specsim.experiment.scenarios import Selection
from specsim.network.names import CLIENT
from specsim.protocols.base import Protocol
from specsim.simulation.episode import Episode
from specsim.simulation.operation.follower import Follower
from specsim.simulation.operation.station import Band, FramedStation, Station, SteadyStation
from specsim.simulation.operation.triggers import Triggers
from specsim.simulation.outcome import NodeCost, NodeEnergy, Outcome, SelectionRecord, Usage
from specsim.simulation.run import start_selection
from specsim.simulation.tracing.observer import Observer
from specsim.simulation.world import SecondaryNetwork, World


def simulate(
    scenario: Selection, protocol: Protocol, run: int, observer: Observer | None = None
) -> Outcome:
    """With `use`, the outcome and what is observed are those of the first selection."""
    streams = Streams(scenario.seed, run)
    if scenario.use:
        return operate(scenario, protocol, streams, Follower(observer))
    secondary = SecondaryNetwork.alone(scenario, protocol, streams)
    return start_selection(Episode(secondary, observer)).complete()


def operate(
    scenario: Selection, protocol: Protocol, streams: Streams, follower: Follower
) -> Outcome:
    """The outcome of the first selection, with the `usage` of the whole time."""
    assert scenario.use is not None
    world = World(scenario.spectrum, streams)
    band, env, bill = Band(world, scenario, scenario.use), world.env, Bill(scenario.use.networks)
    networks = [
        Operator(band, SecondaryNetwork(world, scenario, protocol, own), follower, bill)
        for own in (replace(streams, network=number) for number in range(scenario.use.networks))
    ]

    def whole() -> Generator[simpy.Event, Any, Outcome]:
        processes = [env.process(each.process()) for each in networks]
        firsts = yield env.all_of(processes)
        first: Outcome = firsts[processes[0]]
        return replace(first, usage=_usage(band, networks, bill))

    return world.run(env.process(whole()))


class Bill:
    """What each node has spent on all selections so far, as a mean over the networks."""

    def __init__(self, networks: int) -> None:
        self._networks = networks
        self._costs: dict[tuple[str, str], Floats] = defaultdict(lambda: np.zeros(4))
        self._joules: dict[tuple[str, str], Floats] = defaultdict(lambda: np.zeros(3))
        self._operations: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)

    def add(self, outcome: Outcome) -> None:
        for cost in outcome.costs:
            self._costs[cost[:2]] += cost[2:-1]
            self._operations[cost[:2]].update(cost.operations)
        for spent in outcome.energy:
            self._joules[spent[:2]] += spent[2:]

    def costs(self) -> Iterator[NodeCost]:
        for node, own in self._costs.items():
            operations = {name: n / self._networks for name, n in self._operations[node].items()}
            yield NodeCost._make([*node, *own / self._networks, operations])

    def energy(self) -> Iterator[NodeEnergy]:
        return (NodeEnergy(*node, *own / self._networks) for node, own in self._joules.items())


class Operator:
    """One network in operation. It runs one selection at a time, and hands each to its client."""

    def __init__(
        self, band: Band, secondary: SecondaryNetwork, follower: Follower, bill: Bill
    ) -> None:
        self.log: list[SelectionRecord] = []
        self.slots = self.slots_with_channel = 0
        """From its start to the end."""
        self._band, self._secondary, self._follower, self._bill = band, secondary, follower, bill
        streams, use = secondary.streams, band.use
        self._start = use.stagger * streams.generator("start").random() if streams.network else 0.0
        self._triggers = Triggers(use, band.world, self._start)
        self.station: Station = (
            FramedStation(band, secondary, follower, self._triggers)
            if use.frame
            else SteadyStation(band, secondary, follower)
        )
        self._place = {name: at for at, name in enumerate(secondary.scenario.spectrum.names)}
        self._selected: Sequence[int] = ()
        self._up = True
        self._holds_since: int | None = None

    def process(self) -> Generator[simpy.Event, Any, Outcome]:
        if self._start:
            yield self._band.world.env.timeout(self._start)
        self.slots = self._band.slots - self._band.now
        self.station.set_running(True)
        self._secondary.watch_outages(self._note_outage)
        first = yield from self._select("start")
        while trigger := (yield self._triggers.next_selection()):
            yield from self._select(trigger)
        self._count_slots(False)
        return first

    def _select(self, trigger: str) -> Generator[simpy.Event, Any, Outcome]:
        """A failure leaves the client with the channels that it had."""
        band, secondary, network = self._band, self._secondary, self._secondary.streams.network
        start, band.selecting[network] = band.world.elapsed, band.now
        secondary.barred = self.station.barred()
        episode = self._follower.next_episode(secondary)
        run = start_selection(episode)
        self._follower.on_start(episode, run)
        outcome = yield from run.process()
        del band.selecting[network]
        self.log.append(SelectionRecord.of(outcome, network + 1, len(self.log) + 1, trigger, start))
        self._bill.add(outcome)
        self._follower.on_selection(self.log[-1], episode, run, outcome)
        if outcome.selected:
            self._selected = [self._place[name] for name in outcome.selected]
        self._hand_over()
        return outcome

    def _note_outage(self, name: str, up: bool) -> None:
        if name == CLIENT:
            self._up = up
            self.station.set_running(up)
            if self.log:
                self._hand_over()

    def _hand_over(self) -> None:
        selected = self._selected if self._up else ()
        self.station.take(selected)
        self._count_slots(bool(selected))

    def _count_slots(self, holds: bool) -> None:
        now = self._band.now
        if self._holds_since is not None:
            self.slots_with_channel += now - self._holds_since
        self._holds_since = now if holds else None


def _usage(band: Band, networks: Sequence[Operator], bill: Bill) -> Usage:
    count, slot, slots = len(networks), band.slot, sum(each.slots for each in networks)
    references = [each.station.finish() for each in networks]
    tallies = [each.station.tally for each in networks]
    log = tuple(record for each in networks for record in each.log)

    def total(name: str) -> float:
        found: float = sum(getattr(tally, name) for tally in tallies)
        return found

    def each(amount: float) -> float:
        return amount / count if count > 1 else amount

    more: dict[str, Any] = {
        f"{name}_{column}": sum(own[name][at] for own in references) / slots
        for name in references[0]
        for at, column in enumerate(("throughput", "collisions"))
    }
    if band.use.frame:
        more |= {name: each(total(name)) for name in ("vacates", "false_vacates")}
    if total("returns"):
        more["vacate_mean_s"] = total("vacating") / total("returns") * slot
        more["vacate_max_s"] = max(tally.slowest for tally in tallies) * slot
    if band.use.rules.move_time:
        more["late_vacates"] = each(total("late"))
    if band.use.rules.non_occupancy:
        more["all_barred"] = sum(own.station.all_barred for own in networks) / slots
    if energy := [record.energy_j for record in log if record.energy_j is not None]:
        more["total_energy_j"] = each(sum(energy))
    shares = [own.station.tally.through / own.slots for own in networks if own.slots]
    return Usage(
        throughput=total("through") / slots,
        collisions=total("collided") / slots,
        clashes=total("clashed") / slots,
        no_channel_s=each(slots - sum(own.slots_with_channel for own in networks)) * slot,
        handoffs=each(total("handoffs")),
        fairness=fmean(shares) ** 2 / fmean(it**2 for it in shares) if any(shares) else 1.0,
        selections=each(len(log)),
        failed_selections=each(sum(record.status == "failed" for record in log)),
        correct_selections=fmean(bool(record.correct) for record in log),
        total_messages=each(sum(record.messages for record in log)),
        total_bytes=each(sum(record.bytes for record in log)),
        log=log,
        costs=tuple(bill.costs()),
        energy=tuple(bill.energy()),
        **more,
    )
