"""Finding the highest sums on Shamir shares, so that nobody sees a sum or a rank.

A user writes each digit of its sum as a vector with a single 1, so comparing two digits is a dot
product. A product of shares has twice their degree, and one *step*, in which the aggregators
exchange masked values, brings it down again. Any 2m - 1 of them can take a step.
"""

from collections.abc import Generator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import count
from math import ceil, log

import numpy as np
from numpy.typing import NDArray

from specsim.core.streams import Ints
from specsim.crypto.masks import Masks
from specsim.crypto.small_field import Draw, dot_products, expand, from_bytes, modulo

_LARGEST_BASE = 64
_CHANCE_OF_WRONG_VERDICT = 1e-19

Steps = Generator[Ints, Ints, Ints]
"""It yields an aggregator's masked shares for each step, and is sent what they combine to."""


@dataclass(frozen=True)
class Circuit:
    """What everybody knows about one round, which fixes all its arithmetic and its sizes."""

    prime: int
    lowest: int
    highest: int
    """Every sum lies between `lowest` and this."""
    active: int
    """The most users that can be active."""
    keep: int
    public: bool = False
    """Whether the verdicts go without pads, so that whoever combines them reads who stays.

    Such a verdict also gives the place of each user that stays.
    """
    checked: bool = False
    """Whether the round begins with a step that checks the reports."""

    @cached_property
    def digits(self) -> int:
        return next(n for n in count(1) if _LARGEST_BASE**n > self.highest - self.lowest)

    @cached_property
    def base(self) -> int:
        return next(n for n in count(1) if n**self.digits > self.highest - self.lowest)

    @cached_property
    def pad_length(self) -> int:
        meaningful = self.keep if self.public else 1
        return ceil(log(meaningful / _CHANCE_OF_WRONG_VERDICT, self.prime))

    @property
    def zero_stays(self) -> bool:
        """Whether the test looks for the places that stay: they are the fewer, or are shown."""
        return self.public or self.keep < self.active - self.keep

    @property
    def tested_places(self) -> range:
        """Place 0 has the highest sum. A user that is not active counts as in place `keep`."""
        leaving = range(self.keep, max(self.active, self.keep + 1))
        return range(self.keep) if self.zero_stays else leaving

    @property
    def steps(self) -> int:
        return self.checked + self.digits + 1 + (len(self.tested_places) - 1).bit_length()

    def masks(self, users: int) -> int:
        """How many masks `fingerprint` and `rank` take."""
        for_check = self.checked * self.pad_length
        for_pairs = users * (users - 1) // 2 * (2 * self.digits - 1)
        return for_check + for_pairs + users * (len(self.tested_places) + 2 * self.pad_length)

    def stays(self, verdict: bytes, pad: bytes) -> bool:
        """Read a verdict. It equals the pad if the test gave zero, and is random otherwise."""
        if self.public:
            return self.place(verdict) is not None
        return (verdict == pad) == self.zero_stays

    def place(self, verdict: bytes) -> int | None:
        """Read a public verdict. It repeats the place of a user that stays, or else is random."""
        first, *others = from_bytes(verdict, self.prime).tolist()
        return first if first < self.keep and all(each == first for each in others) else None


def draw_pad(circuit: Circuit, draw: Draw) -> Ints:
    """The random elements that hide a user's verdict from all but the user."""
    return np.zeros(circuit.pad_length, np.int64) if circuit.public else draw(circuit.pad_length)


def encode(circuit: Circuit, total: int | None, pad: Ints) -> Ints:
    """A vector for each digit, highest first, and the pad. Without a sum, the vectors are zero."""
    secrets = np.zeros(circuit.digits * circuit.base + len(pad), np.int64)
    secrets[len(secrets) - len(pad) :] = pad
    if total is not None:
        if not circuit.lowest <= total <= circuit.highest:
            raise ValueError(f"the sum {total} is not from {circuit.lowest} to {circuit.highest}")
        rest = total - circuit.lowest
        for place in reversed(range(circuit.digits)):
            rest, digit = divmod(rest, circuit.base)
            secrets[place * circuit.base + digit] = 1
    return secrets


