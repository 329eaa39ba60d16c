"""Unequal teams spend their budget, and never more."""

from itertools import combinations
from random import Random

import pytest

from specsim.core.errors import InputError
from specsim.plugins import Algorithm, Decision, Round, Rule
from tests.scenarios import outcome, outcomes, scenario


class Shortlist(Algorithm):
    def rounds(self, problem, progress):
        yield Round(progress.left // (3 * progress.active), keep=problem.choose + 1)
        yield Round(progress.left // progress.active, keep=problem.choose)


class RejectLast(Rule):
    def decide(self, sums, wanted):
        return Decision(rejected=1)


class Race(Algorithm):
    def rounds(self, problem, progress):
        while progress.left >= 5 * progress.active:
            yield Round(5, RejectLast() if progress.active > 2 else 2)
        yield Round(0, keep=progress.wanted)


class EqualParts(Algorithm):
    """It shares out what is left at the start, and never looks again."""

    def rounds(self, problem, progress):
        part = progress.left // (problem.channels - 1)
        while True:
            yield Round(part // progress.active, RejectLast())


class Greedy(Algorithm):
    def rounds(self, problem, progress):
        yield Round(1, RejectLast())
        yield Round(progress.affordable + 1, keep=1)


FIXED = ["successive-rejects", "sequential-halving", "uniform", Shortlist()]
ADAPTIVE = ["accepts-and-rejects", "successive-elimination", Race()]


def bernoulli(idle):
    return {"type": "bernoulli", "idle": idle}


def teams(sizes):
    channels = [f"ch{number}" for number, size in enumerate(sizes, 1) for _ in range(size)]
    return {f"user-{number}": channel for number, channel in enumerate(channels, 1)}


def test_a_thirteenth_radio_costs_little_accuracy():
    channels = bernoulli([0.7] + [0.55] * 11)
    runs = outcomes("local", 300, channels=channels, users=13, budget=1200)
    assert sum(run.correct for run in runs) / 300 > 0.92
    assert 1170 < max(run.pulls for run in runs) <= 1200


@pytest.mark.parametrize("algorithm", FIXED + ADAPTIVE, ids=str)
def test_the_budget_is_spent_when_the_largest_team_stays(algorithm):
    # The two best tie, so that no algorithm can stop early.
    channels = bernoulli([1, 1] + [0] * 10)
    run = outcome("local", channels=channels, users=13, budget=1200, algorithm=algorithm)
    assert 1150 < run.pulls <= 1200


@pytest.mark.parametrize("algorithm", [*FIXED, *ADAPTIVE, EqualParts()], ids=str)
def test_no_run_exceeds_the_budget(algorithm):
    for seed in range(15):
        draw = Random(seed)
        sizes = [draw.choice([1, 1, 2, 7]) for _ in range(draw.randint(3, 6))]
        budget = draw.randint(250, 700)
        idle = [draw.choice([size / 7, draw.random()]) for size in sizes]
        settings = {"channels": bernoulli(idle), "assignment": teams(sizes), "budget": budget}
        run = outcome("local", **settings, algorithm=algorithm, choose=draw.randint(1, 2))
        assert 0 < run.pulls <= budget


@pytest.mark.parametrize("algorithm", FIXED, ids=str)
def test_a_schedule_is_paid_for_whichever_teams_stay(algorithm):
    sizes = [1, 4, 2, 1, 3]
    settings = {"channels": bernoulli([0.5] * 5), "assignment": teams(sizes)}
    for budget in range(100, 1000, 47):
        plan = scenario("local", **settings, budget=budget, algorithm=algorithm).plan
        rounds = zip(plan.rounds, plan.active_counts(), strict=True)
        worst = sum(each.readings * max(map(sum, combinations(sizes, n))) for each, n in rounds)
        assert budget - 3 * sum(sizes) < worst <= budget


@pytest.mark.parametrize("algorithm", FIXED[:3] + ADAPTIVE[:2])
def test_the_least_budget_that_is_named_is_the_least(algorithm):
    settings = {"assignment": teams([5, 1, 1, 2]), "algorithm": algorithm}
    with pytest.raises(InputError, match=r"give \d+ or more") as refusal:
        scenario("local", **settings, budget=3)
    least = int(str(refusal.value).partition("give ")[2].split()[0])
    assert outcome("local", **settings, budget=least).pulls <= least
    with pytest.raises(InputError, match=f"give {least} or more"):
        scenario("local", **settings, budget=least - 1)


def test_one_reading_more_than_is_affordable_is_refused():
    with pytest.raises(InputError, match="exceeds the budget"):
        outcome("local", users=5, algorithm=Greedy())
