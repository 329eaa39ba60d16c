import numpy as np
import pytest
from scipy import integrate, stats

from specsim.core.assignment import dealt
from specsim.core.errors import SettingError
from specsim.core.streams import Streams
from specsim.spectrum.detectors import DETECTORS, Perfect
from specsim.spectrum.sensing import Sampler, Sensing
from tests.spectrum.tools import load, written

FIXED = {"type": "fixed", "detection": 0.8, "false_alarm": 0.1}
CHANNELS = {
    "bernoulli": {"idle": [0.75, 0.5, 0.25]},
    "markov": {"mean_idle": ["30ms", "20ms", "10ms"], "mean_busy": ["10ms", "20ms", "30ms"]},
}


def energy(**settings):
    return DETECTORS.build({"type": "energy", **settings})


def sensors(kind, detector="perfect", team=1, rounds=(50, 0, 70), selection=0):
    sensing = Sensing(detector=detector)
    spectrum = load(kind, **CHANNELS[kind])
    teams = dealt(len(spectrum.names), team)
    return Sampler(spectrum, sensing, Streams(1, 2, selection), rounds, teams)


@pytest.mark.parametrize(
    ("samples", "snr", "false_alarm", "threshold", "awgn", "rayleigh"),
    [
        (10, 0, 0.1, 28.4120, 0.859956, 0.636956),
        (100, -10, 0.1, 226.0210, 0.380084, 0.368040),
        (1000, -10, 0.01, 2150.0657, 0.762937, 0.493708),
    ],
)
def test_energy_detector_check_values(samples, snr, false_alarm, threshold, awgn, rayleigh):
    for fading, detection in [("awgn", awgn), ("rayleigh", rayleigh)]:
        detector = energy(samples=samples, snr=snr, false_alarm=false_alarm, fading=fading)
        assert detector.threshold == pytest.approx(threshold, abs=1e-4)
        assert np.ravel(detector.rates(1)) == pytest.approx([detection, false_alarm], abs=1e-6)


@pytest.mark.parametrize(
    ("detection", "message"),
    [
        (0.9, "arrays of length 3"),
        ([0.9] * 3, "arrays of length 3"),
        (np.ones(2), "arrays of length 3"),
        (np.full(3, 90), "from 0 to 1"),
        (np.array([1, np.nan, 1]), "from 0 to 1"),
    ],
)
def test_a_detector_with_impossible_rates_is_refused(monkeypatch, detection, message):
    monkeypatch.setattr(Perfect, "rates", lambda _, users: (detection, np.zeros(users)))
    with pytest.raises(SettingError, match=message):
        Sensing().check(load("bernoulli", **CHANNELS["bernoulli"]), dealt(3))


@pytest.mark.parametrize("samples", [1, 2, 50, 100_000])
@pytest.mark.parametrize("snr", [-45, -25, -5])
def test_rayleigh_fading_is_the_average_over_fades(samples, snr):
    threshold = stats.chi2.isf(0.05, 2 * samples)
    fades = np.geomspace(1e-9, 30, 500)
    steady = stats.ncx2.sf(threshold, 2 * samples, 2 * samples * 10 ** (snr / 10) * fades)
    expected = integrate.simpson(steady * np.exp(-fades) * fades, x=np.log(fades))
    detector = energy(samples=samples, snr=snr, false_alarm=0.05, fading="rayleigh")
    assert detector.rates(1)[0][0] == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("fading", ["awgn", "rayleigh"])
@pytest.mark.parametrize("samples", [1, 1000, 10**8])
@pytest.mark.parametrize("uncertainty", [0, 1, 10])
def test_detection_rises_from_the_false_alarm_rate_to_one(fading, samples, uncertainty):
    detector = energy(samples=samples, fading=fading, noise_uncertainty=uncertainty)
    detection, _ = detector.rates_at(np.arange(-100.0, 101, 5))
    assert (np.diff(detection) > -1e-6).all()
    assert detection[[0, -1]] == pytest.approx([0.1, 1], abs=1e-5)


@pytest.mark.parametrize("decibels", [0.1, 1, 3])
def test_no_number_of_samples_detects_a_signal_below_the_snr_wall(decibels):
    rho = 10 ** (decibels / 10)
    around = 10 * np.log10((rho**2 - 1) / rho) + np.array([-0.1, 0.1])  # Tandra and Sahai, 2008
    detection, false_alarm = energy(samples=10**8, noise_uncertainty=decibels).rates_at(around)
    assert (*detection, *false_alarm) == pytest.approx([0.1, 1, 0.1, 0.1], abs=1e-3)


