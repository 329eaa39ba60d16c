"""Replays a run and records its trace. A record that fills up gets coarser, and never longer."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from math import inf

import numpy as np
from numpy.typing import ArrayLike

from specsim.bandits.algorithms import Round
from specsim.core.streams import Floats, Ints, Streams
from specsim.experiment.scenarios import Selection
from specsim.network.capture import Transmission
from specsim.network.names import role_of
from specsim.protocols.base import Protocol
from specsim.simulation.operation.run import operate, simulate
from specsim.simulation.outcome import Outcome
from specsim.simulation.tracing.observer import Observer, Reading, Readings
from specsim.simulation.tracing.scene import trace_space
from specsim.simulation.tracing.timeline import Timeline
from specsim.simulation.tracing.trace import (
    MAX_LINKS,
    MAX_SITES,
    UNDELIVERED,
    Aggregators,
    ChannelTrace,
    MapTrace,
    OutageInterval,
    PacketRecord,
    RoundTrace,
    Trace,
    TrafficTrace,
)

MAX_PACKETS = 5000
_BATCH = 2000
MAX_OUTAGES = 4000
MAX_SUBJECTS = 500
_MAX_USERS_TRIED = 8
MAX_STEPS = 2000
MAX_ESTIMATES = 128
MAX_BINS = 256
MAX_CHANNELS = 128
_STATE_BINS = 240
_SAMPLES_PER_BIN = 32
_FINEST = 1e-3 / 2**10


class Histogram:
    """Several rows of counts over time."""

    def __init__(self, rows: int) -> None:
        self.width, self._end = _FINEST, 0.0
        self._counts = np.zeros((rows, MAX_BINS), np.int64)

    def add(self, rows: Sequence[int], times: Sequence[float], now: float) -> None:
        self._end = max([self._end, now, *times])
        while self._end / self.width >= MAX_BINS:
            self.width *= 2
            pairs = self._counts[:, ::2] + self._counts[:, 1::2]
            self._counts = np.hstack([pairs, np.zeros_like(pairs)])
        np.add.at(self._counts, (np.array(rows, int), np.divide(times, self.width).astype(int)), 1)

    def counts(self) -> list[list[int]]:
        counts: list[list[int]] = self._counts[:, : int(self._end / self.width) + 1].tolist()
        return counts


class OutageIntervals:
    def __init__(self) -> None:
        self._by_subject: dict[str, list[OutageInterval]] = {}
        self._count = 0
        self._gap = _FINEST

    def add(self, subject: str, start: float, end: float) -> None:
        if end > start and (subject in self._by_subject or len(self._by_subject) < MAX_SUBJECTS):
            self._by_subject.setdefault(subject, []).append(
                OutageInterval(subject, start, end, end - start)
            )
            self._count += 1
            if self._count > MAX_OUTAGES:
                self._coarsen()

    def intervals(self) -> list[OutageInterval]:
        return [outage for own in self._by_subject.values() for outage in own]

    def _coarsen(self) -> None:
        """Join outages that are close together, keeping their total time down."""
        while self._count > MAX_OUTAGES // 2:
            self._gap *= 2
            for own in self._by_subject.values():
                joined = own[:1]
                for outage in own[1:]:
                    last = joined[-1]
                    if outage.end_s - last.start_s <= self._gap:
                        down = last.down_s + outage.down_s
                        joined[-1] = last._replace(end_s=outage.end_s, down_s=down)
                    else:
                        joined.append(outage)
                own[:] = joined
            self._count = sum(map(len, self._by_subject.values()))


class Estimates:
    """Each channel's mean reading after some of the rounds, and after its own last."""

    def __init__(self, channels: int) -> None:
        self.outdated = np.zeros(channels, bool)
        """Whose sums start again with their next reading."""
        self._latest = np.zeros((3, channels))
        """The time of each channel's last reading, and the count and total of those that count."""
        self._earlier: list[Floats] = []

    def add(self, channels: Ints, times: ArrayLike, counts: ArrayLike, totals: ArrayLike) -> None:
        """The readings of one round. A channel may have several."""
        latest = self._latest
        latest[:, channels[self.outdated[channels]]] = 0
        self.outdated[channels], latest[0, channels] = False, times
        np.add.at(latest[1], channels, np.asarray(counts, float))
        np.add.at(latest[2], channels, np.asarray(totals, float))
        self._earlier.append(latest.copy())
        if len(self._earlier) > MAX_ESTIMATES:  # keep the first of each stretch of time
            width = latest[0].max() / (MAX_ESTIMATES * 3 // 4)
            firsts = {each[0].max() // width: each for each in reversed(self._earlier)}
            self._earlier = list(reversed(firsts.values()))

    def of(self, channel: int) -> list[tuple[float, float]]:
        points = (each[:, channel].tolist() for each in (*self._earlier, self._latest))
        return list(dict.fromkeys((time, total / count) for time, count, total in points if count))


@dataclass(eq=False)
class Window:
    """One round, from its start to that of the next."""

    index: int
    start: float
    end: float = inf
    packets: list[Transmission] = field(default_factory=list)
    omitted: int = 0
    outages: OutageIntervals = field(default_factory=OutageIntervals)

    def add(self, sent: Sequence[Transmission]) -> None:
        """A body that names its round goes by that, since a round's last messages overlap."""
        own = [
            it
            for it in sent
            if (named := getattr(it.body, "round", None)) == self.index
            or (named is None and self.start <= it.sent < self.end)
        ]
        self.omitted += max(0, len(self.packets) + len(own) - MAX_PACKETS)
        self.packets += own[: MAX_PACKETS - len(self.packets)]

    def trace(self) -> RoundTrace:
        arrows = sorted(
            PacketRecord(it.sent, it.ended, it.source, it.target, it.kind, it.attempt, it.fate)
            for it in self.packets
        )
        return RoundTrace(
            index=self.index,
            start_s=self.start,
            end_s=self.end,
            arrows=arrows,
            omitted=self.omitted,
            outages=self.outages.intervals(),
        )


class Recorder(Observer):
    """It takes in messages and readings in batches, which is far quicker than singly."""

    def __init__(self, scenario: Selection, nodes: Sequence[str], wanted: int) -> None:
        self.estimates, self.traffic = Estimates(scenario.plan.channels), Histogram(rows=4)
        self.rounds, self.outages = 0, OutageIntervals()
        self.current = Window(0, 0.0)
        self.kept = None if wanted else self.current
        """The window of the `wanted` round, once that has begun."""
        self.aggregators = {node for node in nodes if role_of(node) == "aggregator"}
        self.aggregators_up = [(0.0, len(self.aggregators))]
        self._wanted, users = wanted, scenario.plan.users
        self._some_users = users[:: len(users) // _MAX_USERS_TRIED + 1]
        self._index = {name: index for index, name in enumerate(scenario.spectrum.names)}
        self._down_since: dict[str, float] = {}
        self._sent: list[Transmission] = []
        self._read: list[Reading] = []

    def on_round_start(self, time: float, round_index: int, active: Sequence[str]) -> None:
        self.rounds = round_index + 1
        if round_index:
            self._end_round(time)
            self.current = Window(round_index, time)
        if round_index == self._wanted:
            self.kept = self.current

    def on_round_planned(self, round_index: int, round_: Round) -> None:
        if round_.afresh:
            self.estimates.outdated[:] = True

    def on_reading(self, reading: Reading) -> None:
        self._read.append(reading)

    def on_readings(self, readings: Readings) -> None:
        self.estimates.add(readings.arms, readings.time, readings.counts, readings.totals)

    def on_message(self, transmission: Transmission) -> None:
        self._sent.append(transmission)
        if len(self._sent) == _BATCH:  # a round that waits can go on retrying for any time
            self._take_in(transmission.sent, self.current, self.kept)

    def on_network(self, reaches: Callable[[str, str], bool]) -> None:
        self._reaches = reaches

    def on_outage(self, time: float, name: str, up: bool) -> None:
        if up:
            since = self._down_since.pop(name)
            self.outages.add(name, since, time)
            self.current.outages.add(name, max(since, self.current.start), time)
        else:
            self._down_since[name] = time
        self._count_aggregators(time)

    def close(self, end: float) -> None:
        self._take_in(end, self.current, self.kept)
        self._end_round(end)
        for name, since in self._down_since.items():
            self.outages.add(name, since, end)

    def _end_round(self, time: float) -> None:
        if self._read:
            times, _, _, names, counts, totals = zip(*self._read, strict=True)
            self.estimates.add(np.array([self._index[it] for it in names]), times, counts, totals)
            self._read = []
        self._take_in(time, self.kept)  # no other window is shown, once its round is over
        self.current.end = time
        for name, since in self._down_since.items():
            self.current.outages.add(name, max(since, self.current.start), time)

    def _take_in(self, time: float, *windows: Window | None) -> None:
        sent, self._sent = self._sent, []
        lost = [it for it in sent if it.fate in UNDELIVERED]
        rows = [2 if it.acknowledgement else it.attempt > 0 for it in sent] + [3] * len(lost)
        self.traffic.add(rows, [it.sent for it in sent + lost], time)
        for window in filter(None, set(windows)):
            window.add(sent)

    def _count_aggregators(self, time: float) -> None:
        """Those that are up, and have a path to and from at least half of the users that are."""
        steps, reaches = self.aggregators_up, self._reaches
        users = [user for user in self._some_users if user not in self._down_since]
        count = sum(
            2 * sum(reaches(user, each) and reaches(each, user) for user in users) >= len(users)
            for each in self.aggregators.difference(self._down_since)
        )
        if count == steps[-1][1]:
            return
        if steps[-1][0] == time:
            steps.pop()
        steps.append((time, count))
        if len(steps) > MAX_STEPS:
            steps[:] = _extremes(steps, time / (MAX_STEPS // 8))


def _extremes(steps: list[tuple[float, int]], width: float) -> list[tuple[float, int]]:
    """Keep the lowest, highest and last step of each stretch of time, so that no dip is lost."""
    stretches = defaultdict(list)
    for step in steps:
        stretches[step[0] // width].append(step)
    kept = {steps[0]}
    for own in stretches.values():
        kept |= {min(own, key=lambda step: step[1]), max(own, key=lambda step: step[1]), own[-1]}
    return sorted(kept)


def record_trace(
    scenario: Selection, protocol: Protocol, run: int, round_index: int | None = None
) -> Trace:
    return record_run(scenario, protocol, run, round_index)[1]


def record_run(
    scenario: Selection, protocol: Protocol, run: int, round_index: int | None = None
) -> tuple[Outcome, Trace]:
    """Make a run, and keep the messages of one round: by default the failing or the first."""
    nodes, streams = protocol.nodes(scenario.plan), Streams(scenario.seed, run)
    recorder = Recorder(scenario, nodes, round_index or 0)
    if timeline := scenario.use and Timeline(scenario, recorder):
        outcome = operate(scenario, protocol, streams, timeline)
    else:
        outcome = simulate(scenario, protocol, run, recorder)
    recorder.close(outcome.duration_s)
    total, networked = len(recorder.aggregators), protocol.networked
    aggregators = Aggregators(total, protocol.needed or total, recorder.aggregators_up)
    shows_failure = round_index is None and outcome.status == "failed"
    window = recorder.current if shows_failure else recorder.kept
    return outcome, Trace(
        protocol=protocol.label,
        run=run,
        status=outcome.status,
        reason=outcome.reason,
        chosen=outcome.chosen,
        best=outcome.best,
        duration_s=outcome.duration_s,
        rounds=recorder.rounds,
        binary=scenario.spectrum.binary,
        channel_count=len(scenario.spectrum.names),
        channels=_channels(scenario, streams, recorder.estimates, outcome),
        outages=recorder.outages.intervals(),
        aggregators=aggregators if total else None,
        traffic=_traffic(recorder.traffic) if networked else None,
        round=window.trace() if window and networked else None,
        layout=_layout(scenario, nodes, streams) if networked else None,
        use=timeline.trace(outcome.usage, streams) if timeline and outcome.usage else None,
        backups=list(outcome.selected[1:]),
        space=trace_space(scenario, streams),
    )


def _channels(
    scenario: Selection, streams: Streams, estimates: Estimates, outcome: Outcome
) -> list[ChannelTrace]:
    names, means = scenario.spectrum.names, scenario.spectrum.means_at(outcome.duration_s)
    rejected_at = {name: record.end_s for record in outcome.history for name in record.rejected}
    left_at = [rejected_at.get(name, inf) for name in names]
    order = np.lexsort((-means, np.negative(left_at), np.array(names) != outcome.best))
    kept = sorted(order[:MAX_CHANNELS].tolist())
    states = _true_states(scenario, streams, kept, outcome.duration_s)
    return [
        ChannelTrace(
            name=names[channel],
            mean=means[channel],
            states=row.round(3).tolist(),
            estimates=estimates.of(channel),
            rejected_s=rejected_at.get(names[channel]),
        )
        for channel, row in zip(kept, states, strict=True)
    ]


def _true_states(
    scenario: Selection, streams: Streams, channels: Sequence[int], duration: float
) -> Floats:
    """Where slots are independent, a run draws a round's sum and no slot's state."""
    if scenario.spectrum.iid:
        return np.empty((len(channels), 0))
    activity = scenario.spectrum.unfold(streams)
    slots = max(1, round(duration / scenario.slot))
    bins = min(slots, _STATE_BINS)
    each = min(round(slots / bins), _SAMPLES_PER_BIN)
    step = (duration or scenario.slot) / (bins * each)
    samples = np.array([activity.readings(channel, 0, step, bins * each) for channel in channels])
    means: Floats = samples.reshape(len(channels), bins, each).mean(2)
    return means


def _traffic(traffic: Histogram) -> TrafficTrace:
    first, retries, answers, lost = traffic.counts()
    return TrafficTrace(
        bin_s=traffic.width, first=first, retries=retries, acknowledgements=answers, lost=lost
    )


def _layout(scenario: Selection, nodes: Sequence[str], streams: Streams) -> MapTrace | None:
    chart = scenario.network.chart(nodes, streams)
    if max(len(chart.sites), len(nodes)) > MAX_SITES or len(chart.links or ()) > MAX_LINKS:
        return None
    links = None if chart.links is None else list(chart.links)
    return MapTrace(sites=chart.layout(), links=links, place=dict(chart.place))
