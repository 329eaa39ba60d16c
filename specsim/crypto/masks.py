"""Shares of random values that nobody knows, made from keys alone, without a message.

This is pseudorandom secret sharing. For each *group* of m - 1 aggregators, all the others hold one
key. Its term of a mask is zero at the group's members, so they can do without it, and cannot
remove it.
"""

from collections.abc import Iterable
from functools import lru_cache, reduce
from itertools import combinations, starmap
from math import prod
from operator import iadd
from typing import Any

import numpy as np
from numpy.typing import NDArray

from specsim.core.streams import Ints
from specsim.crypto.small_field import modulo

Group = tuple[int, ...]
"""The numbers of the m - 1 aggregators that lack a key."""


def groups(threshold: int, aggregators: int) -> list[Group]:
    return list(combinations(range(1, aggregators + 1), threshold - 1))


class Masks:
    """Aggregator x's shares of a round's masks. All take them in one order, and each only once.

    `streams` has an entry for each key that it holds: the key's group, and m elements for each
    mask. They are the coefficients of the mask's polynomial g. With f of degree m - 1, which is 1
    at zero and 0 at the group's members, the key adds f(x) g(0) to `low` and f(x) g(x) to `high`.
    """

    def __init__(
        self, x: int, streams: Iterable[tuple[Group, NDArray[np.integer]]], prime: int
    ) -> None:
        wide = np.uint32 if prime < 256 else np.uint64  # room for 65,536 keys

        def term(group: Group, stream: NDArray[np.integer]) -> Any:
            by_mask = stream.reshape(-1, len(group) + 1)
            return np.multiply(by_mask, _f(group, x, prime), dtype=wide, casting="unsafe")

        coefficients = modulo(reduce(iadd, starmap(term, streams)), prime).T
        high: Any = sum(pow(x, power, prime) * each for power, each in enumerate(coefficients))
        self._left = np.array([coefficients[0], modulo(high, prime)], np.int64)

    def take(self, shape: tuple[int, ...]) -> tuple[Ints, Ints]:
        """`low` and `high`, which share the same random values at degrees m - 1 and 2m - 2."""
        count = prod(shape)
        (low, high), self._left = self._left[:, :count], self._left[:, count:]
        return low.reshape(shape), high.reshape(shape)

    def random(self, shape: tuple[int, ...]) -> Ints:
        """Shares of random values, at degree m - 1."""
        return self.take(shape)[0]

    def zeros(self, shape: tuple[int, ...]) -> Ints:
        """Random shares of zero, at degree 2m - 2."""
        low, high = self.take(shape)
        return high - low


@lru_cache(maxsize=1 << 16)
def _f(group: Group, x: int, prime: int) -> int:
    return prod((member - x) * pow(member, -1, prime) for member in group) % prime
