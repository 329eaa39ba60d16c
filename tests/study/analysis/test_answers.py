"""A summary starts with its answer, which claims what the paired runs support and no more."""

import re
from math import comb

import numpy as np
import pytest

import specsim
from specsim.core.errors import InputError
from specsim.plugins import PrivateAgainst
from specsim.protocols.plain import Plain
from specsim.study.analysis.grid import Grid
from specsim.study.analysis.summary_table import short_table
from tests.study.samples import small

CERTAIN = {"type": "bernoulli", "idle": [1, 0]}
NOISY = {"type": "local", "label": "noisy", "noise": {"epsilon": 0.6}}


def run(out=None, **changes):
    return specsim.run(small(**changes), jobs=1, out=out, report=False)


def said(results):
    return " ".join(results.verdict())


def test_a_sweep_names_the_cheapest_protocol_that_meets_the_target():
    """With p = 70% for each aggregator, 2-of-2 finishes in 49% of runs and 2-of-6 in 99%."""
    assert 1 - sum(comb(6, up) * 0.7**up * 0.3 ** (6 - up) for up in (0, 1)) > 0.98
    many = {"type": "threshold", "aggregators": 6, "threshold": 2, "label": "many"}
    results = run(
        runs=25,
        target="70%",
        channels=CERTAIN,
        budget=4,
        protocols=[many, {"type": "additive", "label": "two"}],
        outages=[{"node": "aggregator-*", "availability": 1}],
        sweep={"outages.0.availability": ["5%", "70%", "100%"]},
    )
    assert re.fullmatch(
        r"The cheapest way to find the best channel in at least 70% of runs is many \(.*B\) at "
        r"availability = 70%, and two \(.*B\) at 100%; the target is missed at 5%\.",
        results.verdict()[0],
    )
    table = short_table(results)
    column = table.headings.index("meets target")
    assert [row[column] for row in table.rows] == ["no", "no", "cheapest", "no", "yes", "cheapest"]


class Boastful(Plain):
    private_against = property(lambda self: PrivateAgainst(aggregators=0, nodes=1))


@pytest.mark.parametrize(
    ("protocol", "whom"),
    [("additive", "but not the node that compares"), (Boastful(), "any one node")],
)
def test_the_cheapest_private_way_says_against_whom(protocol, whom):
    results = run(runs=4, target="30%", channels=CERTAIN, budget=4, protocols=["plain", protocol])
    assert re.search(f"The cheapest private way is .* keeps the sums from .*{whom}", said(results))


@pytest.mark.parametrize(("target", "needed"), [(None, 35), ("80%", 16)])
def test_a_few_perfect_runs_are_not_enough(target, needed):
    sweep = {"channels": CERTAIN, "protocols": ["local"], "sweep": {"budget": [4, 6]}}
    assert f"it takes {needed} runs" in said(run(runs=needed - 1, target=target, **sweep))
    assert "of runs at every point." in run(runs=needed, target=target, **sweep).verdict()[0]


def test_a_difference_is_found_in_pairs_though_the_intervals_overlap():
    channels = {"type": "bernoulli", "idle": [0.6, 0.5]}
    results = run(
        runs=300, budget=60, channels=channels, protocols=["local", NOISY], baseline="local"
    )
    local, noisy = results.summary().itertuples()
    assert noisy.correct_diff_high < 0
    assert noisy.correct_high > local.correct_low
    gap = f"by {-100 * noisy.correct_diff:.1f} points"
    assert f"noisy is correct less often than local, {gap}" in said(results)


def test_baseline_and_target_change_the_summary_and_no_run(tmp_path):
    first = run(tmp_path, protocols=["plain", "additive"])
    again = run(tmp_path, protocols=["plain", "additive"], baseline="additive", target="50%")
    assert list(again.runs.cpu_s) == list(first.runs.cpu_s)
    ratio = first.summary().bytes_ratio[1]
    assert list(again.summary().bytes_ratio) == pytest.approx([1 / ratio, 1])
    assert "plain chose as additive did" in said(again)
    with pytest.raises(InputError, match=r"baseline: no protocol is labelled 'plan'.*plain"):
        run(baseline="plan")


def test_policies_are_compared_with_a_baseline_run_for_run():
    channels = {"type": "bernoulli", "idle": [0.7, 0.5]}
    study = {"channels": channels, "horizon": 500, "runs": 12, "policies": ["ucb", "thompson"]}
    results = specsim.run(study | {"baseline": "ucb"}, jobs=1)
    regret = results.runs.pivot(index="run", columns="policy", values="regret")
    assert results.summary().regret_diff[1] == pytest.approx((regret.thompson - regret.ucb).mean())
    assert results.verdict()[0].startswith("Run for run, thompson has less regret than ucb, by")


@pytest.fixture(scope="module")
def large():
    sweep = {"budget": [10, 20, 30, 40], "seed": [1, 2, 3]}
    return run(runs=2, protocols=["local", NOISY], sweep=sweep)


@pytest.mark.parametrize(
    ("holds", "words"),
    [
        (lambda budget, seed: True, "every point"),
        (lambda budget, seed: budget > 15, "budget = 20 or more"),
        (lambda budget, seed: budget in (10, 30), "budget = 10 and 30"),
        (lambda budget, seed: budget < 25 and seed == 2, "budget = 20 or less, seed = 2"),
        (lambda budget, seed: seed == 1 or budget == 40, "seed = 1 and at 2 more points"),
        (lambda budget, seed: budget == 10 * seed, "3 of the 12 points"),
    ],
)
def test_points_are_named_exactly(large, holds, words):
    grid = Grid(large)
    assert grid.where(row for row in grid.rows if holds(*row["setting"])) == f" at {words}"


def test_a_long_sweep_sets_its_methods_side_by_side(large):
    table = short_table(large)
    assert table.headings == ["budget", "seed", "local correct", "noisy correct"]
    shown = np.array([[float(text[:-1]) for text in row[2:]] for row in table.rows])
    assert shown.ravel() / 100 == pytest.approx(large.summary().correct)


def test_a_sweep_says_which_channel_was_chosen_where():
    idle = [{"label": "day", "value": [1, 0]}, {"label": "night", "value": [0, 1]}]
    channels = {"type": "bernoulli"}
    settings = small(runs=1, protocols=["local"], channels=channels, sweep={"channels.idle": idle})
    verdict = specsim.run(settings, jobs=1).verdict()
    assert verdict[-1].endswith("most often is ch1 at idle fractions = day, and ch2 at night.")


def test_a_description_is_kept_and_is_no_part_of_the_identity():
    described = specsim.load(small(description="Why?"))
    assert described.identity == specsim.load(small()).identity
    assert "description: Why?" in described.to_yaml()


@pytest.mark.parametrize(("tolerance", "faulted"), [(0, True), ("20%", False)])
@pytest.mark.filterwarnings("ignore:every channel is within")
def test_a_channel_within_the_tolerance_is_not_faulted(tolerance, faulted):
    """The best channel's radio always raises a false alarm, so the second is chosen."""
    detector = {"type": "fixed", "detection": 1, "false_alarm": [1, 0]}
    settings = {
        "channels": {"type": "bernoulli", "idle": [1, 0.9]},
        "sensing": {"detector": detector},
        "protocols": ["local"],
        "tolerance": tolerance,
        "sweep": {"budget": [50, 60]},
    }
    assert ("is not the best" in " ".join(specsim.run(settings).verdict())) == faulted
