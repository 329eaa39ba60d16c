"""Finds the small vectors of a lattice coset, by LLL reduction and enumeration."""

from collections.abc import Sequence
from math import prod, sqrt
from operator import mul

import numpy as np

from specsim.core.streams import Ints

Vector = Sequence[int]

MAX_CANDIDATES = 20_000


def _dot(left: Vector, right: Vector) -> int:
    product: int = sum(map(mul, left, right))
    return product


class Lattice:
    """A lattice of full rank, LLL-reduced in exact integers (de Weger's form of the algorithm)."""

    def __init__(self, basis: Sequence[Vector]) -> None:
        self.basis = [list(vector) for vector in basis]
        self._volumes = [1]
        """The squared volume of the first i vectors."""
        self._weights: list[list[int]] = []
        """Gram-Schmidt coefficients, each times a volume."""
        for vector in self.basis:
            *weights, volume = self._project(vector, [*self.basis[: len(self._weights)], vector])
            self._weights.append(weights)
            self._volumes.append(volume)
        self._reduce()

    def within(self, start: Vector, low: Vector, high: Vector) -> Ints | None:
        """Every `start` + lattice vector in a box. None if there are too many to try."""
        centre = [(a + b) // 2 for a, b in zip(low, high, strict=True)]
        half = [b - c for b, c in zip(high, centre, strict=True)]
        offset = [s - c for s, c in zip(start, centre, strict=True)]
        weights = self._project(offset, self.basis)
        for row in reversed(range(len(self.basis))):
            self._shorten(offset, weights, row)
        found = self._search(offset, weights, float(_dot(half, half)) * (1 + 1e-9) + 1e-9)
        if found is None:
            return None
        found += centre
        inside: Ints = found[((found >= low) & (found <= high)).all(axis=1)]
        return inside

    def _search(self, offset: Vector, weights: Vector, reach: float) -> Ints | None:
        """All of the coset within a squared distance, one Gram-Schmidt direction at a time."""
        volumes, size = self._volumes, len(self.basis)
        widths = (2 * sqrt(reach * volumes[row] / volumes[row + 1]) for row in range(size))
        if reach > 2.0**100 or prod(max(1.0, width) for width in widths) > 4 * MAX_CANDIDATES:
            return None
        points, spare = np.array([offset], np.int64), np.array([reach])
        along = np.array([[weight / volumes[i + 1] for i, weight in enumerate(weights)]])
        for row in reversed(range(size)):
            length = volumes[row + 1] / volumes[row]
            room = np.sqrt(np.maximum(spare, 0) / length)
            first = np.ceil(-along[:, row] - room)
            counts = np.floor(-along[:, row] + room) - first + 1
            if counts.sum() > MAX_CANDIDATES:
                return None
            parents = np.repeat(np.arange(len(counts)), counts.astype(np.int64))
            steps = first[parents] + np.arange(len(parents)) - (counts.cumsum() - counts)[parents]
            lean = [weight / volumes[i + 1] for i, weight in enumerate(self._weights[row])]
            spare = spare[parents] - (along[parents, row] + steps) ** 2 * length
            along = along[parents, :row] + np.outer(steps, lean)
            points = points[parents] + np.outer(steps.astype(np.int64), self.basis[row])
        return points

    def _project(self, vector: Vector, onto: Sequence[Vector]) -> list[int]:
        volumes = self._volumes
        weights: list[int] = []
        for row, other in enumerate(onto):
            theirs = self._weights[row] if row < len(self._weights) else weights
            weight = _dot(vector, other)
            for i in range(row):
                weight = (volumes[i + 1] * weight - weights[i] * theirs[i]) // volumes[i]
            weights.append(weight)
        return weights

    def _shorten(self, vector: list[int], weights: list[int], row: int) -> None:
        """Take from the vector the nearest multiple of one basis vector."""
        volume = self._volumes[row + 1]
        if times := (2 * weights[row] + volume) // (2 * volume):
            vector[:] = [a - times * b for a, b in zip(vector, self.basis[row], strict=True)]
            for i, weight in enumerate([*self._weights[row], volume]):
                weights[i] -= times * weight

    def _reduce(self) -> None:
        volumes, weights, row = self._volumes, self._weights, 1
        while row < len(self.basis):
            for earlier in reversed(range(row)):
                self._shorten(self.basis[row], weights[row], earlier)
            swapped = volumes[row + 1] * volumes[row - 1] + weights[row][row - 1] ** 2
            if 4 * swapped < 3 * volumes[row] ** 2:
                self._swap(row, swapped // volumes[row])
                row = max(1, row - 1)
            else:
                row += 1

    def _swap(self, row: int, volume: int) -> None:
        volumes, weights, basis = self._volumes, self._weights, self.basis
        *shared, weight = weights[row]
        basis[row - 1], basis[row] = basis[row], basis[row - 1]
        weights[row - 1], weights[row] = shared, [*weights[row - 1], weight]
        for later in weights[row + 1 :]:
            old = later[row]
            later[row] = (volumes[row + 1] * later[row - 1] - weight * old) // volumes[row]
            later[row - 1] = (volume * old + weight * later[row]) // volumes[row + 1]
        volumes[row] = volume
