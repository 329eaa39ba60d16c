import numpy as np
import pytest
import yaml

import specsim
from specsim.cli.app import main
from specsim.core.errors import InputError
from specsim.spectrum.model import CHANNEL_MODELS
from specsim.spectrum.recordings.occupancy.fit import fit_markov, scenario
from tests.spectrum.tools import levels, load, survey, told, unfold, written

TABLE = "a,b\n1,0\n1,1\n0,0\n1,0\n"
MEANS = "channel,idle\na,0.25\nb,0.5\n"


def table(folder, text, values="idle", **settings):
    return survey(folder, text, "table", values=values, **settings)


def with_first_column(title, cells):
    lines = zip([title, *cells], TABLE.splitlines(), strict=True)
    return "".join(f"{cell},{line}\n" for cell, line in lines)


@pytest.mark.parametrize(
    "text",
    [
        TABLE,
        TABLE.replace(",", ";"),
        TABLE.replace(",", "\t"),
        TABLE.replace(",", "  "),
        TABLE.replace("1", "TRUE").replace("0", "false"),
        TABLE.replace("\n", ",\r\n,,\r\n"),
        "Trace of 3 May\nSite:,12\n\n" + TABLE,
        TABLE.replace("0,0\n", "a,b\n0,0\n"),
        TABLE.replace("b\n", "b\n[dB],[dB]\n"),
        "time,a,b\n,-,-\n0,1,0\n1,1,1\n2,0,0\n3,1,0\n",
        "a,b,remarks\n1,0,rain\n1,1\n0,0,door open\n1,0\n",
        with_first_column("", "0123"),
        with_first_column("t", ["#DIV/0!", 1, 2, 3]),
        with_first_column("GPS Longitude", [9.1, 9.3, 9.2, 9.0]),
        with_first_column("x", [48.10001, 48.10003, 48.10002, 48.1]),
        "time,a,b\n10:00:03,1,0\n10:00:02,0,0\n10:00:01,1,1\n10:00:00,1,0\n",
        "channel,1E+00,2,3,4\na,1,1,0,1\nb,0,1,0,0\n",
        "channel,1,2,3,4\na,1,1,0,1\nb,0,1,0,0\n",
        with_first_column("Time (s)", "5555"),
        with_first_column("frame", "1234"),
        with_first_column("No", "1234"),
        with_first_column("when", [f"2024-01-01 12:00:0{second}" for second in range(4)]),
    ],
)
def test_however_a_table_was_saved_it_reads_the_same(tmp_path, text):
    found = table(tmp_path, text)
    assert (found.names, found.states[:, 0].tolist()) == (
        ("a", "b"),
        [[1, 0], [1, 1], [0, 0], [1, 0]],
    )


@pytest.mark.parametrize(
    ("row", "value"),
    [
        ("a;470,250;-0,5", 470.25),
        ("a\t470,250\t1", 470.25),
        ('a,"470,250",-0.5', 470_250),
        ("a,-80 dBm,1", -80),
        ("a;1.470,25;1", 1470.25),
    ],
)
def test_a_number_means_the_same_in_every_kind_of_file(tmp_path, row, value):
    def saved(titles):
        return titles.replace(",", row[1]) + f"\n2405{row[1:]}\n2410{row[1:]}\n"

    means = load("uniform", file=written(tmp_path, saved("name,mean,x")), scale=100)
    cells = table(tmp_path, saved("time,a,index"), "power", threshold=0)
    ((decibels, _),) = levels(
        survey(tmp_path, saved(f"freq,{'power_mw' if value > 0 else 'dB'},x"))
    )
    power = 10 ** (decibels / 10) if value > 0 else decibels
    assert [means.means[0] / 100, levels(cells)[0][0], power] == pytest.approx(
        [value] * 3, rel=2e-3
    )


def test_a_one_may_mean_busy(tmp_path):
    assert table(tmp_path, TABLE, "busy").idle.tolist() == [0.25, 0.75]


