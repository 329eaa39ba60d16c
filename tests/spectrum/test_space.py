"""At 30 dBm, 40 dB at 1 m, exponent 3.5 and -104 dBm of noise, the ratio is 94 - 35 log10(d) dB."""

import json
from math import log10

import numpy as np
import pytest
from scipy.stats import chi2, ncx2

import specsim
from specsim import report
from specsim.core.errors import InputError
from specsim.core.streams import Streams
from specsim.experiment import load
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
    scene = twice.draw(Streams(0, 0), users[:1], ["ch1", "ch2"])
    assert scene.snr[0] == pytest.approx([24, 24 + 10 * log10(2)])
    shadowed = Space.model_validate(written | {"shadowing": "4dB"})
    snr = shadowed.draw(Streams(0, 0), users, ["ch1", "ch2"]).snr
    assert (snr.mean(), snr.std()) == pytest.approx((24, 4), abs=0.15)
    assert abs(np.corrcoef(snr.T)[0, 1]) < 0.06


def test_a_scene_lasts_for_a_run_and_more_radios_move_nothing():
    space = {"shadowing": 4}
    few, more = scenario_of(space=space), scenario_of(space=space, users=5)
    snr = few.scene(Streams(0, 0)).snr
    assert (few.scene(Streams(0, 0, selection=3)).snr == snr).all()
    assert (more.scene(Streams(0, 0)).snr[:2] == snr).all()
    assert (few.scene(Streams(0, 1)).snr != snr).all()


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
        ({"sensing": {"detector": {"type": "energy"}}}, "or `sample_rate`"),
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
    assert "does not depend on `space`" in load(SETTINGS | {"sensing": {}}).notes[0]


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


def test_a_listening_client_is_said_to_have_no_place():
    assert not load(SETTINGS | {"use": {"for": "1s"}}).notes
    assert "mean rate" in load(SETTINGS | {"use": {"for": "1s", "listen": True}}).notes[0]


def test_a_replay_draws_the_space_at_a_swept_power(tmp_path):
    path, figure = tmp_path / "space.yaml", tmp_path / "space.svg"
    path.write_text(json.dumps(SETTINGS | {"sweep": {"energy.sense": ["60mW", "1W"]}}))
    Replay.find(str(path), (), ["energy.sense=60mW"], "local", 0).write(
        None, {"space": figure}, None
    )
    assert 'id="reach"' in figure.read_text()
