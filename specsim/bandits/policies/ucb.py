"""UCB1, the usual baseline without privacy."""

import math

import numpy as np

from specsim.bandits.policies.bandit import Bandit, SlotBlock, pull
from specsim.bandits.policies.policy import Policy
from specsim.core.compiled import compiled, inlined
from specsim.core.streams import Floats


class Ucb(Policy):
    """Pull each arm once, then the largest R/N + sqrt(2 ln t / N). No privacy."""

    def start_phase(self, arms: int, horizon: int) -> int:
        return arms

    def play(self, bandit: Bandit, generator: np.random.Generator) -> None:
        sums = bandit.pull_each(range(bandit.arms), 1).astype(float)
        pulls = np.ones(bandit.arms)
        for block in bandit.blocks():
            _ucb_loop(block, sums, pulls)


@inlined
def upper_bound(total: float, pulls: float, log_t: float) -> float:
    """R/N + sqrt(2 ln t / N), for an arm whose N pulls paid R before step t."""
    return total / pulls + math.sqrt(2 * log_t / pulls)


@inlined
def largest(values: Floats) -> int:
    """The place of the largest value, the first of equals. It is quicker than numba's argmax."""
    place, top = 0, values[0]
    for other in range(1, len(values)):
        if values[other] > top:
            place, top = other, values[other]
    return place


@compiled
def _ucb_loop(block: SlotBlock, sums: Floats, pulls: Floats) -> None:
    index = np.empty(len(sums))
    for step in range(len(block.choices)):
        log_t = math.log(block.first + step + 1)
        for arm in range(len(sums)):
            index[arm] = upper_bound(sums[arm], pulls[arm], log_t)
        chosen = largest(index)
        sums[chosen] += pull(block, step, chosen)
        pulls[chosen] += 1