def test_headers_of_numbers_and_none(tmp_path):
    assert table(tmp_path, "36,40\n1,0\n").names == ("36", "40")
    assert table(tmp_path, "868 MHz,2.4 GHz\n1,0\n").names == ("868 MHz", "2.4 GHz")
    assert table(tmp_path, "1,2,3\n1,0,0\n").names == ("1", "2", "3")
    assert table(tmp_path, "1,0\n1,0\n").names == ("ch1", "ch2")
    assert table(tmp_path, "7,1\n8,0\n9,0\n").measured == [3]
    assert table(tmp_path, "t,36,40\n0,-9,-7\n", "power", threshold=0).names == ("36", "40")
    assert table(tmp_path, "36,40\n9,7\n", "power", threshold=0, header=True).names == ("36", "40")
    assert table(tmp_path, "2412,2437\n-90,-70\n", "power", threshold=0).names == ("2412", "2437")


def test_a_header_that_ends_in_a_unit_is_still_the_header(tmp_path):
    found = table(tmp_path, "Roof\ntime_ms,dBm\n0,-90\n5,-60\n", "power", threshold=-80)
    assert (found.names, found.interval, found.idle.tolist()) == (("dBm",), 0.005, [0.5])


def test_an_empty_cell_is_a_gap_and_an_empty_column_is_left_out(tmp_path):
    found = table(tmp_path, "a,none,b\n-80,,NA\n,,-70\n-60,,-90\n-75\n", "power", threshold=-75)
    assert (found.names, found.measured.tolist()) == (("a", "b"), [3, 2])
    assert found.idle.tolist() == [2 / 3, 1 / 2]
    assert levels(found)[2] == [-60, -90]
    assert "never measured, and are left out: none" in told(found)


@pytest.mark.parametrize(
    ("title", "steps", "interval"),
    [
        *((title, range(0, 36_000, 3600), 3600) for title in ("time", "unix", "")),
        *((title, range(10), 0.01) for title in ("id", "seq", "sample", "easting")),
        ("id", [5, 2, 9, 1, 7, 3, 8, 0], 0.01),
        ("time", range(0, 10**8, 10**7), 0.01),  # nanoseconds since the start
    ],
)
def test_not_every_large_number_is_a_unix_time(tmp_path, title, steps, interval):
    text = f"{title},a,b\n" + "".join(f"{1_500_000_000 + step},0,1\n" for step in steps)
    assert survey(tmp_path, text, "table", values="idle", layout="rows").interval == interval


@pytest.mark.parametrize("start", [0, 1, 1_700_000_000])
def test_a_first_row_of_0_and_1_beside_its_time_is_no_header(tmp_path, start):
    text = "time,a,b\n" + "".join(f"{start + row},{row % 2},1\n" for row in range(4))
    found = survey(tmp_path, text, "table", values="idle")
    assert (found.names, found.idle.tolist()) == (("a", "b"), [0.5, 1])


def test_the_interval_comes_from_a_time_column_with_a_unit(tmp_path):
    text = with_first_column("time_ms", ["0", "5", "10", "15"])
    assert table(tmp_path, text).interval == 0.005
    assert table(tmp_path, text, interval="1s", **{"from": "2s"}).idle.tolist() == [0.5, 0]
    assert "10 ms is assumed" in told(table(tmp_path, TABLE))
    in_cells = with_first_column("time", ["0 s", "500 ms", "1 s", "1.5 s"])
    assert table(tmp_path, in_cells).interval == 0.5


@pytest.mark.parametrize(
    ("stamps", "interval"),
    [
        (["12:00:00", "12:00:05", "12:00:10", "12:07:00"], 5),
        ([f"2024-01-01T12:00:00.{part}+01:00" for part in (10, 12, 14, 16)], 0.02),
        (["2024-01-01 23:58", "2024-01-01 23:59", "2024-01-02 00:00", "2024-01-02 00:01"], 60),
        (["1/2/2024 11:00 AM", "1/2/2024 12:00 PM", "1/2/2024 1:00 PM", "1/2/2024 2:00 PM"], 3600),
        (
            [f"Oct 27 2024 {at}" for at in ("01:00 GMT+0200", "02:00 GMT+0200", "02:00 GMT+0100")]
            + ["Oct 27 2024 03:00 GMT+0100"],
            3600,
        ),
    ],
)
def test_the_interval_comes_from_clock_times(tmp_path, stamps, interval):
    assert table(tmp_path, with_first_column("when", stamps)).interval == interval


