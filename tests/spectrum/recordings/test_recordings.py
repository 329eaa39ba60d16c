import bz2
import gzip
import lzma
import runpy
import struct
import tracemalloc
from datetime import datetime, timedelta

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from specsim.core.bundled import ROOT
from specsim.core.errors import InputError
from specsim.core.streams import Streams
from specsim.spectrum.recordings import sweeps as sweeps_module
from specsim.spectrum.recordings.formats import base, source
from specsim.spectrum.recordings.times import timing
from tests.spectrum.tools import levels, load, model, rtl_power, survey, told, written

NOON = "2024-01-01, 12:00:00"
LATER = "2024-01-01, 12:00:10"
HACKRF = "".join(
    f"{NOON}.{stamp}, {low}000000, {low + 5}000000, 5000000.00, 4, {value}.00\n"
    for stamp, low, value in [
        (100, 2400, -70),
        (100, 2410, -40),
        (113, 2405, -71),
        (113, 2415, -72),
    ]
)
NOISE = np.random.default_rng(1).uniform(-40, -20, (30, 8)).round(2)
CLEAN = rtl_power(NOISE)


def test_a_windows_non_number_is_a_missing_bin(tmp_path):
    line = f"{NOON}, 100000000, 100400000, 100000.00, 8, -30.00, -1.#J, -31.00, -29.00, -29.00\n"
    found = survey(tmp_path, line)
    assert levels(found) == [[-30, -31, -29]]
    assert "never measured, and are left out: 100.15MHz" in told(found)
    assert "not numbers: 1." in told(found)


@pytest.mark.parametrize(
    "word", ["nan", "-nan", "1.#J", "-1.#IND", "1.#QO", "-nan(ind)", "inf", "", "2-1.62", "1.2.34"]
)
def test_an_unknown_bin_never_leaves_its_channel_idle(tmp_path, word):
    text = rtl_power([[-30, -1, -30, -30], [-30] * 4, [-2, -1, -30, -30]]).replace("-1.00", word)
    found = survey(tmp_path, text, width="200kHz", threshold=-20)
    assert found.measured.tolist() == [2, 3]
    assert found.idle.tolist() == [0.5, 1]
    assert found.spectrum().unfold(Streams(0, 0)).total(0, 0, 1, 3) == 1


def test_a_hop_of_minus_infinity_is_a_gap_and_leaves_the_floor_finite(tmp_path):
    hop = "100000000, 101000000, 1000000.00, 1"
    found = survey(tmp_path, f"{NOON}, {hop}, -inf, -inf\n{LATER}, {hop}, -20.00, -20.00\n")
    assert (found.names, found.measured, found.idle) == (("100.5MHz",), [1], [1])
    assert len(found.states) == 2
    assert (found.threshold, found.interval) == (pytest.approx(-15), 10)


def test_soapy_power_keeps_its_equal_last_value(tmp_path):
    line = f"{NOON}, 7000000.0, 7200000.0, 100000.0, 64, -101.53125, -101.53125\n"
    assert survey(tmp_path, line, band="6.95MHz:7.25MHz", width=1e5).names == ("7MHz", "7.1MHz")


def test_soapy_power_stamps_each_hop(tmp_path):
    lines = [
        f"2024-01-01, 12:00:0{second}, {7 + second % 2}000000.0, {8 + second % 2}000000.0, "
        f"500000.0, 64, -9{second}.125, -80.5\n"
        for second in range(6)
    ]
    found = survey(tmp_path, "".join(lines))
    assert (found.states.shape, found.interval) == ((3, 1, 4), 2)


def test_hackrf_hops_are_out_of_order_and_stamped_mid_sweep(tmp_path):
    found = survey(tmp_path, HACKRF)
    assert levels(found) == [[-70, -71, -40, -72]]
    assert found.idle.tolist() == [1, 1, 0, 1]
    assert found.bands[2].low == 2410e6
    assert len(survey(tmp_path, HACKRF.replace(".113", ".100") * 2).states) == 2


@pytest.mark.parametrize("hole", range(4, 8))
def test_a_hole_in_a_hackrf_sweep_does_not_shift_the_later_ones(tmp_path, hole):
    lines = (HACKRF * 4).splitlines(keepends=True)
    found = survey(tmp_path, "".join(lines[:hole] + lines[hole + 1 :]))
    assert np.isnan(levels(found)).sum(axis=1).tolist() == [0, 1, 0, 0]


