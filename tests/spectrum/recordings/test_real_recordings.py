"""Real files, against their published check values and a plain computation."""

from collections import defaultdict

import numpy as np
import pytest
from scipy import stats

from specsim.core.errors import InputError
from specsim.spectrum.recordings.occupancy.fit import fit_markov
from tests.spectrum.tools import model, told


@pytest.fixture
def real(shared):
    def survey(name, kind="recording", **settings):
        return model(kind, file=shared(f"recordings/{name}"), **settings).occupancy()

    return survey


def idle_sweeps(survey):
    counts = (survey.idle * survey.measured).round().astype(int).tolist()
    return dict(zip(survey.names, counts, strict=True))


@pytest.mark.parametrize(
    ("name", "hops", "bins", "offset"),
    [
        ("rtl_power_fm_120sweeps.csv", 8, 128, 0),
        ("rtl_power_keenerd_wide.csv", 1676, 1, 0.5),
        ("hackrf_0-6GHz_1sweep.csv", 1200, 5, 0.5),
        ("hackrf_2400_20sweeps.csv", 20, 5, 0.5),
    ],
)
def test_default_settings_agree_with_a_plain_computation(shared, real, name, hops, bins, offset):
    rows = np.loadtxt(shared(f"recordings/{name}"), delimiter=",", usecols=range(2, 6 + bins))
    centres = (rows[:hops, :1] + (np.arange(bins) + offset) * rows[:hops, 2:3]).ravel()
    linear = 10 ** (rows[:, 4:].reshape(-1, hops * bins) / 10)
    survey = real(name)
    inside = [(band.low <= centres) & (centres < band.high) for band in survey.bands]
    power = np.array([linear[:, bins].mean(axis=1) for bins in inside])
    margin = 10**0.5
    if name == "hackrf_2400_20sweeps.csv":  # five bins of noise that was not averaged
        noise = stats.gamma(5)
        margin = noise.ppf(0.99) / noise.expect(ub=noise.ppf(0.2), conditional=True)
    threshold = np.sort(power, axis=None)[: power.size // 5].mean() * margin
    assert len(survey.names) == 20
    assert survey.spectrum().means.tolist() == (power <= threshold).mean(axis=1).tolist()


def test_fm(real):
    survey = real("rtl_power_fm_120sweeps.csv", band="80.05MHz:99.95MHz", width=1e5, threshold=-13)
    idle = idle_sweeps(survey)
    assert (len(idle), (survey.idle == 1).sum(), (survey.idle == 0).sum()) == (199, 56, 109)
    assert [idle[f"{at}MHz"] for at in (81.7, 82, 85.9, 86.2, 80.8)] == [108, 100, 77, 72, 42]


def test_wifi(real):
    survey = real("hackrf_2400_20sweeps.csv", plan="wifi-1-6-11", threshold=-55)
    assert idle_sweeps(survey) == {"ch1": 16, "ch6": 11, "ch11": 15}


def test_lora_slots_measured_in_turn(real):
    survey = real("rtl_power_lora915_7slots.csv", width="250kHz", threshold=-5)
    assert list(idle_sweeps(survey).values()) == [403, 305, 413, 411, 411, 393, 403]
    assert survey.measured.tolist() == [450, 338, 450, 450, 450, 450, 450]
    with pytest.raises(InputError, match="one after another"):
        real("rtl_power_lora915_7slots.csv").spectrum()


def test_damaged(shared, real):
    idle = defaultdict(list)
    for line in shared("recordings/rtl_power_damaged.csv").read_text().splitlines()[2:]:
        power = np.mean(10 ** (np.array(line.split(",")[6:-1], float) / 10))
        known = np.nanmean(10 ** (np.array(line.split(",")[6:-1], float) / 10))
        if not np.isnan(power) or known > 10**-1.6:
            idle[line.split(",")[2]].append(known <= 10**-1.6)
    survey = real("rtl_power_damaged.csv", width="2.5MHz", threshold=-16)
    assert survey.idle.tolist() == [np.mean(idle[low]) for low in sorted(idle, key=int)]
    assert survey.measured[:3].tolist() == [3, 3, 4]
    assert "Skipped lines 1, 2:" in told(survey)


def test_zigbee_table(real):
    survey = real("usc_802154_16ch.csv", "table", values="idle")
    assert list(idle_sweeps(survey).values()) == [
        *(240, 6, 1635, 1427, 2787, 153, 9, 1501, 3883, 4506, 2623, 2020, 2513, 2174, 3647, 3772)
    ]
    assert survey.best == ["channel9"]


def test_six_receivers(real):
    settings = {"values": "power", "threshold": 174, "columns": "{receiver}_{channel}"}
    survey = real("waca_wifi5_6sensors.csv", "table", **settings)
    assert survey.idle == pytest.approx([0.5526, 0.1060, 0.1111, 0.4214], abs=6e-5)
    assert survey.states[:, 0, [0, 3]].mean(axis=0) == pytest.approx([0.5592, 0.5837])
    assert (survey.interval, survey.spectrum().receivers) == (1e-4, 6)


def test_one_noisy_channel_and_its_fit(real):
    survey = real("tossim_meyer_heavy.txt", "table", values="power", threshold=-90, interval="1ms")
    (fit,) = fit_markov(survey)
    assert (survey.measured, 1 - survey.idle[0]) == ([196_608], pytest.approx(0.5688, abs=1e-4))
    correlation = np.exp(-0.001 / fit.mean_idle - 0.001 / fit.mean_busy)
    assert correlation == pytest.approx(1 - 0.1846 - 0.1399, abs=2e-4)
    assert fit.busy_periods.conclusion == "differs"


@pytest.mark.parametrize(
    ("name", "settings", "idle"),
    [
        ("rfexplorer_multi_92sweeps.csv", {"width": 20e6, "threshold": -90}, [54, 4, 86, 92]),
        (
            "qttinysa_2417MHz_58sweeps.npy",
            {"width": 1e6, "threshold": -108},
            [40, 38, 48, 52, 51, 48],
        ),
        (
            "qttinysa_transposed_50sweeps.csv",
            {"width": 2e4, "threshold": -106},
            [32, 37, 29, 34, 39],
        ),
        ("long_zigbee_1sweep.csv", {"plan": "802.15.4", "threshold": -35}, [1] * 11 + [0] * 5),
        (
            "rfexplorer_single_600MHz.csv",
            {"plan": "tv-eu", "band": "606MHz:654MHz", "threshold": -95},
            [1, 0, 0, 1, 1, 1],
        ),
    ],
)
def test_other_instruments(real, name, settings, idle):
    assert list(idle_sweeps(real(name, **settings)).values())[: len(idle)] == idle
