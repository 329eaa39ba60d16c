"""Records an operation for its time series, in bins whose number does not grow with its length."""

from bisect import bisect_right
from collections import Counter, defaultdict
from itertools import pairwise

import numpy as np

from specsim.core.streams import Floats, Streams
from specsim.experiment.scenarios import Selection
from specsim.simulation.operation.follower import Follower
from specsim.simulation.operation.transceiver import Score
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


class Timeline(Follower):
    follows_bursts = True

    def __init__(self, scenario: Selection, observer: Observer | None = None) -> None:
        super().__init__(observer)
        assert scenario.use is not None
        self._scenario, self._use = scenario, scenario.use
        slots = round(self._use.duration / scenario.slot)
        # Bins of whole frames hold equally many readings, wherever the frames start.
        frame = round((self._use.frame or 0) / scenario.slot)
        unit = frame if 0 < frame * _FEWEST_BINS <= slots else 1
        bins = min(MAX_BINS, units := -(-slots // unit))
        self.edges = [-(-index * units // bins) * unit for index in range(bins)] + [slots]
        self._sizes = np.diff(self.edges)
        # Each array has a row for each bin, with the slots that got through, collided and clashed.
        self._all, self._hopping = np.zeros((2, bins, 3))
        self._sent: list[dict[int, Floats]] = [
            defaultdict(lambda: np.zeros((bins, 3)))
            for _ in range(min(self._use.networks, MAX_NETWORKS))
        ]
        self._references = np.zeros((bins, 3))
        self._handoff_counts = np.zeros((len(self._sent), bins), np.int64)
        self._handoffs: list[list[Handoff]] = [[] for _ in self._sent]
        self._last: dict[int, tuple[int, int]] = {}

    def on_burst(self, network: int, channel: int, start: int, end: int, score: Score) -> None:
        shown = [self._sent[network][channel]] if network < len(self._sent) else []
        self._add([self._all, *shown], start, end, score)
        left, since = self._last.get(network, (channel, -1))
        if shown and start > since:  # the backups of a client that listens start together
            self._last[network] = channel, start
            if left != channel:
                self._note_handoff(network, start, left, channel)

    def on_hopping(self, network: int, channel: int, start: int, end: int, score: Score) -> None:
        self._add([self._hopping], start, end, score)

    def on_references(self, start: int, outcomes: Floats) -> None:
        self._references[self._bin(start)] += outcomes[:, 0]

    def trace(self, usage: Usage, streams: Streams) -> UseTrace:
        use, slot, framed = self._use, self._scenario.slot, self._use.frame is not None
        names, activity = self._scenario.spectrum.names, self._scenario.spectrum.unfold(streams)
        starts = [[grid_slot(each.start_s, slot)] for each in usage.log if each.selection == 1]
        running = np.diff(np.maximum(self.edges, starts)).sum(0) / self._sizes
        through, collided, clashed = self._all.T / running
        oracle, anyone, hopping = self._references.T
        shown, spans = self._shown_channels(), list(pairwise(self.edges))
        idle = [[activity.total(at, a * slot, slot, b - a) for a, b in spans] for at in shown]
        return UseTrace(
            edges_s=[edge * slot for edge in self.edges],
            throughput=self._fractions(through),
            collisions=self._fractions(collided),
            clashes=self._fractions(clashed),
            oracle_throughput=[] if framed else self._fractions(oracle),
            random_throughput=[] if framed else self._fractions(anyone),
            hopping_throughput=self._fractions(hopping + self._hopping[:, 0] / running),
            busy={
                names[at]: self._fractions(self._sizes - own)
                for at, own in zip(shown, np.array(idle), strict=True)
            },
            network_count=use.networks,
            running=running.tolist() if use.networks > 1 else None,
            networks=[self._network(number, usage, shown) for number in range(len(self._sent))],
        )

    def _network(self, number: int, usage: Usage, shown: list[int]) -> NetworkUse:
        names, sent = self._scenario.spectrum.names, self._sent[number]
        log = [each for each in usage.log if each.network == number + 1]
        return NetworkUse(
            channels={
                names[at]: ChannelUse(*map(self._fractions, sent[at].T))
                for at in shown
                if at in sent
            },
            handoff_counts=self._handoff_counts[number].tolist(),
            handoffs=self._handoffs[number],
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
        used: Counter[int] = Counter()
        for sent in self._sent:
            used.update({channel: round(own.sum()) for channel, own in sent.items()})
        means = self._scenario.spectrum.means
        return sorted(
            sorted(range(len(means)), key=lambda at: (-used[at], -means[at]))[:MAX_CHANNELS]
        )

    def _note_handoff(self, network: int, start: int, left: int, taken: int) -> None:
        counts, names = self._handoff_counts[network], self._scenario.spectrum.names
        counts[self._bin(start)] += 1
        if counts.sum() > MAX_EVENTS:
            self._handoffs[network].clear()
        else:
            time = start * self._scenario.slot
            self._handoffs[network].append(Handoff(time, names[left], names[taken]))

    def _add(self, tables: list[Floats], start: int, end: int, score: Score) -> None:
        index = self._bin(start)
        while start < end:
            stop = min(end, self.edges[index + 1])
            outcomes = score(start, stop)
            for table in tables:
                table[index] += outcomes
            start, index = stop, index + 1

    def _bin(self, slot: int) -> int:
        return bisect_right(self.edges, slot) - 1

    def _fractions(self, slots: Floats) -> list[float]:
        fractions: list[float] = (slots / self._sizes).round(6).tolist()
        return fractions
