from itertools import product

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from specsim.audit.attacks.lattice_reduction import Lattice
from specsim.crypto.field import PRIME


@given(
    st.sampled_from([7, 101, 1009, PRIME]),
    st.lists(st.integers(0, PRIME), min_size=2, max_size=2),
    st.lists(st.integers(-5, 5), min_size=3, max_size=3),
    st.lists(st.integers(0, 9), min_size=3, max_size=3),
    st.integers(0, PRIME),
)
def test_it_finds_what_trying_every_point_of_the_box_finds(prime, weights, low, widths, far):
    """The coset holds the points on which one linear form takes one value modulo a prime."""
    high = [a + width for a, width in zip(low, widths, strict=True)]

    def form(point):
        return (point[0] + weights[0] * point[1] + weights[1] * point[2]) % prime

    lattice = Lattice([[prime, 0, 0], [-weights[0], 1, 0], [-weights[1], 0, 1]])
    start = [high[0] - weights[0] * far, high[1] + far, high[2]]
    box = product(*(range(a, b + 1) for a, b in zip(low, high, strict=True)))
    expected = [point for point in box if form(point) == form(high)]
    assert sorted(map(tuple, lattice.within(start, *np.array([low, high])).tolist())) == expected


def test_it_gives_up_where_there_are_too_many_points():
    lattice, low = Lattice(np.eye(4, dtype=int).tolist()), np.zeros(4, int)
    assert [len(lattice.within([0] * 4, low, low + width)) for width in (2, 1000)] == [3**4, 0]
