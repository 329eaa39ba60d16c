"""Locating users from the sums that a coalition links."""

from dataclasses import fields, replace
from itertools import chain

import numpy as np
import pandas as pd
import pytest

import specsim
from specsim.audit.attacks.attacker import Attacker
from specsim.audit.attacks.inference import ClaimedSum
from specsim.audit.attacks.location import Locator, Rivalry
from specsim.audit.radio_map import radio_map
from specsim.audit.recorded_run import public_parameters
from specsim.audit.scoring import Score
from specsim.audit.training import train_attackers
from specsim.core.errors import InputError
from specsim.core.streams import Streams
from specsim.report import location_map
from specsim.report.contents import figure_specs
from tests.audit.rig import TOLD, record, scenario
from tests.running import run_audit

SPACE = {
    "space": {"area": ["2km", "2km"], "shadowing": "4dB"},
    "sensing": {"detector": {"type": "energy", "samples": 200}},
}


def scored(setting, label, coalition, runs):
    members = tuple(coalition.split("+"))
    attackers = train_attackers(setting, setting.protocol(label), [members], training_runs=1)
    return Score.total(attackers.audit(run).scores[members] for run in range(runs))


@pytest.mark.parametrize(
    ("label", "coalition", "least", "most"),
    [
        ("plain", "client", 0, 0.5),
        ("threshold", "comparator+aggregator-1", 0, 0.5),
        ("threshold", "client", 0.9, 0.99),  # from the choice
        ("threshold", "comparator", 1, 1),
        ("blind", "eavesdropper+aggregator-1+aggregator-2", 1, 1),
        ("blind", "client+eavesdropper+aggregator-1+aggregator-2", 0.85, 0.99),  # from the choice
        ("blind", "aggregator-1+aggregator-2+aggregator-3", 0, 0.5),
    ],
)
def test_the_error_as_a_fraction_of_the_priors(label, coalition, least, most):
    setting = specsim.load("location-privacy").points[0].scenario
    error, prior = scored(setting, label, coalition, runs=4).medians().values()
    # Half of a square lies within side / sqrt(2 pi) of its middle.
    assert prior == pytest.approx(2000 / np.sqrt(2 * np.pi), rel=0.15)
    assert least <= error / prior <= most


@pytest.mark.parametrize("algorithm", ["successive-rejects", "sequential-halving", "uniform"])
def test_a_client_that_is_told_knows_every_place_and_that_of_blind_only_the_first(algorithm):
    run = record({"type": "additive", **TOLD}, algorithm=algorithm)
    ranking = [*chain(*run.truth.rejected), *run.truth.chosen][::-1]
    places = Attacker().attack(run.view(["client"])).places
    assert places == {channel: range(place, place + 1) for place, channel in enumerate(ranking)}
    run = record({"type": "blind", "aggregators": 5}, algorithm=algorithm)
    places = Attacker().attack(run.view(["client"])).places
    assert places == dict.fromkeys(range(6), range(1, 6)) | {run.truth.chosen[0]: range(1)}


def test_a_members_own_position_is_not_scored():
    found = scored(scenario(users=3, **SPACE), "plain", "client+user-2", runs=1)
    assert np.shape(found.errors) == (1, 2, 2)


def test_the_attacker_is_told_neither_positions_nor_shadowing():
    setting = scenario(**SPACE)
    scene = setting.scene(Streams(0, 0))
    hidden = replace(scene, radios=None, snr=None)
    whole, bare = (radio_map(setting, each, range(6)) for each in (scene, hidden))
    assert all(np.array_equal(getattr(whole, f.name), getattr(bare, f.name)) for f in fields(whole))


def test_the_estimate_is_the_posterior_mean_that_rejection_sampling_finds():
    setting = scenario([0.3, 0.5], users=1, algorithm="uniform", budget=40, **SPACE)
    scene, generator, sums = setting.scene(Streams(0, 0)), np.random.default_rng(0), [6, 17]
    places = generator.random((60_000, 2)) * 2000
    snr = setting.space.mean_snr(places, scene.transmitters, scene.snr_at_1m)
    ratios = np.linspace(-60, 60, 500)
    detection = setting.sensing.detector.rates_at(ratios)[0]
    missed = 1 - np.interp(snr + generator.normal(0, 4, snr.shape), ratios, detection)
    drawn = generator.binomial(20, np.array([0.3, 0.5]) * 0.9 + np.array([0.7, 0.5]) * missed)
    expected = places[(drawn == sums).all(axis=1)].mean(axis=0)
    claims = [ClaimedSum(0, value, sensor) for sensor, value in enumerate(sums)]
    public = public_parameters(setting, setting.protocol("plain"))
    known = radio_map(setting, scene, range(2))
    locator = Locator(public, known, Rivalry(public, known))
    locator.add(claims, {})
    [found] = locator.estimates()
    assert np.hypot(*(found - expected)) < 50 < np.hypot(*(expected - 1000)) / 4


def test_the_table_and_the_map_are_stored_and_agree(tmp_path):
    written = {"runs": 1, "budget": 900, "users": 2, "protocols": ["plain"], **SPACE}
    written |= {"channels": {"type": "bernoulli", "idle": [0.3, 0.4, 0.5, 0.2]}}
    written |= {"audit": {"coalitions": [["eavesdropper"], ["client"]]}}
    for _ in ("made", "resumed"):
        results = run_audit(specsim.load(written), jobs=1, out=tmp_path)
    table = pd.read_csv(tmp_path / "audit.csv").set_index("coalition")
    assert "location-map" in [spec.name for spec in figure_specs(results)]
    [panel] = location_map(results).axes
    drawn = {line.get_gid(): line.get_xydata() for line in panel.lines}
    errors = np.hypot(*(drawn["users"] - drawn["estimates"]).T)
    assert panel.get_title("left").startswith("plain: client\n")
    assert table.location_error_m["client"] == pytest.approx(np.median(errors), abs=0.1)
    assert table.location_error_m["eavesdropper"] == table.location_prior_m["client"]


def test_without_space_there_are_no_columns_and_no_map():
    written = {"runs": 1, "budget": 20, "channels": {"type": "bernoulli", "idle": [0.3, 0.4]}}
    results = run_audit(specsim.load(written | {"protocols": ["plain"]}), jobs=1)
    assert results.audit.filter(like="location").columns.empty
    with pytest.raises(InputError, match="takes `space`"):
        location_map(results)
    assert [spec.name for spec in figure_specs(results)] == ["audit", "collusion"]
