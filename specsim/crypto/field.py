"""The prime field in which sums are shared."""

import secrets
from functools import lru_cache

import numpy as np

from specsim.core.streams import Ints

PRIME = 2**61 - 1
ELEMENT_BYTES = 8
_WITNESSES = (2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37)


@lru_cache(maxsize=16)
def is_prime(number: int) -> bool:
    """The Miller-Rabin test, which these witnesses make exact below 2^64."""
    if number <= _WITNESSES[-1]:
        return number in _WITNESSES
    odd, halvings = number - 1, 0
    while odd % 2 == 0:
        odd, halvings = odd // 2, halvings + 1
    return all(
        pow(witness, odd, number) == 1
        or any(pow(witness, odd << step, number) == number - 1 for step in range(halvings))
        for witness in _WITNESSES
    )


def signed(element: int, prime: int = PRIME) -> int:
    """The integer nearest zero that the element stands for."""
    return element - prime if element > prime // 2 else element


def random_elements(
    rows: int, columns: int, prime: int, generator: np.random.Generator | None
) -> Ints:
    """Uniform elements, from the operating system unless a generator is given."""
    if generator is not None:
        return generator.integers(prime, size=(rows, columns))
    drawn = [secrets.randbelow(prime) for _ in range(rows * columns)]
    return np.array(drawn, np.int64).reshape(rows, columns)


def times_small(elements: Ints, factors: Ints, prime: int) -> Ints:
    """Products with factors below 2^32, exact although they overflow 64 bits.

    Floats give the quotient to within one, so the wrapped remainder is within a prime of the truth.
    """
    quotients = (elements * (factors / prime)).astype(np.int64)
    products: Ints = (elements * factors - quotients * prime) % prime
    return products
