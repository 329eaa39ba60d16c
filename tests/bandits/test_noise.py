import math
from collections import defaultdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError
from scipy import stats

from specsim import InputError
from specsim.bandits.noise import Noise
from specsim.simulation import simulate
from tests.scenarios import Recorder, outcomes, scenario

SHARED = {"epsilon": 0.3, "shared": True}


class Asked:
    """In place of a generator: it notes the success probability of each geometric draw."""

    def __init__(self):
        self.successes = []

    def geometric(self, success, shape):
        self.successes.append(success)
        return np.ones(shape, np.int64)

    def negative_binomial(self, size, success, shape):
        self.successes.append((size, success))
        return np.ones(shape, np.int64)


def fit(draws, law, edge):
    """The p-value of the draws under the law, with the tails beyond the edge as one value each."""
    seen = np.bincount(np.ravel(draws).clip(-edge, edge) + edge)
    expected = np.diff([0, *law.cdf(np.arange(-edge, edge)), 1]) * seen.sum()
    return stats.chisquare(seen, expected).pvalue


@pytest.mark.parametrize(("epsilon", "span"), [(1, 1), (0.1, 1), (4, 1), (2, 20)])
def test_one_reading_changes_the_likelihood_of_any_sum_by_at_most_e_to_the_epsilon(epsilon, span):
    asked = Asked()
    Noise(epsilon=epsilon).draw(asked, (1,), span)
    size = math.ceil(60 * span / epsilon)
    first, second = (stats.geom(p).pmf(np.arange(1, size)) for p in asked.successes)
    exact = np.correlate(first, second, "full")[size // 2 : -size // 2]
    losses = [abs(np.log(exact[change:] / exact[:-change])).max() for change in range(1, span + 1)]
    assert max(losses) == pytest.approx(epsilon, rel=1e-9)


@pytest.mark.parametrize(("epsilon", "span"), [(1, 1), (0.3, 1), (2, 10)])
def test_draws_follow_the_discrete_laplace_law_of_scipy(epsilon, span):
    draws = Noise(epsilon=epsilon).draw(np.random.default_rng(0), (500, 200), span)
    assert (draws.shape, draws.dtype) == ((500, 200), np.int64)
    assert fit(draws, stats.dlaplace(epsilon / span), 6) > 0.001


@pytest.mark.parametrize("team", [1, 2, 5, 30])
@pytest.mark.parametrize(("epsilon", "span", "variance"), [(0.3, 1, 22.06), (2, 4, 7.84)])
def test_a_teams_parts_add_up_to_exactly_the_discrete_laplace_law(team, epsilon, span, variance):
    asked, size = Asked(), 250
    Noise(epsilon=epsilon, shared=True).draw(asked, (1,), span, team)
    first, second = (stats.nbinom(*each).pmf(np.arange(size)) for each in asked.successes)
    part = total = np.correlate(first, second, "full")
    for _ in range(team - 1):
        total = np.convolve(total, part, "same")
    values, ratio = np.arange(1 - size, size), math.exp(-epsilon / span)
    closed_form = (1 - ratio) / (1 + ratio) * ratio ** abs(values)
    assert total[abs(values) < 100] == pytest.approx(
        closed_form[abs(values) < 100], rel=1e-9, abs=0
    )
    assert total @ values**2 == pytest.approx(variance, abs=0.005)


def test_in_a_run_each_of_unequal_teams_adds_one_draw():
    channels = {"type": "bernoulli", "idle": [0] * 100}
    protocol = {"type": "additive", "noise": SHARED}
    built = scenario(protocol, channels=channels, users=250, budget=250, algorithm="uniform")
    teams = defaultdict(list)
    for run in range(8):
        simulate(built, built.protocols[0], run, log := Recorder())
        for reading in log.readings:
            teams[run, reading.channel].append(reading.total)
    for size in (2, 3):
        totals = [sum(team) for team in teams.values() if len(team) == size]
        assert fit(totals, stats.dlaplace(0.3), 5) > 0.001
        assert np.var(totals) == pytest.approx(22.06, rel=0.3)


@pytest.mark.parametrize("radios", [{"users_per_channel": 3}, {"users": 7}])
def test_local_is_the_reference_for_shared_noise(radios):
    secret, local = (
        [run.rejected for run in outcomes({"type": name, "noise": SHARED}, runs=5, **radios)]
        for name in ("additive", "local")
    )
    assert secret == local


@pytest.mark.parametrize(
    ("name", "changes", "message"),
    [
        ("plain", {}, "plain cannot keep each user's sum"),
        ("threshold", {"fusion": "median"}, "set fusion to mean"),
        ("local", {"fusion": "median"}, "set fusion to mean"),
        ("threshold", {"on_silent_user": "continue"}, "set on_silent_user to drop"),
    ],
)
def test_shared_noise_is_refused_where_a_part_would_stand_alone(name, changes, message):
    with pytest.raises(InputError, match=f"noise.shared: .*{message}"):
        scenario({"type": name, "noise": SHARED}, users_per_channel=2, **changes)


@given(st.floats(1e-6, 100), st.integers(1, 10**9))
def test_the_bound_is_beyond_reach(epsilon, span):
    noise = Noise(epsilon=epsilon)
    tail = stats.dlaplace(epsilon / span).sf(math.floor(noise.bound(span)))
    assert tail < 1e-20
    assert abs(noise.draw(np.random.default_rng(0), (1000,), span)).max() <= noise.bound(span)


def test_a_reading_that_cannot_vary_needs_no_noise():
    assert not Noise(epsilon=1).draw(np.random.default_rng(0), (3, 2), 0).any()


@pytest.mark.parametrize("epsilon", [0, -1, math.inf])
def test_an_impossible_epsilon_is_refused(epsilon):
    with pytest.raises(ValidationError, match="epsilon"):
        Noise(epsilon=epsilon)
