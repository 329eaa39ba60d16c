import pickle
import tracemalloc
from math import gamma

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, stats

from specsim.core.bundled import bundled
from specsim.core.streams import Streams
from specsim.core.yamlfile import read_yaml
from specsim.spectrum.model import CHANNEL_MODELS
from specsim.spectrum.plans import plan_channels
from tests.spectrum.tools import load, model, unfold, written

SCENARIOS = {name: read_yaml(path).data for name, path in bundled("channels").items()}
SCENARIOS["synthetic-scan"]["file"] = str(
    bundled("channels")["ladder"].parent / "synthetic-scan.csv.gz"
)
SCENARIOS["rewards"] = {"type": "uniform", "mean": [5, -3], "spread": 4}

HOLDING_TIMES = [
    ({"type": "exponential", "mean": 2}, stats.expon(scale=2)),
    ({"type": "gamma", "mean": 3, "shape": 4}, stats.gamma(4, scale=0.75)),
    ({"type": "weibull", "mean": 4, "shape": 0.8}, stats.weibull_min(0.8, scale=4 / gamma(2.25))),
    ({"type": "lognormal", "mean": 2, "sigma": 1}, stats.lognorm(1, scale=2 * np.exp(-0.5))),
    (
        {"type": "pareto", "minimum": 3.58, "scale": 10.94, "shape": 0.18},
        stats.genpareto(0.18, 3.58, 10.94),
    ),
]
ONE_SECOND = {"type": "constant", "mean": 1}


def periods(readings, state):
    edges = np.flatnonzero(np.diff(readings)) + 1
    return np.diff(edges)[readings[edges[:-1]] == state]


@pytest.fixture(scope="module", params=SCENARIOS)
def spectrum(request):
    return CHANNEL_MODELS.build(SCENARIOS[request.param]).load()


@pytest.mark.parametrize("name", SCENARIOS)
def test_settings_round_trip(name):
    settings = CHANNEL_MODELS.build(SCENARIOS[name])
    assert CHANNEL_MODELS.build(settings.model_dump(mode="json", exclude_none=True)) == settings


@settings(max_examples=6)
@given(st.lists(st.tuples(st.integers(0, 2000), st.integers(0, 400)), min_size=1, max_size=3))
def test_a_path_is_the_same_however_it_is_asked_for(spectrum, windows):
    slot, channel = 0.01, len(spectrum.names) - 1
    whole = spectrum.unfold(Streams(3, 1)).readings(channel, 0, slot, 2400)
    activity = pickle.loads(pickle.dumps(spectrum)).unfold(Streams(3, 1, selection=5))
    for first, count in windows:
        expected, when = whole[first : first + count], (first * slot, slot, count)
        assert np.array_equal(activity.readings(channel, *when), expected)
        assert np.array_equal(activity.table(*when)[:, channel], expected)
        assert activity.total(channel, *when) == expected.sum()
        assert activity.totals(np.array([channel]), *when) == [expected.sum()]


def test_short_rounds_add_up_their_own_readings_whatever_was_read_before(spectrum):
    activity, plain = (spectrum.unfold(Streams(3, 1)) for _ in range(2))
    draw, channels = np.random.default_rng(0), np.array([len(spectrum.names) - 1, 0])
    starts = np.zeros(2)
    for slot in draw.choice([0.01, 0.01, 0.07], 40).tolist():
        count = int(draw.integers(30))
        starts = abs(starts + draw.uniform(-0.2, 0.6, 2))
        each = zip(channels, starts, strict=True)
        expected = [plain.readings(channel, start, slot, count).sum() for channel, start in each]
        assert activity.totals(channels, starts, slot, count).tolist() == expected
        assert activity.total(0, starts[1], slot, count) == expected[1]


def test_runs_differ(spectrum):
    first, second = (spectrum.unfold(Streams(3, run)).table(0, 0.1, 200) for run in (0, 1))
    assert not np.array_equal(first, second)


@pytest.mark.parametrize("name", SCENARIOS)
def test_readings_average_to_the_stated_means(name):
    spectrum = CHANNEL_MODELS.build(SCENARIOS[name]).load()
    slot = {"cellular-day": 86_400 / 40_000, "wifi-bursts": 0.001}.get(name, 0.37)
    table = spectrum.unfold(Streams(3, 0)).table(0, slot, 40_000)
    assert table.mean(axis=0) == pytest.approx(spectrum.means, abs=0.05)
    assert np.abs(table).max() <= spectrum.largest
    assert np.ptp(table, axis=0).max() == spectrum.span


