"""Verdicts on channels whose slots depend on one another, and on a short recording."""

import numpy as np
import pytest

import specsim
from specsim import report
from specsim.plugins import Policy

SLOW = {"type": "markov", "mean_idle": ["3s", "2s", "2s"], "mean_busy": "1s"}


class Stay(Policy):
    def play(self, bandit, generator):
        arm = 0
        while bandit.left:
            arm = (arm + 1 - bandit.pull(arm)) % bandit.arms


class First(Policy):
    def play(self, bandit, generator):
        bandit.pull_each([0], bandit.left)


POLICIES = [
    {"type": First, "label": "always-first"},
    {"type": Stay, "label": "stay-while-idle"},
]


def said(results):
    return " ".join(results.verdict())


def test_policies_are_judged_by_throughput_where_slots_are_dependent():
    results = specsim.run(
        {"channels": SLOW, "horizon": 2000, "runs": 8, "sensing": {"slot": "100ms"}}
        | {"policies": POLICIES},
        jobs=1,
    )
    first, stay = results.summary().to_dict("records")
    assert (first["regret"], first["throughput"]) == (0, pytest.approx(0.75, abs=0.04))
    assert stay["throughput"] > 0.88
    assert "highest mean throughput is that of stay-while-idle" in said(results)
    assert f"{stay['throughput']:.1%} ± " in str(results)
    names = report.final_regret(results).axes[0].get_yticklabels()
    assert [name.get_text() for name in names] == ["stay-while-idle", "always-first"]


def test_regret_decides_where_slots_are_independent():
    channels = {"type": "bernoulli", "idle": [0.8, 0.4]}
    results = specsim.run(
        {"channels": channels, "horizon": 200, "runs": 3, "policies": POLICIES}, jobs=1
    )
    assert "least mean regret is that of always-first (0)." in said(results)
    assert results.runs["throughput"].iloc[0] == pytest.approx(0.8)


@pytest.mark.parametrize("holds", [False, True])
def test_confident_and_wrong_stands_beside_the_stated_confidence(holds):
    channels = {"type": "bernoulli", "idle": [0.9, 0.2]} if holds else SLOW
    algorithm = {"type": "successive-elimination", "confidence": "90%"}
    settings = {"channels": channels, "algorithm": algorithm, "protocols": ["local"]}
    results = specsim.run(settings | {"budget": 3000, "runs": 25}, jobs=1)
    wrong = (results.runs["confident"] & ~results.runs["correct"]).mean()
    assert results.summary()["confident_wrong"].item() == wrong
    assert f"{wrong:.0%} of runs ended confident and wrong" in said(results)
    assert "a confidence of 90% allows 10%" in said(results)
    assert ("does not hold" not in said(results)) == holds


def test_a_design_on_a_recording_gives_the_chance_that_its_best_is_the_best():
    data = (np.random.default_rng(3).random((20, 3)) < 0.6).astype(int)
    channels = {"type": "table", "data": data, "values": "idle"}
    settings = {"channels": channels, "budget": 60, "algorithm": "uniform", "protocols": ["plain"]}
    design = specsim.design(settings | {"design": {"success": "70%", "max_runs": 100}}, jobs=1)
    chance = max(design.winner.points[0].scenario.spectrum.evidence.p_best)
    assert chance < 0.9
    assert f"is really the most idle is {chance:.0%}" in " ".join(design.paragraphs)


def test_a_wrong_favourite_of_all_methods_ends_its_sentence():
    settings = {
        "channels": {"type": "bernoulli", "idle": [1, 0.9]},
        "budget": 40,
        "protocols": ["local"],
        "liars": [{"node": "user-1", "reports": "busy"}],
        "sweep": {"algorithm": ["uniform", "successive-rejects"]},
    }
    assert specsim.run(settings, jobs=1).verdict()[-1].endswith("is ch2, which is not the best.")


def test_no_median_is_given_of_runs_that_all_failed():
    failing = {"algorithm": "successive-elimination", "outages": [{"node": "client"}]}
    settings = {"channels": "ladder", "budget": 90, "protocols": ["plain"]}
    assert "median" not in said(specsim.run(settings | failing, jobs=1))
