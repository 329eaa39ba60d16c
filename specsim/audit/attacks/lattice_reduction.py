"""Finds the small vectors of a lattice coset, by LLL reduction and enumeration.

Vectors hold Python's integers, which are exact. Only the choice of each step is made in floats.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from specsim.core.streams import Floats, Ints

Vector = Sequence[int]

MAX_CANDIDATES = 20_000


class Lattice:
    """A lattice of full rank, with an LLL-reduced basis."""

    def __init__(self, vectors: Sequence[Vector]) -> None:
        self._basis = basis = np.array(vectors, object)
        row = 1
        while row < len(basis):
            basis[row] = _shortened(basis[row], basis[:row], *_gram_schmidt(basis[:row]))
            _, parts = _gram_schmidt(basis[: row + 1])
            # It moves ahead of the vectors with which it fails Lovász's condition.
            place, rest = row, np.hypot.accumulate(parts[::-1, row])[::-1]
            while place and abs(rest[place - 1]) < 0.9 * abs(parts[place - 1, place - 1]):
                place -= 1
            basis[place : row + 1] = np.roll(basis[place : row + 1], 1, axis=0)
            row = place + 1
        self._axes, self._parts = _gram_schmidt(basis)

    def within(self, start: Vector, low: Ints, high: Ints) -> Ints:
        """Every `start` + lattice vector in a box, or none if there are too many to try."""
        centre, parts = (low + high) // 2, self._parts
        nothing = np.empty((0, len(centre)), np.int64)
        reach = np.linalg.norm(high - centre) + 0.1  # the margin is for rounding
        if np.maximum(1, 2 * reach / abs(parts.diagonal())).prod() > 4 * MAX_CANDIDATES:
            return nothing
        # Go through the ball round the box, one Gram-Schmidt direction at a time.
        offset = _shortened(np.array(start, object) - centre, self._basis, self._axes, parts)
        moves, spare = np.zeros((1, len(centre)), np.int64), np.array([reach**2])
        along = (offset.astype(float) @ self._axes)[None]
        for row in reversed(range(len(centre))):
            middle, room = -along[:, row] / parts[row, row], np.sqrt(spare) / abs(parts[row, row])
            first = np.ceil(middle - room)
            counts = (np.floor(middle + room) - first + 1).astype(np.int64)
            if not 0 < counts.sum() <= MAX_CANDIDATES:
                return nothing
            parents = np.repeat(np.arange(len(counts)), counts)
            steps = first[parents] + np.arange(len(parents)) - (counts.cumsum() - counts)[parents]
            along = along[parents] + np.outer(steps, parts[:, row])
            spare = np.maximum(spare[parents] - along[:, row] ** 2, 0)
            moves = moves[parents] + np.outer(steps.astype(np.int64), self._basis[row].tolist())
        found: Ints = centre + offset.astype(np.int64) + moves
        return found[np.flatnonzero(((found >= low) & (found <= high)).all(axis=1))]


def _gram_schmidt(basis: NDArray[Any]) -> tuple[Floats, Floats]:
    """Orthonormal axes, and the parts of each vector along them. Both are columns."""
    return np.linalg.qr(basis.astype(float).T)


def _shortened(vector: NDArray[Any], basis: NDArray[Any], axes: Floats, parts: Floats) -> Any:
    """Babai's nearest plane. Floats are too coarse to take all of a long vector off in one pass."""
    while True:
        before, along = vector @ vector, vector.astype(float) @ axes
        for row in reversed(range(len(basis))):
            if times := round(along[row] / parts[row, row]):
                vector, along = vector - times * basis[row], along - times * parts[:, row]
        if 4 * (vector @ vector) >= before:
            return vector