@pytest.mark.parametrize("fading", ["awgn", "rayleigh"])
def test_uncertain_noise_gives_the_worst_case_of_simulated_samples(fading):
    random, rho, shape = np.random.default_rng(0), 10**0.1, (20_000, 20)
    noise = (random.normal(size=shape) + 1j * random.normal(size=shape)) / np.sqrt(2)
    gain = random.exponential(size=(len(noise), 1)) if fading == "rayleigh" else 1
    threshold = np.quantile((abs(noise) ** 2 * rho).sum(axis=1), 0.9)
    alarms = (abs(np.sqrt(gain) + noise / np.sqrt(rho)) ** 2).sum(axis=1) > threshold
    detector = energy(samples=20, snr=0, noise_uncertainty="1dB", fading=fading)
    assert detector.rates(1)[0][0] == pytest.approx(alarms.mean(), abs=0.02)


def test_the_last_pattern_that_matches_a_user_holds():
    detector = DETECTORS.build(FIXED | {"detection": {"user-*": 0.9, "user-[23]": 0.2}})
    assert detector.rates(4)[0].tolist() == [0.9, 0.2, 0.2, 0.9]


@pytest.mark.parametrize("kind", CHANNELS)
@pytest.mark.parametrize("detector", ["perfect", FIXED])
@pytest.mark.parametrize("team", [1, 3])
def test_users_one_by_one_add_up_to_their_channels(kind, detector, team):
    rounds = [50, 0, 70]
    together, apart = sensors(kind, detector, team), sensors(kind, detector, team)
    totals = [together.of_channels(index, np.array([2, 0]), 1.5).tolist() for index in range(3)]
    for index in (2, 0, 1):
        sums = [apart.of_user(index, user, [(1.5, rounds[index])]) for user in range(3 * team)]
        assert totals[index] == [sum(sums[2 * team :]), sum(sums[:team])]


@pytest.mark.parametrize("kind", CHANNELS)
def test_users_of_a_channel_share_its_occupancy_but_not_their_errors(kind):
    def sums(detector, team):
        radios = sensors(kind, detector, team, [100_000])
        return [radios.of_user(0, user, [(0, 100_000)]) for user in range(team)]

    (idle,) = sums("perfect", 1)
    assert sums("perfect", 3) == [idle] * 3
    assert len(set(sums(FIXED, 3))) == 3
    assert sums(FIXED, 3) == pytest.approx([0.9 * idle + 0.2 * (100_000 - idle)] * 3, abs=400)


def test_a_user_that_was_down_reads_only_while_it_was_up():
    radios = sensors("markov")
    path = radios.activity.readings(1, 0, 0.01, 200)
    assert radios.of_user(0, 1, [(0, 20), (1.7, 30)]) == path[:20].sum() + path[170:].sum()


def test_iid_sums_depend_on_the_selection_and_not_on_the_time():
    def sums(start, selection):
        radios = sensors("bernoulli", selection=selection)
        return radios.of_channels(2, np.arange(3), start).tolist()

    assert sums(0, 0) == sums(99, 0) != sums(0, 1)


def test_each_user_hears_its_own_receiver(tmp_path):
    file = written(tmp_path, "a_x,a_y,b_x,b_y\n1,0,0,0\n1,0,0,0\n")
    spectrum = load("table", file=file, values="idle", columns="{receiver}_{channel}")
    radios = Sampler(spectrum, Sensing(), Streams(1, 0), [9], dealt(2, 2))
    assert [radios.of_user(0, user, [(0, 9)]) for user in range(4)] == [9, 0, 0, 0]
    assert radios.of_channels(0, np.arange(2), 0).tolist() == [9, 0]
    with pytest.raises(SettingError, match="2 receivers for 3 users"):
        Sensing().check(spectrum, dealt(2, 3))


@pytest.mark.parametrize(
    ("kind", "channels", "detector", "key"),
    [
        ("uniform", {"mean": [1, 2]}, FIXED, ("detector",)),
        ("bernoulli", {"idle": [1, 0]}, FIXED | {"detection": [1]}, ("detector", "detection")),
        (
            "bernoulli",
            {"idle": [1, 0]},
            FIXED | {"detection": {"user-3": 1}},
            ("detector", "detection", "user-3"),
        ),
        ("markov", {"mean_idle": ["1ns"], "mean_busy": "1ns"}, "perfect", ("slot",)),
    ],
)
def test_sensing_that_does_not_fit_the_channels_is_refused(kind, channels, detector, key):
    spectrum = load(kind, **channels)
    with pytest.raises(SettingError) as refusal:
        Sensing(detector=detector).check(spectrum, dealt(len(spectrum.names)))
    assert refusal.value.key == key
