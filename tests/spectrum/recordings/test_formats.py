"""Formats that are known by their signatures, and those of plugins."""

import re
import shlex
from pathlib import Path

import numpy as np
import pytest

import specsim
from specsim.cli.app import main
from specsim.core.errors import InputError
from specsim.spectrum.recordings.formats.rtl_power import RtlPower
from specsim.spectrum.recordings.formats.source import DataFile
from tests.spectrum.tools import levels, load, model, rtl_power, survey, told, written

MHZ = [470.25, 470.75, 471.25, 471.75]
DBM = np.random.default_rng(4).uniform(-99, -60, (3, 4)).round(1)
BAND = {"band": "470MHz:472MHz", "width": "500kHz"}


def points(template, sweep=0):
    """`more` is another trace."""
    rows = zip(MHZ, DBM[sweep], DBM[2], strict=True)
    return "".join(
        template.format(n=n, mhz=mhz, khz=int(mhz * 1e3), hz=int(mhz * 1e6), db=db, more=more)
        + "\n"
        for n, (mhz, db, more) in enumerate(rows)
    )


FIELDFOX = "! FILETYPE CSV\n! FREQ UNIT Hz\n! DATA UNIT dBm\nBEGIN\n{}END\n"
FSW = "Type;FSW;\nTrace 1:;;\nx-Unit;Hz;\ny-Unit;dBm;\nValues;4;\n"
SPA = "<ANRITSU>\n" + "SETTING=1.000000\n" * 450 + "# Begin TRACE A Data\n"
TRACES = [
    ("keysight", FIELDFOX.format(points("{hz},{db},0,0,0"))),
    ("keysight", FIELDFOX.format(points("{hz},0,{db},{more},0"))),
    ("keysight", "Trace\n526 503,01\nX Axis Units,MHz\nDATA\n" + points("{mhz},{db},-1000")),
    ("rohde-schwarz", FSW + points("{hz};{db};{more}")),
    ("rohde-schwarz", FSW + points("{hz};{db};") + "Trace 2:;;\nValues;4;\n" + points("{hz};-1;")),
    (
        "rohde-schwarz",
        "Trace Mode,Clear,,Trace Mode,Max\nFrequency [Hz],Magnitude [dBm],,Frequency [Hz],Magn.\n"
        + points("{hz},{db},,{hz},{more}"),
    ),
    ("anritsu", SPA + points("P_{n}={db} , {mhz} MHz") + points("P_{n}={more} , {mhz} MHz")),
    ("anritsu", "# Begin TRACE A Data\n" + points("P_{n}, {db} , {mhz} , MHz")),
    (
        "sennheiser-wsm",
        "Frequency Range [kHz];470250;471750;500\nFrequency;RF level (%);RF level;Memory (%)\n"
        + points("{khz};12.5;{db};")
        + "\nMarker;0\nScales;2\nLevel (%);Level (units)\n25;10\n100;40\n",
    ),
]


def resaved(text):
    """As a European spreadsheet would."""
    return re.sub(r"(?<=\d)\.(?=\d)", ",", text.replace(",", ";")).replace("\n", ";\r\n")


@pytest.mark.parametrize("saved", [str, resaved])
@pytest.mark.parametrize(("name", "content"), TRACES, ids=lambda value: value[:14])
def test_an_export_is_its_first_trace(tmp_path, name, content, saved):
    found = survey(tmp_path, saved(content), **BAND)
    assert levels(found) == DBM[:1].tolist()
    assert f"The file format is `{name}`" in told(found)
    assert "Skipped" not in told(found)


def test_another_trace_may_be_chosen(tmp_path):
    found = survey(tmp_path, TRACES[1][1], level_column=4, **BAND)
    assert levels(found) == DBM[2:].tolist()


def test_levels_that_are_no_power_are_refused(tmp_path):
    with pytest.raises(InputError, match="csv:3: 'VSWR' is no unit"):
        survey(tmp_path, TRACES[0][1].replace("dBm", "VSWR"))


SPECTROGRAM = (FSW + "Frames;3;\n") + "".join(
    f"Frame;{-back};\nTimestamp;{stamp}\n" + points("{hz};{db};", 2 - back)
    for back, stamp in enumerate(
        ["01.Feb 2024;00:00:01.5", "31.Jan 2024;23:59:59.5", "31.Jan 2024;23:59:57.5"]
    )
)
WATERFALL = '"Date and Time","Center Frequency (Hz)","Sample Rate (Hz)","Power"\n' + "".join(
    f"2024-01-01T12:00:0{2 * at}.000,471250000,2000000,{','.join(map(str, DBM[at]))},\n"
    for at in range(3)
)


@pytest.mark.parametrize("saved", [str, resaved])
@pytest.mark.parametrize("content", [SPECTROGRAM, WATERFALL], ids=["rohde-schwarz", "sdrangel"])
def test_a_waterfall_begins_with_its_oldest_sweep(tmp_path, content, saved):
    found = survey(tmp_path, saved(content), **BAND)
    assert (levels(found), found.interval) == (DBM.tolist(), 2)


def test_a_format_can_be_forced(tmp_path):
    content = "BEGIN\n" + points("{hz},{db},{more}")
    assert levels(survey(tmp_path, content, file_format="keysight", **BAND)) == DBM[:1].tolist()
    with pytest.raises(InputError, match="no measurements"):
        survey(tmp_path, content, file_format="anritsu")


def dump(megahertz, active=None, busy=None):
    times = f"\tchannel active time:\t{active} ms\n\tchannel busy time:\t{busy} ms\n"
    times += "\textension channel busy time:\t1 ms\n"
    return f"Survey data from wlan0\n\tfrequency:\t{megahertz} MHz\n{times * (active is not None)}"


