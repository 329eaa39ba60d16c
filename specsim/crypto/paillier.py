"""Paillier encryption through phe, with seeded keys and ciphertexts as bytes."""

from collections.abc import Callable
from functools import lru_cache

import gmpy2
import phe

from specsim.crypto.field import signed


class PublicKey:
    def __init__(self, modulus: int, random_bytes: Callable[[int], bytes]) -> None:
        self.key = phe.PaillierPublicKey(modulus)
        self._random_bytes = random_bytes
        self._width = 2 * ((modulus.bit_length() + 7) // 8)

    def encrypt(self, number: int) -> bytes:
        blinding = int.from_bytes(self._random_bytes(self._width)) % (self.key.n - 1) + 1
        return self._to_bytes(self.key.raw_encrypt(number % self.key.n, r_value=blinding))

    def add(self, left: bytes, right: bytes) -> bytes:
        """The ciphertext of the sum of what the two hide."""
        first, second = (phe.EncryptedNumber(self.key, int.from_bytes(c)) for c in (left, right))
        return self._to_bytes((first + second).ciphertext(be_secure=False))

    def _to_bytes(self, ciphertext: int) -> bytes:
        return int(ciphertext).to_bytes(self._width)


class PrivateKey:
    def __init__(self, bits: int, random_bytes: Callable[[int], bytes]) -> None:
        self._key = _private_key(random_bytes(bits // 16), random_bytes(bits // 16))
        self.modulus: int = self._key.public_key.n

    def decrypt(self, ciphertext: bytes) -> int:
        return signed(self._key.raw_decrypt(int.from_bytes(ciphertext)), self.modulus)


@lru_cache(maxsize=16)  # every selection of a run is dealt the same key
def _private_key(*seeds: bytes) -> phe.PaillierPrivateKey:
    # With their two top bits set, the primes have a product of exactly twice the bits.
    starts = (int.from_bytes(seed) | 3 << (8 * len(seed) - 2) for seed in seeds)
    p, q = (int(gmpy2.next_prime(start)) for start in starts)
    return phe.PaillierPrivateKey(phe.PaillierPublicKey(p * q), p, q)
