"""Past its first rows, a file is parsed many lines at a time, to the same effect."""

import gzip
import subprocess
import sys
import zlib

import numpy as np
import pytest

from specsim.core.errors import InputError
from specsim.spectrum.recordings.cells import Rows
from tests.spectrum.tools import levels, survey, told

DBM = np.random.default_rng(8).uniform(-99, -60, (1200, 2)).round(1)
POWER = {"values": "power", "threshold": -80}
CLOCKS = [str, lambda at: f"2024-01-01 10:{at // 60:02}:{at % 60:02}"]
SAVED = [
    str,
    lambda text: text.replace(",", ";").replace(".", ","),
    lambda text: text.replace(",", "\t").replace("\n", "\n\n"),
    lambda text: '"' + text.replace(",", '", "').replace("\n", '"\n"')[:-1],
]


def wide(clock=str):
    return ["time_s,2405,2410\n", *(f"{clock(at)},{a},{b}\n" for at, (a, b) in enumerate(DBM))]


def log(clock=str):
    rows = (f"{clock(at)},{2405 + 5 * to},{DBM[at, to]}\n" for at, to in np.ndindex(DBM.shape))
    return ["time,freq_mhz,rssi\n", *rows]


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("clock", CLOCKS)
def test_however_it_was_saved_it_reads_the_same(tmp_path, saved, clock):
    for lines, keys in [(log, {}), (wide, {}), (wide, {"kind": "table", **POWER})]:
        found = survey(tmp_path, saved("".join(lines(clock))), **keys)
        assert (levels(found), found.interval) == (DBM.tolist(), 1)


@pytest.mark.parametrize("clock", CLOCKS)
@pytest.mark.parametrize("inserted", ["time_s,2405,2410\n", "# a remark\n", " \n"])
def test_a_late_line_that_holds_no_values_is_passed_over(tmp_path, clock, inserted):
    lines = wide(clock)
    lines.insert(1000, inserted)
    assert levels(survey(tmp_path, "".join(lines), "table", **POWER)) == DBM.tolist()


@pytest.mark.parametrize("keys", [{}, {"kind": "table", **POWER}])
def test_a_last_column_of_remarks_hides_no_header_and_no_open_quote(tmp_path, keys):
    lines = [line.replace("\n", ",remark\n") for line in wide(CLOCKS[1])]
    assert levels(survey(tmp_path, "".join(lines + lines), **keys)) == DBM.tolist() * 2
    lines[-1] = lines[-1].replace("remark", '"in\nthree\nlines"')
    assert levels(survey(tmp_path, "".join(lines), **keys)) == DBM.tolist()
    lines[1000] = lines[1000].replace("remark", '"remark')
    with pytest.raises(InputError, match="csv:1001: a quote is left open"):
        survey(tmp_path, "".join(lines[:-1]), **keys)


def test_a_late_fault_is_named_by_its_line(tmp_path):
    lines = [line + "\n" for line in log()]
    lines[2000] = "999,-1,-80\n\n"
    assert "Skipped line 4001:" in told(survey(tmp_path, "".join(lines)))
    assert "Skipped line 2402:" in told(survey(tmp_path, "".join(log()) + "1200,2405,-8"))
    with pytest.raises(InputError, match="csv:1202: a row of totals"):
        survey(tmp_path, "".join(wide(CLOCKS[1])) + "Total,-1,-1\n", "table", **POWER)
    with pytest.raises(InputError, match="csv:2399: a quote is left open"):
        survey(tmp_path, "".join(log()[:-3]) + '"' + "".join(log()[-3:]))
    with pytest.raises(InputError, match="csv:1002: b: '2' is neither"):
        survey(tmp_path, "a,b\n" + "0,1\n" * 1000 + "1,2\n", "table", values="idle")


DAMAGE = ["", " ", "\n", ",", ";", '"', "#", "nan", "-", "x", "1,234", "\n\n", "\t", "e5", "Total"]


@pytest.mark.parametrize("seed", range(24))
def test_damage_has_the_effect_that_it_has_row_by_row(tmp_path, monkeypatch, seed):
    random = np.random.default_rng(seed)
    lines = (log, wide)[seed % 2](CLOCKS[seed // 2 % 2])[:500]
    keys = {"kind": "table", **POWER} if seed % 8 in (1, 3) else {}
    cells = SAVED[seed // 8]("".join(lines)).split("-")
    cells[-int(random.integers(1, 90))] += str(random.choice(DAMAGE))

    def outcome():
        try:
            found = survey(tmp_path, "-".join(cells), **keys)
        except InputError as error:
            return str(error)
        return str(levels(found)), found.interval, told(found)

    at_once = outcome()
    monkeypatch.setattr(Rows, "_parsed", lambda *_: None)
    assert outcome() == at_once


def test_every_whole_line_before_the_break_of_a_compressed_file_is_read(tmp_path):
    packed = gzip.compress("".join(wide()).encode())[:-500]
    whole = zlib.decompressobj(31).decompress(packed).count(b"\n") - 1
    assert levels(survey(tmp_path, packed)) == DBM[:whole].tolist()


def test_a_scan_that_starts_again_is_another_sweep(tmp_path):
    rows = (f"{470 + at / 100},{DBM[at, sweep]}\n" for sweep in range(2) for at in range(1200))
    found = survey(tmp_path, "freq_mhz,dB\n" + "".join(rows), width="10kHz")
    assert levels(found) == DBM.T.tolist()


def test_an_experiment_without_a_file_imports_no_reader():
    code = (
        "import sys, specsim; specsim.load('quickstart').points[0].scenario.spectrum\n"
        "assert not {'dateutil', 'specsim.spectrum.recordings.cells'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
