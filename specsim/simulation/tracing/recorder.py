"""Replays a run and records its trace. A record that fills up gets coarser, and never longer."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from math import inf

import numpy as np

from specsim.bandits.algorithms import Round
from specsim.core.streams import Floats, Ints, Streams
from specsim.experiment.scenarios import Selection
from specsim.network.capture import Transmission
from specsim.network.names import role_of
from specsim.protocols.base import Protocol
from specsim.protocols.context import Plan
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
    evenly,
)

MAX_PACKETS = 5000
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
        self.width = _FINEST
        self._rows = [[0] * MAX_BINS for _ in range(rows)]
        self._end = 0.0

    def add(self, row: int, time: float) -> None:
        if time > self._end:
            self.reach(time)
        self._rows[row][int(time / self.width)] += 1

    def reach(self, time: float) -> None:
        self._end = max(self._end, time)
        while time / self.width >= MAX_BINS:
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


def _rounds_shown(plan: Plan) -> list[int]:
    """An adaptive algorithm may stop in any round, so later rounds are shown more sparsely."""
    most = plan.bounds.rounds
    if plan.adaptive and most > MAX_ESTIMATES:
        return sorted(
            {round(number) - 1 for number in np.geomspace(1, most, MAX_ESTIMATES).tolist()}
        )
    if plan.adaptive:
        return list(range(most))
    sensing = [index for index, round_ in enumerate(plan.rounds) if round_.readings]
    return [sensing[at] for at in evenly(len(sensing), MAX_ESTIMATES)]


class Estimates:
    """Each channel's mean reading after some of the rounds, and after its own last."""

    def __init__(self, scenario: Selection) -> None:
        plan = scenario.plan
        self.afresh: set[int] = set()
        """The rounds in which sums start again."""
        self._column = {index: column for column, index in enumerate(_rounds_shown(plan))}
        self._last_round = np.full(plan.channels, -1)
        self._totals, self._counts = np.zeros((2, plan.channels))
        self._points = np.full((plan.channels, len(self._column) + 1, 2), np.nan)

    def add(self, reading: Reading | Readings, channels: int | Ints, totals: int | Ints) -> None:
        """The new readings of one channel, or of many at once."""
        if reading.round in self.afresh:
            still_counts = self._last_round[channels] == reading.round
            self._totals[channels] *= still_counts
            self._counts[channels] *= still_counts
        self._last_round[channels] = reading.round
        self._totals[channels] += totals
        self._counts[channels] += reading.count
        means = self._totals[channels] / self._counts[channels]
        for column in {self._column.get(reading.round, -1), -1}:
            self._points[channels, column, 0] = reading.time
            self._points[channels, column, 1] = means

    def of(self, channel: int) -> list[tuple[float, float]]:
        points = self._points[channel]
        return list(dict.fromkeys(map(tuple, points[~np.isnan(points[:, 0])].tolist())))


@dataclass
class Window:
    """One round, from its start to that of the next."""

    index: int
    start: float
    end: float = inf
    packets: list[Transmission] = field(default_factory=list)
    omitted: int = 0
    outages: OutageIntervals = field(default_factory=OutageIntervals)

    def add(self, sent: Transmission) -> None:
        """A body that names its round goes by that, since a round's last messages overlap."""
        own = getattr(sent.body, "round", None)
        if own == self.index or (own is None and self.start <= sent.sent < self.end):
            if len(self.packets) == MAX_PACKETS:
                self.omitted += 1
            else:
                self.packets.append(sent)

    def arrows(self) -> list[PacketRecord]:
        return sorted(
            PacketRecord(it.sent, it.ended, it.source, it.target, it.kind, it.attempt, it.fate)
            for it in self.packets
        )

    def add_outage(self, name: str, since: float, until: float) -> None:
        self.outages.add(name, max(since, self.start), until)


