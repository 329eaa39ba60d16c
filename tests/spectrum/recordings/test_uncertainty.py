"""Intervals, the chance of being best, headroom and doubts, against known truth."""

from itertools import pairwise, product
from math import prod

import numpy as np
import pytest
from scipy import stats

from specsim.core.errors import InputError
from specsim.core.streams import Streams
from specsim.spectrum.recordings.occupancy import few_sweeps, uncertainty
from specsim.spectrum.recordings.occupancy.doubts import doubts
from specsim.spectrum.recordings.occupancy.uncertainty import Batches
from tests.spectrum.recordings.calibration import calibration, on_off
from tests.spectrum.tools import model, rtl_power, survey, written


def columns(*series):
    return np.array(series, np.int8).T[:, None]


def coverage(states, truth):
    low, high = Batches.of(states).idle_interval()
    return ((low <= truth) & (truth <= high)).mean()


@pytest.mark.parametrize(
    ("idle", "correlation", "sweeps"),
    [(0.5, 0.9, 1000), (0.9, 0.9, 1000), (0.98, 0.9, 1000), (0.7, 0, 1000), (0.8, 0, 20)],
)
def test_the_interval_covers_the_truth(idle, correlation, sweeps):
    assert 0.92 <= coverage(on_off(idle, correlation, sweeps, 1000), idle) <= 0.985


def test_it_covers_with_gaps_and_with_slow_changes_under_quick_ones():
    states = on_off(0.7, 0.98, 2000, 500) & on_off(0.5, 0, 2000, 500, seed=1)
    states[np.random.default_rng(2).random(states.shape) < 0.3] = -1
    assert 0.92 <= coverage(states, 0.35) <= 0.985


def test_the_correlation_time_is_that_of_the_closed_form():
    times = Batches.of(on_off(0.6, 0.9, 20_000, 30)).correlation[0]
    assert np.median(times) == pytest.approx((1 + 0.9) / (1 - 0.9), rel=0.15)


def test_it_covers_for_a_lone_channel_that_seldom_changes():
    states = on_off(0.98, 0.9, 1000, 150)
    assert np.mean([coverage(states[:, :, [it]], 0.98) for it in range(150)]) >= 0.92


@pytest.mark.parametrize(("sweeps", "worth"), [(1, 1), (2, 2), (9, 9), (100, 30)])
def test_channels_that_never_change_get_wilsons_interval(sweeps, worth):
    low, high = Batches.of(columns([1] * sweeps, [0] * sweeps)).idle_interval()
    expected = stats.binomtest(worth, worth).proportion_ci(method="wilson").low
    assert [*low, *high] == pytest.approx([expected, 0, 1, 1 - expected])


def test_receivers_that_see_the_same_add_no_evidence():
    states = on_off(0.6, 0.8, 500, 3)
    alone, together = (Batches.of(it).idle_interval() for it in (states, states.repeat(4, axis=1)))
    assert np.allclose(alone, together)


def test_the_chance_of_best_is_that_of_the_beta_posteriors():
    batches = Batches.of(columns([1, 0] * 500 + [1] * 24, [1, 0] * 512))
    worth = batches.effective_sweeps
    first, second = (
        stats.beta(1 + n * p, 1 + n * (1 - p))
        for n, p in zip(worth, [524 / 1024, 0.5], strict=True)
    )
    assert worth[1] == 1024
    assert batches.chance_of_best()[0] == pytest.approx(first.expect(second.cdf), abs=0.015)


@pytest.fixture
def few_draws(monkeypatch):
    monkeypatch.setattr(uncertainty, "_DRAWS", 200)


@pytest.mark.usefixtures("few_draws")
@pytest.mark.parametrize("headroom", [False, True])
@pytest.mark.parametrize(("correlation", "sweeps"), [(0.99, 1000), (0.9, 200), (0, 20)])
def test_the_leader_is_the_best_as_often_as_stated(correlation, sweeps, headroom):
    """With 30 files the gap is good to about 2 points. benchmarks/p_best.py has more."""
    rows = calibration(correlation, sweeps, files=30, headroom=headroom)
    assert rows[:, 0].mean() == pytest.approx(rows[:, 1].mean(), abs=0.1)


@pytest.mark.usefixtures("few_draws")
def test_a_slow_channel_among_quick_ones_is_not_trusted_on_few_sweeps():
    stated, true = calibration((0.9, *[0] * 7), 20, files=150).mean(axis=0)
    assert stated == pytest.approx(true, abs=0.1)


