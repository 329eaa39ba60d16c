"""NumPy's `SeedSequence` for many seeds at once, since one takes longer than a round's draws."""

from dataclasses import dataclass

import numpy as np
from numpy.random.bit_generator import ISeedSequence
from numpy.typing import NDArray

Words = NDArray[np.uint32]

_INTO_POOL = np.array([0x43B0D7E5 * 0x931E8875**power % 2**32 for power in range(17)], np.uint32)
_OUT_OF_POOL = np.array([0x8B51F9DD * 0x58F38DED**power % 2**32 for power in range(9)], np.uint32)


@dataclass
class ReadySeed(ISeedSequence):
    """A seed for PCG64, from a row of `states`."""

    state: NDArray[np.uint64]

    def generate_state(self, *_: object) -> NDArray[np.uint64]:
        return self.state


def states(entropy: Words) -> NDArray[np.uint64]:
    """For each row of four words, what its `SeedSequence` would give to PCG64."""
    pool = _hashed(entropy, _INTO_POOL[:5])
    for source in range(4):
        others = np.arange(4) != source
        hashed = _hashed(pool[:, source, None], _INTO_POOL[4 + 3 * source :][:4])
        mixed = 0xCA01F9DD * pool[:, others] - 0x4973F715 * hashed
        pool[:, others] = mixed ^ mixed >> 16
    return _hashed(np.hstack([pool, pool]), _OUT_OF_POOL).view("<u8")


def _hashed(words: Words, factors: Words) -> Words:
    product: Words = (words ^ factors[:-1]) * factors[1:]
    product ^= product >> 16
    return product
