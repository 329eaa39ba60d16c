"""Thompson sampling, and the loop that it shares with its private form."""

import math

import numpy as np

from specsim.bandits.policies.bandit import Bandit, SlotBlock, pull
from specsim.bandits.policies.distributions import draw_beta
from specsim.bandits.policies.policy import Policy
from specsim.core.compiled import compiled
from specsim.core.streams import Floats

TAIL_BOUND = 14.0
"""With a bound B, Beta(a, b) passes its mean by sqrt(B / (a + b + 1)) with a chance below e^-2B."""


class Thompson(Policy):
    """Pull the arm with the largest draw of Beta(R + 1, N - R + 1). No privacy."""

    def play(self, bandit: Bandit, generator: np.random.Generator) -> None:
        sums, pulls = np.zeros(bandit.arms), np.zeros(bandit.arms)
        for block in bandit.blocks():
            beta_loop(block, sums, pulls, False, TAIL_BOUND, generator)


@compiled
def beta_loop(
    block: SlotBlock,
    sums: Floats,
    pulls: Floats,
    padded: bool,
    tail_bound: float,
    generator: np.random.Generator,
) -> None:
    """Pull the largest Beta(R + 1 + k, N - R + 1 + k); k is floor(N / 8) + 1 if padded, or 0."""
    chosen = 0
    for step in range(len(block.choices)):
        leader, top = chosen, -math.inf
        for turn in range(len(sums)):
            # The last choice goes first: it likely wins again, and hopeless arms need no draw.
            arm = leader if turn == 0 else turn - (turn <= leader)
            k = math.floor(pulls[arm] / 8) + 1 if padded else 0
            a, b = sums[arm] + 1 + k, pulls[arm] - sums[arm] + 1 + k
            if a / (a + b) + math.sqrt(tail_bound / (a + b + 1)) > top:
                theta = draw_beta(a, b, generator)
                if theta > top:
                    chosen, top = arm, theta
        sums[chosen] += pull(block, step, chosen)
        pulls[chosen] += 1