class Recorder(Observer):
    def __init__(self, scenario: Selection, nodes: Sequence[str], wanted: int | None) -> None:
        self.round_index = -1
        self.estimates = Estimates(scenario)
        self._index = {name: index for index, name in enumerate(scenario.spectrum.names)}
        self.rejected_at: dict[str, float] = {}
        self.traffic = Histogram(rows=4)
        self.outages = OutageIntervals()
        self._aggregators = {node for node in nodes if role_of(node) == "aggregator"}
        self.aggregators_up = [(0.0, len(self._aggregators))]
        users = scenario.plan.users
        self._some_users = users[:: len(users) // _MAX_USERS_TRIED + 1]
        self._down_since: dict[str, float] = {}
        self._reaches: Callable[[str, str], bool] = lambda source, target: True
        self._wanted = wanted
        self._kept = self._current = Window(0, 0.0)
        """The window of the wanted round (until then the first), and that of the current round."""

    def on_round_start(self, time: float, round_index: int, active: Sequence[str]) -> None:
        self.round_index = round_index
        if round_index:
            self._end_window(time)
            self._current = Window(round_index, time)
        if round_index == self._wanted:
            self._kept = self._current

    def on_round_planned(self, round_index: int, round_: Round) -> None:
        if round_.afresh:
            self.estimates.afresh.add(round_index)

    def on_reading(self, reading: Reading) -> None:
        self.estimates.add(reading, self._index[reading.channel], reading.total)

    def on_readings(self, readings: Readings) -> None:
        self.estimates.add(readings, readings.arms, readings.totals)

    def on_rejection(self, time: float, round_index: int, channel: str) -> None:
        self.rejected_at[channel] = time

    def on_message(self, transmission: Transmission) -> None:
        row = 2 if transmission.acknowledgement else min(transmission.attempt, 1)
        self.traffic.add(row, transmission.sent)
        if transmission.fate in UNDELIVERED:
            self.traffic.add(3, transmission.sent)
        self._current.add(transmission)
        if self._kept is not self._current:
            self._kept.add(transmission)

    def on_network(self, reaches: Callable[[str, str], bool]) -> None:
        self._reaches = reaches

    def on_outage(self, time: float, name: str, up: bool) -> None:
        if up:
            since = self._down_since.pop(name)
            self.outages.add(name, since, time)
            self._current.add_outage(name, since, time)
        else:
            self._down_since[name] = time
        self._count_aggregators(time)

    def close(self, end: float) -> None:
        self._end_window(end)
        self.traffic.reach(end)
        for name, since in self._down_since.items():
            self.outages.add(name, since, end)

    def round_trace(self, failed: bool) -> RoundTrace | None:
        """None if the wanted round never began."""
        window = self._current if failed and self._wanted is None else self._kept
        if self._wanted not in (None, window.index):
            return None
        return RoundTrace(
            index=window.index,
            start_s=window.start,
            end_s=window.end,
            arrows=window.arrows(),
            omitted=window.omitted,
            outages=window.outages.intervals(),
        )

    def _end_window(self, time: float) -> None:
        self._current.end = time
        for name, since in self._down_since.items():
            self._current.add_outage(name, since, time)

    def _count_aggregators(self, time: float) -> None:
        """Those that are up, and have a path to and from at least half of the users that are."""
        steps, reaches = self.aggregators_up, self._reaches
        users = [user for user in self._some_users if user not in self._down_since]
        count = sum(
            2 * sum(reaches(user, each) and reaches(each, user) for user in users) >= len(users)
            for each in self._aggregators.difference(self._down_since)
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
    """Replay a run, and keep the messages of one round: by default the failing or the first."""
    nodes = protocol.nodes(scenario.plan)
    recorder = Recorder(scenario, nodes, round_index)
    streams = Streams(scenario.seed, run)
    timeline = Timeline(scenario, recorder) if scenario.use else None
    if timeline:
        outcome = operate(scenario, protocol, streams, timeline)
    else:
        outcome = simulate(scenario, protocol, run, recorder)
    recorder.close(outcome.duration_s)
    total = sum(role_of(node) == "aggregator" for node in nodes)
    aggregators = Aggregators(total, protocol.needed or total, recorder.aggregators_up)
    return Trace(
        protocol=protocol.label,
        run=run,
        status=outcome.status,
        reason=outcome.reason,
        chosen=outcome.chosen,
        best=outcome.best,
        duration_s=outcome.duration_s,
        rounds=recorder.round_index + 1,
        binary=scenario.spectrum.binary,
        channel_count=len(scenario.spectrum.names),
        channels=_channels(scenario, streams, recorder, outcome),
        outages=recorder.outages.intervals(),
        aggregators=aggregators if total else None,
        traffic=_traffic(recorder) if protocol.networked else None,
        round=recorder.round_trace(outcome.status == "failed") if protocol.networked else None,
        layout=_layout(scenario, nodes, streams) if protocol.networked else None,
        use=timeline.trace(outcome.usage, streams) if timeline and outcome.usage else None,
        backups=list(outcome.selected[1:]),
        space=trace_space(scenario, streams),
    )


def _channels(
    scenario: Selection, streams: Streams, recorder: Recorder, outcome: Outcome
) -> list[ChannelTrace]:
    names, means = scenario.spectrum.names, scenario.spectrum.means_at(outcome.duration_s)
    left_at = [recorder.rejected_at.get(name, np.inf) for name in names]
    ranked = sorted(
        range(len(names)), key=lambda i: (names[i] != outcome.best, -left_at[i], -means[i])
    )
    kept = sorted(ranked[:MAX_CHANNELS])
    states = _true_states(scenario, streams, kept, outcome.duration_s)
    return [
        ChannelTrace(
            name=names[channel],
            mean=means[channel],
            states=row.round(3).tolist(),
            estimates=recorder.estimates.of(channel),
            rejected_s=recorder.rejected_at.get(names[channel]),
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


def _traffic(recorder: Recorder) -> TrafficTrace:
    first, retries, acknowledgements, lost = recorder.traffic.counts()
    width = recorder.traffic.width
    return TrafficTrace(
        bin_s=width, first=first, retries=retries, acknowledgements=acknowledgements, lost=lost
    )


def _layout(scenario: Selection, nodes: Sequence[str], streams: Streams) -> MapTrace | None:
    chart = scenario.network.chart(nodes, streams)
    if max(len(chart.sites), len(nodes)) > MAX_SITES or len(chart.links or ()) > MAX_LINKS:
        return None
    return MapTrace.model_validate(chart.layout())
