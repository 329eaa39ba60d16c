"""Polynomials over a prime field, as lists of coefficients from the constant term up."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import pairwise
from operator import mul


def evaluate(polynomial: Sequence[int], x: int, prime: int) -> int:
    value = 0
    for coefficient in reversed(polynomial):
        value = value * x + coefficient
    return value % prime


def interpolate(points: Mapping[int, int], prime: int) -> list[int]:
    """The polynomial of len(points) coefficients through the points {x: y}."""
    values = list(points.values())
    return [sum(map(mul, row, values)) % prime for row in lagrange_weights(tuple(points), prime)]


@lru_cache(maxsize=32)
def lagrange_weights(xs: tuple[int, ...], prime: int) -> tuple[tuple[int, ...], ...]:
    """Row i turns the values at `xs` into coefficient i."""
    vanishing = with_roots(xs, prime)
    basis = []
    for x in xs:
        others = _without_root(vanishing, x, prime)
        scale = pow(evaluate(others, x, prime), -1, prime)
        basis.append([coefficient * scale % prime for coefficient in others])
    return tuple(zip(*basis, strict=True))


def with_roots(xs: Sequence[int], prime: int) -> list[int]:
    product = [1]
    for x in xs:
        product = [(lower - x * same) % prime for lower, same in pairwise([0, *product, 0])]
    return product


def _without_root(polynomial: Sequence[int], x: int, prime: int) -> list[int]:
    carry = 0
    return [carry := (carry * x + higher) % prime for higher in polynomial[:0:-1]][::-1]
