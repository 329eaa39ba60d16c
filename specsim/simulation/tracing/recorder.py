"""The observer behind a trace. When a record fills up it gets coarser, and never longer."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from math import inf
from typing import NamedTuple

import numpy as np

from specsim.experiment.scenarios import Selection
from specsim.network.capture import Transmission
from specsim.network.names import role_of
from specsim.simulation.tracing.observer import Observer, Reading

MOST_ARROWS = 5000
MOST_SPELLS = 4000
MOST_SUBJECTS = 500
MOST_STEPS = 2000
MOST_ESTIMATES = 128
MOST_BINS = 256
UNDELIVERED = ("lost", "receiver down")
_FINEST = 1e-3 / 2**10


class PacketRecord(NamedTuple):
    """A `Transmission` without its body."""

    sent_s: float
    ended_s: float
    source: str
    target: str
    kind: str
    attempt: int
    fate: str


class OutageInterval(NamedTuple):
    """An outage of a node, site, link or partition, or several that followed closely."""

    subject: str
    start_s: float
    end_s: float
    down_s: float


def evenly(count: int, most: int) -> list[int]:
    """Indices spread over `range(count)`, with the first and the last."""
    return [round(index) for index in np.linspace(0, count - 1, min(count, most)).tolist()]


class Histogram:
    """Several rows of counts over time."""

    def __init__(self, rows: int) -> None:
        self.width = _FINEST
        self._rows = [[0] * MOST_BINS for _ in range(rows)]
        self._end = 0.0

    def add(self, row: int, time: float) -> None:
        if time > self._end:
            self.reach(time)
        self._rows[row][int(time / self.width)] += 1

    def reach(self, time: float) -> None:
        self._end = max(self._end, time)
        while time / self.width >= MOST_BINS:
            self.width *= 2
            for row in self._rows:
                row[:] = [*map(sum, zip(row[::2], row[1::2], strict=True)), *[0] * (len(row) // 2)]

    def counts(self) -> list[list[int]]:
        return [row[: int(self._end / self.width) + 1] for row in self._rows]


class OutageIntervals:
    def __init__(self) -> None:
        self._by_subject: dict[str, list[OutageInterval]] = {}
        self._count = 0
        self._gap = _FINEST

    def add(self, subject: str, start: float, end: float) -> None:
        if end > start and (subject in self._by_subject or len(self._by_subject) < MOST_SUBJECTS):
            self._by_subject.setdefault(subject, []).append(
                OutageInterval(subject, start, end, end - start)
            )
            self._count += 1
            if self._count > MOST_SPELLS:
                self._coarsen()

    def spells(self) -> list[OutageInterval]:
        return [spell for own in self._by_subject.values() for spell in own]

    def _coarsen(self) -> None:
        """Join the spells that lie within one stretch, so that the time down stays in its place."""
        while self._count > MOST_SPELLS // 2:
            self._gap *= 2
            for own in self._by_subject.values():
                joined = own[:1]
                for spell in own[1:]:
                    last = joined[-1]
                    if spell.end_s - last.start_s <= self._gap:
                        down = last.down_s + spell.down_s
                        joined[-1] = last._replace(end_s=spell.end_s, down_s=down)
                    else:
                        joined.append(spell)
                own[:] = joined
            self._count = sum(map(len, self._by_subject.values()))


class Estimates:
    """Each channel's mean reading after some of the rounds, and after its own last."""

    def __init__(self, scenario: Selection) -> None:
        plan = scenario.plan
        self._rounds = plan.rounds
        self._index = {name: index for index, name in enumerate(scenario.spectrum.names)}
        sensing = [index for index, round_ in enumerate(plan.rounds) if round_.readings]
        self._column = {sensing[at]: n for n, at in enumerate(evenly(len(sensing), MOST_ESTIMATES))}
        self._sums = [(-1, 0, 0)] * plan.channels
        self._points = np.full((plan.channels, len(self._column) + 1, 2), np.nan)

    def add(self, reading: Reading) -> None:
        channel = self._index[reading.channel]
        last_round, total, count = self._sums[channel]
        if reading.round != last_round and self._rounds[reading.round].afresh:
            total = count = 0
        total, count = total + reading.total, count + reading.count
        self._sums[channel] = reading.round, total, count
        columns = [self._column.get(reading.round, -1), -1]
        self._points[channel, columns] = reading.time, total / count

    def of(self, channel: int) -> list[tuple[float, float]]:
        points = self._points[channel]
        return list(dict.fromkeys(map(tuple, points[~np.isnan(points[:, 0])].tolist())))


