"""UCB1 on noisy sums: the three policies of Tossou and Dimitrakakis (AAAI 2016).

An arm has N pulls that paid R before step t.
"""

import math
from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field

from specsim.bandits.policies.bandit import Bandit, SlotBlock, pull
from specsim.bandits.policies.counter import empty_stacks, next_noise, position
from specsim.bandits.policies.distributions import draw_laplace
from specsim.bandits.policies.policy import (
    Guarantee,
    PositiveDelta,
    PositiveEpsilon,
    PrivatePolicy,
    PurePolicy,
    Scope,
)
from specsim.bandits.policies.ucb import largest, upper_bound
from specsim.core.compiled import compiled
from specsim.core.limits import MAX_BUDGET
from specsim.core.streams import Floats
from specsim.core.units import Count

_V = 1.1
_ZETA_OF_V = 10.584448464950803


class DpUcb(PurePolicy):
    """UCB1 on hybrid counters, which all take an input in every step. Globally private."""

    _bounded: ClassVar[bool] = False

    def start_phase(self, arms: int, horizon: int) -> int:
        return arms

    def play(self, bandit: Bandit, generator: np.random.Generator) -> None:
        arms = np.zeros((4, bandit.arms))
        stacks = empty_stacks(bandit.arms, bandit.horizon)
        for block in bandit.blocks():
            _counter_loop(block, arms, stacks, self.epsilon, self._bounded, generator)


class DpUcbBound(DpUcb):
    """UCB1 on hybrid counters that take only their own arm's rewards. Globally private.

    It adds a bound on the noise: sqrt(8)/epsilon ln(4 t^4), times 1 + ln N unless N is a power
    of two.
    """

    _bounded: ClassVar[bool] = True


@compiled
def _counter_loop(
    block: SlotBlock,
    arms: Floats,
    stacks: Floats,
    epsilon: float,
    bounded: bool,
    generator: np.random.Generator,
) -> None:
    """`factors` holds what multiplies each arm's bound, and stays 0 unless `bounded`."""
    sums, noise, pulls, factors = arms[0], arms[1], arms[2], arms[3]
    index = np.empty(len(sums))
    for step in range(len(block.choices)):
        t = block.first + step + 1
        log_t = math.log(t)
        bound = math.sqrt(8) / epsilon * (math.log(4) + 4 * log_t)
        for arm in range(len(sums)):
            optimistic = sums[arm] + noise[arm] + bound * factors[arm]
            index[arm] = upper_bound(optimistic, pulls[arm], log_t)
        chosen = t - 1 if t <= len(sums) else largest(index)
        sums[chosen] += pull(block, step, chosen)
        pulls[chosen] += 1
        if bounded:
            level, depth = position(int(pulls[chosen]))
            noise[chosen] = next_noise(stacks, chosen, (level, depth), epsilon, generator)
            factors[chosen] = 1 + math.log(pulls[chosen]) if depth else 1
        else:
            place = position(t)
            for arm in range(len(sums)):
                noise[arm] = next_noise(stacks, arm, place, epsilon, generator)


class DpUcbInt(PrivatePolicy):
    """UCB1 whose indices change only while N is a multiple of an interval f.

    The index is then R/N + Y N^(v/2 - 1) + sqrt(2 ln t / N), with Y ~ Laplace(1) and v = 1.1.
    """

    epsilon: PositiveEpsilon
    """The privacy loss of one reading. Smaller is more private."""
    delta: PositiveDelta
    """The probability with which the bound of `epsilon` may fail."""
    variant: Literal["once", "redraw"] = "once"
    """`once` draws Y once for each arm and N, and is globally private. `redraw` draws it in every
    step, which releases an idle arm's mean without limit: its privacy is unproven."""
    interval: Annotated[Count, Field(le=MAX_BUDGET)] | None = None
    """f. The default follows from epsilon and delta; one too short for them is unproven."""

    @property
    def release_interval(self) -> int:
        log = -math.log(self.delta)
        # sqrt(log + 4 epsilon) - sqrt(log), without the cancellation
        root_gap = 4 * self.epsilon / (math.sqrt(log + 4 * self.epsilon) + math.sqrt(log))
        return self.interval or math.ceil(8 * _ZETA_OF_V / root_gap**2)

    @property
    def guarantee(self) -> Guarantee:
        # Release j costs (j f)^(-v/2), and such costs compose by the sum of their squares.
        squares = _ZETA_OF_V * self.release_interval**-_V
        spent = squares / 2 + math.sqrt(-2 * squares * math.log(self.delta))
        proven = self.variant == "once" and spent <= self.epsilon
        return Guarantee(Scope.GLOBAL if proven else Scope.UNPROVEN, self.epsilon, self.delta)

    def start_phase(self, arms: int, horizon: int) -> int:
        return arms * self.release_interval

    def play(self, bandit: Bandit, generator: np.random.Generator) -> None:
        interval, redraw = self.release_interval, self.variant == "redraw"
        sums = bandit.pull_each(range(bandit.arms), interval).astype(float)
        pulls = np.full(bandit.arms, float(interval))
        scales = pulls ** (_V / 2)
        noise = generator.laplace(0, scales)
        index = np.empty(bandit.arms)
        for block in bandit.blocks():
            _interval_loop(block, sums, noise, pulls, scales, index, interval, redraw, generator)


@compiled
def _interval_loop(
    block: SlotBlock,
    sums: Floats,
    noise: Floats,
    pulls: Floats,
    scales: Floats,
    index: Floats,
    interval: int,
    redraw: bool,
    generator: np.random.Generator,
) -> None:
    """`scales` holds N^(v/2), the scale of the noise on R, while N is a multiple of f, else 0."""
    for step in range(len(block.choices)):
        log_t = math.log(block.first + step + 1)
        for arm in range(len(sums)):
            if scales[arm]:
                if redraw:
                    noise[arm] = draw_laplace(scales[arm], generator)
                index[arm] = upper_bound(sums[arm] + noise[arm], pulls[arm], log_t)
        chosen = largest(index)
        sums[chosen] += pull(block, step, chosen)
        pulls[chosen] += 1
        scales[chosen] = 0
        if int(pulls[chosen]) % interval == 0:
            scales[chosen] = pulls[chosen] ** (_V / 2)
            noise[chosen] = draw_laplace(scales[chosen], generator)
