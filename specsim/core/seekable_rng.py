"""Random numbers that can be read at any place, without drawing those before."""

import numpy as np

from specsim.core.streams import Streams

# The stride of numpy's own PCG64.jumped. Tracks a power of two apart would be correlated.
_TRACK = 0x9E3779B97F4A7C15F39CC0605CEDC835
_PERIOD = 1 << 128


class SeekableRng:
    """One stream cut into endless tracks. Seeking costs a tenth of a new generator."""

    def __init__(self, streams: Streams, purpose: str) -> None:
        self._generator = streams.generator(purpose)
        self._origin = self._generator.bit_generator.state

    def seek(self, track: int, place: int = 0) -> np.random.Generator:
        """The generator at that place, until the next call."""
        bits = self._generator.bit_generator
        assert isinstance(bits, np.random.PCG64)
        bits.state = self._origin  # type: ignore[assignment]
        bits.advance((track * _TRACK + place) % _PERIOD)
        return self._generator
