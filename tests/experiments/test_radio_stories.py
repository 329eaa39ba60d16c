"""Each radio experiment shows what its first line says."""

import pandas as pd
import pytest

from specsim.experiment import load
from specsim.simulation import simulate


def means(name, changes, runs):
    """By the swept values and the protocol."""
    rows = [
        {"at": (*point.values.values(), protocol.label), **vars(outcome), **vars(outcome.usage)}
        for point in load(name, changes).points
        for protocol in point.scenario.protocols
        for outcome in (simulate(point.scenario, protocol, run) for run in range(runs))
    ]
    return pd.DataFrame(rows).groupby("at").mean(numeric_only=True).to_dict("index")


def test_weak_tv_stations_are_taken_for_white_space_unless_the_detector_listens_longer():
    changes = {"sensing.detector.snr": ["-28dB", "-16dB"], "sensing.detector.noise_uncertainty": 0}
    found = means("tv-white-space", changes, runs=6)
    brief, long, strong = (found[*at, 0, "additive"] for at in [(-28, 6e3), (-28, 6e4), (-16, 6e3)])
    assert (strong["correct"], strong["collisions"]) == (1, 0)
    assert brief["correct"] < 0.5
    assert brief["collisions"] > long["collisions"] + 0.1


def test_listening_longer_does_not_get_past_the_snr_wall():
    changes = {"sensing.detector.snr": ["-14dB", "-12dB"], "sensing.detector.samples": 60_000}
    found = correct_runs("tv-white-space", changes, runs=5)
    assert found[-14, 6e4, 0.1] <= 1
    assert found[-14, 6e4, 0] == found[-12, 6e4, 0.1] == 5


def test_cooperation_uncovers_the_hidden_primary_user():
    found = means("hidden-primary", {"users_per_channel": [1, 2]}, runs=5)
    for protocol in ("plain", "threshold"):
        alone, together = found[1, protocol], found[2, protocol]
        assert alone["regret"] == pytest.approx(0.7 - 0.1)
        assert alone["collisions"] > 0.8
        assert together["correct"] == 1
        assert together["collisions"] == pytest.approx(0.3, abs=0.03)


def test_a_slow_choice_goes_stale_and_the_secure_one_sooner():
    found = means("staleness", {"topology.link.delay": ["1ms", "100ms"]}, runs=3)
    assert found[0.001, "additive"]["throughput"] > 0.75
    assert found[0.1, "additive"]["collisions"] > found[0.001, "additive"]["collisions"] + 0.05
    assert found[0.1, "additive"]["throughput"] < found[0.1, "plain"]["throughput"]
    assert found[0.001, "plain"]["random_throughput"] == pytest.approx(0.5, abs=0.07)


def test_throughput_peaks_between_short_and_long_readings():
    changes = {"sensing.slot": ["100us", "10ms", "100ms"], "protocols": ["plain"]}
    found = means("sensing-time", changes, runs=20)
    brief, middling, long = (found[slot, "plain"] for slot in (1e-4, 0.01, 0.1))
    assert middling["throughput"] > max(brief["throughput"], long["throughput"]) + 0.05
    assert brief["correct"] < middling["correct"] <= long["correct"]


def correct_runs(name, changes, runs):
    """By the swept values, for the first protocol."""
    return {
        tuple(point.values.values()): sum(
            simulate(point.scenario, point.scenario.protocols[0], run).correct
            for run in range(runs)
        )
        for point in load(name, changes).points
    }


def test_spare_radios_help_only_if_a_channel_goes_on_without_a_silent_one():
    found = correct_runs("how-many-radios", {"outages.0.availability": "70%"}, runs=10)
    assert found["continue", 36, 3600] > found["continue", 12, 1200] > found["drop", 36, 3600]


def test_two_liars_of_five_fool_the_secret_mean_and_three_the_secret_median():
    changes = {"protocols": [{"type": "threshold", "aggregators": 3, "threshold": 2}]}
    found = correct_runs("privacy-against-robustness", changes, runs=2)
    assert [found["mean", liars] for liars in (0, 2)] == [2, 0]
    assert [found["median", liars] for liars in (2, 3)] == [2, 0]
