"""`ShamirSharing` and `AdditiveSharing` for all of a round's sums at once, compiled."""

import numpy as np

from specsim.core.compiled import compiled_in_place, inlined
from specsim.core.streams import Ints
from specsim.crypto.field import PRIME, random_elements, signed

inlined(signed)


class BulkSharing:
    """Any `needed` of `count` Shamir shares rebuild a sum, or else all the additive ones."""

    def __init__(self, shamir: bool, needed: int, count: int, generator: np.random.Generator):
        self._shamir, self._needed, self._count = shamir, needed, count
        self._generator = generator
        self._inverses = np.array([0, *(pow(x, -1, PRIME) for x in range(1, count))])
        self._weights = np.ones(needed, np.int64)

    def split(self, secrets: Ints) -> Ints:
        """A row of shares for each secret."""
        randomness = random_elements(len(secrets), self._needed - 1, PRIME, self._generator)
        shares = np.zeros((len(secrets), self._count), np.int64)
        _split(self._shamir, secrets, randomness, shares)
        return shares

    def combine(self, shares: Ints, holders: Ints) -> Ints:
        """Each row's signed secret, from the shares whose numbers are in its row of `holders`."""
        secrets = np.empty(len(shares), np.int64)
        _combine(self._shamir, shares, holders, self._inverses, self._weights, secrets)
        return secrets


@inlined
def _reduced(number: int) -> int:
    """Modulo the prime, in which 2^61 is 1. The number is not negative."""
    number = (number & PRIME) + (number >> 61)
    return number - PRIME if number >= PRIME else number


@inlined
def _times(a: int, b: int) -> int:
    """The product of two elements, from halves so that nothing overflows."""
    a_high, a_low, b_high, b_low = a >> 31, a & (2**31 - 1), b >> 31, b & (2**31 - 1)
    middle = a_high * b_low + a_low * b_high
    high = 2 * a_high * b_high + (middle >> 30) + ((middle & (2**30 - 1)) << 31)
    return _reduced(_reduced(high) + a_low * b_low)


@compiled_in_place
def _split(shamir: bool, secrets: Ints, randomness: Ints, shares: Ints) -> None:
    for row in range(len(secrets)):
        secret = secrets[row] % PRIME
        if shamir:
            for term in range(randomness.shape[1]):  # Horner's rule, at all places side by side
                for place in range(shares.shape[1]):
                    value = _reduced(shares[row, place] + randomness[row, term])
                    shares[row, place] = _times(value, place + 1)
            for place in range(shares.shape[1]):
                shares[row, place] = _reduced(shares[row, place] + secret)
        else:
            for place in range(randomness.shape[1]):
                shares[row, place] = randomness[row, place]
                secret = _reduced(secret + PRIME - randomness[row, place])
            shares[row, -1] = secret


@compiled_in_place
def _combine(
    shamir: bool, shares: Ints, holders: Ints, inverses: Ints, weights: Ints, secrets: Ints
) -> None:
    needed = len(weights)
    for row in range(len(shares)):
        changed = row == 0
        for place in range(needed):
            changed |= holders[row, place] != holders[row - 1, place]
        secrets[row] = 0
        for place in range(needed):
            x = holders[row, place]
            if shamir and changed:
                weights[place] = _weight_at_zero(x, holders[row], inverses)
            secrets[row] = _reduced(secrets[row] + _times(weights[place], shares[row, x - 1]))
        secrets[row] = signed(secrets[row], PRIME)


@inlined
def _weight_at_zero(x: int, xs: Ints, inverses: Ints) -> int:
    weight = 1
    for other in xs:
        if other != x:
            inverse = inverses[other - x] if other > x else PRIME - inverses[x - other]
            weight = _times(_times(weight, other), inverse)
    return weight
