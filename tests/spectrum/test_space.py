"""At 30 dBm, 40 dB at 1 m, exponent 3.5 and -104 dBm of noise, the ratio is 94 - 35 log10(d) dB."""

import json
import tracemalloc
from math import log10

import numpy as np
import pytest
from scipy.constants import Boltzmann
from scipy.stats import chi2, ncx2

import specsim
from specsim import report
from specsim.core.assignment import dealt
from specsim.core.errors import InputError
from specsim.core.streams import Streams
from specsim.experiment import load
from specsim.experiment.config.resolved import resolved
from specsim.replay import Replay
from specsim.simulation import Observer, simulate
from specsim.simulation.tracing.recorder import record_trace
from specsim.spectrum.space import Space

ENERGY = {"type": "energy", "samples": 200}
SETTINGS = {
    "budget": 60,
    "channels": {"type": "bernoulli", "idle": [0.1, 0.7]},
    "space": {"area": ["2km", "2km"]},
    "sensing": {"detector": ENERGY},
    "protocols": ["plain", "local"],
}
PERFECT = {"detector": "perfect"}
AT_ORIGIN = [{"channel": name, "at": [0, 0]} for name in ("ch1", "ch2")]


def scenario_of(**settings):
    return load(SETTINGS | settings).points[0].scenario


def detection_at(metres, samples=200):
    snr = 10 ** ((94 - 35 * log10(metres)) / 10)
    return ncx2.sf(chi2.isf(0.1, 2 * samples), 2 * samples, 2 * samples * snr)


class Sums(Observer):
    def __init__(self):
        self.idle = {}

    def on_reading(self, reading):
        self.idle[reading.user, reading.channel] = reading.total / reading.count


@pytest.mark.parametrize("model", ["bernoulli", "markov"])
def test_detection_against_distance_matches_the_closed_form(model):
    distances = {"user-1": 600, "user-2": 800, "user-3": 1000, "user-4": 2000}
    positions = {user: [0.6 * metres, -0.8 * metres] for user, metres in distances.items()}
    busy = {"bernoulli": {"idle": [0, 0]}, "markov": {"mean_idle": [0, 0], "mean_busy": 1}}[model]
    scenario = scenario_of(
        channels={"type": model, **busy},
        space={"positions": positions, "transmitters": AT_ORIGIN},
        sensing={"slot": "1ms", "detector": {"type": "energy", "sample_rate": "200kHz"}},
        users_per_channel=2,
        algorithm="uniform",
        budget=160_000,
    )
    simulate(scenario, scenario.protocols[0], 0, sums := Sums())
    detected = {user: 1 - idle for (user, _), idle in sums.idle.items()}
    expected = {user: detection_at(metres) for user, metres in distances.items()}
    assert detected == pytest.approx(expected, abs=0.01)  # four standard deviations


def test_a_radio_with_several_channels_has_a_ratio_on_each():
    transmitters = [{"channel": "ch2", "at": [900, 0]}, {"channel": "ch1", "at": [0, 700]}]
    scenario = scenario_of(
        users=1, space={"positions": {"user-1": [0, 0]}, "transmitters": transmitters}
    )
    detection, _ = scenario.detector_rates(Streams(0, 0))
    assert detection == pytest.approx([detection_at(700), detection_at(900)])


def test_the_transmitters_of_a_channel_add_up_and_shadowing_is_log_normal():
    users = [f"user-{n}" for n in range(4000)]
    written = {"positions": dict.fromkeys(users, (0, 100)), "transmitters": AT_ORIGIN}
    twice = Space.model_validate(written | {"transmitters": [*AT_ORIGIN, AT_ORIGIN[1]]})
    scene = twice.draw(Streams(0, 0), users[:1], ["ch1", "ch2"], dealt(2, 1, 1))
    assert scene.snr == pytest.approx([24, 24 + 10 * log10(2)])
    shadowed = Space.model_validate(written | {"shadowing": "4dB"})
    snr = shadowed.draw(Streams(0, 0), users, ["ch1", "ch2"], dealt(2, 4000, 4000)).snr
    assert (snr.mean(), snr.std()) == pytest.approx((24, 4), abs=0.15)
    assert abs(np.corrcoef(snr.reshape(2, -1))[0, 1]) < 0.06


