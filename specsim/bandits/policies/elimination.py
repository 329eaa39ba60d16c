"""Globally private policies that run in phases and release one noisy sum an arm in each.

A reward enters one sum only, so the whole sequence of choices costs it one release.
"""

import math
from itertools import count

import numpy as np

from specsim.bandits.policies.bandit import Bandit
from specsim.bandits.policies.distributions import (
    TruncatedLaplace,
    draw_truncated,
    truncated_laplace,
    upper_quantile,
)
from specsim.bandits.policies.policy import PrivatePolicy, PurePolicy, Scope


class GdpElimNew(PrivatePolicy):
    """Pull all arms in phases k = 1, 2, ... until one leads by 2^-k. Globally private.

    From Wang and Zhu (JMLR 25, 2024). No arm drops out alone.
    """

    scope = Scope.GLOBAL

    @property
    def noise(self) -> TruncatedLaplace:
        return truncated_laplace(self.epsilon, self.delta / 2)

    def phase_pulls(self, phase: int, horizon: int) -> int:
        for_rewards = 32 * 4.0**phase * math.log(horizon)
        for_noise = 4 * 2.0**phase * upper_quantile(self.noise, 1 / horizon**2)
        return max(1, math.ceil(max(for_rewards, for_noise)))

    def start_phase(self, arms: int, horizon: int) -> int:
        return arms * self.phase_pulls(1, horizon)

    def play(self, bandit: Bandit, generator: np.random.Generator) -> None:
        arms, noise = range(bandit.arms), self.noise
        for phase in count(1):
            pulls = self.phase_pulls(phase, bandit.horizon)
            sums = bandit.pull_each(arms, pulls)
            if not bandit.left:
                return
            theta = (sums + np.array([draw_truncated(noise, generator) for _ in arms])) / pulls
            leader = int(theta.argmax())
            if np.all(theta[leader] - np.delete(theta, leader) >= 2.0**-phase):
                bandit.pull_each([leader], bandit.left)
                return


class DpSe(PurePolicy):
    """Successive elimination: after each epoch, drop the arms far behind. Globally private.

    From Sajed and Sheffet (ICML 2019), with a confidence of 1 - 1/T.
    """

    def epoch(self, number: int, active: int, horizon: int) -> tuple[int, float]:
        """The pulls of each active arm, and the lag behind the leader that drops an arm."""
        h = math.log(8 * active * number**2 * horizon)
        g = math.log(4 * active * number**2 * horizon)
        pulls = math.ceil(max(32 * 4.0**number * h, 8 * 2.0**number * g / self.epsilon)) + 1
        return pulls, 2 * (math.sqrt(h / (2 * pulls)) + g / (pulls * self.epsilon))

    def start_phase(self, arms: int, horizon: int) -> int:
        return arms * self.epoch(1, arms, horizon)[0]

    def play(self, bandit: Bandit, generator: np.random.Generator) -> None:
        active = np.arange(bandit.arms)
        number = 1
        while len(active) > 1 and bandit.left:
            pulls, margin = self.epoch(number, len(active), bandit.horizon)
            sums = bandit.pull_each(active, pulls)
            theta = (sums + generator.laplace(0, 1 / self.epsilon, len(active))) / pulls
            active = active[theta.max() - theta <= margin]
            number += 1
        bandit.pull_each(active, bandit.left)
