"""A log gives the same sweeps whatever the order of its rows."""

import re
from datetime import datetime, timedelta

import numpy as np
import pytest

from specsim.core.errors import InputError
from tests.spectrum.tools import levels, model, survey, told, written

RANDOM = np.random.default_rng(5)
DBM = RANDOM.uniform(-99, -60, (60, 4)).round(1)
PLACES = list(np.ndindex(DBM.shape))
ORDERS = {
    "clean": PLACES,
    "newest first": PLACES[::-1],
    "by frequency": sorted(PLACES, key=lambda it: it[1]),
    "five in a row": sorted(PLACES, key=lambda it: (it[0] // 5, it[1])),
    "quiet ones first": sorted(PLACES, key=lambda it: DBM[it] > -80),
    "shuffled": [PLACES[at] for at in RANDOM.permutation(len(PLACES))],
}
CLOCKS = {
    "one for a sweep": lambda sweep, channel: 2 * sweep,
    "one for a row": lambda sweep, channel: 2 * sweep + channel / 2,
    "dwelling": lambda sweep, channel: 2 * (sweep // 5 * 20 + 5 * channel + sweep % 5),
}
JITTERS = {
    "none": lambda: 0,
    "fine": lambda: round(RANDOM.normal(0, 0.002), 6),
    "wide": lambda: round(RANDOM.uniform(-0.6, 0.6), 3),
    "coarse": lambda: RANDOM.choice([-0.001, 0, 0.001]),
}


def log(places=PLACES, clock=CLOCKS["one for a sweep"], jitter=JITTERS["none"]):
    rows = (f"{clock(*at)},{2405 + 5 * at[1] + jitter()},{DBM[at]}\n" for at in places)
    return "time,freq_mhz,rssi\n" + "".join(rows)


@pytest.mark.parametrize("jitter", JITTERS)
@pytest.mark.parametrize("clock", CLOCKS)
@pytest.mark.parametrize("order", ORDERS)
def test_order_and_jitter_change_nothing(tmp_path, order, clock, jitter):
    found = survey(tmp_path, log(ORDERS[order], CLOCKS[clock], JITTERS[jitter]))
    assert found.names == ("2405MHz", "2410MHz", "2415MHz", "2420MHz")
    assert (levels(found), found.interval) == (DBM.tolist(), 2)


@pytest.mark.parametrize("clock", ["one for a sweep", "one for a row"])
def test_a_missing_row_is_a_gap_in_its_own_sweep(tmp_path, clock):
    lost, expected = [(3, 1), (4, 1), (30, 3), (59, 2)], DBM.copy()
    expected[tuple(zip(*lost, strict=True))] = np.nan
    content = log([at for at in ORDERS["shuffled"] if at not in lost], CLOCKS[clock])
    np.testing.assert_array_equal(levels(survey(tmp_path, content)), expected)


@pytest.mark.parametrize("step", [0.3, 1.2, 3.5])
def test_stamps_may_tick_in_the_middle_of_a_sweep(tmp_path, step):
    found = survey(tmp_path, log(clock=lambda sweep, channel: int(step * (sweep + channel / 4))))
    assert (levels(found), found.interval) == (DBM.tolist(), pytest.approx(step, rel=0.03))


@pytest.mark.parametrize(
    "spelling",
    ["%Y-%m-%dT%H:%M:%S", "%d/%m/%Y %H:%M", "%m/%d/%y %I:%M %p", "%d %b %Y %H:%M", "%H:%M"],
)
@pytest.mark.parametrize("order", ["by frequency", "newest first"])
def test_a_log_may_cross_midnight(tmp_path, spelling, order):
    def clock(sweep, _):
        return f"{datetime(2024, 2, 1, 23, 30) + timedelta(minutes=sweep):{spelling}}"

    found = survey(tmp_path, log(ORDERS[order], clock))
    assert (levels(found), found.interval) == (DBM.tolist(), 60)


@pytest.mark.parametrize("by_frequency", [False, True])
@pytest.mark.parametrize("key", [str, lambda sweep: sweep % 2, lambda sweep: sweep in (5, 6)])
def test_whole_sweeps_out_of_order_are_no_clock_that_was_set_back(tmp_path, key, by_frequency):
    places = sorted(PLACES, key=lambda it: (it[1] * by_frequency, key(it[0])))
    found = survey(tmp_path, log(places))
    assert (levels(found), found.interval) == (DBM.tolist(), 2)


def test_channels_that_were_measured_in_turn_stay_apart_if_the_clock_is_set_back(tmp_path):
    def clock(sweep, channel):
        return 100 * channel + sweep - 5 * ((channel, sweep) > (2, 30))

    for channel in range(4):
        written(tmp_path, log(PLACES[channel::4], clock), f"{channel}.csv")
    found = model("recording", file=tmp_path / "*.csv").occupancy()
    assert (len(levels(found)), found.interval) == (DBM.size, pytest.approx(1, rel=0.1))


def test_a_clock_may_be_set_back_while_the_sweeps_go_downwards(tmp_path):
    text = log(ORDERS["by frequency"], lambda sweep, at: 2 * sweep - at / 2 - 31 * (sweep >= 40))
    found = survey(tmp_path, text)
    assert (levels(found), found.interval) == (DBM.tolist(), 2)


@pytest.mark.parametrize("order", ["clean", "by frequency"])
@pytest.mark.parametrize("back", [30, 31])
@pytest.mark.parametrize("lost", [[], [(3, 1), (4, 1), (30, 3), (59, 2)]])
def test_a_clock_that_is_set_back_keeps_the_order_of_the_file(tmp_path, order, back, lost):
    places, expected = [at for at in ORDERS[order] if at not in lost], DBM.copy()
    for at in lost:
        expected[at] = np.nan
    found = survey(tmp_path, log(places, lambda sweep, _: 2 * sweep - back * (sweep >= 40)))
    np.testing.assert_array_equal(levels(found), expected)
    assert found.interval == 2


def test_rows_that_are_sorted_by_level_are_no_clock_that_was_set_back(tmp_path):
    """Coarse stamps hide that the two halves fill each other's gaps."""
    found = survey(tmp_path, log(ORDERS["quiet ones first"], lambda sweep, _: int(0.6 * sweep)))
    assert found.interval == pytest.approx(0.6, rel=0.03)


def test_close_frequencies_in_two_bands_are_no_jitter(tmp_path):
    axis = [433.0, 433.001, 868.0, 868.001]
    rows = "".join(f"{at[0]},{axis[at[1]]},{DBM[at]}\n" for at in ORDERS["shuffled"][5:])
    assert "jitter" not in told(survey(tmp_path, "t,freq_mhz,dB\n" + rows))


@pytest.mark.parametrize("columns", [(0, 1, 2), (1, 2, 0), (1, 0, 2), (2, 1, 0)])
@pytest.mark.parametrize("order", ["clean", "by frequency"])
def test_a_log_needs_no_header(tmp_path, columns, order):
    rows = [line.split(",") for line in log(ORDERS[order]).splitlines()[1:]]
    found = survey(tmp_path, "".join(",".join(row[at] for at in columns) + "\n" for row in rows))
    assert (levels(found), found.interval) == (DBM.tolist(), 2)


def test_files_of_a_log_may_follow_each_other_or_hold_a_channel_each(tmp_path):
    written(tmp_path, log(PLACES[:120]), "part1.csv")
    written(tmp_path, log(PLACES[120:], lambda sweep, _: 2 * sweep - 60), "part2.csv")
    for channel in range(4):
        written(tmp_path, log(PLACES[channel::4]), f"ch{channel}.csv")
    for pattern in ("part*.csv", "ch*.csv"):
        assert levels(model("recording", file=tmp_path / pattern).occupancy()) == DBM.tolist()


def test_channels_that_were_logged_in_turn_are_not_replayed_together(tmp_path):
    found = survey(tmp_path, log(clock=lambda sweep, channel: 60 * channel + sweep))
    assert (len(found.states), found.measured.tolist()) == (240, [60] * 4)
    with pytest.raises(InputError, match="one after another"):
        found.spectrum()


def test_rows_that_come_at_random_are_packets(tmp_path):
    random = np.random.default_rng(6)
    rows = zip(
        random.exponential(1, 400).cumsum(), random.choice([2405, 2410, 2415], 400), strict=True
    )
    content = "time,freq,rssi\n" + "".join(f"{time},{place},-70\n" for time, place in rows)
    with pytest.raises(InputError, match="irregular times"):
        survey(tmp_path, content)


def test_frequencies_that_scatter_are_no_single_sweep(tmp_path):
    random = np.random.default_rng(7)
    with pytest.raises(InputError, match="never repeat"):
        survey(tmp_path, log(jitter=lambda: random.normal(0, 2)))


@pytest.mark.parametrize("drift", [0, 1e-4, 2e-3])
def test_a_position_is_never_offered_as_the_frequency_or_the_level(tmp_path, drift):
    rows = (
        f"{1700000000 + at // 4},{40 + at * drift:.4f},{-100 - at * drift:.4f},"
        f"{2405 + at % 4 * 5},{-60 - at % 7 * 5}\n"
        for at in range(80)
    )
    with pytest.raises(InputError) as refusal:
        survey(tmp_path, "".join(rows))
    offered = re.findall(r"frequency_column: (\d).*level_column: (\d)", str(refusal.value))
    assert set(offered) == {("4", "5")}