def test_a_scene_lasts_for_a_run_and_more_radios_move_nothing():
    space = {"shadowing": 4}
    few, more = scenario_of(space=space), scenario_of(space=space, users=5)
    snr = few.scene(Streams(0, 0)).snr
    assert (few.scene(Streams(0, 0, selection=3)).snr == snr).all()
    assert (more.scene(Streams(0, 0)).snr[[0, 3]] == snr).all()
    assert (few.scene(Streams(0, 1)).snr != snr).all()


def test_a_scene_holds_only_the_paths_that_are_sensed():
    channels = {"type": "bernoulli", "count": 1200, "idle": 0.5}
    scenario = scenario_of(channels=channels, budget=2000, space={"shadowing": 4})
    tracemalloc.start()
    snr = scenario.scene(Streams(0, 0)).snr
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert len(snr) == 1200
    assert peak < 1200 * 1200 * 8 / 4


def test_a_distant_primary_user_is_hidden_from_every_protocol():
    positions = {"user-1": ["5km", 0], "user-2": [100, 0]}
    scenario = scenario_of(budget=2000, space={"positions": positions, "transmitters": AT_ORIGIN})
    for protocol in scenario.protocols:
        outcome = simulate(scenario, protocol, 0)
        assert (outcome.chosen, outcome.best) == ("ch1", "ch2")


def test_a_geometric_network_has_the_same_positions():
    space = {"area": [3000, 200], "positions": {"user-1": [2900, 5], "client": [2800, 0]}}
    scenario = scenario_of(space=space, topology={"type": "geometric", "range": 900})
    networked, local = (record_trace(scenario, protocol, 2) for protocol in scenario.protocols)
    sites = networked.layout.sites
    assert networked.space.radios == {user: sites[user] for user in ("user-1", "user-2")}
    assert networked.space == local.space
    assert (sites["user-1"], sites["client"]) == ((2900, 5), (2800, 0))
    assert max(y for _, y in sites.values()) <= 200


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"space": None}, "snr: this key is missing"),
        ({"sensing": {"detector": ENERGY | {"snr": 0}}}, "snr: `space` gives"),
        ({"sensing": {"detector": ENERGY | {"sample_rate": 1}}}, "only one"),
        ({"sensing": {"detector": {"type": "energy", "sample_rate": 1}}}, "0.01 samples"),
        ({"space": {"positions": {"user-3": [0, 0]}}}, "positions.user-3"),
        ({"space": {"transmitters": AT_ORIGIN[:1]}}, "no transmitter is on ch2"),
        ({"space": {"transmitters": [{"channel": "ch3"}]}}, "no channel 'ch3'"),
        ({"space": {"transmitters": [{"at": [0, 0]}]}}, "space.transmitters.0.channel"),
        ({"space": {"transmitters": {"power": "1W"}}}, "space.transmitters.power"),
        ({"topology": {"type": "geometric", "area": [50, 50]}}, "topology.area"),
    ],
)
def test_settings_that_do_not_go_together_are_refused(settings, words):
    with pytest.raises(InputError, match=words):
        scenario_of(**settings)


def test_a_detector_that_takes_no_notice_of_space_gets_a_warning():
    assert not load(SETTINGS).notes
    assert "does not depend on `space`" in load(SETTINGS | {"sensing": PERFECT}).notes[0]


@pytest.mark.parametrize("sensing", [None, {"slot": "1ms"}, {"detector": {"false_alarm": 0.1}}])
def test_space_alone_makes_distance_count(sensing):
    space = {"positions": {"user-1": [750, 0], "user-2": [1000, 0]}, "transmitters": AT_ORIGIN}
    detection, _ = scenario_of(space=space, sensing=sensing).detector_rates(Streams(0, 0))
    assert detection == pytest.approx([detection_at(750), detection_at(1000)])


@pytest.mark.parametrize("spaces", [[None, {"shadowing": 4}], [{"shadowing": 4}, None]])
def test_the_default_detector_follows_a_swept_space_also_when_it_is_stored(spaces):
    points = load(SETTINGS | {"sensing": None, "sweep": {"space": spaces}}).points
    for each in (points, load(resolved(points)).points):
        detectors = [point.scenario.sensing.detector.type for point in each]
        assert detectors == ["energy" if space else "perfect" for space in spaces]


