"""Files of analysers and home-made scanners, and patterns of files."""

import numpy as np
import pytest

from specsim import experiment
from specsim.core.errors import InputError
from specsim.spectrum.recordings.advice import UnclearError
from specsim.spectrum.recordings.cells import number
from tests.spectrum.tools import levels, model, rtl_power, survey, told, written

MHZ = [470.25, 470.75, 471.25, 471.75]
DBM = np.random.default_rng(3).uniform(-99, -60, (5, 4)).round(1)
BAND = {"band": "470MHz:472MHz", "width": "500kHz"}


def text(rows, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def scan(sweep=0, size=1, separator=","):
    return text(zip(np.multiply(MHZ, size), DBM[sweep], strict=True), separator)


def log(row=lambda *cells: cells, separator=","):
    places = np.ndindex(DBM.shape)
    return text([row(2 * at + to / 8, MHZ[to], DBM[at, to]) for at, to in places], separator)


def rows(header, lead, separator=","):
    return text([[*header, *MHZ], *([*lead(at), *DBM[at]] for at in range(5))], separator)


COLUMNS = text(np.column_stack([MHZ, DBM.T]))


@pytest.mark.parametrize(
    ("content", "unit"),
    [
        (scan(size=1e6).replace("\n", " -50.0\n"), "Hz"),
        (scan(separator="\t").rstrip(), "MHz"),
        ("Receiver;\nPoints;4\nFrequency;RF level (%);RF level\n" + scan(0, 1e3, ";;"), "kHz"),
        ("Points,4\nX Axis Units,GHz\nY Axis Units,dBm\nDATA\n" + scan(size=1e-3), "GHz"),
        ("x-Unit;Hz;\nValues;4;\n" + scan(0, 1e6, ";").replace(".", ","), "Hz"),
        ("Frequency,Level\nGHz,dBm\n" + scan(size=1e-3), "GHz"),
        ("".join(reversed(scan().splitlines(keepends=True))), "MHz"),
    ],
)
def test_a_scan_is_one_sweep(tmp_path, content, unit):
    found = survey(tmp_path, content, **BAND)
    assert levels(found) == DBM[:1].tolist()
    assert f"read in {unit}," in told(found)


@pytest.mark.parametrize(
    ("content", "keys"),
    [
        (log(), {}),
        ("t,freq,gain_db,rssi\n" + log(lambda t, f, p: (t, f, 20, p)), {}),
        ("t,freq,power_mW\n" + log(lambda t, f, p: (t, f, 10 ** (p / 10))), {}),
        ("# t [s]\tf [Hz]\tP [dBm]\n" + log(lambda t, f, p: (t, f * 1e6, p), "\t"), {}),
        ("rssi,time_ms,freqMHz\n" + log(lambda t, f, p: (p, t * 1000, f)), {}),
        ("ts,freq,dB\n" + log(lambda t, f, p: (f"2024-01-01T10:00:{t:06.3f}Z", f, p)), {}),
        ("ts,freq,dB\n" + log(lambda t, f, p: (1.7e12 + t * 1000, f, p)), {}),
        (
            "a,b,c,d\n" + log(lambda t, f, p: (0, p, f, t)),
            {"time_column": "D", "frequency_column": 3, "level_column": "2"},
        ),
        ("time,freq,dB\n" + log(lambda t, f, p: (f"{t * 1000} ms", f, p)), {}),
        (rows(["time"], lambda at: [f"{2 * at}s"]), {}),
        ("t,f,power_dbm_hz\n" + log(), {}),
        (rows(["time"], lambda at: [2 * at]), {}),
        (rows(["time"], lambda at: [2 * at]).replace("\n", ",remark\n"), {}),
        (rows(["time"], lambda at: [2 * at]).replace("\n", "\ns,dBm,dBm,dBm,dBm\n", 1), {}),
        ("time,freq,level\n(s),(MHz),(dBm)\n0,n/a,-90\n" + log(), {}),
        (
            "Start Frequency: 470MHZ\n"
            + rows(
                ["Sweep", "Date", "Time", "Milliseconds"],
                lambda at: [at, "5/23/2022", f"17:02:{2 * at:02}", ".475"],
                "\t",
            )
            + "5\t5/23/2022\t17:02:10\t.475\n",
            {},
        ),
        (text([["freq", *(f"10:00:0{2 * at}" for at in range(5))]]) + COLUMNS, {}),
    ],
)
def test_sweeps_with_their_times(tmp_path, content, keys):
    found = survey(tmp_path, content, **BAND, **keys)
    assert (levels(found), found.interval) == (DBM.tolist(), 2)


def test_columns_are_sweeps(tmp_path):
    content = COLUMNS + "471.8" + ",nan" * 5 + "\n"
    assert levels(survey(tmp_path, content, **BAND)) == DBM.tolist()


@pytest.mark.parametrize(
    "array",
    [
        np.vstack([[7, *MHZ], np.column_stack([1.7e9 + np.arange(5), DBM])]),
        np.vstack([MHZ, DBM]),
        np.column_stack([MHZ, DBM.T]),
        np.loadtxt(log().splitlines(), delimiter=","),
    ],
)
def test_an_array_may_have_any_layout(tmp_path, array):
    np.save(tmp_path / "scan.npy", array)
    found = model("recording", file=tmp_path / "scan.npy", **BAND).occupancy()
    assert levels(found) == DBM.tolist()


def test_an_array_of_objects_is_not_unpickled(tmp_path):
    np.save(tmp_path / "scan.npy", np.array([[{}, {}]]))
    with pytest.raises(InputError, match="array of numbers"):
        model("recording", file=tmp_path / "scan.npy").occupancy()


def test_a_logged_channel_is_not_mixed_with_those_that_overlap_it(tmp_path):
    content = "timestamp,channel,rssi\n0,1,-90\n0.1,2,-40\n0.2,3,-80\n"
    found = survey(tmp_path, content, plan="wifi-2.4")
    assert (found.names, levels(found)) == (("ch1", "ch2", "ch3"), [[-90, -40, -80]])


@pytest.mark.parametrize(
    "content",
    [
        "time,freq,rssi\n" + text([at, 2405 + 5 * (at % 7 == 0), -60] for at in range(30)),
        "time,freq,rssi,type\n" + text([at, 2405 + 5 * (at % 2), -60, "ack"] for at in range(30)),
    ],
    ids=["uneven", "titled"],
)
def test_a_log_of_packets_is_refused_unless_its_layout_is_set(tmp_path, content):
    with pytest.raises(InputError, match=r"received packets.*`layout` to long"):
        survey(tmp_path, content)
    assert survey(tmp_path, content, layout="long").names[0] == "2405MHz"


def test_sweeps_without_times_may_begin_with_the_newest(tmp_path):
    assert "unless `newest_first` is set" in told(survey(tmp_path, COLUMNS, **BAND))
    assert levels(survey(tmp_path, COLUMNS, newest_first=True, **BAND)) == DBM[::-1].tolist()


def test_rows_whose_times_fall_are_read_from_the_end(tmp_path):
    found = survey(tmp_path, rows(["time"], lambda at: [20 - 2 * at]), **BAND)
    assert (levels(found), found.interval) == (DBM[::-1].tolist(), 2)


def test_a_header_may_lack_the_title_of_the_row_names(tmp_path):
    assert levels(survey(tmp_path, rows([], lambda at: [f"r{at}"]), **BAND)) == DBM.tolist()


def test_blank_traces_are_no_sweeps(tmp_path):
    assert levels(survey(tmp_path, scan().replace("\n", ",0,0\n"), **BAND)) == DBM[:1].tolist()


def test_a_remark_that_repeats_the_first_frequency_gives_the_unit(tmp_path):
    found = survey(tmp_path, "Start Frequency: 0902.0000 MHz,\n0902.0000,-078.3\n0903.0,-070.3\n")
    assert found.names == ("902MHz", "903MHz")


def test_numbered_sweeps_are_not_taken_for_frequencies(tmp_path):
    assert levels(survey(tmp_path, "Frequency,1,2,3,4,5\n" + COLUMNS, **BAND)) == DBM.tolist()


def test_a_damaged_first_row_is_reported(tmp_path):
    assert "Skipped line 1:" in told(survey(tmp_path, "#REF!,-90.0\n" + scan(), unit="MHz"))


@pytest.mark.parametrize(
    ("title", "step", "interval", "note"),
    [
        ("time", 2 / 86400, 2, "are read as a spreadsheet's count of days"),
        ("time", 0.01, 0.01, "but may be a spreadsheet's days"),
        ("time_s", 0.0005, 0.0005, None),
        ("time", 2, 2, None),
    ],
)
def test_a_spreadsheets_days_are_told_from_seconds(tmp_path, title, step, interval, note):
    content = f"{title},freq,level\n" + log(lambda t, f, p: (45365 + t / 2 * step, f, p))
    found = survey(tmp_path, content, **BAND)
    assert found.interval == pytest.approx(interval)
    assert note in told(found) if note else "days" not in told(found)


@pytest.mark.parametrize(
    ("above", "first", "megahertz"),
    [
        ("", 88.1, 88.1),
        ("", 2405.5, 2405.5),
        ("", 433e6, 433),
        ("Start: 470 MHz\n", 470e3, 470),
        ("RF Explorer CSV data file\n", 850.5, 850.5),
    ],
)
def test_a_unit_is_taken_where_no_other_is_plausible(tmp_path, above, first, megahertz):
    found = survey(tmp_path, f"{above}{first},-90\n{first * 1.01},-80\n")
    assert found.bands[0].low < megahertz * 1e6 < found.bands[0].high


@pytest.mark.parametrize(
    "cell", ["1470,25", "1,470.25", "1.470,25", "1 470,25", "1470.25 MHz", "1470\uff0e25"]
)
def test_a_number_as_people_write_it(cell):
    assert number(cell) == 1470.25
    assert number("470,250") == number("470\uff0e250") == 470.25


def test_a_band_or_a_key_settles_the_unit(tmp_path):
    content = "7.0,-90\n7.1,-80\n"
    assert survey(tmp_path, content, unit="mhz").names == ("7MHz", "7.1MHz")
    assert survey(tmp_path, content, band="6.95GHz:7.15GHz").names == ("7000MHz", "7100MHz")


@pytest.mark.parametrize("end", [b"472.25,-9", b"472.25,-9\xff\n"])
def test_a_damaged_last_row_is_skipped(tmp_path, end):
    found = survey(tmp_path, scan().encode() + end, unit="MHz")
    assert levels(found) == DBM[:1].tolist()
    assert "Skipped line 5:" in told(found)


TABLE = {"type": "table", "values": "power"}
MIN_AND_MAX = text([470 + at, -90 - at % 3, -80 + at % 5] for at in range(20))


def by_columns(frequency, *levels, **time):
    return [{**time, "frequency_column": frequency, "level_column": it} for it in levels]


@pytest.mark.parametrize(
    ("content", "keys", "offers"),
    [
        ("7.0,-90\n7.1,-80\n", {}, [{"unit": "MHz"}, {"unit": "GHz"}]),
        ("531,-90\n540,-80\n549,-80\n", {}, [{"unit": "kHz"}, {"unit": "MHz"}]),
        ("531000,-90\n540000,-80\n", {}, [{"unit": "Hz"}, {"unit": "kHz"}]),
        ("t,freq,avg_db,peak_db\n0,2405,-90,-80\n", {}, by_columns(2, 3, 4, time_column=1)),
        ("t,freq,noise_db,value\n0,2405,-99,-80\n", {}, by_columns(2, 3, 4, time_column=1)),
        ("freq,min,max\n" + MIN_AND_MAX, BAND, by_columns(1, 2, 3)),
        (MIN_AND_MAX, BAND, [{"layout": "columns"}, *by_columns(1, 2, 3)]),
        ("time,channel,rssi\n0,26,-90\n0,11,-80\n", {}, [{"plan": "802.15.4"}]),
        ("a,b\n1,0\n", {}, [TABLE | {"values": "idle"}, TABLE | {"values": "busy"}]),
        ("time,ch1,ch6\n0,-90,-80\n1,-90,-70\n", {}, [TABLE | {"threshold": "-75"}]),
        ("time,rssi\n500,-90\n501,-80\n", {"threshold": -70}, [TABLE]),
        ("0,-90\n1,-80\n2,-85\n", {"width": 1}, [TABLE | {"threshold": "-85", "width": None}]),
        ("1700000000,-90\n1700000001,-80\n", {"threshold": -70}, [*by_columns(1, 2), TABLE]),
        ("freq_mhz,power\n470,0.002\n471,1e-5\n", {}, [{"linear": True}]),
        ("freq_mhz,power\n470,2000\n471,-1\n", {}, []),
        (scan(), {"layout": "rows", "threshold": -70}, [TABLE]),
    ],
    ids=lambda value: "",
)
def test_what_is_unclear_shows_the_file_and_only_settings_that_work(
    tmp_path, content, keys, offers
):
    with pytest.raises(UnclearError, match=r"\n  column +1 +2.*\n  line 1 ") as raised:
        survey(tmp_path, content, **keys)
    assert raised.value.offers == offers


@pytest.mark.parametrize(
    ("content", "keys", "message"),
    [
        ("time,channel,rssi\n0,99,-90\n", {"plan": "802.15.4"}, "a channel 99"),
        ("X Axis Units,s\nDATA\n0,-90\n0.1,-80\n", {}, "zero span"),
        (log(), {"level_column": 4}, "from 1 to 3"),
        (scan(), {"layout": "scan", "time_column": 1}, "no such column"),
        ("36,40,44\n-90,-80,-70\n-90,-80,-70\n", {}, "channel numbers"),
        (rows(["time"], lambda at: [at]).replace("470.75", "n/a"), {}, "no axis"),
        ('"470,250",-90\n"470,750",-80\n', {}, "470250 or 470.250"),
        ("freq_mhz;dB\n2.405;-90,5\n2.410;-80,5\n", {}, "2405 or 2,405"),
    ],
)
def test_what_cannot_be_read_names_its_cause(tmp_path, content, keys, message):
    with pytest.raises(InputError, match=message):
        survey(tmp_path, content, **keys)


def test_files_are_sweeps_in_order_of_name(tmp_path):
    folder = tmp_path / "day [1]"
    folder.mkdir()
    pattern = model("recording", file=folder / "*.csv", **BAND)
    with pytest.raises(InputError, match="no file matches"):
        pattern.occupancy()
    for sweep in range(5):
        written(folder, scan(sweep), f"scan{8 + sweep}.csv")
        assert levels(pattern.occupancy()) == DBM[: sweep + 1].tolist()
    written(folder, scan(size=1e6), "other.csv")
    with pytest.raises(InputError, match="differ in their unit"):
        pattern.occupancy()


def test_recordings_of_rtl_power_may_be_several_files_too(tmp_path):
    written(tmp_path, rtl_power(DBM[:2]), "a.csv")
    written(tmp_path, "junk\n" + rtl_power(DBM[2:]), "b.csv")
    found = model("recording", file=tmp_path / "?.csv").occupancy()
    assert levels(found) == DBM.tolist()
    assert "Skipped line 1 of b.csv" in told(found)


def test_an_experiment_knows_every_file_of_a_pattern(tmp_path):
    def checksum():
        channels = {"type": "recording", "file": str(tmp_path / "*.csv"), "unit": "MHz"}
        return experiment.load({"channels": channels, "budget": 100}).checksums[
            str(tmp_path.resolve() / "*.csv")
        ]

    seen = []
    for name, sweep in [("a.csv", 0), ("b.csv", 1), ("a.csv", 2), ("a.csv", 0)]:
        written(tmp_path, scan(sweep), name)
        seen.append(checksum())
    assert (len(set(seen)), seen[3]) == (3, seen[1])
