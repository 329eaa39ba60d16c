"""`threshold`, the paper's Protocol 1: Shamir shares, of which any m of N reconstruct a sum."""

from collections.abc import Mapping
from typing import ClassVar, Self

from numpy.random import Generator
from pydantic import model_validator

from specsim.core.units import Whole
from specsim.crypto import reed_solomon
from specsim.crypto.sharing import ShamirSharing
from specsim.network.names import AGGREGATOR, COMPARATOR, USER
from specsim.protocols.base import AggregatorCount, PrivateAgainst
from specsim.protocols.costs import REFERENCE_SHARES, REFERENCE_THRESHOLD
from specsim.protocols.roles import User
from specsim.protocols.secret_sharing import Comparator, Scheme, Shares, SharingProtocol


def split_size(terms: int, shares: int) -> float:
    """The work of evaluating a polynomial for every aggregator, as a multiple of `split`."""
    return terms * shares / (REFERENCE_THRESHOLD * REFERENCE_SHARES)


class ShamirScheme(Scheme):
    """The comparator trusts the first m shares of each sum."""

    def __init__(self, protocol: "Threshold", generator: Generator | None) -> None:
        self.threshold = protocol.threshold
        self.sharing = ShamirSharing(protocol.threshold, protocol.aggregators, generator=generator)
        self._split_size = split_size(protocol.threshold, protocol.aggregators)

    def split(self, user: User, value: int) -> list[int]:
        user.compute("split", 1, self._split_size)
        return self.sharing.split(value)

    def reconstruct(self, comparator: Comparator, ready: Mapping[int, Shares]) -> dict[int, int]:
        combine, done = self.sharing.combine, comparator.reconstructed
        new = {label: combine(held) for label, held in ready.items() if label not in done}
        comparator.compute("interpolate", len(new), self.threshold / REFERENCE_THRESHOLD)
        return new


class DecodingScheme(ShamirScheme):
    """The comparator finds whole polynomials, and accepts one only when m + e shares lie on it.

    With at most e liars, m of those shares are honest, so it is the true polynomial.
    """

    def __init__(self, protocol: "Threshold", generator: Generator | None) -> None:
        super().__init__(protocol, generator)
        self.block = protocol.block
        self._checks = protocol.tolerate_liars > 0
        self._suspects: set[int] = set()
        self._polynomials: dict[int, list[int]] = {}

    def reconstruct(self, comparator: Comparator, ready: Mapping[int, Shares]) -> dict[int, int]:
        if not comparator.reconstructed:  # a new round has begun
            self._polynomials = {}
        needed, new = comparator.protocol.needed, dict[int, int]()
        labels = comparator.labels
        for label, held in ready.items():
            if label in self._polynomials:
                continue
            # One dot product for each coefficient that is wanted, and one for each check.
            products = self.threshold + len(held) if self._checks else self.block
            comparator.compute("interpolate", products, self.threshold / REFERENCE_THRESHOLD)
            polynomial = reed_solomon.decode(held, self.threshold, needed, self._suspects)
            if polynomial is not None:
                self._polynomials[label] = polynomial
                in_block = labels[label * self.block :][: self.block]
                new.update(zip(in_block, polynomial, strict=False))
                if len(held) > needed:
                    self._suspects |= reed_solomon.wrong_shares(polynomial, held)
        return new

    def liars(self, comparator: Comparator) -> list[int]:
        checked = self._polynomials.items() if self._checks else ()
        found = (
            reed_solomon.wrong_shares(each, comparator.shares[label]) for label, each in checked
        )
        return sorted(set().union(*found))


class Threshold(SharingProtocol):
    """Shamir shares: private against m - 1 aggregators, and unharmed if N - m are down."""

    operations: ClassVar = {
        USER: ("split",),
        AGGREGATOR: ("add",),
        COMPARATOR: ("interpolate", "compare"),
    }

    aggregators: AggregatorCount = 10
    """N, how many shares a sum is split into."""
    threshold: AggregatorCount = 6
    """m, how many shares rebuild a sum."""
    tolerate_liars: Whole = 0
    """e, how many aggregators may send wrong shares. With f more dead, it needs N >= m + 2e + f."""

    @model_validator(mode="after")
    def _check_counts(self) -> Self:
        m = self.threshold
        self.check_count(m, f"a threshold of {m} needs as many", "threshold")
        least = m + 2 * self.tolerate_liars
        need = f"that needs threshold + 2 * tolerate_liars = {least}"
        self.check_count(least, need, "tolerate_liars")
        return self

    @property
    def shares_per_sum(self) -> int:
        return self.threshold

    @property
    def needed(self) -> int:
        return self.threshold + self.tolerate_liars

    @property
    def private_against(self) -> PrivateAgainst:
        return PrivateAgainst(aggregators=self.threshold - 1, nodes=0)

    def scheme(self, generator: Generator | None = None) -> Scheme:
        return (DecodingScheme if self.tolerate_liars else ShamirScheme)(self, generator)
