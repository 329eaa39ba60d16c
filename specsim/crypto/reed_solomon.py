"""Finding the polynomial behind shares of which some may be wrong."""

from collections.abc import Container, Mapping, Sequence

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
    trusted = sorted(shares, key=suspects.__contains__)[:threshold]
    guess = polynomials.interpolate({x: shares[x] for x in trusted}, prime)
    max_wrong = len(shares) - agreeing
    if agreeing == threshold or len(wrong_shares(guess, shares, prime)) <= max_wrong:
        return guess
    corrected = _correct_errors(shares, threshold, prime)
    if corrected is not None and len(wrong_shares(corrected, shares, prime)) <= max_wrong:
        return corrected
    return None


def wrong_shares(
    polynomial: Sequence[int], shares: Mapping[int, int], prime: int = PRIME
) -> set[int]:
    """The positions of the shares that are not on the polynomial."""
    return {x for x, y in shares.items() if polynomials.evaluate(polynomial, x, prime) != y}


def _correct_errors(shares: Mapping[int, int], threshold: int, prime: int) -> list[int] | None:
    """Gao's decoder: Euclid's algorithm, stopped half way, yields the error locator."""
    earlier = polynomials.with_roots(list(shares), prime)
    remainder = polynomials.trimmed(polynomials.interpolate(shares, prime))
    earlier_locator: list[int] = []
    locator = [1]
    while 2 * (len(remainder) - 1) >= len(shares) + threshold:
        quotient, rest = polynomials.divide(earlier, remainder, prime)
        earlier, remainder = remainder, rest
        step = polynomials.multiply(quotient, locator, prime)
        earlier_locator, locator = locator, polynomials.subtract(earlier_locator, step, prime)
    found, rest = polynomials.divide(remainder, locator, prime)
    if rest or len(found) > threshold:
        return None
    return found + [0] * (threshold - len(found))
