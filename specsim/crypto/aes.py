"""AES-256 in CBC mode, for a few whole numbers at a time."""

import struct
from collections.abc import Callable

from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

KEY_BYTES = 32
_BLOCK_BYTES = 16


class Aes:
    """A ciphertext is a fresh initialisation vector, then `count` 64-bit numbers, padded.

    Setting up a cipher costs several times as much as using it, so one serves all messages. Each
    message starts with a random block, whose ciphertext is the vector for the rest.
    """

    def __init__(self, key: bytes, random_bytes: Callable[[int], bytes], count: int = 1) -> None:
        cipher = Cipher(algorithms.AES256(key), modes.CBC(bytes(_BLOCK_BYTES)))
        self._encrypt = cipher.encryptor().update
        self._decrypt = cipher.decryptor().update
        self._random_bytes = random_bytes
        self._numbers = struct.Struct(f">{count}q")
        lacking = _BLOCK_BYTES - self._numbers.size % _BLOCK_BYTES
        self._padding = bytes([lacking] * lacking)  # PKCS #7

    def encrypt(self, *numbers: int) -> bytes:
        packed = self._numbers.pack(*numbers)
        return self._encrypt(self._random_bytes(_BLOCK_BYTES) + packed + self._padding)

    def decrypt(self, ciphertext: bytes) -> tuple[int, ...]:
        padded = self._decrypt(ciphertext)
        if padded[_BLOCK_BYTES + self._numbers.size :] != self._padding:
            raise ValueError("the padding is wrong, so the key or the ciphertext is")
        return self._numbers.unpack_from(padded, _BLOCK_BYTES)