def tie_bits(tie_order: Ints) -> Ints:
    """For each pair i < j, whether i comes later in the tie order, and so wins a tie."""
    later = tie_order[:, None] > tie_order
    bits: Ints = later[_pairs(len(tie_order))].astype(np.int64)
    return bits


def fingerprint(circuit: Circuit, reports: Ints, challenge: bytes, masks: Masks) -> Ints:
    """Masked shares of random combinations of all that the users shared.

    If an aggregator's share of any element is off the others' polynomial, so is its fingerprint,
    but for the chance of guessing a pad. The users must not know the challenge when they report.
    """
    rows, prime = circuit.pad_length, circuit.prime
    coefficients = expand(challenge, b"", rows * reports.size, prime).reshape(rows, -1)
    masked: Ints = (coefficients @ reports.ravel() + masks.random((rows,))) % prime
    return masked


def rank(circuit: Circuit, reports: Ints, ties: Ints, masks: Masks) -> Steps:
    """One aggregator's work. It returns its shares of the verdicts, a row for each user.

    `reports` has its shares of what `encode` gave each user, and `ties` those of the `tie_bits`.
    """
    vectors, pads = reports[:, : -circuit.pad_length], reports[:, -circuit.pad_length :]
    by_digit = vectors.reshape(-1, circuit.digits, circuit.base).swapaxes(0, 1)
    places = yield from _compare(circuit, by_digit, ties, masks)
    z = yield from _test(circuit, places, masks)
    blinded = z[:, None] * masks.random(pads.shape) + masks.zeros(pads.shape)
    verdicts: Ints = (blinded + (places[:, None] if circuit.public else pads)) % circuit.prime
    return verdicts


def _compare(circuit: Circuit, vectors: Ints, ties: Ints, masks: Masks) -> Steps:
    """Each user's place, which is how many others beat it. `vectors` is by digit, user, value."""
    prime, pairs = circuit.prime, _pairs(vectors.shape[1])
    exceeds = vectors.sum(axis=2, keepdims=True) - vectors.cumsum(axis=2)

    def greater(digit: int) -> Ints:
        return dot_products(exceeds[digit], vectors[digit])

    same_digit = np.array([dot_products(digit, digit)[pairs] for digit in vectors])
    equal = yield from _reduce(same_digit, masks, prime)
    wins = ties
    for digit in range(circuit.digits - 1, 0, -1):
        wins = yield from _reduce(greater(digit)[pairs] + equal[digit] * wins, masks, prime)
    # At the first digit both ways of a pair count, since a user that is not active beats nobody.
    beats = greater(0)
    beats[pairs] += equal[0] * wins
    beats.T[pairs] += equal[0] * (1 - wins)
    np.fill_diagonal(beats, 0)
    inactive = 1 - vectors[0].sum(axis=1)
    return (yield from _reduce(beats.sum(axis=0) + circuit.keep * inactive, masks, prime))


def _test(circuit: Circuit, places: Ints, masks: Masks) -> Steps:
    """For each user, a product that is zero if its place is one of those tested."""
    factors = places - np.array(circuit.tested_places)[:, None]
    while half := len(factors) // 2:
        products = yield from _reduce(factors[:half] * factors[-half:], masks, circuit.prime)
        factors = np.concatenate([products, factors[half:-half]])
    z: Ints = factors[0]
    return z


def _reduce(products: Ints, masks: Masks, prime: int) -> Steps:
    """One step, which turns shares of degree 2m - 2 into shares of degree m - 1."""
    low, high = masks.take(products.shape)
    opened = yield modulo((products + high).ravel(), prime)
    return modulo(opened.reshape(products.shape) - low, prime)


@lru_cache(maxsize=4)
def _pairs(users: int) -> NDArray[np.bool_]:
    """It picks the cells i < j of a square array."""
    return ~np.tri(users, dtype=bool)
