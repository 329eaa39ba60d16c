"""Discrete Laplace noise, which makes each single reading of a selection private."""

import math
from functools import partial
from typing import Annotated

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from specsim.core.settings import Settings
from specsim.core.streams import Ints
from specsim.core.units import Number

_SCALES_IN_PRACTICE = 50  # a draw lies further out with a probability under 1e-21


class Noise(Settings):
    """What each user adds to the sum of a round's new readings.

    P(z) is proportional to exp(-epsilon |z| / span), where `span` is the most that one reading
    can change a sum. A reading enters one noisy sum only, so a whole run costs it `epsilon`.
    """

    epsilon: Annotated[Number, Field(gt=0)]
    """The privacy loss of one reading. Smaller is more private, and noisier."""
    shared: bool = False
    """Whether each user adds only its part of one draw for its team, whose total is secret."""

    def draw(
        self,
        generator: np.random.Generator,
        shape: tuple[int, ...],
        span: int,
        teams: ArrayLike = 1,
    ) -> Ints:
        """Independent draws, each the difference of two geometric ones, or a user's part of that.

        `teams` has the size of the team for each column. T negative binomial draws of shape 1/T
        add up to a geometric one.
        """
        if span == 0:
            return np.zeros(shape, np.int64)
        success = -math.expm1(-self.epsilon / span)
        if self.shared:
            part = partial(generator.negative_binomial, 1 / np.asarray(teams), success, shape)
            return np.asarray(part() - part())
        return generator.geometric(success, shape) - generator.geometric(success, shape)

    def bound(self, span: int) -> float:
        """A size that one draw does not exceed in practice."""
        return _SCALES_IN_PRACTICE * span / self.epsilon
