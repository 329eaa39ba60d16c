import math

import numpy as np
import pytest
from scipy import stats

from specsim.bandits.policies.counter import empty_stacks, next_noise, position
from specsim.bandits.policies.distributions import (
    draw_beta,
    draw_laplace,
    draw_truncated,
    truncated_laplace,
    upper_quantile,
)


def fits(draw, cdf):
    generator = np.random.default_rng(0)
    return stats.kstest([draw(generator) for _ in range(5000)], cdf).pvalue > 0.001


@pytest.mark.parametrize(("a", "b"), [(1, 1), (1, 40), (3, 2), (700_000, 300_000)])
def test_beta_draws_follow_scipy(a, b):
    assert fits(lambda generator: draw_beta(a, b, generator), stats.beta(a, b).cdf)


def test_laplace_draws_follow_scipy():
    assert fits(lambda generator: draw_laplace(3, generator), stats.laplace(0, 3).cdf)


@pytest.mark.parametrize(
    ("epsilon", "delta", "cdf"),
    [
        (2, 0, stats.laplace(0, 0.5).cdf),
        (0, 0.1, stats.uniform(-5, 10).cdf),
        (1, 0.2, lambda x: 0.5 + np.sign(x) * stats.truncexpon(1.66690).cdf(abs(x)) / 2),
    ],
)
def test_truncated_laplace_draws_follow_scipy(epsilon, delta, cdf):
    law = truncated_laplace(epsilon, delta)
    assert fits(lambda generator: draw_truncated(law, generator), cdf)


@pytest.mark.parametrize(
    ("delta", "reach", "quantile"),
    [(0.01, 4.464920, 4.464748), (math.exp(-10), 9.848231, 9.811081), (0, math.inf, 13.122363)],
)
def test_truncated_laplace_constants(delta, reach, quantile):
    law = truncated_laplace(1, delta)
    assert upper_quantile(law, 0) == pytest.approx(reach, abs=1e-6)
    assert upper_quantile(law, 1e-6) == pytest.approx(quantile, abs=1e-6)


@pytest.mark.parametrize(("epsilon", "delta"), [(1, 0.01), (0.1, 0.001), (3, 0.1), (0, 0.05)])
def test_truncated_laplace_spends_exactly_delta(epsilon, delta):
    """The mass by which the law exceeds e^epsilon times itself moved by 1, from its quantiles."""
    law = truncated_laplace(epsilon, delta)
    tails = np.concatenate([[0], np.geomspace(1e-9, 0.5, 20_000)])
    upper = np.array([upper_quantile(law, tail) for tail in tails])
    points, below = np.concatenate([-upper, upper[::-1]]), np.concatenate([tails, 1 - tails[::-1]])
    edges = np.linspace(-upper[0], upper[0] + 1, 50_000)
    mass, moved = (np.diff(np.interp(edges - shift, points, below)) for shift in (0, 1))
    excess = np.cumsum(mass - math.exp(epsilon) * moved).max()
    assert excess == pytest.approx(delta, rel=1e-3)


class OneNodeEach:
    """In place of a generator: a Laplace draw number i of scale b is b times unit vector i."""

    def __init__(self, size):
        self.halves = (half for row in np.eye(size) for half in (row, 0))

    def standard_exponential(self):
        return next(self.halves)


def noise_by_draw(inputs, epsilon):
    """Row m - 1 holds the scale with which each draw is in the counter's output after m inputs."""
    stacks = np.repeat(empty_stacks(1, inputs)[..., np.newaxis], inputs, axis=2)
    draws = OneNodeEach(inputs)
    return np.array([next_noise(stacks, 0, position(m + 1), epsilon, draws) for m in range(inputs)])


def test_the_counter_has_the_variance_of_its_formula():
    variances = 2 * (noise_by_draw(100, 1) ** 2).sum(axis=1)
    assert variances[7 - 1] == 88
    for count, variance in enumerate(variances, 1):
        level = math.floor(math.log2(count))
        assert variance == 8 * (level + 1 + (count - 2**level).bit_count() * level**2)


@pytest.mark.parametrize("epsilon", [0.1, 1])
def test_the_counter_hides_each_input_within_epsilon(epsilon):
    """An input moves all later sums by 1. Moving the draws instead costs sum |move| / scale."""
    noise = noise_by_draw(127, epsilon)
    moves = np.linalg.solve(noise, np.tril(np.ones((127, 127))))
    costs = abs(moves).sum(axis=0)
    assert costs.max() == pytest.approx(epsilon)
