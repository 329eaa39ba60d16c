import struct
from random import Random

import phe
import pytest
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from specsim.crypto.aes import Aes
from specsim.crypto.paillier import PrivateKey, PublicKey

KEY = bytes(range(32))


def test_each_message_is_standard_cbc_with_its_own_vector():
    aes = Aes(KEY, Random(0).randbytes)
    ciphertext = [aes.encrypt(-7) for _ in range(3)]
    assert len({message[:16] for message in ciphertext}) == 3
    for message in ciphertext:
        decryptor = Cipher(algorithms.AES(KEY), modes.CBC(message[:16])).decryptor()
        assert decryptor.update(message[16:]) == struct.pack(">q", -7) + bytes([8] * 8)


def test_another_holder_of_the_key_reads_messages_in_any_order():
    sender, receiver = (Aes(KEY, Random(seed).randbytes, count=2) for seed in (1, 2))
    ciphertext = [sender.encrypt(number, 2**59) for number in range(-2, 3)]
    assert [receiver.decrypt(m) for m in ciphertext[::-1]] == [(n, 2**59) for n in range(2, -3, -1)]


def test_another_key_or_another_length_is_refused():
    ciphertext = Aes(KEY, Random(0).randbytes).encrypt(5)
    for reader in Aes(bytes(32), bytes), Aes(KEY, bytes, count=2):
        with pytest.raises(ValueError, match="padding is wrong"):
            reader.decrypt(ciphertext)


def test_paillier_adds_signed_numbers_under_a_key_of_the_stated_length():
    random_bytes = Random(0).randbytes
    private = PrivateKey(512, random_bytes)
    public = PublicKey(private.modulus, random_bytes)
    assert private.modulus.bit_length() == 512
    total = public.add(public.encrypt(-(2**59)), public.encrypt(12))
    assert (private.decrypt(total), len(total)) == (12 - 2**59, 128)
    assert public.encrypt(5) != public.encrypt(5)
    theirs = phe.PaillierPublicKey(private.modulus).encrypt(-41).ciphertext()
    assert private.decrypt(theirs.to_bytes(128)) == -41
