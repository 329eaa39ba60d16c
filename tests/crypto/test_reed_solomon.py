from itertools import combinations
from random import Random

from specsim.crypto import PRIME, polynomials
from specsim.crypto.reed_solomon import decode, wrong_shares


def shares_of(polynomial, xs, prime=PRIME):
    return {x: sum(c * x**power for power, c in enumerate(polynomial)) % prime for x in xs}


def test_finds_the_polynomial_exactly_when_enough_shares_are_honest():
    draw = Random(0)
    for _ in range(300):
        threshold, tolerated = draw.randint(1, 6), draw.randint(1, 3)
        polynomial = [draw.choice([0, draw.randrange(PRIME)]) for _ in range(threshold)]
        xs = draw.sample(range(1, 30), threshold + tolerated + draw.randint(0, tolerated + 1))
        shares = shares_of(polynomial, xs)
        liars = set(draw.sample(xs, draw.randint(0, tolerated)))
        for x in liars:
            shares[x] = (shares[x] + draw.choice([1, draw.randrange(1, PRIME)])) % PRIME
        found = decode(shares, threshold, threshold + tolerated, draw.sample(xs, 1))
        if len(xs) - len(liars) >= threshold + tolerated:
            assert found == polynomial
            assert wrong_shares(found, shares) == liars
        else:
            assert found is None


def test_colluding_liars_within_the_bound_never_get_a_wrong_polynomial_accepted():
    """Two liars agree on a polynomial that also passes through two honest shares."""
    truth = [3, 1, 4]
    for honest in combinations(range(3, 8), 2):
        decoy = polynomials.interpolate(shares_of(truth, honest, 101) | {0: 50}, 101)
        for count in (5, 6, 7):
            shares = shares_of(truth, range(1, count + 1), 101) | shares_of(decoy, (1, 2), 101)
            assert decode(shares, 3, 5, prime=101) == (truth if count == 7 else None)
