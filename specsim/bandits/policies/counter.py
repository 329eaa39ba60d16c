"""The noise of the hybrid counter, which keeps a running sum private however often it is read.

Half of epsilon goes to the stretches of inputs between powers of two, and half to a binary tree
over the current stretch. A count's tree nodes are the 1 bits of its place in the stretch, so the
noise is a stack: entry d is the noise of all finished stretches and of the d largest nodes.
"""

import numpy as np

from specsim.bandits.policies.distributions import draw_laplace
from specsim.core.compiled import inlined
from specsim.core.streams import Floats


def empty_stacks(counters: int, horizon: int) -> Floats:
    """A column for each counter that takes at most `horizon` inputs."""
    return np.zeros((horizon.bit_length(), counters))


@inlined
def position(count: int) -> tuple[int, int]:
    """For input number `count`: k = floor(log2 count), and the 1 bits d of count - 2^k."""
    level = depth = 0
    while count > 1:
        level += 1
        depth += count & 1
        count >>= 1
    return level, depth


@inlined
def next_noise(
    stacks: Floats,
    counter: int,
    place: tuple[int, int],
    epsilon: float,
    generator: np.random.Generator,
) -> float:
    """What a counter adds to its true sum from the input at `place` until the next."""
    level, depth = place
    scale = 2 * (level if depth else 1) / epsilon
    noise: float = stacks[max(depth - 1, 0), counter] + draw_laplace(scale, generator)
    stacks[depth, counter] = noise
    return noise
