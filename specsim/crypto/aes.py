"""AES-256 in CBC mode, for a few whole numbers at a time."""

import struct
from collections.abc import Callable
from functools import cache

from cryptography.hazmat.primitives import padding
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

KEY_BYTES = 32
_BLOCK_BYTES = 16


class Aes:
    """A ciphertext is a fresh initialisation vector, then the padded 64-bit numbers.

    Setting up a cipher costs several times as much as using it, so one serves all messages. Each
    message starts with a random block, whose ciphertext is the vector for the rest.
    """

    def __init__(self, key: bytes, random_bytes: Callable[[int], bytes]) -> None:
        cipher = Cipher(algorithms.AES256(key), modes.CBC(bytes(_BLOCK_BYTES)))
        self._encrypt = cipher.encryptor().update
        self._decrypt = cipher.decryptor().update
        self._random_bytes = random_bytes

    def encrypt(self, *numbers: int) -> bytes:
        layout, filler = _layout(len(numbers))
        return self._encrypt(self._random_bytes(_BLOCK_BYTES) + layout.pack(*numbers) + filler)

    def decrypt(self, ciphertext: bytes) -> tuple[int, ...]:
        padded = self._decrypt(ciphertext)[_BLOCK_BYTES:]
        filler_bytes = 8 if padded.endswith(b"\x08") else _BLOCK_BYTES
        layout, filler = _layout(max(len(padded) - filler_bytes, 0) // 8)
        if padded[layout.size :] != filler:
            raise ValueError("the padding is wrong, so the key or the ciphertext is")
        return layout.unpack_from(padded)


@cache
def _layout(count: int) -> tuple[struct.Struct, bytes]:
    """How so many numbers are packed, and the padding that follows them."""
    layout, padder = struct.Struct(f">{count}q"), padding.PKCS7(8 * _BLOCK_BYTES).padder()
    return layout, (padder.update(bytes(layout.size)) + padder.finalize())[layout.size :]