@pytest.mark.usefixtures("few_draws")
def test_slow_channels_among_quick_ones_are_calibrated_on_a_hundred_sweeps():
    """Their correlations are then too uncertain to be taken as known."""
    rows = calibration((0, 0, 0, 0.5, 0.5, 0.9, 0.9, 0.9), 100, files=200)
    for part in (rows, rows[rows[:, 0] > 0.7]):
        assert part[:, 0].mean() == pytest.approx(part[:, 1].mean(), abs=0.07)


@pytest.mark.usefixtures("few_draws")
@pytest.mark.parametrize("flicker", [(0.1, 0.1), (0.05, 0.3), (0.3, 0.15)])
def test_flicker_does_not_pass_for_quick_changes(flicker):
    stated, true = calibration(0.98, 200, files=20, flicker=flicker).mean(axis=0)
    assert stated == pytest.approx(true, abs=0.1)


def test_one_more_sweep_makes_no_jump():
    states = on_off(np.linspace(0.5, 0.8, 8), 0.98, 601, 8)
    for sweeps in (400, 500, 599, 600):
        before, after = (Batches.of(states[:n]).chance_of_best() for n in (sweeps, sweeps + 1))
        assert after == pytest.approx(before, abs=0.04)


def test_a_channel_that_was_never_busy_leads_where_stations_are_on_or_off():
    states = columns(([0] + [1] * 9) * 12, *[[1] * 120] * 8, *[[0] * 120] * 30)
    chances = Batches.of(states).chance_of_best()
    assert chances[1] > 10 * chances[0]


def test_a_receiver_that_hears_nothing_counts_in_the_posterior_as_in_the_idle_fraction():
    near, far = on_off([0.6, 0.7, 0.3], 0, 500, 3), on_off([1, 0.7, 0.3], 0, 500, 3, seed=1)
    batches = Batches.of(np.hstack([near, far]))
    idle, busy = few_sweeps.posterior(batches.readings)
    assert idle / (idle + busy) == pytest.approx(batches.means, abs=0.04)
    assert batches.chance_of_best()[0] > 0.8


def test_receivers_that_see_the_same_leave_the_posterior_as_it_is():
    states = on_off(0.6, 0.8, 50, 3)
    assert np.allclose(few_sweeps.posterior(states), few_sweeps.posterior(states.repeat(4, axis=1)))


def test_the_order_of_many_channels_does_not_change_their_posteriors():
    states = on_off([0.95, 0.2] * 20, [0, 0.9] * 20, 30, 40)
    forwards, backwards = few_sweeps.posterior(states), few_sweeps.posterior(states[..., ::-1])
    assert np.allclose(forwards, np.flip(backwards, axis=1))


def test_a_channel_that_is_seldom_idle_leads_those_that_never_were():
    states = columns(([1] + [0] * 9) * 50, *[[0] * 500] * 7)
    assert Batches.of(states).chance_of_best()[0] > 0.8


def test_the_likelihood_is_the_sum_over_all_hidden_paths():
    readings = [1, 0, -1, 1, 1, 0, 0]
    found = few_sweeps._likelihood(columns(readings)[:, 0])[0].ravel()
    for cell in np.random.default_rng(0).choice(len(found), 10):
        miss, alarm, r, clear = few_sweeps._GRID[:, cell]
        steady, reads = [1 - clear, clear], [[1 - miss, miss, 1], [alarm, 1 - alarm, 1]]
        expected = sum(
            steady[path[0]]
            * prod(r * (a == b) + (1 - r) * steady[b] for a, b in pairwise(path))
            * prod(reads[state][reading] for state, reading in zip(path, readings, strict=True))
            for path in product((0, 1), repeat=len(readings))
        )
        assert found[cell] == pytest.approx(expected, rel=1e-9)


def test_the_chance_of_best_allows_for_correlation():
    """It should follow the normal law of the difference, whose variance is 19 times the usual."""
    errors = []
    for seed in range(8):
        batches = Batches.of(on_off(0.5, 0.9, 4000, 2, seed))
        expected = stats.norm.cdf(-np.diff(batches.means)[0] / np.sqrt(2 * 0.25 * 19 / 4000))
        errors.append(abs(batches.chance_of_best()[0] - expected))
    assert np.mean(errors) < 0.04


def test_thousands_of_tied_channels_share_the_chance():
    states = np.ones((6, 1, 2000), np.int8)
    assert Batches.of(states).chance_of_best() == pytest.approx(1 / 2000)