@pytest.mark.parametrize("end", ["-3", "-30.00, -31.00", "-30.00, -31.00, -3", ""])
def test_a_cut_last_line_is_skipped_by_number(tmp_path, end):
    hop = "100000000, 100200000, 100000.00, 8"
    found = survey(tmp_path, f"{NOON}, {hop}, -30.00, -31.00, -31.00\n\n{LATER}, {hop}, {end}")
    assert levels(found) == [[-30, -31]]
    assert "Skipped line 3:" in told(found)


def test_a_line_that_lost_a_value_is_skipped_even_if_it_comes_first(tmp_path):
    found = survey(tmp_path, CLEAN.replace(f"{NOISE[0, 1]:.2f}, ", "", 1))
    assert found.measured.tolist() == [29] * 4 + [30] * 4
    assert "Skipped line 1:" in told(found)


def test_a_whole_last_line_needs_no_newline(tmp_path):
    line = "2024-01-01, 12:00:00, 7000000.0, 7200000.0, 100000.0, 64, -101.53125, -90.125"
    assert levels(survey(tmp_path, line)) == [[-101.53, -90.12]]


def test_channels_that_were_only_partly_recorded_are_named(tmp_path):
    text = rtl_power([[-30] * 8]) + rtl_power([[-30] * 4], low=100_200_000)
    text += rtl_power([[-30] * 4], low=101_100_000)
    centres = {"edge": "100MHz", "whole": "100.4MHz", "most": "100.65MHz", "hole": "101MHz"}
    found = survey(tmp_path, text, plan={"width": "400kHz", "centres": centres})
    assert "may be busy, in edge." in told(found)
    assert "width as others, and are left out: hole." in told(found)


def test_a_cropped_hop_has_its_bins_round_its_middle(tmp_path):
    line = f"{NOON}, 100000000, 100300000, 100000.00, 8, -1.00, -2.00, -3.00, -4.00, -4.00\n"
    found = survey(tmp_path, line, band="99.9MHz:100.4MHz", width="100kHz")
    assert levels(found) == [[-1, -2, -3, -4]]
    assert found.names[0] == "99.95MHz"


def test_a_rounded_step_does_not_hide_the_bins(tmp_path):
    values = ", ".join(["-30.00"] * 32767 + ["10.00"])
    found = survey(tmp_path, f"{NOON}, 100000000, 102000000, 61, 8, {values}\n", width="1MHz")
    assert levels(found) == [[-30, round(10 * np.log10((16383e-3 + 10) / 16384), 2)]]


def test_overlapping_fftw_hops_are_merged_in_linear_power(tmp_path):
    text = "1.000e+08 -60\n1.001e+08 -60\n\n1.001e+08 -50\n1.002e+08 -60\n\n\n"
    found = survey(tmp_path, text)
    assert (found.names, levels(found)) == (("100MHz", "100.1MHz", "100.2MHz"), [[-60, -52.6, -60]])
    whole = 10 * np.log10((1e-6 + 5.5e-6 + 1e-6) / 3)
    assert levels(survey(tmp_path, text, width="300kHz")) == [[round(whole, 2)]]


@pytest.mark.parametrize("sweep_end", ["", "\n"])
def test_fftw_sweeps_with_or_without_their_second_blank_line(tmp_path, sweep_end):
    def hop(second, low):
        return (
            f"# rtl-power-fftw output\n# Acquisition start: 2024-01-01 12:00:0{second} UTC\n#\n"
            "# frequency [Hz] power spectral density [dB/Hz]\n"
            f"{low}e+06 -6{second}\n{low}.5e+06 -70\n\n"
        )

    found = survey(tmp_path, "".join(hop(at, 100) + hop(at + 1, 101) + sweep_end for at in (0, 3)))
    assert (levels(found), found.interval) == ([[-60, -70, -61, -70], [-63, -70, -64, -70]], 3)


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: gzip.compress(text.encode()),
        lambda text: bz2.compress(text.encode()),
        lambda text: lzma.compress(text.encode()),
        lambda text: "\ufeff" + text.replace("\n", "\r\n\r\n"),
        lambda text: text.replace(", ", ","),
        lambda text: text.replace(", ", "\t"),
        lambda text: text.replace(", ", ";").replace(".", ","),
        lambda text: text.replace("2024-01-01", "01/02/2024").replace("\n", ",,\n"),
        lambda text: "My scan\ndate, time, low, high, step, samples, dB\n" + text.rstrip(),
    ],
)
def test_however_it_was_saved_it_reads_the_same(tmp_path, saved):
    found = survey(tmp_path, saved(CLEAN))
    assert (levels(found), found.interval) == (NOISE.tolist(), 1)


