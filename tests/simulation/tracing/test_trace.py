import json
import zlib
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from specsim import InputError, Observer, load
from specsim.core.streams import Streams
from specsim.simulation import simulate
from specsim.simulation.tracing import recorder
from specsim.simulation.tracing.recorder import MAX_CHANNELS, record_trace
from specsim.simulation.tracing.trace import Trace

LOSSY = {"type": "mesh", "link": {"delay": "20ms", "jitter": "5ms", "loss": 0.1}}


def case(protocol="threshold", **settings):
    written = {"budget": 400, "channels": {"type": "bernoulli", "idle": [0.8, 0.6, 0.4, 0.2]}}
    scenario = load(written | {"protocols": [protocol]} | settings).points[0].scenario
    return scenario, scenario.protocols[0]


class Everything(Observer):
    def __init__(self):
        self.sent, self.readings = [], []
        self.on_message, self.on_reading = self.sent.append, self.readings.append


@pytest.mark.parametrize("protocol", ["local", "plain", "threshold", "ring", "centralized"])
def test_a_trace_tells_of_the_same_run_as_the_outcome(protocol):
    scenario, protocol = case(protocol, topology=LOSSY)
    outcome, trace = simulate(scenario, protocol, 3), record_trace(scenario, protocol, 3)
    assert (trace.chosen, trace.duration_s) == (outcome.chosen, outcome.duration_s)
    ends = {name: record.end_s for record in outcome.history for name in record.rejected}
    assert {c.name: c.rejected_s for c in trace.channels} == ends | {outcome.chosen: None}
    assert Trace.from_bytes(trace.to_bytes()) == trace
    if protocol.networked:
        assert sum(trace.traffic.first) == outcome.messages
        assert sum(trace.traffic.retries) == outcome.retransmissions


def test_traffic_is_a_histogram_of_the_transmissions():
    scenario, protocol = case(topology=LOSSY)
    simulate(scenario, protocol, 0, seen := Everything())
    traffic = record_trace(scenario, protocol, 0).traffic
    edges = np.arange(len(traffic.lost) + 1) * traffic.bin_s
    lost = [each.sent for each in seen.sent if each.fate == "lost"]
    assert len(lost) > 10
    assert traffic.lost == np.histogram(lost, edges)[0].tolist()
    assert 128 <= len(traffic.lost) <= 256


@pytest.mark.parametrize("algorithm", ["successive-rejects", "sequential-halving"])
def test_an_estimate_is_the_mean_of_the_readings_that_count(algorithm):
    scenario, protocol = case("additive", algorithm=algorithm, users_per_channel=2)
    outcome = simulate(scenario, protocol, 0, seen := Everything())
    own = [each for each in seen.readings if each.channel == outcome.chosen]
    counting = own[-2:] if algorithm == "sequential-halving" else own
    (channel,) = (c for c in record_trace(scenario, protocol, 0).channels if c.rejected_s is None)
    mean = sum(each.total for each in counting) / sum(each.count for each in counting)
    assert channel.estimates[-1] == (own[-1].time, mean)
    assert len(channel.estimates) == outcome.rounds


def test_true_states_are_the_spectrum_that_the_run_sensed():
    channels = {"type": "markov", "mean_idle": [0.2, 0.1], "mean_busy": 0.1}
    scenario, protocol = case("local", channels=channels, budget=200, algorithm="uniform")
    activity = scenario.spectrum.unfold(Streams(scenario.seed, 5))
    for index, channel in enumerate(record_trace(scenario, protocol, 5).channels):
        assert channel.states == activity.readings(index, 0, 0.01, 100).tolist()
        assert np.mean(channel.states) == pytest.approx(channel.estimates[-1][1])


def test_outages_and_aggregators_follow_the_schedule():
    outages = [
        {"node": "aggregator-1", "from": 0.1, "until": 0.5},
        {"node": "aggregator-2", "from": 0.3},
    ]
    trace = record_trace(*case(outages=outages), 0)
    outages = [outage[:3] for outage in trace.outages]
    assert outages == [("aggregator-1", 0.1, 0.5), ("aggregator-2", 0.3, trace.duration_s)]
    assert trace.aggregators == (10, 6, [(0, 10), (0.1, 9), (0.3, 8), (0.5, 9)])


@pytest.mark.parametrize(
    ("topology", "cut"),
    [("lan", {"partition": "aggregator-1"}), ("star", {"link": ["aggregator-1", "*"]})],
)
def test_an_aggregator_that_is_cut_off_is_not_counted(topology, cut):
    outages = [cut | {"from": 0.1, "until": 0.5}, {"node": "user-1", "from": 0.2, "until": 0.3}]
    trace = record_trace(*case(outages=outages, topology=topology), 0)
    assert trace.aggregators == (10, 6, [(0, 10), (0.1, 9), (0.5, 10)])


