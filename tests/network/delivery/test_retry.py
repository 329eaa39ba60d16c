"""The retry rule, against times worked out by hand."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from specsim.network.delivery.retry import RoundTrip
from specsim.network.links import PlainLink
from tests.network.rig import BOTH_NETWORKS, Rig, mesh


def first_attempts(topology):
    """When `a` sends to a node that is down. Patience is too long to limit the backoff."""
    rig = Rig(topology, outages=[{"node": "b", "until": 100}], patience=3000)
    rig.send("a", "b")
    return [record.sent for record in rig.run().attempts[:4]]


@pytest.mark.parametrize("path", BOTH_NETWORKS)
def test_the_timeout_allows_for_the_jitter_of_both_directions(path):
    back = {"between": ["b", "a"], "one_way": True, "jitter": 0.07}
    timeout = 2 * (0.1 + 0.03 + 0.1 + 0.07)
    sent = first_attempts(mesh(back, delay=0.1, jitter=0.03, **path))
    assert sent == pytest.approx([0, timeout, 3 * timeout, 7 * timeout])


def test_the_timeout_allows_for_the_jitter_of_every_hop():
    timeout = 2 * 4 * (0.1 + 0.03)
    sent = first_attempts({"type": "star", "link": {"delay": 0.1, "jitter": 0.03}})
    assert sent == pytest.approx([0, timeout, 3 * timeout, 7 * timeout])


LINKS = st.builds(PlainLink, st.floats(0, 9), st.floats(0, 9), st.just(0), st.floats(1, 1e9))


@given(LINKS, LINKS, st.integers(0, 999), st.integers(0, 99))
def test_one_hop_is_a_path_of_one_link(out, back, size, header):
    path = RoundTrip.over([out], [back]).seconds(size, header)
    assert RoundTrip.one_hop(out, back, header) == pytest.approx(path, rel=1e-12)
