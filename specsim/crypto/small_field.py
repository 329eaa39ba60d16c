"""Whole arrays of Shamir shares, modulo a prime of one or two bytes."""

from collections.abc import Callable, Mapping
from functools import cache, lru_cache, reduce
from hashlib import shake_128
from operator import add, mul
from statistics import mode

import numpy as np
from numpy.typing import NDArray

from specsim.core.streams import Ints
from specsim.crypto import polynomials, reed_solomon
from specsim.crypto.sharing import weights_at_zero

ONE_BYTE_PRIME = 251
TWO_BYTE_PRIME = 65521
KEY_BYTES = 16
_MOST_WITHOUT_THREADS = 1 << 17
_DRAWN_AHEAD = 2048

Draw = Callable[[int], Ints]
"""It gives so many uniform elements, and never the same ones again."""


def prime_above(count: int) -> int:
    """The smaller of the two primes that has room for the numbers from 0 to `count`."""
    if count >= TWO_BYTE_PRIME:
        raise ValueError(f"two bytes have no room for {count:,} different values")
    return ONE_BYTE_PRIME if count < ONE_BYTE_PRIME else TWO_BYTE_PRIME


def modulo(values: Ints, prime: int) -> Ints:
    """As `%`, which numpy takes several times longer over than `//` in large arrays."""
    return values - values // prime * prime


def draws(generator: np.random.Generator, prime: int) -> Draw:
    """It draws ahead, since a call of the generator costs as much as thousands of elements."""
    left = np.empty(0, np.int64)

    def draw(count: int) -> Ints:
        nonlocal left
        if len(left) < count:
            left = np.concatenate([left, generator.integers(prime, size=count + _DRAWN_AHEAD)])
        drawn, left = left[:count], left[count:]
        return drawn

    return draw


def split(secrets: Ints, threshold: int, shares: int, prime: int, draw: Draw) -> Ints:
    """Row x - 1 is share x of every secret."""
    randomness = draw((threshold - 1) * len(secrets)).reshape(threshold - 1, len(secrets))
    return modulo(secrets + _powers(threshold, shares, prime) @ randomness, prime)


def combine(shares: Mapping[int, Ints], prime: int) -> Ints:
    """The values at zero of the polynomials through all of {share number: shares}."""
    weights = weights_at_zero(tuple(shares), prime)
    return modulo(reduce(add, map(mul, weights, shares.values())), prime)


def agreeing(shares: Mapping[int, Ints], terms: int, needed: int, prime: int) -> set[int]:
    """The numbers of `needed` or more shares that lie on one polynomial, in every element.

    A polynomial has `terms` coefficients. The set is empty if too few agree, and may be empty if
    more than (len(shares) - terms) / 2 do not.
    """
    length = mode(map(len, shares.values()))
    xs = sorted(x for x in shares if len(shares[x]) == length)
    while len(xs) >= needed:
        rows = np.array([shares[x] for x in xs])
        off = (_extension(tuple(xs), terms, prime) @ rows[:terms] % prime != rows[terms:]).any(0)
        if not off.any():
            return set(xs)
        # Decoding one element that is off is enough to be rid of a wrong share.
        points = dict(zip(xs, rows[:, off.argmax()].tolist(), strict=True))
        if (polynomial := reed_solomon.decode(points, terms, needed, prime=prime)) is None:
            break
        xs = sorted(points.keys() - reed_solomon.wrong_shares(polynomial, points, prime))
    return set()


def dot_products(left: Ints, right: Ints) -> Ints:
    """Of every row with every row. Floats are far quicker, and exact for elements this small."""
    rows, columns = left.astype(float), right.astype(float).T
    # A few rows at a time, since for a larger product BLAS starts threads that cost more than it.
    height = 1 + _MOST_WITHOUT_THREADS // right.size
    products = [rows[first : first + height] @ columns for first in range(0, len(rows), height)]
    return np.concatenate(products).astype(np.int64)


def to_bytes(elements: Ints, prime: int) -> bytes:
    return elements.astype(_packed(prime)).tobytes()


def rows_to_bytes(rows: Ints, prime: int) -> list[bytes]:
    return [row.tobytes() for row in rows.astype(_packed(prime))]


def from_bytes(packed: bytes, prime: int) -> Ints:
    return np.frombuffer(packed, _packed(prime)).astype(np.int64)


def seal(message: bytes, key: bytes, nonce: bytes) -> bytes:
    """XOR with a stream of SHAKE-128, so sealing again unseals. Never repeat a key's nonce."""
    stream = shake_128(key + nonce).digest(len(message))
    return (int.from_bytes(message) ^ int.from_bytes(stream)).to_bytes(len(message))


def expand(key: bytes, nonce: bytes, count: int, prime: int) -> NDArray[np.unsignedinteger]:
    """The first `count` elements of a stream of SHAKE-128. Values past the prime are skipped."""
    stream, packed = shake_128(key + nonce), _packed(prime)
    length = count + count // 32 + 32
    while True:
        drawn = np.frombuffer(stream.digest(length * packed.itemsize), packed)
        if len(elements := drawn[drawn < prime]) >= count:
            return elements[:count]
        length *= 2


@cache
def _packed(prime: int) -> np.dtype[np.unsignedinteger]:
    return np.dtype("u1" if prime < 256 else "<u2")


@lru_cache(maxsize=256)
def _extension(xs: tuple[int, ...], terms: int, prime: int) -> Ints:
    """It turns a polynomial's values at the first `terms` of `xs` into those at the others."""
    basis = list(zip(*polynomials.lagrange_weights(xs[:terms], prime), strict=True))
    rows = [[polynomials.evaluate(each, x, prime) for each in basis] for x in xs[terms:]]
    return np.array(rows, np.int64).reshape(-1, terms)


@lru_cache(maxsize=16)
def _powers(threshold: int, shares: int, prime: int) -> Ints:
    xs = range(1, shares + 1)
    return np.array([[pow(x, power, prime) for power in range(1, threshold)] for x in xs], np.int64)