def table(folder, text, **settings):
    return survey(folder, text, "table", values="power", threshold=-80, **settings)


def test_one_sweep_gives_no_chance(tmp_path):
    grid = table(tmp_path, "a,b\n-90,-70\n")
    assert (grid.evidence.p_best, doubts(grid)) == (None, [])


def test_headroom_counts_busy_as_nothing_leaves_gaps_out_and_orders_ties(tmp_path):
    grid = table(tmp_path, "a,b,c\n-82,-90,-100\n-84,,-60\n-83,-91,-60\n")
    assert grid.evidence.headroom == pytest.approx([3, 10.5, 20 / 3])
    assert grid.best == ["b", "a"]
    spectrum = grid.spectrum(headroom=True)
    assert spectrum.means == pytest.approx([30, 310 / 3, 200 / 3])
    assert (spectrum.binary, spectrum.span, spectrum.largest) == (False, 200, 200)
    assert spectrum.unfold(Streams(0, 0)).totals(np.arange(3), 0, 0.01, 3).tolist() == [
        90,
        310,
        200,
    ]


def test_each_receiver_has_its_own_headroom(tmp_path):
    text = "x_a,x_b,y_a,y_b\n-81,-82,-83,-70\n"
    grid = table(tmp_path, text, columns="{receiver}_{channel}")
    assert grid.evidence.headroom == [2, 1]
    assert grid.spectrum(headroom=True).unfold(Streams(0, 0)).total(0, 0, 0.01, 1, receiver=1) == 30


@pytest.mark.parametrize(("level", "message"), [(-9000, "over the limit"), (-70, "none has")])
def test_headroom_that_cannot_be_sensed_is_refused(tmp_path, level, message):
    with pytest.raises(InputError, match=message):
        table(tmp_path, f"a,b\n{level},-70\n").spectrum(headroom=True)


@pytest.mark.parametrize(
    ("rows", "doubt"),
    [
        ("-90,-70\n-90,-90\n-90,-70\n-90,-90\n", None),
        ("-90,-70\n-90,-70\n-70,-90\n-90,-90\n", "a (100.0%) in the first, and b (100.0%) in"),
        ("-81,-90\n-81,-70\n" * 2, "3 lower, the most idle channel changes to b (50.0%)"),
        ("-90,-79\n-70,-79\n" * 2, "3 higher, the most idle channel changes to b (100.0%)"),
    ],
)
def test_a_winner_that_changes_is_doubted(tmp_path, rows, doubt):
    found = doubts(table(tmp_path, "a,b\n" + rows))
    assert [doubt in each for each in found] == ([True] if doubt else [])


@pytest.mark.parametrize("headroom", [False, True])
def test_a_study_is_told_the_doubts(tmp_path, headroom):
    file = written(tmp_path, "a,b\n-90,-70\n-90,-70\n-70,-90\n-90,-90\n")
    spectrum = model("table", file=file, values="power", threshold=-80).load(headroom=headroom)
    assert "changes between the halves" in spectrum.notes[-1]


def test_a_narrow_signal_in_a_wide_channel_is_named(tmp_path):
    levels = np.full((4, 16), -40.0)
    levels[::2, 2] = -28
    [doubt] = doubts(survey(tmp_path, rtl_power(levels), width="800kHz", threshold=-30))
    assert "100.4MHz is 100% idle while 100.25MHz inside it is 50% busy" in doubt
    assert doubts(survey(tmp_path, rtl_power(levels), width="100kHz", threshold=-30)) == []


def test_a_sweep_that_is_read_again_counts_once(tmp_path):
    spectrum = table(tmp_path, "a,b\n" + "-90,-70\n" * 50, interval=1).spectrum()
    worth = [spectrum.effective_readings(0, *each) for each in ((1, 30), (0.1, 200), (1, 500))]
    assert worth == pytest.approx([30, 20, 50])


def test_a_slow_drift_costs_a_short_run_little(tmp_path):
    """Means of n readings vary by 0.21 / n, and by 0.04 between the halves of the file."""
    idle = np.random.default_rng(0).random(4000) < np.repeat([0.3, 0.7], 2000)
    text = "a,b\n" + "".join(f"{int(state)},0\n" for state in idle)
    spectrum = survey(tmp_path, text, "table", values="idle").spectrum()
    expected = 0.25 / (0.21 / 10 + 0.04)
    assert spectrum.effective_readings(0, 0.01, 10) == pytest.approx(expected, rel=0.3)