def test_a_compressed_file_that_is_cut_short_gives_what_it_holds(tmp_path):
    noise = np.random.default_rng(2).uniform(-40, -20, (900, 4)).round(2)
    found = survey(tmp_path, gzip.compress(rtl_power(noise).encode())[:-2000])
    assert 400 < len(found.states) < 900
    assert levels(found) == noise[: len(found.states)].tolist()
    assert "cut short" in told(found)


@pytest.mark.parametrize(
    ("content", "settings", "message"),
    [
        ("", {}, "no measurements"),
        (struct.pack("<IQQf", 20, 2400 * 10**6, 2405 * 10**6, -70), {}, "record text"),
        (b"SDRFF\x02" + bytes(58), {}, "record text"),
        (b"\x1f\x8b\x08\x00" + b"junk" * 9, {}, "cannot be read"),
        ("a,b\n1,0\n", {}, "`values: idle`"),
        (CLEAN, {"band": [1e6, 2e6]}, "covers 100MHz to 100.8MHz"),
        (CLEAN, {"plan": "wifi-5"}, "covers 100MHz to 100.8MHz"),
        (CLEAN, {"width": "1MHz"}, "lower the width"),
        (CLEAN, {"width": 1e-9}, "limit of 10,000"),
        (CLEAN, {"from": "1h"}, "the last is 29 s after"),
        (CLEAN, {"linear": True}, "negative"),
        (rtl_power([[5000] * 4]), {}, "`linear: True`"),
        (rtl_power([[np.nan] * 4]), {"threshold": 0}, "none of the channels"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 40 else "",
)
def test_what_cannot_be_used_says_why(tmp_path, content, settings, message):
    with pytest.raises(InputError, match=message):
        survey(tmp_path, content, **settings)


def test_linear_power(tmp_path):
    assert levels(survey(tmp_path, rtl_power([[1, 10, 100, 1e4]]), linear=True)) == [
        [0, 10, 20, 40]
    ]


@settings(max_examples=8)
@given(bins=st.sampled_from([1, 2, 3, 8]), threshold=st.sampled_from([-35, -30, NOISE[0, 0]]))
def test_idle_shares_are_those_of_the_mean_linear_power(tmp_path_factory, bins, threshold):
    found = survey(tmp_path_factory.mktemp("scan"), CLEAN, width=bins * 1e5, threshold=threshold)
    linear = 10 ** (NOISE[:, : 8 // bins * bins] / 10)
    power = 10 * np.log10(linear.reshape(30, -1, bins).mean(axis=2))
    assert found.idle.tolist() == (power <= threshold + 1e-9).mean(axis=0).tolist()


def test_the_default_threshold_is_five_decibels_over_the_lowest_fifth(tmp_path):
    floor = 10 * np.log10(np.mean(10 ** (np.sort(NOISE, axis=None)[:48] / 10)))
    found = survey(tmp_path, CLEAN)
    assert found.threshold == pytest.approx(floor + 5, abs=1e-3)
    assert f"{floor + 5:.2f} dB" in told(found)
    assert "always busy" in told(survey(tmp_path, CLEAN, threshold=-90))


def test_the_channels_of_a_plan_may_overlap(tmp_path):
    plan = {"width": "200kHz", "centres": {"a": "100.1MHz", "b": "100.2MHz", "far": "5MHz"}}
    found = survey(tmp_path, rtl_power([[-10, -20, -20, 0]]), plan=plan)
    assert (found.names, levels(found)) == (("a", "b"), [[-12.6, -20]])


@pytest.mark.parametrize(
    ("part", "rows"),
    [({"from": "10s", "until": "12s"}, slice(10, 12)), ({"from": "50%"}, slice(15, 30))],
)
def test_from_and_until_select_sweeps(tmp_path, part, rows):
    assert levels(survey(tmp_path, CLEAN, **part)) == NOISE[rows].tolist()


def stamped(spelling, order=range(12)):
    times = (datetime(2024, 3, 5, 23, 55) + timedelta(minutes=at) for at in order)
    return "time,433000000,434000000\n" + "".join(f"{at:{spelling}},-90,-60\n" for at in times)


@pytest.mark.parametrize(
    "spelling",
    ["%Y%m%d%H%M%S", "%Y%m%d_%H%M%S", "%Y%m%dT%H%M%SZ", "%Y-%m-%d_%H-%M-%S", "%d.%m.%Y %H.%M.%S"],
)
def test_stamps_without_colons_give_the_interval(tmp_path, spelling):
    assert survey(tmp_path, stamped(spelling)).interval == 60


def test_a_zone_is_not_taken_for_the_time_of_a_stamp_without_colons(tmp_path):
    found = survey(tmp_path, stamped("%Y%m%dT%H%M%S+01:00", range(400)))
    assert (found.interval, "Pauses" in told(found)) == (60, False)


def test_shuffled_sweeps_are_refused(tmp_path):
    with pytest.raises(InputError, match="go back 4 times; sort"):
        survey(tmp_path, stamped("%H:%M", [9, 6, 11, 7, 10, 8, 12, 5]))


def test_midnight_and_a_clock_that_steps_back_keep_the_interval(tmp_path):
    stamps = ["01, 23:59:50", "02, 00:00:00", "01, 23:00:10", "01, 23:00:20"]
    text = "".join(f"2024-01-{at}, 1000000, 2000000, 1000000, 3, -2.02\n" for at in stamps)
    found = survey(tmp_path, text, until="25s")
    assert (len(found.states), found.interval) == (3, 10)
    assert "the recorder's clock went back: 1" in told(found)


def test_channels_measured_in_turn_are_surveyed_but_not_replayed(tmp_path):
    later = rtl_power([[-30] * 4] * 3, low=100_400_000).replace(" 00:00", " 00:01")
    text = rtl_power([[-30] * 4] * 2) + later
    assert survey(tmp_path, text).measured.tolist() == [2] * 4 + [3] * 4
    with pytest.raises(InputError, match="one after another"):
        survey(tmp_path, text).spectrum()
    assert survey(tmp_path, text, band="100.4MHz:100.8MHz").spectrum().length == 3


def test_a_few_gaps_are_not_taken_for_channels_measured_in_turn(tmp_path):
    text = rtl_power([[np.nan, -30, -30, -30], [-30, np.nan, -30, -30]])
    assert survey(tmp_path, text).spectrum().means.tolist() == [1] * 4


@pytest.mark.parametrize("kind", ["recording", "table"])
def test_a_missing_file_is_bad_input(tmp_path, kind):
    settings = {"values": "idle"} if kind == "table" else {}
    with pytest.raises(InputError, match="cannot be read"):
        load(kind, file=tmp_path / "absent.csv", **settings)


def test_a_replay_repeats_a_sweep_for_short_slots_and_wraps_round(tmp_path):
    spectrum = survey(tmp_path, CLEAN, threshold=-30).spectrum()
    replayed = spectrum.unfold(Streams(1, 0)).table(0, 0.5, 120)
    recorded = np.tile(np.repeat(NOISE <= -30, 2, axis=0), (2, 1))
    assert any(np.array_equal(replayed, np.roll(recorded, 2 * by, axis=0)) for by in range(30))
    assert (spectrum.slot, spectrum.length) == (1, 30)


def test_a_file_is_parsed_once_until_it_changes(tmp_path, monkeypatch):
    opened, read_text = [], source.read_text
    monkeypatch.setattr(
        source,
        "read_text",
        lambda path, *rest, **named: opened.append(path) or read_text(path, *rest, **named),
    )
    file = written(tmp_path, CLEAN)
    for swept in [{}, {"threshold": -25}, {"width": "200kHz"}, {"until": "5s"}]:
        load("recording", file=file, **swept)
    assert len(opened) == 1
    file.write_text(rtl_power(NOISE[:3]))
    assert load("recording", file=file).length == 3


def test_a_long_recording_is_read_in_chunks(tmp_path, monkeypatch):
    monkeypatch.setattr(sweeps_module, "_VALUES_PER_CHUNK", 10_000)
    monkeypatch.setattr(sweeps_module, "_KEPT_IN_MEMORY", 1000)

    def measured(copies):
        file = written(tmp_path, sweeps * copies)
        tracemalloc.start()
        found = model("recording", file=file, width="800kHz", threshold=-28).occupancy()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert found.idle.tolist() == [((10 ** (NOISE / 10)).mean(axis=1) <= 10**-2.8).mean()] * 16
        return peak

    sweeps = rtl_power(np.tile(NOISE, 16), hop=128)
    measured(1)  # the first reading imports modules, which would count
    assert measured(60) < 1.5 * measured(6)


def test_the_bundled_recording_is_what_its_script_makes_and_says_it_is_synthetic():
    script = runpy.run_path(str(ROOT / "channels" / "make_synthetic_scan.py"))
    file = ROOT / "channels" / "synthetic-scan.csv.gz"
    spectrum = load("recording", file=file)
    assert gzip.decompress(file.read_bytes()).decode() == script["recording"]()
    assert spectrum.means * 100 == pytest.approx(script["IDLE_PERCENT"], abs=30)
    assert spectrum.names[spectrum.means.argmax()] == "868.5MHz"
    assert "synthetic" in spectrum.notes[0]


@pytest.mark.parametrize("crop", range(0, 51, 5))
@pytest.mark.parametrize(
    ("rate", "size"),
    [(2_560_000, 8), (2_777_777, 128), (2_400_001, 1024), (1_666_667, 16384), (2_799_999, 16384)],
)
def test_every_bin_of_a_cropped_hop_lands_where_rtl_power_measured_it(tmp_path, rate, size, crop):
    step, cut = rate / size, int(size * (crop / 100) * 0.5)
    half = int(rate * int(size * (1 - crop / 100)) / (size * 2))
    measured = 100e6 + (np.arange(cut, size - cut) - size / 2) * step
    head = f"{NOON}, {10**8 - half}, {10**8 + half}, {step:.2f}, 8"
    file = written(tmp_path, f"{head}{', -30.00' * (len(measured) + 1)}\n")
    (hop,) = base.read_scan(file, None, source.Keys(), None, None).hops
    assert np.isnan(hop.centres[-1])
    # The step is printed to 0.01 Hz, which adds up over thousands of bins.
    assert abs(hop.centres[:-1] - measured).max() < step * (0.5 if size > 1024 else 0.001)


def test_a_hop_that_is_mostly_minus_infinity_is_not_idle(tmp_path):
    found = survey(tmp_path, rtl_power([[-30, -np.inf, -30, -30, -64, *[-np.inf] * 3]]), width=4e5)
    assert (found.names, levels(found)) == (("100.2MHz",), [[-31.25]])
    assert "measured nothing: 1." in told(found)


def test_a_channel_that_was_seldom_measured_is_left_out(tmp_path):
    text = rtl_power([[-30] * 8] + [[-20] * 4 + [np.nan] * 4] * 4)
    assert "(5), and are left out: 100.6MHz (1)." in told(survey(tmp_path, text, width=4e5))


@pytest.mark.parametrize("bins", [1, 2, 5])
def test_noise_that_was_not_averaged_is_idle_by_default(tmp_path, bins):
    noise = 10 * np.log10(np.random.default_rng(0).exponential(size=(1000, 5))) - 70
    text = "".join(
        f"{NOON}.{stamp:06}, 2400000000, 2405000000, 1000000.00, 20, "
        + ", ".join(f"{level:.2f}" for level in sweep)
        + "\n"
        for stamp, sweep in enumerate(noise, 1)
    )
    assert survey(tmp_path, text, width=bins * 1e6).idle.mean() == pytest.approx(0.99, abs=0.012)


@pytest.mark.parametrize("interval", [0.05, 0.3, 0.6, 1, 1.4, 2.5, 10])
def test_stamps_in_whole_seconds_still_give_the_interval(interval):
    stretch = np.arange(200) * interval + 0.2
    times = np.floor(np.r_[stretch, stretch + 5000])
    assert timing(times)[1] == pytest.approx(interval, rel=0.01)


def test_bins_below_zero_hertz_are_dropped(tmp_path):
    line = f"{NOON}, -100000.0, 1400000.0, 500000.0, 64, -10.5, -20.5, -30.5\n"
    found = survey(tmp_path, line)
    assert (found.bands[0].low, levels(found)) == (0, [[-20.5, -30.5]])


def test_a_line_with_an_invalid_byte_is_skipped(tmp_path):
    found = survey(tmp_path, CLEAN.encode()[:-2] + b"\xff\n")
    assert found.measured.tolist() == [30] * 4 + [29] * 4
    assert "Skipped line 60:" in told(found)


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-32"])
def test_another_encoding_is_named_and_never_guessed(tmp_path, encoding):
    assert levels(survey(tmp_path, CLEAN.encode(encoding), encoding=encoding)) == NOISE.tolist()
    with pytest.raises(InputError, match="--encoding"):
        survey(tmp_path, CLEAN.encode(encoding))
    with pytest.raises(ValueError, match="unknown encoding"):
        survey(tmp_path, CLEAN, encoding="base64")


@pytest.mark.parametrize("odd", ["-0.05", "12.30", "-1.5", "-1.e1", "-1.234", "+2.50", "7"])
def test_values_are_the_same_however_many_decimals_they_have(tmp_path, odd):
    line = f"2024-01-01, 12:00:00, 100000000.0, 100200000.0, 100000.0, 8, {odd}, -30.25\n"
    assert levels(survey(tmp_path, line)) == [[round(float(odd), 2), -30.25]]