def snr_at(metres, channels, **space):
    """On each channel, from a transmitter of 30 dBm."""
    names = scenario_of(channels=channels).spectrum.names
    space["transmitters"] = [{"channel": name, "at": [0, 0]} for name in reversed(names)]
    scenario = scenario_of(channels=channels, space=space | {"positions": {"user-1": [metres, 0]}})
    return scenario.scene(Streams(0, 0), dealt(len(names), 1, 1)).snr


def by_friis(kilometres, megahertz, width):
    loss = 32.45 + 20 * np.log10(kilometres * np.array(megahertz))
    return 30 - loss - (10 * log10(Boltzmann * 290 * width * 1000) + 7)


TV = {"type": "bernoulli", "plan": "tv-us", "idle": {"ch36": 0.5, "ch14": 0.2}}
PLANNED = {"plan": {"width": "6MHz", "centres": ["605MHz", "473MHz"]}}
HOLD = {"type": "constant", "mean": 1}


@pytest.mark.parametrize(
    "channels",
    [
        TV,
        PLANNED | {"type": "markov", "mean_idle": 1, "mean_busy": 1},
        PLANNED | {"type": "on-off", "idle": HOLD, "busy": HOLD},
        PLANNED | {"type": "periodic", "period": 1, "busy": 0.5},
        PLANNED | {"type": "daily", "base": 0.1, "rise": 0.1},
        PLANNED | {"type": "table", "data": np.eye(2, dtype=int), "values": "idle"},
        {"type": "changing", "start": TV, "changes": [{"at": 1, "to": TV}]},
    ],
    ids=lambda channels: channels["type"],
)
def test_loss_and_noise_follow_from_the_band(channels):
    found = snr_at(2000, channels, path_loss={"exponent": 2})
    assert found == pytest.approx(by_friis(2, [605, 473], 6e6), abs=0.05)


def test_a_recording_has_its_own_frequencies(tmp_path):
    (path := tmp_path / "scan.csv").write_text(
        "".join(f"2024-01-01, 10:00:0{n}, 100e6, 102e6, 1e6, 10, -90, -60\n" for n in range(5))
    )
    channels = {"type": "recording", "file": str(path), "width": "1MHz"}
    found = snr_at(2000, channels, path_loss={"exponent": 2})
    assert found == pytest.approx(by_friis(2, [100.5, 101.5], 1e6), abs=0.05)


def test_what_is_written_overrides_the_band():
    assert snr_at(100, TV, path_loss={"at_1m": 0}, noise=0) == pytest.approx([-40, -40])


@pytest.mark.parametrize("metres", [0, 0.01, 1])
def test_less_than_a_metre_counts_as_one(metres):
    assert snr_at(metres, SETTINGS["channels"]) == pytest.approx([94, 94])


def test_the_map_shows_the_reach_and_who_is_beyond_it():
    positions = {"user-1": ["5km", 0], "user-2": [100, 0]}
    space = {"positions": positions, "transmitters": AT_ORIGIN}
    (ax,) = report.space_map(specsim.run(SETTINGS | {"space": space, "runs": 1})).axes
    [reach] = {circle.radius for circle in ax.findobj(lambda each: each.get_gid() == "reach")}
    assert detection_at(reach) == pytest.approx(0.9, abs=1e-3)
    lines = {each.get_gid(): each.get_segments()[0].tolist() for each in ax.collections}
    assert lines == {"hidden": [[5000, 0], [0, 0]], "heard": [[100, 0], [0, 0]]}


def test_confidence_is_doubted_even_if_the_first_run_hears_every_transmitter():
    settings = SETTINGS | {"algorithm": "successive-elimination", "space": {"area": [900, 900]}}
    scenario = load(settings).points[0].scenario
    runs = [scenario.detector_rates(Streams(0, run))[0].min() for run in range(50)]
    assert min(runs) < 0.9
    seed = next(
        seed for seed in range(50) if scenario.detector_rates(Streams(seed, 0))[0].min() == 1
    )
    assert "what the detectors report" in load(settings | {"seed": seed}).notes[0]


def test_a_replay_draws_the_space_at_a_swept_power(tmp_path):
    path, figure = tmp_path / "space.yaml", tmp_path / "space.svg"
    path.write_text(json.dumps(SETTINGS | {"sweep": {"energy.sense": ["60mW", "1W"]}}))
    Replay.find(str(path), (), ["energy.sense=60mW"], "local", 0).write(
        None, {"space": figure}, None
    )
    assert 'id="reach"' in figure.read_text()
