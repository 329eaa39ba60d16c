"""The search on made-up runs whose true success is known."""

from math import exp

import numpy as np
import pytest
from scipy.stats import binom

from specsim.designer.explanation import _near_misses
from specsim.designer.families import SearchSpace
from specsim.designer.result import Judgement
from specsim.designer.search import Search
from specsim.designer.table import judged
from specsim.designer.trials import Tally
from specsim.experiment.experiment import read_raw
from specsim.study.analysis.statistics import Estimate

QUESTION = {
    "budget": 4000,
    "channels": "wifi-bursts",
    "protocols": ["plain"],
    "design": {"success": "95%", "minimize": "duration"},
}
EFFICIENCY = {"uniform": 1.0, "sequential-halving": 1.5}


class MadeUpTrials:
    """A run takes as many seconds as its budget."""

    def __init__(self, wrong, deadline=np.inf, fails=lambda candidate: 0):
        self.wrong, self.deadline, self.fails, self.used = wrong, deadline, fails, {}

    def make(self, candidates, runs): ...

    def tally(self, candidate, runs):
        scenario = candidate.scenario
        key = (scenario.seed, scenario.budget, len(scenario.algorithm.type))
        self.used[key] = max(runs, self.used.get(key, 0))
        failed = int(runs * self.fails(candidate)) if candidate.protocol.networked else 0
        decided = runs - failed
        wrong = int((np.random.default_rng(key).random(decided) < self.wrong(scenario)).sum())
        late = decided * (scenario.budget > self.deadline)
        costs = dict.fromkeys(["duration_s", "bytes"], Estimate(*[scenario.budget] * 3))
        return Tally(runs, max(0, decided - wrong - late), wrong, late, failed, costs)


def wrong_by_budget(scenario):
    return exp(-scenario.budget / 300 * EFFICIENCY.get(scenario.algorithm.type, 0.7))


def searched(trials, **settings):
    space = SearchSpace(read_raw(QUESTION).changed(settings))
    search = Search(space.families, space.question, trials)
    return search.answer(), search, space


def verdicts_by_budget(found, search):
    return {it.scenario.budget: judged(f, search, found)[0] for it, f in search.findings.items()}


def test_it_finds_a_budget_near_the_least_that_is_enough_with_few_runs():
    trials = MadeUpTrials(wrong_by_budget)
    found, _, space = searched(trials)
    scenario, least = found.candidate.scenario, 300 / 1.5 * np.log(20)
    assert (found.verdict, scenario.algorithm.type) == (Judgement.WINNER, "sequential-halving")
    assert least <= scenario.budget <= 1.15 * least
    assert sum(trials.used.values()) < len(space) * 1000 / 10
    assert scenario.seed != 0


def test_it_finds_a_narrow_window_below_the_deadline():
    found, *_ = searched(MadeUpTrials(wrong_by_budget, deadline=760))
    assert found.verdict is Judgement.WINNER
    assert 600 < found.candidate.scenario.budget <= 760


@pytest.mark.parametrize("failures", [0, 0.5])
def test_the_closest_uses_all_the_time_that_there_is(failures):
    found, *_ = searched(MadeUpTrials(wrong_by_budget, deadline=400, fails=lambda _: failures))
    scenario = found.candidate.scenario
    assert (found.verdict, scenario.algorithm.type) == (Judgement.CLOSEST, "sequential-halving")
    assert 320 < scenario.budget <= 400


def test_where_every_run_is_late_the_closest_is_the_quickest():
    found, _, space = searched(MadeUpTrials(lambda _: 0.1, deadline=0), algorithm="uniform")
    assert found.candidate.scenario.budget == space.families[0].budgets[0]


def test_what_is_good_only_on_the_runs_that_chose_it_never_wins():
    flattered = MadeUpTrials(lambda scenario: 0.08 if scenario.seed else 0.0)
    found, search, _ = searched(flattered, algorithm="uniform")
    refuted = [each for each in search.findings.values() if each.verdict is Judgement.UNCONFIRMED]
    assert found.verdict is Judgement.CLOSEST
    assert len({each.candidate.scenario.seed for each in [*refuted, found]}) == len(refuted) + 1 > 5


