"""Estimates with two-sided 95% intervals. What a sample is too small to tell is NaN."""

from collections.abc import Iterable
from functools import lru_cache
from math import ceil, cos, exp, floor, lgamma, nan, pi, sqrt, tan
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

_TAIL = 0.025
Z = NormalDist().inv_cdf(1 - _TAIL)


class Estimate(NamedTuple):
    value: float = nan
    low: float = nan
    high: float = nan


def wilson(hits: float, trials: int) -> Estimate:
    if not trials:
        return Estimate()
    centre = (hits + Z**2 / 2) / (trials + Z**2)
    half = Z * sqrt(hits * (trials - hits) / trials + Z**2 / 4) / (trials + Z**2)
    return Estimate(
        hits / trials, centre - half if hits else 0.0, centre + half if hits < trials else 1.0
    )


def mean_interval(mean: float, std: float, count: int) -> Estimate:
    """Student's interval. A spread that is only the rounding of equal values counts as none."""
    std = 0.0 if std < 1e-12 * abs(mean) else std
    half = _student(count - 1) * std / sqrt(count) if count > 1 else nan
    return Estimate(mean, mean - half, mean + half)


def paired_difference(gained: int, lost: int, pairs: int) -> Estimate:
    """The difference of two fractions, from the pairs in which only one of them is a hit.

    The interval is Wald's with a pair of each kind added, so that it has a width even where the
    two never differ.
    """
    if not pairs:
        return Estimate()
    up, down = (gained + 1) / (pairs + 2), (lost + 1) / (pairs + 2)
    half = Z * sqrt((up + down - (up - down) ** 2) / (pairs + 2))
    return Estimate(
        (gained - lost) / pairs, max(-1.0, up - down - half), min(1.0, up - down + half)
    )


def percentile(ordered: Iterable[float], count: int, fraction: float) -> Estimate:
    """From one pass over sorted values. The interval's ends are order statistics."""
    at = fraction * (count - 1)
    wanted = (floor(at), ceil(at), *_rank_interval(count, fraction))
    seen = {rank: value for rank, value in enumerate(ordered) if rank in wanted}
    below, above, low, high = (seen.get(rank, nan) for rank in wanted)
    return Estimate(below + (above - below) * (at - floor(at)), low, high)


# SciPy has these two quantiles, but importing it would add a fifth to a short command.


@lru_cache(maxsize=1024)
def _rank_interval(count: int, fraction: float) -> tuple[int, int]:
    """From the binomial distribution of the values that lie below the true percentile."""
    mean, reach = count * fraction, 5 * sqrt(count) + 10  # beyond it, no chance is left
    hits = np.arange(max(0, floor(mean - reach)), min(count, ceil(mean + reach)) + 1)
    steps = (count - hits[:-1]) / hits[1:] * fraction / (1 - fraction)
    logarithms = np.append(0, np.log(steps).cumsum())
    at_most = np.exp(logarithms - logarithms.max()).cumsum()
    low, high = hits[np.searchsorted(at_most / at_most[-1], [_TAIL, 1 - _TAIL])].tolist()
    return low - 1, high


@lru_cache(maxsize=1024)
def _student(degrees: int) -> float:
    """With t = √degrees tan(angle), the angle's density is a power of its cosine."""
    nodes, weights = np.polynomial.legendre.leggauss(24)
    area = (0.5 - _TAIL) * sqrt(pi) * exp(lgamma(degrees / 2) - lgamma((degrees + 1) / 2))
    angle = 0.0
    for _ in range(10):  # Newton's method, on Gauss and Legendre's integral
        below = angle / 2 * float(weights @ np.cos(angle * (nodes + 1) / 2) ** (degrees - 1))
        angle += (area - below) / cos(angle) ** (degrees - 1)
    return sqrt(degrees) * tan(angle)