def test_a_table_is_never_taken_for_a_recording(tmp_path):
    with pytest.raises(InputError, match=r"(?s)no axis of frequencies.*`type: table`"):
        survey(tmp_path, "0,170,100,300,100,150,20,30\n" * 3)


def test_a_plan_names_the_columns(tmp_path):
    assert table(tmp_path, "a,b,c\n1,0,1\n", plan="wifi-1-6-11").names == ("ch1", "ch6", "ch11")
    assert table(tmp_path, "ch40,ch36\n1,0\n", plan="wifi-5").bands[1].low == 5170e6
    assert table(tmp_path, "1,0,1\n", plan="wifi-1-6-11").names == ("ch1", "ch6", "ch11")


@pytest.mark.parametrize(
    ("text", "settings", "message"),
    [
        ("a,b\n", {}, "no rows"),
        (TABLE + "1,2\n", {}, r"csv:6: b: '2' is neither 0 nor 1"),
        (TABLE + "1,l\n", {}, r"csv:6: b: 'l' is not a number"),
        ("a,b\n1,l\n1,0\n0,1\n", {}, r"csv:2: b: 'l' is not a number"),
        (TABLE + "1,0,1\n", {}, "csv:6: the row has 3 cells"),
        ("t,a\n0,-9\nTotal,-9\n", {"values": "power", "threshold": 1}, "csv:3: a row of totals"),
        ("t,channel,idle\n0,0,1\n0,1,0\n", {}, "'channel' seems to list channels"),
        ("Freq (MHz),dB\n88,-9\n", {"values": "power", "threshold": 1}, "seems to list channels"),
        ("a,a\n1,0\n", {}, "two channels are named 'a'"),
        ('a,b\n"1,234",2\n', {"values": "power", "threshold": 1}, "1234 or 1.234"),
        (TABLE, {"plan": "cbrs"}, "the plan has 15 channels"),
        ("a_x,a_y,b_x\n1,0,1\n", {"columns": "{receiver}_{channel}"}, "'b' has no column for y"),
    ],
)
def test_a_bad_table_says_where(tmp_path, text, settings, message):
    with pytest.raises(InputError, match=message):
        table(tmp_path, text, **settings)


