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
from specsim.simulation.operation.air import Overheard
from specsim.simulation.operation.band import Band
from specsim.simulation.operation.client import Client
from specsim.simulation.operation.follower import Follower
from specsim.simulation.operation.steady import References, SteadyClient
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
    band, env = Band(world, scenario.use, scenario.slot, follower), world.env
    bill = Bill(scenario.use.networks)
    networks = [
        Operator(band, SecondaryNetwork(world, scenario, protocol, own), bill)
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

    client: Client | SteadyClient
    references: Client | References

    def __init__(self, band: Band, secondary: SecondaryNetwork, bill: Bill) -> None:
        self.log: list[SelectionRecord] = []
        self.slots = self.slots_with_channel = 0
        """From its start to the end."""
        self._band, self._secondary, self._bill = band, secondary, bill
        streams, use = secondary.streams, band.use
        self._start = use.stagger * streams.generator("start").random() if streams.network else 0.0
        self._triggers = Triggers(band, self._start)
        if band.hears:
            secondary.overheard = Overheard(
                band.world.activity, band.air["client"], streams.network
            )
        report = self._triggers.note_frame if use.reselect_on or use.reselect_below else None
        self.client, self.references = (
            (Client(band, secondary, "client", report), Client(band, secondary, "hopping"))
            if use.frame
            else (SteadyClient(band, secondary), References(band, secondary))
        )
        self._place = {name: at for at, name in enumerate(secondary.scenario.spectrum.names)}
        self._selected: Sequence[int] = ()
        self._up = True
        self._holds_since: int | None = None

    def process(self) -> Generator[simpy.Event, Any, Outcome]:
        if self._start:
            yield self._band.world.env.timeout(self._start)
        self.slots = self._band.slots - self._band.now
        self._note_outage(CLIENT, up=True)
        self._secondary.watch_outages(self._note_outage)
        first = yield from self._select("start")
        while trigger := (yield self._triggers.next_selection()):
            yield from self._select(trigger)
        self._count_slots(False)
        return first

    def _select(self, trigger: str) -> Generator[simpy.Event, Any, Outcome]:
        """A failure leaves the client with the channels that it had."""
        band, network = self._band, self._secondary.streams.network
        start, band.selecting[network] = band.world.elapsed, band.now
        if isinstance(self.client, Client):
            self._secondary.barred = frozenset(self.client.barred(band.now))
        outcome = yield from band.follower.select(self._secondary)
        del band.selecting[network]
        self.log.append(SelectionRecord.of(outcome, network + 1, len(self.log) + 1, trigger, start))
        self._bill.add(outcome)
        if outcome.selected:
            self._selected = [self._place[name] for name in outcome.selected]
        self._hand_over()
        return outcome

    def _note_outage(self, name: str, up: bool) -> None:
        if name == CLIENT:
            self._up = up
            self.references.take(list(self._place.values()) if up else ())
            if self.log:
                self._hand_over()

    def _hand_over(self) -> None:
        selected = self._selected if self._up else ()
        self.client.take(selected)
        self._count_slots(bool(selected))

    def _count_slots(self, holds: bool) -> None:
        now = self._band.now
        if self._holds_since is not None:
            self.slots_with_channel += now - self._holds_since
        self._holds_since = now if holds else None


def _usage(band: Band, networks: Sequence[Operator], bill: Bill) -> Usage:
    count, slot, slots = len(networks), band.slot, sum(own.slots for own in networks)
    tallies = [own.client.finish() | own.references.finish() for own in networks]
    log, rules = tuple(record for own in networks for record in own.log), band.use.rules

    def total(name: str, who: str = "client") -> float:
        found: float = sum(getattr(own[who], name) for own in tallies)
        return found

    def each(amount: float) -> float:
        return amount / count if count > 1 else amount

    def steady_only(name: str, who: str) -> float | None:
        return None if band.frame else total(name, who) / slots

    pairs = zip(tallies, networks, strict=True)
    shares = [tally["client"].through / own.slots for tally, own in pairs if own.slots]
    energy = [record.energy_j for record in log if record.energy_j is not None]
    returns = total("returns")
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
        total_energy_j=each(sum(energy)) if energy else None,
        hopping_throughput=total("through", "hopping") / slots,
        hopping_collisions=total("collided", "hopping") / slots,
        oracle_throughput=steady_only("through", "oracle"),
        oracle_collisions=steady_only("collided", "oracle"),
        random_throughput=steady_only("through", "random"),
        random_collisions=steady_only("collided", "random"),
        vacates=each(total("vacates")) if band.frame else None,
        false_vacates=each(total("false_vacates")) if band.frame else None,
        vacate_mean_s=total("vacating") / returns * slot if returns else None,
        vacate_max_s=max(own["client"].slowest for own in tallies) * slot if returns else None,
        late_vacates=each(total("late")) if rules.move_time else None,
        all_barred=total("all_barred") / slots if rules.non_occupancy else None,
        log=log,
        costs=tuple(bill.costs()),
        energy=tuple(bill.energy()),
    )