def test_the_round_that_is_kept_is_the_first_or_the_failing_or_the_wanted_one():
    scenario, protocol = case("additive", outages=[{"node": "aggregator-2", "from": 0.9}])
    failed = record_trace(scenario, protocol, 0)
    assert failed.reason.startswith(f"round {failed.round.index + 1}:")
    assert failed.round.index == 2
    assert {a.fate for a in failed.round.arrows if a.target == "aggregator-2"} >= {"receiver down"}
    assert [outage.subject for outage in failed.round.outages] == ["aggregator-2"]
    assert record_trace(*case(), 0).round.index == 0
    second = record_trace(*case("plain"), 0, round_index=1).round
    assert [arrow.kind for arrow in second.arrows if arrow.kind != "ack"].count("sum") == 3
    assert record_trace(*case(), 0, round_index=3).round is None


def test_size_does_not_grow_with_the_run():
    def measure(budget):
        flapping = [{"node": "aggregator-*", "mtbf": 0.5, "mttr": 0.02}]
        channels = {"type": "markov", "mean_idle": [1, 2], "mean_busy": 1}
        scenario, protocol = case(budget=budget, outages=flapping, channels=channels)
        return record_trace(scenario, protocol, 0)

    short, long = measure(30_000), measure(120_000)
    assert len(long.outages) <= recorder.MAX_OUTAGES
    assert len(long.aggregators.up) <= recorder.MAX_STEPS
    assert len(long.to_bytes()) < 2 * len(short.to_bytes()) < 500_000
    down = sum(outage.down_s for outage in long.outages) / (10 * long.duration_s)
    assert down == pytest.approx(0.02 / 0.52, rel=0.05)


def test_of_many_channels_it_keeps_the_best_and_those_that_stayed_longest():
    channels = {"type": "bernoulli", "idle": np.linspace(0.1, 0.9, 150).tolist()}
    scenario, protocol = case("local", channels=channels, budget=150_000)
    trace = record_trace(scenario, protocol, 0)
    names = {channel.name for channel in trace.channels}
    assert (len(names), trace.channel_count) == (MAX_CHANNELS, 150)
    assert names >= {trace.best, trace.chosen, *simulate(scenario, protocol, 0).rejected[-100:]}
    assert max(len(c.estimates) for c in trace.channels) <= recorder.MAX_ESTIMATES + 1


def test_a_round_too_large_to_keep_says_what_is_missing(monkeypatch):
    whole = record_trace(*case(), 0).round
    monkeypatch.setattr(recorder, "MAX_PACKETS", 20)
    part = record_trace(*case(), 0).round
    assert (len(part.arrows), part.omitted) == (20, len(whole.arrows) - 20)


@pytest.mark.parametrize("wanted", [None, 0, 2])
def test_a_round_that_keeps_retrying_is_taken_in_a_batch_at_a_time(wanted, monkeypatch):
    stalled = case("additive", outages=[{"node": "aggregator-2", "from": 0.9}])
    whole, batches, add = record_trace(*stalled, 0, wanted), [], recorder.Window.add
    monkeypatch.setattr(recorder, "_BATCH", 7)
    monkeypatch.setattr(recorder.Window, "add", lambda *to: (batches.append(to[1]), add(*to)))
    assert record_trace(*stalled, 0, wanted) == whole
    assert max(map(len, batches)) == 7


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.lists(st.floats(0, 1e6), max_size=40))
def test_a_histogram_that_coarsens_equals_one_made_afterwards(times):
    histogram = recorder.Histogram(rows=1)
    for time in times:
        histogram.add([0], [time], 0)
    (counts,) = histogram.counts()
    places = [int(time / histogram.width) for time in times]
    assert counts == [places.count(place) for place in range(len(counts))]
    assert sum(counts) == len(times)


def test_the_stored_form_of_the_first_release_opens():
    stored = json.loads((Path(__file__).parent / "trace-0.1.json").read_text())
    trace = Trace.from_bytes(zlib.compress(json.dumps(stored | {"later": 1}).encode()))
    [(time, channel)] = stored["use"].pop("switches")
    span = [time, time, "schedule", "ok", [channel]]
    stored["use"]["networks"] = [{"selection_count": 1, "selections": [span]}]
    assert trace.model_dump(mode="json", exclude_unset=True) == stored
    assert trace.round.arrows[0].source == "client"


@pytest.mark.parametrize("stored", [b"", b"not a trace", zlib.compress(b'{"run": 1}')])
def test_a_damaged_trace_is_refused(stored):
    with pytest.raises(InputError, match="damaged"):
        Trace.from_bytes(stored)