@dataclass
class Window:
    """One round, from its start to that of the next."""

    index: int
    start: float
    end: float = inf
    arrows: list[PacketRecord] = field(default_factory=list)
    omitted: int = 0
    outages: OutageIntervals = field(default_factory=OutageIntervals)

    def add(self, sent: Transmission) -> None:
        """A body that names its round goes by that, since a round's last messages overlap."""
        own = getattr(sent.body, "round", None)
        if own == self.index or (own is None and self.start <= sent.sent < self.end):
            if len(self.arrows) == MOST_ARROWS:
                self.omitted += 1
                return
            times, ends = (sent.sent, sent.ended), (sent.source, sent.target)
            self.arrows.append(PacketRecord(*times, *ends, sent.kind, sent.attempt, sent.fate))


class Recorder(Observer):
    def __init__(self, scenario: Selection, nodes: Sequence[str], wanted: int | None) -> None:
        self.round_index = -1
        self.estimates = Estimates(scenario)
        self.rejected_at: dict[str, float] = {}
        self.traffic = Histogram(rows=4)
        self.outages = OutageIntervals()
        self._aggregators = {node for node in nodes if role_of(node) == "aggregator"}
        self.aggregators_up = [(0.0, len(self._aggregators))]
        self._down_since: dict[str, float] = {}
        self._wanted = wanted
        self._windows = [Window(0, 0.0)]
        """That of the wanted round or the first, and that of the present one."""

    def on_round_start(self, time: float, round_index: int, active: Sequence[str]) -> None:
        self.round_index = round_index
        if round_index:
            self._end_window(time)
            self._windows = [w for w in self._windows if w.index == (self._wanted or 0)]
            if self._wanted in (None, round_index) or not self._windows:
                self._windows.append(Window(round_index, time))

    def on_reading(self, reading: Reading) -> None:
        self.estimates.add(reading)

    def on_rejection(self, time: float, round_index: int, channel: str) -> None:
        self.rejected_at[channel] = time

    def on_message(self, transmission: Transmission) -> None:
        row = 2 if transmission.acknowledgement else min(transmission.attempt, 1)
        self.traffic.add(row, transmission.sent)
        if transmission.fate in UNDELIVERED:
            self.traffic.add(3, transmission.sent)
        for window in self._windows:
            window.add(transmission)

    def on_outage(self, time: float, name: str, up: bool) -> None:
        if up:
            since, window = self._down_since.pop(name), self._windows[-1]
            self.outages.add(name, since, time)
            if window.end == inf:
                window.outages.add(name, max(since, window.start), time)
        else:
            self._down_since[name] = time
        if name in self._aggregators:
            self._count_aggregator(time, 1 if up else -1)

    def close(self, end: float) -> None:
        self._end_window(end)
        self.traffic.reach(end)
        for name, since in self._down_since.items():
            self.outages.add(name, since, end)

    def window(self, failed: bool) -> Window | None:
        """None if the wanted round never began."""
        if self._wanted is None:
            return self._windows[-1 if failed else 0]
        return next((window for window in self._windows if window.index == self._wanted), None)

    def _end_window(self, time: float) -> None:
        window = self._windows[-1]
        if window.end == inf:
            window.end = time
            for name, since in self._down_since.items():
                window.outages.add(name, max(since, window.start), time)

    def _count_aggregator(self, time: float, change: int) -> None:
        steps = self.aggregators_up
        count = steps[-1][1] + change
        if steps[-1][0] == time:
            steps.pop()
        steps.append((time, count))
        if len(steps) > MOST_STEPS:
            steps[:] = _extremes(steps, time / (MOST_STEPS // 8))


def _extremes(steps: list[tuple[float, int]], width: float) -> list[tuple[float, int]]:
    """Of each stretch of time, the lowest, the highest and the last step: no dip is lost."""
    stretches = defaultdict(list)
    for step in steps:
        stretches[step[0] // width].append(step)
    kept = {steps[0]}
    for own in stretches.values():
        kept |= {min(own, key=lambda step: step[1]), max(own, key=lambda step: step[1]), own[-1]}
    return sorted(kept)
