"""Estimates with two-sided 95% intervals. What a sample is too small to tell is NaN."""

from bisect import bisect_left
from collections.abc import Iterable
from functools import lru_cache
from math import ceil, floor, nan, sqrt
from statistics import NormalDist
from typing import NamedTuple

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


@lru_cache(maxsize=1024)
def _rank_interval(count: int, fraction: float) -> tuple[int, int]:
    from scipy.special import bdtr

    def quantile(chance: float) -> int:
        return bisect_left(
            range(count), chance, key=lambda hits: float(bdtr(hits, count, fraction))
        )

    return quantile(_TAIL) - 1, quantile(1 - _TAIL)


@lru_cache(maxsize=1024)
def _student(degrees: int) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(degrees, 1 - _TAIL))
