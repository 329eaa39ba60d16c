"""Follow the perturbed leader: Wang and Zhu's three per-step private policies (JMLR 25, 2024).

After a start phase, each step draws a fresh theta for every arm and pulls the largest. An arm has
N pulls that paid R, and T is the horizon.
"""

import math

import numpy as np

from specsim.bandits.policies.bandit import Bandit, SlotBlock, pull
from specsim.bandits.policies.distributions import (
    TruncatedLaplace,
    draw_truncated,
    truncated_laplace,
    upper_quantile,
)
from specsim.bandits.policies.policy import PositiveDelta, PrivatePolicy, Scope
from specsim.bandits.policies.thompson import TAIL_BOUND, beta_loop
from specsim.bandits.policies.ucb import largest
from specsim.core.compiled import compiled
from specsim.core.streams import Floats


class _Ftpl(PrivatePolicy):
    scope = Scope.PER_STEP

    @property
    def start_pulls(self) -> int:
        """How often each arm is pulled before the first draw."""
        return 1

    def start_phase(self, arms: int, horizon: int) -> int:
        return arms * self.start_pulls

    def _start(self, bandit: Bandit) -> tuple[Floats, Floats]:
        """Run the start phase, one arm after another, and return R and N."""
        sums = [bandit.pull_each([arm], self.start_pulls)[0] for arm in range(bandit.arms)]
        return np.array(sums, float), bandit.pulls.astype(float)

    def _over_epsilon_squared(self, value: float) -> float:
        return value / self.epsilon**2 if self.epsilon else math.inf


class FtplGauss(_Ftpl):
    """Pull the largest draw of Normal(R/N, variance 2/N). Private per step only."""

    delta: PositiveDelta
    """The probability with which the bound of `epsilon` may fail."""

    @property
    def start_pulls(self) -> int:
        by_delta = 1 / (4 * math.pi * self.delta**2)
        by_both = self._over_epsilon_squared(math.log(math.e * by_delta))
        return max(1, math.ceil(min(by_delta, by_both)))

    def play(self, bandit: Bandit, generator: np.random.Generator) -> None:
        sums, pulls = self._start(bandit)
        for block in bandit.blocks():
            _gauss_loop(block, sums, pulls, generator)


@compiled
def _gauss_loop(
    block: SlotBlock, sums: Floats, pulls: Floats, generator: np.random.Generator
) -> None:
    theta = np.empty(len(sums))
    for step in range(len(block.choices)):
        for arm in range(len(sums)):
            deviation = math.sqrt(2 / pulls[arm])
            theta[arm] = sums[arm] / pulls[arm] + deviation * generator.standard_normal()
        chosen = largest(theta)
        sums[chosen] += pull(block, step, chosen)
        pulls[chosen] += 1


class FtplBeta(_Ftpl):
    """Pull the largest draw of Beta(R+1+k, N-R+1+k), k = floor(N/8) + 1. Private per step only."""

    delta: PositiveDelta
    """The probability with which the bound of `epsilon` may fail."""

    @property
    def start_pulls(self) -> int:
        e, pi = math.e, math.pi
        by_delta = 40 * e / (9 * pi * self.delta**2)
        by_both = self._over_epsilon_squared(8000 / 81 * math.log(e / (2 * pi * self.delta**2)))
        return math.ceil(max(min(by_delta, by_both), 1000 * e / (9 * pi)))

    def play(self, bandit: Bandit, generator: np.random.Generator) -> None:
        sums, pulls = self._start(bandit)
        bound = self.tail_bound(bandit.arms)
        for block in bandit.blocks():
            beta_loop(block, sums, pulls, True, bound, generator)

    def tail_bound(self, arms: int) -> float:
        """Skipped draws add (1 + e^epsilon) times their chance to delta: at most a thousandth."""
        needed = math.log(1000 * arms * (1 + math.exp(self.epsilon)) / self.delta) / 2
        return max(TAIL_BOUND, needed)


class FtplNew(_Ftpl):
    """Pull the largest R/N + sqrt(ln T / N) + (Q(1/T) + X)/N. Private per step only.

    X is truncated Laplace noise, and Q its upper quantile.
    """

    def play(self, bandit: Bandit, generator: np.random.Generator) -> None:
        sums, pulls = self._start(bandit)
        noise = truncated_laplace(self.epsilon, self.delta)
        for block in bandit.blocks():
            _truncated_laplace_loop(block, sums, pulls, noise, bandit.horizon, generator)


@compiled
def _truncated_laplace_loop(
    block: SlotBlock,
    sums: Floats,
    pulls: Floats,
    noise: TruncatedLaplace,
    horizon: int,
    generator: np.random.Generator,
) -> None:
    log_horizon = math.log(horizon)
    shift = upper_quantile(noise, 1 / horizon)
    max_noise = upper_quantile(noise, 0.0)
    chosen = 0
    for step in range(len(block.choices)):
        leader, top = chosen, -math.inf
        for turn in range(len(sums)):
            # The last choice goes first: it likely wins again, and hopeless arms need no draw.
            arm = leader if turn == 0 else turn - (turn <= leader)
            per_pull = 1 / pulls[arm]
            centre = (sums[arm] + shift) * per_pull + math.sqrt(log_horizon * per_pull)
            if centre + max_noise * per_pull > top:
                theta = centre + draw_truncated(noise, generator) * per_pull
                if theta > top:
                    chosen, top = arm, theta
        sums[chosen] += pull(block, step, chosen)
        pulls[chosen] += 1
