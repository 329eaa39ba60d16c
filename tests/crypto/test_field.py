import pytest

from specsim.crypto import AdditiveSharing, ShamirSharing
from specsim.crypto.field import is_prime


def test_primes_are_those_that_trial_division_finds():
    numbers = range(-3, 3000)
    expected = [n for n in numbers if n > 1 and all(n % d for d in range(2, int(n**0.5) + 1))]
    assert list(filter(is_prime, numbers)) == expected


@pytest.mark.parametrize(
    "composite", [11 * 31, 3 * 11 * 17, 23 * 89, 2 * 73 * 1103, 149491 * 747451 * 34233211]
)
def test_a_modulus_that_only_passes_for_a_prime_is_refused(composite):
    with pytest.raises(ValueError, match="must be a prime"):
        ShamirSharing(2, 3, prime=composite)
    with pytest.raises(ValueError, match="must be a prime"):
        AdditiveSharing(3, prime=composite)