def test_a_survey_dump_gives_means(tmp_path, capsys):
    entries = [
        dump(2412, 10, 1),
        dump(2417, 0, 0),
        dump(2422, 8, 2),
        dump(2437),
        dump(2412, 50, 40),
    ]
    file = written(tmp_path, "".join(entries))
    unplanned = load("bernoulli", file=file)
    assert (unplanned.names, unplanned.means.tolist()) == (("2412MHz", "2422MHz"), [0.2, 0.75])
    with pytest.raises(SystemExit, match="0"):
        main(["inspect", str(file), "--plan", "wifi-1-6-11", "--csv"])
    assert capsys.readouterr().out == "channel,idle\nch1,0.2\n"
    with pytest.raises(InputError, match="`bernoulli`"):
        load("recording", file=file)


def test_rtl_power_is_read_from_a_stream_hop_by_hop():
    lines = iter(rtl_power(DBM, hop=2).splitlines(keepends=True))
    hops = RtlPower().read(DataFile(Path("-"), lines=lines))
    first, second, third = next(hops), next(hops), next(hops)
    assert len(list(lines)) == 3
    assert [it.continues for it in (first, second, third)] == [False, True, False]
    assert [*first.levels, *second.levels] == DBM[0].tolist()
    assert (second.frequencies.tolist(), third.time - first.time) == ([100.2e6, 100.3e6], 1)


PLUGIN = '''
from specsim.plugins import FileFormat, Sweep

class Beacon(FileFormat):
    """A level for each of two beacons."""
    signature = "^BEACON"

    def read(self, file):
        for row in list(file.rows())[1:]:
            yield Sweep([433e6, 434e6], list(map(float, row.cells)))
'''


def test_a_plugin_adds_a_format(tmp_path, capsys):
    plugin = str(written(tmp_path, PLUGIN, "mine.py"))
    file = written(tmp_path, "BEACON\n-60,-90\n-90,-91\n")
    run = ["run", "survey", "--set", f"channels.file={file}", "--runs", "2", "--no-report"]
    for command, shown in [
        (["list"], r"beacon +A level for each"),
        (["inspect", str(file)], r"Most idle: 434MHz \(100"),
        ([*run, "--jobs", "1", "--out", str(tmp_path / "out")], "434MHz"),
    ]:
        with pytest.raises(SystemExit, match="0"):
            main([*command, "--plugin", plugin])
        assert re.search(shown, capsys.readouterr().out)
    with pytest.raises(InputError, match="unknown file format 'beacon'"):
        specsim.load(tmp_path / "out" / "experiment.yaml")


LOGGER = '''
from specsim.plugins import FileFormat, Sample, number

class Mote(FileFormat):
    """Rows of megahertz, milliwatts and seconds."""
    signature, unit = "^MOTE", "MHz"

    def read(self, file):
        return (Sample(*map(number, row.cells)) for row in file.rows())
'''


def test_the_advice_for_a_plugins_log_works(tmp_path, capsys):
    plugin = written(tmp_path, LOGGER, "mote.py")
    file = written(tmp_path, "MOTE,mW,s\n433,0.5,0\n434,1e-9,0\n434,1e-9,2\n433,1e-9,2\n")
    with pytest.raises(SystemExit, match="2"):
        main(["inspect", str(file), "--plugin", str(plugin)])
    advice = capsys.readouterr().err.partition("specsim ")[2]
    with pytest.raises(SystemExit, match="0"):
        main(shlex.split(advice))
    shown = capsys.readouterr()
    assert "Most idle: 434MHz (100" in shown.out
    assert "2 s apart" in shown.err


LOG = {"plan": "802.15.4", "threshold": -80}


@pytest.mark.parametrize(
    ("name", "settings", "sweeps", "percent"),
    [
        ("fieldfox_blank_traces.csv", {"plan": "tv-eu"}, 1, [100, 0, 100]),
        ("wsm_scan.csv", {"plan": "tv-eu"}, 1, [100, 0, 100]),
        ("anritsu.spa", {"plan": "tv-eu"}, 1, [100, 0, 100]),
        ("fph_two_traces.csv", {"plan": "tv-eu"}, 1, [100, 0, 100]),
        ("fftw_linear.txt", {"width": "100kHz", "linear": True}, 10, [20, 90, 50]),
        ("channel_rows.csv", {"plan": "802.15.4"}, 10, [20, 90, 50, 70]),
        ("gps_columns.csv", {"values": "power", "threshold": -80}, 10, [20, 90, 50]),
        ("log_without_header.csv", LOG, 20, [90, 20, 50, 70, 30, 60, 40, 80]),
        ("log_jittering.csv", LOG, 20, [90, 20, 50, 70]),
        ("log_sorted_by_frequency.csv", LOG, 20, [90, 20, 50, 70]),
        ("log_five_in_a_row.csv", LOG, 20, [90, 20, 50, 70]),
        ("json_line.k7", {"plan": "802.15.4"}, 10, [20, 90, 50, 70]),
        ("sdrangel_waterfall.csv", {"width": "400kHz"}, 10, [20, 90, 50, 70]),
        ("rs_spectrogram.dat", {"plan": "cbrs", "until": "50%"}, 5, [100, 0, 40]),
    ],
)
def test_synthetic_files_in_the_shape_of_real_ones(shared, name, settings, sweeps, percent):
    kind = "table" if "values" in settings else "recording"
    found = model(kind, file=shared(f"cases/{name}"), **settings).occupancy()
    assert (len(found.states), (100 * found.idle).round().tolist()) == (sweeps, percent)