def test_bernoulli_slots_and_channels_are_independent():
    table = unfold("bernoulli", idle=0.5, count=40).table(0, 0.01, 10_000)
    correlation = np.corrcoef(np.hstack([table[1:], table[:-1]]).T) - np.eye(80)
    assert np.abs(correlation).max() < 0.045


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"idle": [0.8, 0.6], "rest": 0.7, "count": 3}, {"ch1": 0.8, "ch2": 0.6, "ch3": 0.7}),
        ({"idle": 0.8, "rest": 0.7, "count": 2}, {"ch1": 0.8, "ch2": 0.7}),
        ({"idle": [0.5, "2 x 40%"]}, {"ch1": 0.5, "ch2": 0.4, "ch3": 0.4}),
        ({"idle": ["3 x 0.1..0.3"]}, {"ch1": 0.1, "ch2": 0.2, "ch3": 0.3}),
        ({"idle": {"b": 1, "a": "5%"}}, {"b": 1, "a": 0.05}),
        ({"idle": {"ch6": 1}, "rest": 0, "plan": "wifi-1-6-11"}, {"ch1": 0, "ch6": 1, "ch11": 0}),
        ({"idle": 0.5, "plan": "tv-eu", "count": 2}, {"ch21": 0.5, "ch22": 0.5}),
        ({"idle": [0, 1], "plan": {"width": 1, "centres": [1e6, "2MHz"]}}, {"1MHz": 0, "2MHz": 1}),
    ],
)
def test_ways_to_write_channels(settings, expected):
    spectrum = load("bernoulli", **settings)
    assert list(zip(spectrum.names, spectrum.means, strict=True)) == list(expected.items())


@pytest.mark.parametrize(
    ("kind", "settings", "message"),
    [
        ("bernoulli", {}, "either `idle` or `file`"),
        ("bernoulli", {"idle": []}, "empty"),
        ("bernoulli", {"idle": 0.5}, "how many channels"),
        ("bernoulli", {"idle": [0.5, 0.4], "count": 3}, "2 values for 3 channels"),
        ("bernoulli", {"idle": [0.5, 0.4], "rest": 0.1}, "`count` or a `plan`"),
        ("bernoulli", {"idle": ["999999999 x 0.5"]}, "limit of 10,000"),
        ("bernoulli", {"idle": {"a|b": 1}}, "rename"),
        ("bernoulli", {"idle": {"ch61": 1}, "plan": "wifi-1-6-11"}, "did you mean 'ch6'"),
        ("bernoulli", {"idle": 1, "plan": "wifi5"}, "did you mean 'wifi-5'"),
        ("uniform", {"mean": [0.5, 2]}, "add a `scale`"),
        ("uniform", {"mean": [1e17, 2]}, "limit"),
        ("markov", {"mean_idle": [0, 1], "mean_busy": 0}, "ch1 has idle and busy times of 0"),
        ("markov", {"mean_idle": {"a": 1, "b": 1}, "mean_busy": {"a": 1}}, "no value for b"),
        ("on-off", {"idle": {"type": "paretto"}, "busy": ONE_SECOND}, "did you mean 'pareto'"),
        ("periodic", {"period": [1, 2], "busy": 1.5}, "ch1 is busy for longer"),
        (
            "changing",
            {"start": SCENARIOS["ladder"], "changes": [{"at": 1, "to": SCENARIOS["radar"]}]},
            "use the channels",
        ),
    ],
)
def test_bad_settings_are_explained(kind, settings, message):
    with pytest.raises(ValueError, match=message):
        load(kind, **settings)


@pytest.mark.parametrize("spread", [0, 1, 3, 5, 100])
def test_uniform_sums_have_the_exact_distribution(spread):
    spectrum = load("uniform", mean=[7], spread=spread)
    sums = spectrum.sums(np.random.default_rng(1), np.full(40_000, 3))[:, 0]
    one = np.full(2 * spread + 1, 1 / (2 * spread + 1))
    exact = np.convolve(np.convolve(one, one), one)
    drawn = np.bincount(sums - 3 * (7 - spread), minlength=len(exact)) / len(sums)
    assert np.abs(drawn.cumsum() - exact.cumsum()).max() < 1.63 / 200


def test_uniform_means_are_scaled_and_rounded_down_exactly(tmp_path):
    file = written(tmp_path, "channel,idle\na,0.29\nb,0.999\n")
    assert load("uniform", file=file, scale=100).means.tolist() == [29, 99]


def test_markov_has_its_share_and_its_correlation():
    readings = unfold("markov", mean_idle=[3], mean_busy=1).readings(0, 0, 0.25, 400_000)
    assert readings.mean() == pytest.approx(0.75, abs=0.006)
    for lag in (1, 4):
        correlation = np.corrcoef(readings[lag:], readings[:-lag])[0, 1]
        assert correlation == pytest.approx(np.exp(-0.25 * lag * (1 / 3 + 1)), abs=0.01)


def test_a_holding_time_of_zero_makes_a_steady_channel():
    table = unfold("markov", mean_idle=[0, 1e-9], mean_busy=[1e-9, 0]).table(1e6, 1, 3)
    assert table.tolist() == [[0, 1]] * 3