@pytest.mark.parametrize(
    "text",
    [
        MEANS,
        "a,0.25\nb,0.5",
        "Channel,Idle (%)\na,25%\nb,50%\n",
        MEANS.replace("idle", "idle_fraction"),
        "Survey of 3 May\n\nChannel;Idle\na;0,25\n;\nb;50%\n",
        "idle\tchannel\n0.25\ta\n0.5\tb\n",
        ",channel,idle\n0,a,0.25\n1,b,0.5\n",
        "channel,low_hz,high_hz,sweeps,idle\na,,,4,0.25\nb,,,4,0.5\n",
    ],
)
def test_however_means_were_saved_they_read_the_same(tmp_path, text):
    spectrum = load("bernoulli", file=written(tmp_path, text))
    assert (spectrum.names, spectrum.means.tolist()) == (("a", "b"), [0.25, 0.5])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no channels"),
        (MEANS + "c,80\n", "csv:4: 80 is not between 0 and 1"),
        (MEANS + "c,\n", "csv:4: fill one cell under each of the 2 titles"),
        (MEANS + "Average,0.375\n", "csv:4: a row of totals"),
        (MEANS + "a,1\n", "two channels are named 'a'"),
        ("channel,idle\na,n/a\nb,0.5\n", "csv:2"),
        ("channel,idle\na,\nb,0.5\n", "csv:2"),
    ],
)
def test_bad_means_say_where(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        load("bernoulli", file=written(tmp_path, text))


def fitted(folder, activity, slot):
    rows = activity.table(0, slot, 30_000).tolist()
    text = "".join(",".join(map(str, row)) + "\n" for row in rows)
    return fit_markov(table(folder, text, interval=slot))


def test_a_fit_recovers_holding_times_that_the_sweeps_partly_miss(tmp_path):
    fits = fitted(tmp_path, unfold("markov", mean_idle=[3, 1, 0], mean_busy=[1, 0, 1]), slot=0.5)
    assert (fits[0].mean_idle, fits[0].mean_busy) == pytest.approx((3, 1), rel=0.06)
    assert (fits[0].idle_periods.conclusion, fits[0].busy_periods.conclusion) == ("fits", "fits")
    model = CHANNEL_MODELS.build(yaml.safe_load(scenario(fits, 0.5, "a\nfile: x")))
    assert model.load().means == pytest.approx([0.75, 1, 0], abs=0.02)
    assert model.load().slot == 0.5


def test_a_fit_says_when_holding_times_are_not_exponential(tmp_path):
    idle, busy = {"type": "exponential", "mean": 3}, {"type": "constant", "mean": 3}
    (fit,) = fitted(tmp_path, unfold("on-off", idle=[idle], busy=busy), slot=0.1)
    assert (fit.idle_periods.conclusion, fit.busy_periods.conclusion) == ("fits", "differs")
    assert fit.busy_periods.distance == pytest.approx(1 - 1 / np.e, abs=0.03)


@pytest.mark.parametrize(
    "first", ["channel,occupancy", "Duty cycle (%),name", "channel,not idle", "busy", "north,n/a"]
)
def test_means_under_another_title_are_refused(tmp_path, first):
    with pytest.raises(InputError, match=r"csv:1: .*Title the column of means"):
        load("bernoulli", file=written(tmp_path, f"{first}\na,0.25\nb,0.5\n"))


@pytest.mark.parametrize("header", ["", ",0,1,2\n", "x,s1,s2,s3\n"])
@pytest.mark.parametrize(("first", "count"), [(11, 4), (2405, 16), (433_000_000, 9)])
def test_an_untitled_first_column_may_be_frequencies_or_times(tmp_path, header, first, count):
    cells = np.random.default_rng(2).integers(-99, -60, (count, 3))
    text = header + "".join(f"{first + at},{a},{b},{c}\n" for at, (a, b, c) in enumerate(cells))
    with pytest.raises(InputError, match=r"(?s)`layout: rows`.*`layout: columns`"):
        table(tmp_path, text, "power", threshold=-80)
    assert levels(table(tmp_path, text, "power", threshold=-80, layout="rows")) == cells.tolist()
    turned = table(tmp_path, text, "power", threshold=-80, layout="columns")
    assert (turned.names[0], levels(turned)) == (str(first), cells.T.tolist())


def test_a_layout_turns_a_table_whatever_its_titles(tmp_path):
    found = table(tmp_path, "channel,morning,noon\n11,1,0\n12,1,1\n", layout="columns")
    assert (found.names, found.idle.tolist()) == (("ch11", "ch12"), [0.5, 1])


def test_an_untitled_log_is_no_table(tmp_path):
    text = "".join(f"{at // 2},{11 + at % 2},{-60 - at}\n" for at in range(8))
    with pytest.raises(InputError, match=r"(?s)such as 11.*`plan: 802.15.4`"):
        table(tmp_path, text, "power", threshold=-80)


def test_one_column_with_decimal_commas_is_never_two(tmp_path):
    spectrum = load("bernoulli", file=written(tmp_path, "idle\n0,8\n1\n0,6\n"))
    assert spectrum.means.tolist() == [0.8, 1, 0.6]
    for text in ("rssi\n-91,6\n-72,5\n", "-91,6\n-80\n", "snr\n9,6\n7,5\n"):
        with pytest.raises(InputError, match="decimal comma"):
            table(tmp_path, text, "power", threshold=-80)
    assert len(table(tmp_path, "Roof\n-91,-6\n-72,-5\n", "power", threshold=-80).names) == 2


@pytest.mark.parametrize(
    "titles", ["slot_a,slot_b,slot_c", "t_s,t_n,t_w", "time_x,time_y,b", "t1,gps_l1,channel_a"]
)
def test_a_series_of_titles_names_channels(tmp_path, titles):
    text = f"slot_no,{titles}\n1,1,0,1\n2,1,1,0\n3,0,1,1\n"
    assert table(tmp_path, text).names == tuple(titles.split(","))


def test_a_row_that_is_too_wide_is_refused_at_once(tmp_path):
    with pytest.raises(InputError, match="csv:1: the row has 20,000 cells"):
        table(tmp_path, ("0," * 19_999 + "1\n") * 2)


def test_tables_and_means_take_an_encoding(tmp_path):
    path = tmp_path / "saved.csv"
    path.write_text("Zürich,b\n1,0\n", "utf-16")
    assert load("table", file=path, values="idle", encoding="utf-16").names == ("Zürich", "b")
    path.write_text("Zürich,1\nb,0\n", "cp1252")
    for kind in ("bernoulli", "uniform"):
        assert load(kind, file=path, encoding="cp1252").names == ("Zürich", "b")
        with pytest.raises(InputError, match="`encoding`"):
            load(kind, file=path)


@pytest.mark.parametrize("name", ["type", "file"])
def test_a_fit_loads_whatever_a_channel_is_called(tmp_path, name):
    fits = fit_markov(table(tmp_path, TABLE.replace("a,", f"{name},")))
    (tmp_path / "fit.yaml").write_text(scenario(fits, 0.01, "scan.csv"))
    experiment = specsim.load({"channels": tmp_path / "fit.yaml", "budget": 10})
    assert experiment.points[0].scenario.spectrum.names == (name, "b")


def test_printed_means_read_back_from_a_cp1252_console(tmp_path, monkeypatch):
    source = written(tmp_path, TABLE.replace("a,", "Zürich,"))
    with (tmp_path / "means.csv").open("w", encoding="cp1252") as console:
        monkeypatch.setattr("sys.stdout", console)
        with pytest.raises(SystemExit, match="0"):
            main(["inspect", str(source), "--values", "idle", "--csv"])
    assert load("bernoulli", file=tmp_path / "means.csv").names == ("Zürich", "b")


@pytest.mark.parametrize("interval", [0.6, 1.4, 0.004])
def test_coarse_stamps_still_give_the_interval(tmp_path, interval):
    seconds = (int(0.3 + row * interval) for row in range(1500))
    rows = "".join(f"10:{it // 60:02}:{it % 60:02},0,1\n" for it in seconds)
    found = survey(tmp_path, "time,a,b\n" + rows, "table", values="idle")
    assert found.interval == pytest.approx(interval, rel=0.02)


@pytest.mark.parametrize("title", ["center_freq_hz", "freqMHz", "f [Hz]", "channel_id"])
def test_a_long_log_is_not_taken_for_two_channels(tmp_path, title):
    content = f"time,{title},power\n0,2405,-90\n1,2410,-60\n"
    with pytest.raises(InputError, match="seems to list channels"):
        survey(tmp_path, content, "table", values="power", threshold=-70)


def test_a_spreadsheets_days_give_the_interval(tmp_path):
    rows = "".join(f"{45365 + row * 2 / 86400},0,1\n" for row in range(9))
    assert survey(tmp_path, "time,a,b\n" + rows, "table", values="idle").interval == 2


@pytest.mark.parametrize("titled", [False, True])
@pytest.mark.parametrize("names", [range(4), range(1, 14), (1, 6, 11), (1, 2)])
def test_rows_that_are_numbered_from_0_or_1_may_be_channels(tmp_path, names, titled):
    cells = np.random.default_rng(3).integers(-99, -60, (len(names), 20)).tolist()
    rows = [["", *range(20)]] * titled + [[it, *row] for it, row in zip(names, cells, strict=True)]
    text = "".join(",".join(map(str, row)) + "\n" for row in rows)
    with pytest.raises(InputError, match=r"(?s)`layout: rows`.*`layout: columns`"):
        table(tmp_path, text, "power", threshold=-80)
    assert levels(table(tmp_path, text, "power", threshold=-80, layout="rows")) == cells
    turned = table(tmp_path, text, "power", threshold=-80, layout="columns")
    assert (turned.names, levels(turned)) == (tuple(map(str, names)), np.transpose(cells).tolist())


@pytest.mark.parametrize(("header", "count"), [(",0,1,2\n", 12), ("", 300)])
def test_many_numbered_rows_are_moments(tmp_path, header, count):
    text = header + "".join(f"{at},-90,-60,{-60 - at % 2 * 30}\n" for at in range(count))
    assert table(tmp_path, text, "power", threshold=-80).idle.tolist() == [1, 0, 0.5]


def test_a_bare_scan_is_not_taken_for_one_channel(tmp_path):
    text = "".join(f"{2405 + 5 * at},{-60 - at}\n" for at in range(16))
    with pytest.raises(InputError, match=r"(?s)`layout: rows`.*`type: recording`"):
        table(tmp_path, text, "power", threshold=-80)
