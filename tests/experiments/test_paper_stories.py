"""The paper's experiments, against its closed forms and others' reference figures."""

from math import sqrt

import numpy as np
import pytest

from specsim.experiment import load
from specsim.simulation import simulate


def outcomes(point):
    scenario = point.scenario
    return {each.label: simulate(scenario, each, 0) for each in scenario.protocols}


def test_every_protocol_sends_quadratically_many_sums_and_decides_alike():
    for point in load("paper-channels", {"channels.count": [8, 16]}).points:
        ran, count = outcomes(point), point.values["channels.count"]
        sums = count * (count + 1) // 2 - 1
        assert {each.rejected for each in ran.values()} == {ran["local"].rejected}
        assert ran["local"].chosen == "ch1"
        sealing = {"additive": "additive_split", "threshold": "split", "packed": "split"}
        for label, operation in (sealing | {"centralized": "aes_encrypt"}).items():
            users = [cost for cost in ran[label].costs if cost.role == "user"]
            assert sum(cost.operations[operation] for cost in users) == sums
        assert ran["additive"].compute_s < ran["centralized"].compute_s < ran["threshold"].compute_s


def test_the_ratings_experiment_runs_on_its_synthetic_means_and_on_the_users_files(tmp_path):
    for point in load("paper-ratings").points:
        assert simulate(point.scenario, point.scenario.protocol("additive"), 0).chosen == "item1"
    files = [tmp_path / "jokes.csv", tmp_path / "films.csv"]
    files[0].write_text("channel,idle\na,0.1\nb,0.29\n")
    files[1].write_text("channel,idle\nx,0.5\ny,0.25\nz,0.123456\n")
    points = load("paper-ratings", {"channels.file": list(map(str, files))}).points
    assert [point.scenario.spectrum.means.tolist() for point in points] == [
        [0.1, 0.29],
        [0.5, 0.25, 0.123456],
        [10_000, 29_000],
        [50_000, 25_000, 12_345],
    ]


def share_correct(scenario, runs):
    local = scenario.protocol("local")
    return np.mean([simulate(scenario, local, run).correct for run in range(runs)])


@pytest.mark.parametrize(
    ("name", "runs", "theirs"),
    [("jester-small", 20, 1), ("movielens", 20, 1), ("jester-large", 150, 0.868)],
)
def test_the_best_item_is_found_as_often_as_by_ciucanu_et_al(shared, name, runs, theirs):
    point = load("paper-ratings", {"channels.file": str(shared(f"data/{name}.csv"))}).points[0]
    error = sqrt(theirs * (1 - theirs) * (1 / runs + 1 / 1000))
    assert share_correct(point.scenario, runs) == pytest.approx(theirs, abs=3 * error)


def test_only_shamir_sharing_survives_and_only_its_spare_aggregators():
    pytest.importorskip("phe")
    beside = {"plain": 1, "ring": 2, "centralized": 3, "paillier": 3, "additive": 4}
    beside |= {"threshold": 12, "packed": 12, "blind (ours)": 8}
    spare = {"threshold": 4, "packed": 4, "blind (ours)": 2}
    for point in list(load("paper-costs", {"protocols.paillier.key_bits": 128}).points)[3:]:
        down = point.values["outages"]
        for label, outcome in outcomes(point).items():
            assert outcome.nodes == 4 + beside[label]
            is_struck = any(cost.role in down for cost in outcome.costs)
            spared = "aggregator" in down and int(down[0]) <= spare.get(label, 0)
            assert (outcome.status == "ok") == (spared or not is_struck), (label, down)


# Error rates over 100,000 runs of an independent implementation: Successive Rejects, then halving.
REFERENCE = {
    ("instance 1", 2000): (0.186, 0.341),
    ("instance 2", 2000): (0.175, 0.320),
    ("instance 3", 2000): (0.265, 0.292),
    ("instance 4", 600): (0.152, 0.229),
    ("instance 5", 4000): (0.032, 0.066),
    ("instance 6", 6000): (0.188, 0.252),
    ("instance 7", 6000): (0.193, 0.328),
    ("instance 7", 12_000): (0.043, 0.138),
}


def test_error_rates_on_audiberts_instances_match_the_reference():
    runs, scores = 150, []
    algorithms = ["successive-rejects", "sequential-halving"]
    for point in load("audibert", {"algorithm": algorithms}).points:
        instance, algorithm, budget = point.values.values()
        if (instance, budget) in REFERENCE:
            theirs = REFERENCE[instance, budget][algorithms.index(algorithm)]
            ours = 1 - share_correct(point.scenario, runs)
            scores.append((ours - theirs) / sqrt(theirs * (1 - theirs) / runs))
    assert len(scores) == 16
    assert np.abs(scores).max() < 3.5
    assert np.mean(np.square(scores)) < 2.45  # the 99.9% point of chi-square(16) / 16
