"""The distributions that policies draw from, in a form that compiled loops can call."""

import math
from typing import NamedTuple

from numpy.random import Generator

from specsim.core.compiled import inlined


class TruncatedLaplace(NamedTuple):
    """The noise that makes a sum of sensitivity 1 (epsilon, delta)-private.

    With c = delta / (e^epsilon - 1), its density is epsilon (1/2 + c) e^(-epsilon |x|), out to
    where the mass is 1. It is the Laplace distribution at delta = 0, and uniform at epsilon = 0.
    """

    epsilon: float
    delta: float
    c: float


def truncated_laplace(epsilon: float, delta: float) -> TruncatedLaplace:
    return TruncatedLaplace(epsilon, delta, delta / math.expm1(epsilon) if epsilon else math.inf)


@inlined
def upper_quantile(noise: TruncatedLaplace, p: float) -> float:
    """Q(p), which a draw exceeds with a probability p of at most 1/2."""
    if noise.epsilon == 0:
        return (0.5 - p) / noise.delta
    if p + noise.c == 0:
        return math.inf
    return math.log((0.5 + noise.c) / (p + noise.c)) / noise.epsilon


@inlined
def draw_truncated(noise: TruncatedLaplace, generator: Generator) -> float:
    """A fair sign times Q(p), with p uniform up to 1/2."""
    signed = generator.random() - 0.5 + 2.0**-54  # symmetric, and never 0
    return math.copysign(upper_quantile(noise, abs(signed)), signed)


@inlined
def draw_laplace(scale: float, generator: Generator) -> float:
    """Two exponential draws take half the time of `generator.laplace` and its logarithm."""
    return scale * (generator.standard_exponential() - generator.standard_exponential())


@inlined
def draw_beta(a: float, b: float, generator: Generator) -> float:
    """For a and b of at least 1. Compiled, it takes half the time of `generator.beta`."""
    part = _draw_gamma(a, generator)
    return part / (part + _draw_gamma(b, generator))


@inlined
def _draw_gamma(shape: float, generator: Generator) -> float:
    """Marsaglia and Tsang's method, in their letters."""
    d = shape - 1 / 3
    c = 1 / math.sqrt(9 * d)
    while True:
        x = generator.standard_normal()
        v = (1 + c * x) ** 3
        u = 1 - generator.random()
        if v > 0 and (u < 1 - 0.0331 * x**4 or math.log(u) < x * x / 2 + d * (1 - v + math.log(v))):
            return d * v
