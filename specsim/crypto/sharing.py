"""Shamir's and additive secret sharing."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import lru_cache
from math import prod
from operator import index, mul

import numpy as np

from specsim.core.streams import Ints
from specsim.crypto.field import PRIME, is_prime, random_elements, times_small

_MAX_DRAWN_AHEAD = 1024


class Sharing(ABC):
    """Splits a secret into `shares` shares, numbered from 1, of which `threshold` rebuild it.

    `split` puts share j at index j - 1, and `combine` takes {j: share}. Both work modulo the prime.
    Randomness comes from the operating system. A `generator` makes shares repeatable, and so
    predictable: give one in simulations only.
    """

    def __init__(
        self, threshold: int, shares: int, prime: int, generator: np.random.Generator | None
    ) -> None:
        if not 1 <= threshold <= shares < 2**32:
            raise ValueError(f"a threshold of {threshold} does not fit {shares} shares")
        if not (prime < 2**62 and is_prime(index(prime))):
            raise ValueError(f"the modulus must be a prime below 2^62, not {prime}")
        self.threshold = threshold
        self.shares = shares
        self.prime = prime
        self._generator = generator
        self._drawn_ahead: list[list[int]] = []
        self._block = 1

    @abstractmethod
    def _share_zero(self, randomness: Ints) -> Ints:
        """A row of shares of zero for each row of threshold - 1 random elements."""

    def _fresh_shares_of_zero(self) -> list[int]:
        if not self._drawn_ahead:
            drawn = random_elements(self._block, self.threshold - 1, self.prime, self._generator)
            self._drawn_ahead = self._share_zero(drawn).tolist()
            # Real randomness is never drawn ahead: a fork or a copy would use it twice.
            if self._generator is not None:
                self._block = min(2 * self._block, _MAX_DRAWN_AHEAD)
        return self._drawn_ahead.pop()

    def _too_few(self, shares: Mapping[int, int]) -> ValueError:
        return ValueError(f"{self.threshold} shares are needed, and {len(shares)} were given")


class ShamirSharing(Sharing):
    """The secret is the constant term of a fresh random polynomial, evaluated at 1, 2, ..."""

    def __init__(
        self,
        threshold: int,
        shares: int,
        *,
        prime: int = PRIME,
        generator: np.random.Generator | None = None,
    ) -> None:
        super().__init__(threshold, shares, prime, generator)
        if shares >= prime:
            raise ValueError(f"a field of {prime} elements has no room for {shares} shares")

    def split(self, secret: int) -> list[int]:
        secret = index(secret) % self.prime
        room = self.prime - secret  # comparing with it is quicker than a remainder
        return [z - room if z >= room else z + secret for z in self._fresh_shares_of_zero()]

    def combine(self, shares: Mapping[int, int]) -> int:
        if len(shares) < self.threshold:
            raise self._too_few(shares)
        weights = weights_at_zero(tuple(shares)[: self.threshold], self.prime)
        total: int = sum(map(mul, weights, map(index, shares.values())))
        return total % self.prime

    def _share_zero(self, randomness: Ints) -> Ints:
        xs = np.arange(1, self.shares + 1)
        values = np.zeros((len(randomness), self.shares), np.int64)
        for coefficients in randomness.T:
            values = times_small(values + coefficients[:, None], xs, self.prime)
        return values


class AdditiveSharing(Sharing):
    """Uniform shares that add up to the secret. All are needed."""

    def __init__(
        self, shares: int, *, prime: int = PRIME, generator: np.random.Generator | None = None
    ) -> None:
        super().__init__(shares, shares, prime, generator)

    def split(self, secret: int) -> list[int]:
        shares = self._fresh_shares_of_zero()
        shares[-1] = (shares[-1] + index(secret)) % self.prime
        return shares

    def combine(self, shares: Mapping[int, int]) -> int:
        if len(shares) < self.threshold:
            raise self._too_few(shares)
        return sum(map(index, shares.values())) % self.prime

    def _share_zero(self, randomness: Ints) -> Ints:
        last = np.zeros(len(randomness), np.int64)
        for column in randomness.T:
            last = (last - column) % self.prime
        return np.column_stack([randomness, last])


@lru_cache(maxsize=256)
def weights_at_zero(xs: tuple[int, ...], prime: int) -> list[int]:
    """Lagrange weights for the constant term alone, far cheaper than those of all terms."""
    xs = tuple(map(index, xs))
    product = prod(xs)
    return [
        product // x * pow(prod(other - x for other in xs if other != x), -1, prime) % prime
        for x in xs
    ]
