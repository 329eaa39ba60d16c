"""What one run looked like, in a size that does not grow with the run."""

from __future__ import annotations

import zlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel, ConfigDict, ValidationError

from specsim.core.errors import InputError
from specsim.core.streams import Floats, Streams
from specsim.experiment.scenarios import Selection
from specsim.network.names import role_of
from specsim.protocols.base import Protocol
from specsim.simulation.outcome import Outcome, Usage
from specsim.simulation.run import simulate
from specsim.simulation.tracing.recorder import OutageInterval, PacketRecord, Recorder, evenly

MOST_CHANNELS = 128
MOST_SITES = 1000
MOST_LINKS = 5000
MOST_SWITCHES = 500
_STATE_BINS = 240
_SAMPLES_A_BIN = 32


class _Stored(BaseModel):
    """Results folders hold these as JSON: a field may be added with a default, never changed."""

    model_config = ConfigDict(frozen=True, defer_build=True)


class ChannelTrace(_Stored):
    name: str
    mean: float
    """The true long-run mean reading."""
    states: list[float]
    """The true mean reading in equal bins of the run. Empty where slots are independent."""
    estimates: list[tuple[float, float]]
    """The time of a round's last reading, and the mean of the readings that count by then."""
    rejected_s: float | None


class Traffic(_Stored):
    """Transmissions by when they were sent, in bins from time 0."""

    bin_s: float
    first: list[int]
    retries: list[int]
    acknowledgements: list[int]
    lost: list[int]
    """Those of the three kinds above that were lost, or reached a node that was down."""


class RoundTrace(_Stored):
    """The transmissions and outages of one round."""

    index: int
    start_s: float
    end_s: float
    arrows: list[PacketRecord]
    omitted: int
    """How many later transmissions there was no room for."""
    outages: list[OutageInterval]


class Map(_Stored):
    """Where `links` is None, every pair of sites is linked."""

    sites: dict[str, tuple[float, float]]
    links: list[tuple[str, str]] | None
    place: dict[str, str]


class UseTrace(_Stored):
    """A `UsageSeries`."""

    edges_s: list[float]
    throughput: list[float]
    collisions: list[float]
    oracle_throughput: list[float]
    random_throughput: list[float]
    switches: list[tuple[float, str]]


class Aggregators(NamedTuple):
    total: int
    needed: int
    up: list[tuple[float, int]]
    """From when on how many were up."""


class Trace(_Stored):
    """Times are simulated seconds. With `use`, all else is of the first selection."""

    protocol: str
    run: int
    status: str
    reason: str
    chosen: str | None
    best: str | None
    duration_s: float
    rounds: int
    """How many were begun."""
    binary: bool
    channel_count: int
    channels: list[ChannelTrace]
    """All of them, or else the best and those that stayed longest."""
    outages: list[OutageInterval]
    aggregators: Aggregators | None
    traffic: Traffic | None
    round: RoundTrace | None
    layout: Map | None
    """None without a network, and for one too large to draw."""
    use: UseTrace | None

    def to_bytes(self) -> bytes:
        return zlib.compress(self.model_dump_json().encode())

    @classmethod
    def from_bytes(cls, stored: bytes) -> Trace:
        try:
            return cls.model_validate_json(zlib.decompress(stored))
        except (zlib.error, ValidationError) as error:
            raise InputError("a stored trace is damaged; run again with --force") from error

    def __repr__(self) -> str:
        return f"<Trace of run {self.run} of {self.protocol!r}: {self.status}>"


def record_trace(
    scenario: Selection, protocol: Protocol, run: int, round_index: int | None = None
) -> Trace:
    """Replay a run, and keep the messages of one round: by default the failing or the first."""
    nodes = protocol.nodes(scenario.plan)
    recorder = Recorder(scenario, nodes, round_index)
    outcome = simulate(scenario, protocol, run, recorder)
    recorder.close(outcome.duration_s)
    streams = Streams(scenario.seed, run)
    total = sum(role_of(node) == "aggregator" for node in nodes)
    aggregators = Aggregators(total, getattr(protocol, "needed", total), recorder.aggregators_up)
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
        outages=recorder.outages.spells(),
        aggregators=aggregators if total else None,
        traffic=_traffic(recorder) if protocol.networked else None,
        round=_round(recorder, outcome.status == "failed") if protocol.networked else None,
        layout=_layout(scenario, nodes, streams) if protocol.networked else None,
        use=_use(outcome.usage) if outcome.usage else None,
    )


def _channels(
    scenario: Selection, streams: Streams, recorder: Recorder, outcome: Outcome
) -> list[ChannelTrace]:
    names, means = scenario.spectrum.names, scenario.spectrum.means
    left_at = [recorder.rejected_at.get(name, np.inf) for name in names]
    ranked = sorted(
        range(len(names)), key=lambda i: (names[i] != outcome.best, -left_at[i], -means[i])
    )
    kept = sorted(ranked[:MOST_CHANNELS])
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
    each = min(round(slots / bins), _SAMPLES_A_BIN)
    step = (duration or scenario.slot) / (bins * each)
    samples = np.array([activity.readings(channel, 0, step, bins * each) for channel in channels])
    means: Floats = samples.reshape(len(channels), bins, each).mean(2)
    return means


def _traffic(recorder: Recorder) -> Traffic:
    first, retries, acknowledgements, lost = recorder.traffic.counts()
    width = recorder.traffic.width
    return Traffic(
        bin_s=width, first=first, retries=retries, acknowledgements=acknowledgements, lost=lost
    )


def _round(recorder: Recorder, failed: bool) -> RoundTrace | None:
    window = recorder.window(failed)
    if window is None:
        return None
    return RoundTrace(
        index=window.index,
        start_s=window.start,
        end_s=window.end,
        arrows=sorted(window.arrows),
        omitted=window.omitted,
        outages=window.outages.spells(),
    )


def _layout(scenario: Selection, nodes: Sequence[str], streams: Streams) -> Map | None:
    chart = scenario.topology.chart(nodes, streams)
    if max(len(chart.sites), len(nodes)) > MOST_SITES or len(chart.links or ()) > MOST_LINKS:
        return None
    return Map.model_validate(chart.layout())


def _use(usage: Usage) -> UseTrace:
    series = vars(usage.series)
    switches = usage.series.switches
    kept = [switches[index] for index in evenly(len(switches), MOST_SWITCHES)]
    shares = {name: series[name].tolist() for name in UseTrace.model_fields if name != "switches"}
    return UseTrace(switches=kept, **shares)