def test_protocols_that_err_alike_share_one_long_test():
    near_miss = MadeUpTrials(lambda scenario: 0.05)
    protocols = ["plain", "additive", "threshold"]
    _, search, _ = searched(near_miss, protocols=protocols, sweep={"budget": [900]})
    assert any(each.stand_in for each in search.findings.values())
    assert sum(each.tally.runs > 1000 for each in search.findings.values()) <= 1


INDEPENDENT_SLOTS = {"type": "bernoulli", "idle": [0.5, 0.8, 0.3]}


def test_accuracy_is_settled_without_a_network_where_that_cannot_change_it():
    trials, networked = MadeUpTrials(wrong_by_budget), MadeUpTrials(wrong_by_budget)
    found, search, _ = searched(trials, channels=INDEPENDENT_SLOTS)
    _, slower, _ = searched(networked)

    def runs_of(search):
        return sum(each.tally.runs for each in search.findings.values())

    assert found.verdict is Judgement.WINNER
    assert wrong_by_budget(found.candidate.scenario) < 0.05
    assert runs_of(search) < runs_of(slower)
    inaccurate = [
        each for each in search.findings.values() if each.stand_in and each.stand_in.accuracy < 0.9
    ]
    assert inaccurate
    assert all(judged(each, search, found)[0] is Judgement.MISSES for each in inaccurate)


def test_it_lowers_a_budget_at_which_runs_fail():
    trials = MadeUpTrials(
        lambda scenario: (scenario.budget < 600) / 2,
        fails=lambda each: (each.scenario.budget > 760) / 2,
    )
    found, *_ = searched(trials, budget=10**6, algorithm="uniform")
    assert found.verdict is Judgement.WINNER
    assert 600 <= found.candidate.scenario.budget <= 680


class SlowTrials(MadeUpTrials):
    """Runs are late instead of failing."""

    def tally(self, candidate, runs):
        tally = super().tally(candidate, runs)
        return tally._replace(late=tally.failed, failed=0)


@pytest.mark.parametrize("kind", [MadeUpTrials, SlowTrials])
def test_failed_and_late_runs_count_against_what_is_accurate_without_a_network(kind):
    trials = kind(lambda _: 0, fails=lambda each: 0.06 if each.scenario.budget < 500 else 0)
    found, search, _ = searched(trials, channels=INDEPENDENT_SLOTS, sweep={"budget": [400, 900]})
    assert verdicts_by_budget(found, search) == {400: Judgement.MISSES, 900: Judgement.WINNER}
    assert search.attempt.number == 1


def test_local_does_not_vouch_for_a_protocol_that_errs_far_more_often():
    def wrong(scenario):
        return 0.5 if scenario.protocols[0].type == "plain" and scenario.budget < 500 else 0

    settings = {"channels": INDEPENDENT_SLOTS, "sweep": {"budget": [400, 900]}}
    found, search, _ = searched(MadeUpTrials(wrong), **settings)
    assert (found.candidate.scenario.budget, search.attempt.number) == (900, 1)


def test_only_what_costs_about_as_much_as_the_winner_is_said_to_save_little():
    found, search, _ = searched(MadeUpTrials(wrong_by_budget))
    dearer = [
        each.candidate.scenario.budget
        for each in search.findings.values()
        if judged(each, search, found)[1].startswith(("costs", "saves only"))
    ]
    assert min(dearer) >= 0.95 * found.candidate.scenario.budget


def test_a_much_cheaper_design_that_is_too_near_the_target_to_confirm_is_mentioned():
    trials = MadeUpTrials(lambda scenario: 0.046 if scenario.budget < 1000 else 0.0)
    found, search, _ = searched(trials, algorithm="uniform", sweep={"budget": [400, 1000]})
    assert verdicts_by_budget(found, search) == {400: Judgement.UNCONFIRMED, 1000: Judgement.WINNER}
    [sentence] = _near_misses(search, found)
    assert "up to 60% less" in sentence


def test_a_few_runs_never_rule_out_a_candidate_in_the_table():
    found, search, _ = searched(MadeUpTrials(wrong_by_budget))
    findings = search.findings.values()
    missed = [it.tally for it in findings if judged(it, search, found)[0] is Judgement.MISSES]
    assert missed
    for tally in missed:
        assert tally.successes / tally.runs < 0.95
        assert tally.runs > 32 or binom.cdf(tally.successes, tally.runs, 0.96) < 0.01
