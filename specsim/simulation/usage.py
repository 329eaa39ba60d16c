"""What the client gains, and whom it disturbs, by transmitting on its choice."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from math import ceil
from typing import NamedTuple

import numpy as np

from specsim.core.streams import Floats, Ints, Streams
from specsim.experiment.features.use import Use
from specsim.experiment.scenarios import Selection
from specsim.simulation.outcome import Usage, UsageSeries
from specsim.simulation.world import SecondaryNetwork
from specsim.spectrum.model import middles

_BINS = 200
_CELLS_PER_BLOCK = 1 << 20
_NO_CHANNEL = -1
_NEGLIGIBLE = 1e-12


@dataclass
class ClientLog:
    """What happened to the client during `use`."""

    switches: list[tuple[float, Sequence[str]]] = field(default_factory=list)
    """When it took up which channels."""
    down_and_up: list[float] = field(default_factory=list)
    """When it went down and came back, in turn."""
    failures: int = 0


class Access(NamedTuple):
    """In each slot a client tries its channels in turn, and transmits on the first that it takes.

    The methods give two rows, with each slot's chance of getting through and of colliding.
    """

    tries: int
    takes_idle: float
    """The chance that it takes an idle channel when it tries one."""
    takes_busy: float

    def in_order(self, idle: Ints, channels: Ints) -> Floats:
        """`idle` and `channels` have a row for each slot."""
        outcomes, silent = np.zeros((2, len(idle))), np.ones(len(idle))
        for channel in channels.T:
            state, trying = idle[np.arange(len(idle)), channel], silent * (channel != _NO_CHANNEL)
            taking = trying * [state * self.takes_idle, (1 - state) * self.takes_busy]
            outcomes += taking
            silent -= taking.sum(0)
        return outcomes

    def at_random(self, idle: Ints) -> Floats:
        """Channels are drawn without replacement, so only the number that are idle matters."""
        counts, count_of_slot = np.unique(idle.sum(1), return_inverse=True)
        outcomes = np.zeros((2, len(counts)))
        silent = np.ones((1, len(counts)))  # row j: it has passed over j idle channels
        for tried in range(self.tries):
            next_is_idle = (counts - np.arange(tried + 1)[:, None]) / (idle.shape[1] - tried)
            on_idle, on_busy = silent * next_is_idle, silent * (1 - next_is_idle)
            outcomes += [on_idle.sum(0) * self.takes_idle, on_busy.sum(0) * self.takes_busy]
            silent = np.zeros((tried + 2, len(counts)))
            silent[1:] += on_idle * (1 - self.takes_idle)
            silent[:-1] += on_busy * (1 - self.takes_busy)
            if silent.sum() < _NEGLIGIBLE:
                break
        return outcomes[:, count_of_slot]


def access_of(scenario: Selection, streams: Streams) -> Access:
    """A client that listens has the mean rates of the users' detectors."""
    if not (scenario.use and scenario.use.listen):
        return Access(1, 1.0, 1.0)
    detection, false_alarm = scenario.detector_rates(streams)
    return Access(scenario.plan.choose, 1 - false_alarm.mean(), 1 - detection.mean())


def measure_usage(secondary: SecondaryNetwork, use: Use, log: ClientLog) -> Usage:
    scenario, activity, switches = secondary.scenario, secondary.world.activity, log.switches
    slot, names = scenario.slot, scenario.spectrum.names
    access = access_of(scenario, secondary.streams)
    slots = round(use.duration / slot)
    bins = min(_BINS, slots)
    switch_times = np.array([time for time, _ in switches])
    choices = np.full((len(switches) + 1, access.tries), _NO_CHANNEL)
    for row, (_, selected) in zip(choices[1:], switches, strict=True):
        row[: len(selected)] = [names.index(name) for name in selected[: access.tries]]
    sizes, without_channel, totals = np.zeros(bins), 0, np.zeros((3, 2, bins))
    step = max(1, _CELLS_PER_BLOCK // len(names))
    for period in _periods(slots, (use.reselect_every or use.duration) / slot):
        blocks = [period[done : done + step] for done in range(0, len(period), step)]
        table = lru_cache(1)(lambda block: activity.table(block.start * slot, slot, len(block)))
        idle_slots = sum((table(block).sum(0) for block in blocks), np.zeros(len(names)))
        most_idle = np.argsort(-idle_slots, kind="stable")[: access.tries]
        for block in blocks:
            idle, times = table(block), middles(block.start * slot, slot, len(block))
            held = choices[np.searchsorted(switch_times, times)]
            held[np.searchsorted(log.down_and_up, times) % 2 == 1] = _NO_CHANNEL
            without_channel += int((held[:, 0] == _NO_CHANNEL).sum())
            own, oracle = (access.in_order(idle, each) for each in (held, most_idle[None]))
            in_bin = np.arange(block.start, block.stop) * bins // slots
            touched, firsts, counts = np.unique(in_bin, return_index=True, return_counts=True)
            sizes[touched] += counts
            totals[..., touched] += np.add.reduceat(
                [own, oracle, access.at_random(idle)], firsts, 2
            )
    own, oracle, anyone = totals / sizes
    series = UsageSeries(
        edges_s=np.concatenate([[0], np.cumsum(sizes)]) * slot,
        throughput=own[0],
        collisions=own[1],
        oracle_throughput=oracle[0],
        random_throughput=anyone[0],
        switches=tuple((time, selected[0]) for time, selected in switches),
        backups=tuple(tuple(selected[1 : access.tries]) for _, selected in switches),
    )
    own, oracle, anyone = (totals.sum(2) / slots).tolist()
    return Usage(
        throughput=own[0],
        collisions=own[1],
        no_channel_s=without_channel * slot,
        oracle_throughput=oracle[0],
        oracle_collisions=oracle[1],
        random_throughput=anyone[0],
        random_collisions=anyone[1],
        selections=secondary.selections,
        failed_selections=log.failures,
        series=series,
    )


def _periods(slots: int, length: float) -> Iterator[range]:
    """The slots from each scheduled selection to the next."""
    for index in range(ceil(slots / length)):
        yield range(round(index * length), min(slots, round((index + 1) * length)))
