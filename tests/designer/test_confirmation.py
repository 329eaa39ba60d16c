import pytest
from scipy.stats import binom, binomtest

from specsim.designer.confirmation import Confirmation, lower_limit, upper_limit
from specsim.experiment.config.question import Question


def chance_to_pass(attempt, runs, rate):
    least = next(hits for hits in range(runs, -1, -1) if not attempt.passes(hits, runs)) + 1
    return binom.sf(least - 1, runs, rate)


@pytest.mark.parametrize(("hits", "runs"), [(0, 9), (9, 9), (95, 100), (1, 400)])
def test_the_limits_are_those_of_scipys_exact_interval(hits, runs):
    exact = binomtest(hits, runs).proportion_ci(0.98)
    assert (lower_limit(hits, runs, 0.01), upper_limit(hits, runs, 0.01)) == pytest.approx(exact)


@pytest.mark.parametrize("target", [0.5, 0.95, 0.99])
def test_all_attempts_together_rarely_pass_designs_that_are_just_not_good_enough(target):
    attempts = [Confirmation(Question(success=target), number) for number in range(1, 9)]
    assert 0.01 < sum(chance_to_pass(each, 2000, target) for each in attempts) < 0.025
    assert len({1, *(each.seed(1) for each in attempts)}) == len(attempts) + 1


@pytest.mark.parametrize("number", [1, 6])
def test_a_good_design_gets_runs_enough_and_one_at_the_bar_passes_as_often_as_not(number):
    attempt = Confirmation(Question(success=0.95), number)
    assert chance_to_pass(attempt, attempt.runs(490, 500), 0.98) > 0.9
    assert 0.5 < chance_to_pass(attempt, 5000, attempt.bar) < 0.75
