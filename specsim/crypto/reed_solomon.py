"""Finding the polynomial behind shares of which some may be wrong."""

from collections.abc import Container, Mapping, Sequence
from operator import mul

from specsim.crypto import polynomials
from specsim.crypto.field import PRIME


def decode(
    shares: Mapping[int, int],
    threshold: int,
    agreeing: int,
    suspects: Container[int] = (),
    prime: int = PRIME,
) -> list[int] | None:
    """The `threshold` coefficients of a polynomial on which `agreeing` of the shares lie.

    It is found whenever at most (len(shares) - threshold) / 2 shares are wrong. Naming the
    `suspects` saves time and lets more be wrong.
    """

    def avoiding(doubted: Container[int]) -> list[int] | None:
        trusted = sorted(shares, key=doubted.__contains__)[:threshold]
        guess = polynomials.interpolate({x: shares[x] for x in trusted}, prime)
        wrong = wrong_shares(guess, shares, prime) if agreeing > threshold else ()
        return guess if len(shares) - len(wrong) >= agreeing else None

    if polynomial := avoiding(suspects):
        return polynomial
    located = _locate_errors(shares, threshold, prime)
    return avoiding(located) if located else None


def wrong_shares(
    polynomial: Sequence[int], shares: Mapping[int, int], prime: int = PRIME
) -> set[int]:
    """The positions of the shares that are not on the polynomial."""
    return {x for x, y in shares.items() if polynomials.evaluate(polynomial, x, prime) != y}


def _locate_errors(shares: Mapping[int, int], threshold: int, prime: int) -> set[int]:
    """The Berlekamp-Massey algorithm. It names none if more are wrong than it can be sure of."""
    xs = tuple(shares)
    weights = polynomials.lagrange_weights(xs, prime)[-1]
    terms = [(x, weight * shares[x]) for x, weight in zip(xs, weights, strict=True)]
    powers = range(len(xs) - threshold)
    # Right shares add nothing to these, so they follow a recurrence whose roots are the wrong ones.
    syndromes = [sum(y * pow(x, n, prime) for x, y in terms) for n in powers]
    locator = earlier = [1] + [0] * len(powers)
    length, earlier_miss = 0, 1
    for n in powers:
        earlier = [0, *earlier[:-1]]
        if miss := sum(map(mul, locator, syndromes[n::-1])) % prime:
            factor = miss * pow(earlier_miss, -1, prime)
            mended = [(a - factor * b) % prime for a, b in zip(locator, earlier, strict=True)]
            if 2 * length <= n:
                earlier, earlier_miss, length = locator, miss, n + 1 - length
            locator = mended
    roots = {x for x in xs if not polynomials.evaluate(locator[length::-1], x, prime)}
    return roots if 2 * len(roots) == 2 * length <= len(powers) else set()
