"""Records an operation for its time series, in bins whose number does not grow with its length."""

from array import array
from bisect import bisect_right
from collections import Counter, defaultdict
from functools import partial
from itertools import pairwise

import numpy as np

from specsim.core.streams import Floats, Streams
from specsim.experiment.scenarios import Selection
from specsim.simulation.operation.follower import Follower, OnBurst, Score
from specsim.simulation.outcome import Usage
from specsim.simulation.tracing.observer import Observer
from specsim.simulation.tracing.trace import (
    ChannelUse,
    Handoff,
    NetworkUse,
    SelectionSpan,
    UseTrace,
    evenly,
)
from specsim.spectrum.model import grid_slot

MAX_BINS = 600
_FEWEST_BINS = 50
"""Fewer frames than this are split, or they would blur the primary users."""
MAX_CHANNELS = 32
MAX_NETWORKS = 8
MAX_EVENTS = 500
MAX_BACKUPS = 16

Key = tuple[str, int | None, int | None]
"""Who transmitted and, for a client that is shown, its network and its channel."""


class Timeline(Follower):
    def __init__(self, scenario: Selection, observer: Observer | None = None) -> None:
        super().__init__(observer)
        assert scenario.use is not None
        self._scenario, self._use = scenario, scenario.use
        slots = round(self._use.duration / scenario.slot)
        # Bins of whole frames hold equally many readings, wherever the frames start.
        frame = round((self._use.frame or 0) / scenario.slot)
        unit = frame if 0 < frame * _FEWEST_BINS <= slots else 1
        bins = min(MAX_BINS, units := -(-slots // unit))
        self._edges = [-(-index * units // bins) * unit for index in range(bins)] + [slots]
        self._sizes = np.diff(self._edges)
        self._tables: dict[Key, array[float]] = defaultdict(lambda: array("d", [0, 0, 0]) * bins)
        """For each bin, the slots that got through, collided and clashed. NumPy's add slower."""
        self._shown = range(min(self._use.networks, MAX_NETWORKS))
        self._handoff_counts = [[0] * bins for _ in self._shown]
        self._handoffs: list[list[Handoff]] = [[] for _ in self._shown]
        self._last: dict[int, tuple[int, int]] = {}

    def bursts_of(self, who: str, network: int) -> OnBurst:
        if who == "client" and network in self._shown:
            return partial(self._add_shown, network)
        return partial(self._add, self._tables[who, None, None])

    def _add(self, table: "array[float]", channel: int, start: int, end: int, score: Score) -> None:
        index = bisect_right(self._edges, start) - 1
        while start < end:
            stop = end if end < self._edges[index + 1] else self._edges[index + 1]
            through, collided, clashed = score(start, stop)
            table[3 * index] += through
            if collided or clashed:
                table[3 * index + 1] += collided
                table[3 * index + 2] += clashed
            start, index = stop, index + 1

    def _add_shown(self, network: int, channel: int, start: int, end: int, score: Score) -> None:
        self._add(self._tables["client", network, channel], channel, start, end, score)
        left, since = self._last.get(network, (channel, -1))
        if start > since:  # the backups of a client that listens start together
            self._last[network] = channel, start
            if left != channel:
                self._note_handoff(network, start, left, channel)

    def _note_handoff(self, network: int, start: int, left: int, taken: int) -> None:
        self._handoff_counts[network][bisect_right(self._edges, start) - 1] += 1
        if len(handoffs := self._handoffs[network]) <= MAX_EVENTS:
            names = self._scenario.spectrum.names
            handoffs.append(Handoff(start * self._scenario.slot, names[left], names[taken]))

    def trace(self, usage: Usage, streams: Streams) -> UseTrace:
        spectrum, slot, networks = self._scenario.spectrum, self._scenario.slot, self._use.networks
        starts = [[grid_slot(each.start_s, slot)] for each in usage.log if each.selection == 1]
        running = np.diff(np.maximum(self._edges, starts)).sum(0) / self._sizes

        def mean(who: str, column: int = 0) -> list[float]:
            tables = [table for key, table in self._tables.items() if key[0] == who]
            if who != "client" and not tables:
                return []
            return self._fractions(sum(np.array(it[column::3]) for it in tables) / running)

        channels, activity = self._shown_channels(), spectrum.unfold(streams)
        spans = pairwise(self._edges)
        idle = [activity.totals(np.array(channels), a * slot, slot, b - a) for a, b in spans]
        return UseTrace(
            edges_s=[edge * slot for edge in self._edges],
            throughput=mean("client"),
            collisions=mean("client", 1),
            clashes=mean("client", 2),
            oracle_throughput=mean("oracle"),
            random_throughput=mean("random"),
            hopping_throughput=mean("hopping"),
            busy={
                spectrum.names[at]: self._fractions(self._sizes - own)
                for at, own in zip(channels, np.transpose(idle), strict=True)
            },
            network_count=networks,
            running=running.tolist() if networks > 1 else None,
            networks=[self._network(number, usage, channels) for number in self._shown],
        )

    def _network(self, number: int, usage: Usage, channels: list[int]) -> NetworkUse:
        names, handoffs = self._scenario.spectrum.names, self._handoffs[number]
        log = [each for each in usage.log if each.network == number + 1]
        return NetworkUse(
            channels={
                names[at]: ChannelUse(*map(self._fractions, np.reshape(table, (-1, 3)).T))
                for at in channels
                if (table := self._tables.get(("client", number, at)))
            },
            handoff_counts=self._handoff_counts[number],
            handoffs=handoffs if len(handoffs) <= MAX_EVENTS else [],
            selection_count=len(log),
            selections=[
                SelectionSpan(
                    it.start_s, it.end_s, it.trigger, it.status, it.selected[:MAX_BACKUPS]
                )
                for it in map(log.__getitem__, evenly(len(log), MAX_EVENTS))
            ],
        )

    def _shown_channels(self) -> list[int]:
        """Those that were used most, and then the most idle."""
        used: Counter[int | None] = Counter()
        for (_, _, channel), table in self._tables.items():
            used[channel] += round(np.sum(table))
        means = self._scenario.spectrum.means
        return sorted(
            sorted(range(len(means)), key=lambda at: (-used[at], -means[at]))[:MAX_CHANNELS]
        )

    def _fractions(self, slots: Floats) -> list[float]:
        fractions: list[float] = (slots / self._sizes).round(6).tolist()
        return fractions
