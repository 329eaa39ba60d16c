from fractions import Fraction
from itertools import accumulate
from math import ceil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from specsim.bandits.algorithms import ALGORITHMS, BudgetError, Problem, Round
from specsim.bandits.algorithms.selector import fixed_schedule

FIXED = ["successive-rejects", "sequential-halving", "uniform"]


def schedule(algorithm, channels, budget, merge, choose=1):
    problem = Problem(channels, budget, choose, merge_phases=merge)
    return fixed_schedule(ALGORITHMS.build(algorithm), problem)


def totals(channels, budget):
    rounds = schedule("successive-rejects", channels, budget, False)
    return list(accumulate(round_.readings for round_ in rounds))


def test_successive_rejects_has_the_published_lengths():
    assert totals(4, 100) == [16, 21, 31]
    assert totals(6, 600) == [51, 61, 77, 102, 153]


def test_the_ceiling_is_exact_where_floats_are_wrong():
    floats_erred = False
    for channels in range(2, 12):
        length = Fraction(1, 2) + sum(Fraction(1, i) for i in range(2, channels + 1))
        rough = 0.5 + sum(1 / i for i in range(2, channels + 1))
        for spare in [*range(1, 60), *(length.numerator * times for times in range(1, 30))]:
            exact = [ceil(spare / (length * active)) for active in range(channels, 1, -1)]
            assert totals(channels, channels + spare) == exact
            floats_erred |= exact != [ceil(spare / (rough * n)) for n in range(channels, 1, -1)]
    assert floats_erred


def test_merging_folds_empty_phases():
    assert len(schedule("successive-rejects", 400, 100_000, True)) == 214
    assert len(schedule("successive-rejects", 400, 100_000, False)) == 399


def test_halving_and_uniform():
    assert schedule("sequential-halving", 5, 100, True) == (
        Round(6, 3, True),
        Round(11, 2, True),
        Round(16, 1, True),
    )
    assert schedule("uniform", 7, 100, True) == (Round(14, 1),)


@given(st.sampled_from(FIXED), st.integers(2, 200), st.integers(1600, 10**9))
def test_a_schedule_keeps_to_its_budget_and_leaves_one_channel(algorithm, channels, budget):
    rounds = schedule(algorithm, channels, budget, True)
    active = [channels, *(round_.keep for round_ in rounds)]
    assert active[-1] == 1
    assert all(round_.readings > 0 for round_ in rounds)
    assert sum(r.readings * count for r, count in zip(rounds, active, strict=False)) <= budget


@pytest.mark.parametrize(
    ("algorithm", "least"), [("successive-rejects", 6), ("sequential-halving", 15), ("uniform", 5)]
)
def test_the_least_budget_gives_one_reading_and_less_is_refused(algorithm, least):
    assert schedule(algorithm, 5, least, True)[0].readings == 1
    with pytest.raises(BudgetError, match=f"at least {least}"):
        schedule(algorithm, 5, least - 1, True)