@pytest.mark.parametrize(("settings", "reference"), HOLDING_TIMES)
def test_holding_times_follow_their_distribution(settings, reference):
    spectrum = load("on-off", idle=[settings], busy=ONE_SECOND)
    slot = min(reference.mean() / 300, 0.02)
    readings = spectrum.unfold(Streams(1, 0)).readings(0, 0, slot, 1_000_000)
    assert spectrum.means[0] == pytest.approx(reference.mean() / (reference.mean() + 1))
    times = periods(readings, 1) * slot
    shares = np.array([0.25, 0.5, 0.75, 0.95])
    assert (times[:, None] <= reference.ppf(shares)).mean(axis=0) == pytest.approx(shares, abs=0.04)
    assert np.median(periods(readings, 0)) * slot == pytest.approx(1, abs=slot)


@pytest.mark.parametrize(("settings", "reference"), HOLDING_TIMES)
def test_a_run_starts_in_the_stationary_state(settings, reference):
    mean = reference.mean()
    table = unfold("on-off", idle=settings, busy=ONE_SECOND, count=1500).table(0, mean / 100, 100)
    still_idle = integrate.quad(reference.sf, mean, np.inf)[0] / (mean + 1)
    assert table[0].mean() == pytest.approx(mean / (mean + 1), abs=0.035)
    assert table.all(axis=0).mean() == pytest.approx(still_idle, abs=0.035)


@pytest.mark.parametrize("name", ["wifi-bursts", "ladder"])
def test_memory_does_not_grow_with_simulated_time(name):
    def peak(slots):
        activity = CHANNEL_MODELS.build(SCENARIOS[name]).load().unfold(Streams(1, 0))
        tracemalloc.start()
        activity.total(0, 0, 0.0001, slots)
        used = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return used

    assert peak(3_000_000) < 1.5 * peak(300_000)


def test_periodic_bursts_come_on_time():
    readings = unfold("periodic", period=["5s"], busy="2s", offset="1s").readings(0, 0, 1, 10)
    assert readings.tolist() == [1, 0, 0, 1, 1] * 2


def test_the_daily_cycle_follows_its_bell():
    spectrum = load("daily", base=[0.1], rise=0.6, peaks=["23h"], width="2h", starts_at="23h")
    activity = spectrum.unfold(Streams(1, 0))
    assert spectrum.means[0] == pytest.approx(0.9 - 0.6 * 2 * np.sqrt(np.pi) / 24)
    for hours, busy in [(0, 0.7), (2, 0.1 + 0.6 / np.e), (12, 0.1), (48, 0.7)]:
        idle = activity.total(0, hours * 3600, 0.001, 20_000) / 20_000
        assert idle == pytest.approx(1 - busy, abs=0.012)


def test_changes_come_at_their_times_and_the_last_sets_the_means():
    def stage(*idle):
        return {"type": "bernoulli", "idle": list(idle)}

    changes = [{"at": "2s", "to": stage(0, 1)}, {"at": "3s", "to": stage(1, 1)}]
    spectrum = load("changing", start=stage(1, 0), changes=changes)
    assert spectrum.unfold(Streams(1, 0)).table(0, 1, 4).T.tolist() == [[1, 1, 0, 1], [0, 0, 1, 1]]
    assert spectrum.means.tolist() == [1, 1]


def test_each_slot_is_read_from_the_stage_that_is_in_force_at_its_middle():
    draw = np.random.default_rng(0)
    times, idle = draw.exponential(0.01, 40).cumsum(), draw.integers(2, size=41)
    start, *stages = ({"type": "bernoulli", "idle": [each]} for each in idle.tolist())
    changes = [{"at": at, "to": to} for at, to in zip(times.tolist(), stages, strict=True)]
    activity = unfold("changing", start=start, changes=changes)
    for begin in [0, *times[::4], *draw.uniform(0, 0.5, 10)]:
        expected = idle[times.searchsorted(begin + 0.01 * np.arange(0.5, 12))]
        assert np.array_equal(activity.readings(0, begin, 0.01, 12), expected)
        assert activity.total(0, begin, 0.01, 12) == expected.sum()


def test_the_bundled_plans_span_their_bands():
    found = {}
    for name in bundled("channels/plans"):
        channels = plan_channels(name)
        found[name] = (len(channels), channels[0].low / 1e6, channels[-1].high / 1e6)
    assert found == {
        "802.15.4": (16, 2404, 2481),
        "cbrs": (15, 3550, 3700),
        "fm-eu": (206, 87.4, 108.1),
        "fm-us": (100, 88, 108),
        "lora-eu868": (8, 867.0375, 868.5625),
        "lora-us915": (64, 902.2375, 914.9625),
        "lora-us915-wide": (16, 902.75, 927.75),
        "pmr446": (16, 446, 446.2),
        "tv-eu": (28, 470, 694),
        "tv-us": (23, 470, 608),
        "wifi-1-6-11": (3, 2402, 2472),
        "wifi-2.4": (13, 2402, 2482),
        "wifi-5": (25, 5170, 5835),
    }


def test_a_fault_in_a_plan_file_is_named_by_its_line(tmp_path):
    file = written(tmp_path, "centres: [1MHz]\nwidth: 2ms\n", "plan.yaml")
    with pytest.raises(ValueError, match=r"plan.yaml:2: width: 'ms' is not a unit"):
        model("bernoulli", idle=1, plan={"file": file}).load()
