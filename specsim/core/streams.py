"""Named random streams, so that no draw depends on what else is drawn, or in which order."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from hashlib import blake2b
from itertools import chain
from random import Random

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]

_CELLS_PER_BLOCK = 1 << 16
_GENERATORS_AT_ONCE = 32  # one after another, each takes half as long as amid other work
LONGEST_BLOCK = 4096


@dataclass(frozen=True)
class Streams:
    """The randomness of one run. `selection` counts the selections of a run that makes several."""

    seed: int
    run: int
    selection: int = 0
    network: int = 0
    """Which of several rival networks draws. What they share comes from the first's streams."""

    def generator(self, *purpose: str | int) -> np.random.Generator:
        """A fresh generator. The same purpose always gives the same draws."""
        run = f"{self.run}/{self.network}" if self.network else self.run
        name = "\0".join(map(str, (self.seed, run, self.selection, *purpose)))
        entropy = np.frombuffer(blake2b(name.encode(), digest_size=16).digest(), "<u4")
        return np.random.Generator(np.random.PCG64(entropy))

    def byte_source(self, *purpose: str) -> Callable[[int], bytes]:
        """Bytes for keys and ciphertexts. NumPy's own would cost as much as the encryption."""
        return Random(self.generator(*purpose).bytes(16)).randbytes

    @property
    def lasting(self) -> Streams:
        """The streams of what outlives a selection: the spectrum, the map and the outages."""
        return replace(self, selection=0)


class RoundTable:
    """Random rows, one for each round, that can be read in any order.

    `draw(generator, rounds)` returns the rows of a range of rounds. They are drawn a block at a
    time, since a generator for each round would cost more than a run, and one for all rounds
    would fill the memory. Without `ahead`, no row is drawn before it is asked for.
    """

    def __init__(
        self,
        streams: Streams,
        purpose: str,
        rounds: int,
        width: int,
        draw: Callable[[np.random.Generator, range], Ints],
        ahead: bool = True,
    ) -> None:
        self._streams = streams
        self._purpose = purpose
        self._rounds = range(rounds)
        self._height = max(1, _CELLS_PER_BLOCK // width) if ahead else 1
        self._at_once = 1 if ahead else _GENERATORS_AT_ONCE
        self._generators: dict[int, np.random.Generator] = {}
        self._draw = draw
        self._held = -1
        self._rows: Ints = np.empty(0, np.int64)

    def __getitem__(self, round_index: int) -> Ints:
        block = round_index // self._height
        if block != self._held:
            rounds = self._rounds[block * self._height : (block + 1) * self._height]
            self._rows = self._draw(self._generator(block), rounds)
            self._held = block
        found: Ints = self._rows[round_index % self._height]
        return found

    def _generator(self, block: int) -> np.random.Generator:
        if block not in self._generators:
            coming = self._rounds[block : block + self._at_once]
            self._generators = {it: self._streams.generator(self._purpose, it) for it in coming}
        return self._generators.pop(block)


def blocks(draw: Callable[[int], Floats]) -> Iterator[Floats]:
    """Random values in arrays that grow longer. `draw(n)` returns the next n."""
    size = 64
    while True:
        yield draw(size)
        size = min(2 * size, LONGEST_BLOCK)


def one_by_one(draw: Callable[[int], Floats]) -> Iterator[float]:
    """Yields the values of `blocks` singly. Lists of floats would crowd the processor's cache."""
    return chain.from_iterable(block.data for block in blocks(draw))


# The stride of numpy's own PCG64.jumped. Substreams a power of two apart would be correlated.
_SUBSTREAM_STRIDE = 0x9E3779B97F4A7C15F39CC0605CEDC835
_PERIOD = 1 << 128


class SeekableRng:
    """A random stream whose numbered substreams can be read from any position.

    Seeking costs a tenth as much as making a new generator.
    """

    def __init__(self, streams: Streams, purpose: str) -> None:
        self._generator = streams.generator(purpose)
        self._origin = self._generator.bit_generator.state

    def seek(self, substream: int, place: int = 0) -> np.random.Generator:
        """The generator at that position of the substream. It is valid until the next call."""
        bits = self._generator.bit_generator
        assert isinstance(bits, np.random.PCG64)
        bits.state = self._origin  # type: ignore[assignment]
        bits.advance((substream * _SUBSTREAM_STRIDE + place) % _PERIOD)
        return self._generator
