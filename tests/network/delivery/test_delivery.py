"""What the fast and the general network must both do."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from specsim.network.delivery.mesh import MeshNetwork
from specsim.network.delivery.routed import RoutedNetwork
from specsim.network.timers import agenda
from tests.network.rig import BOTH_NETWORKS, GENERAL, Rig, mesh

both = pytest.mark.parametrize("kind", BOTH_NETWORKS, ids=["direct", "routed"])


def test_the_fast_network_is_used_wherever_it_can_be():
    assert type(Rig(mesh(loss=0.1), outages=[{"node": "a"}]).network) is MeshNetwork
    assert type(Rig(mesh(**GENERAL)).network) is RoutedNetwork
    assert type(Rig(mesh({"between": ["a", "b"], "queue": 3}, rate=1)).network) is RoutedNetwork
    assert type(Rig(mesh(), outages=[{"link": ["a", "b"]}]).network) is RoutedNetwork


@both
def test_the_sends_of_a_node_queue_behind_one_another(kind):
    rig = Rig(mesh(delay=1, rate=8000, **kind), "abc")
    for source, target in ["ab", "ac", "cb", "ab"]:
        rig.send(source, target)
    assert rig.run().times == pytest.approx([1.1, 1.1, 1.2, 1.3])
    assert [rig.total(c) for c in ("messages", "retransmissions", "bytes")] == [4, 0, 4 * 148]


@both
def test_later_rules_override_earlier_ones_key_by_key(kind):
    rules = (
        {"between": ["u*", "*"], "delay": 2, "rate": 800},
        {"between": ["u2", "c"], "one_way": True, "delay": 5},
    )
    rig = Rig(mesh(*rules, delay=1, **kind), ["c", "d", "u1", "u2"])
    for at, ends in enumerate([("c", "d"), ("u1", "c"), ("c", "u2"), ("u2", "c")]):
        rig.send(*ends, at=10 * at)
    assert rig.run().times == pytest.approx([1, 13, 23, 36])


@both
def test_every_message_arrives_once_at_the_expected_cost(kind):
    rig = Rig(mesh(delay=0.01, jitter=0.01, loss=0.3, **kind))
    rig.burst("a", "b", 3000)
    assert sorted(arrival.tag for arrival in rig.run().arrivals) == list(range(3000))
    assert len(rig.attempts) / 3000 == pytest.approx(1 / 0.7**2, rel=0.04)
    assert rig.fates["duplicate"] > 0


@both
def test_retries_back_off_to_a_cap_from_when_the_message_left(kind):
    rig = Rig(mesh(delay=0.05, **kind), outages=[{"node": "b", "until": 4}])
    rig.send("a", "b")
    assert [r.sent for r in rig.run().attempts] == pytest.approx([0, 0.2, 0.6, 1.4, 2.4, 3.4, 4.4])
    assert rig.fates == {"receiver down": 6, "delivered": 1}


@both
def test_only_first_attempts_are_progress(kind):
    rig = Rig(mesh(rate=800, **kind), outages=[{"node": "b"}])
    rig.burst("a", "b", 3)
    assert rig.run(2.5).network.busy_until() >= 2.5
    assert rig.run(60).network.busy_until() == pytest.approx(3)
    assert rig.total("retransmissions") > 10


@both
def test_a_node_that_is_down_keeps_its_queue_and_makes_no_progress(kind):
    rig = Rig(mesh(rate=800, **kind), outages=[{"node": "a", "from": 1.7, "until": 10}])
    rig.burst("a", "b", 3)
    assert rig.run(9).network.busy_until() <= 1.7
    assert rig.run().times == pytest.approx([1, 11, 12])
    assert (rig.total("messages"), rig.total("retransmissions")) == (3, 0)


@pytest.mark.parametrize("kind", [*BOTH_NETWORKS, {"duty_cycle": 0.5}])
def test_a_transmission_that_outages_keep_cutting_short_stops_being_progress(kind):
    """It would take 100 s, and the node is up for one second in two."""
    rig = Rig(mesh(rate=8, **kind), outages=[{"node": "a", "count": 0}])
    rig.send("a", "b")
    for interruption in range(1, 1002):
        assert rig.run(2 * interruption - 1).network.busy_until() >= rig.env.now
        rig.network.take_down("a")
        rig.run(2 * interruption).network.bring_up("a")
    assert rig.run(2003).network.busy_until() < 2003


def flap(rig, seconds):
    """Node a is down for the second half of each of these seconds."""
    for second in seconds:
        rig.run(second + 0.5).network.take_down("a")
        rig.run(second + 1).network.bring_up("a")


@both
def test_a_finished_message_starts_the_count_of_interruptions_again(kind):
    """Each of the two takes 100 s."""
    rig = Rig(mesh(rate=8, **kind), outages=[{"node": "a", "count": 0}])
    rig.burst("a", "b", 2)
    flap(rig, range(600))
    flap(rig, range(750, 1350))
    assert (rig.times, rig.network.busy_until()) == ([700], 1450)


def test_outages_during_the_silence_of_a_duty_cycle_interrupt_nothing():
    link = {"rate": 8000, "duty_cycle": 0.1 / 2000, "duty_window": 2000}
    rig = Rig(mesh(**link), outages=[{"node": "a", "count": 0}])
    rig.burst("a", "b", 2)
    flap(rig, range(1100))
    assert rig.network.busy_until() == pytest.approx(2000)


@both
def test_a_new_epoch_gives_up_queued_messages_and_retries(kind):
    rig = Rig(mesh(rate=800, **kind), outages=[{"node": "b"}])
    rig.burst("a", "b", 5)
    rig.run(1.5).nodes["a"].begin_epoch(1)
    assert len(rig.run(100).attempts) == rig.total("messages") == 1


@both
def test_overlapping_outages_end_with_the_last(kind):
    outages = [{"node": "a", "from": 1, "until": 3}, {"node": "a", "from": 2, "until": 5}]
    assert Rig(mesh(**kind), outages=outages).run().changes == [(1, "a", False), (5, "a", True)]


def busy_rig(topology, seed, outages, watched=True):
    rig, draws = Rig(topology, "abcd", outages, seed, watched=watched), np.random.default_rng(seed)
    for tag in range(25):
        source, target = draws.choice(list("abcd"), 2, replace=False).tolist()
        rig.send(source, target, draws.uniform(0, 3), tag, int(draws.integers(1, 200)))
    return rig


@given(st.integers(0, 10**6), st.sampled_from([None, 9e3, 1e6]), st.sampled_from([0.003, 0.11]))
def test_the_two_networks_agree_on_every_arrival(seed, rate, delay):
    outages = [{"node": "[ab]", "mtbf": 1, "mttr": 0.5, "until": 6}]
    rule = {"between": ["c", "*"], "one_way": True, "delay": 0.07}
    direct, routed = (
        busy_rig(mesh(rule, delay=delay, rate=rate, **kind), seed, outages).run()
        for kind in BOTH_NETWORKS
    )
    assert len(direct.arrivals) == 25
    assert {a.tag: a.time for a in routed.arrivals} == pytest.approx(
        {a.tag: a.time for a in direct.arrivals}
    )
    assert routed.total("bytes") == direct.total("bytes")


ROUGH = {"delay": 0.05, "jitter": 0.05, "loss": 0.2, "rate": 2e4}
TOPOLOGIES = st.sampled_from(
    [
        mesh(**ROUGH),
        mesh(**ROUGH, medium="air", queue=2, mtu=100),
        mesh(**ROUGH | {"jitter": 0}, medium="air", mtu=100, duty_cycle=0.5),
        {"type": "star", "link": ROUGH | {"jitter": 0}},
        {"type": "star", "hub": "a", "link": ROUGH | {"queue": 1}},
        {"type": "graph", "link": ROUGH, "links": [*map(list, ["ab", "bc", "cd", "da"])]},
    ]
)
FLAPPING = [{"node": "*", "mtbf": 1, "mttr": 0.3}]


@given(TOPOLOGIES, st.integers(0, 10**6), st.floats(0.1, 5), st.sampled_from([FLAPPING, []]))
def test_counters_equal_the_capture_and_watching_changes_nothing(topology, seed, end, outages):
    watched, unwatched = (
        busy_rig(topology, seed, outages, watching).run(end).stop() for watching in (True, False)
    )
    assert watched.arrivals == unwatched.arrivals
    for name, node in unwatched.nodes.items():
        attempts = [record.attempt for record in watched.attempts if record.source == name]
        assert node.messages == attempts.count(0)
        assert node.retransmissions == len(attempts) - attempts.count(0)
        assert node.bytes == sum(record.size for record in watched.log if record.source == name)


@given(TOPOLOGIES, st.integers(0, 10**6), st.floats(0.1, 3))
def test_a_stopped_network_makes_no_events(topology, seed, end):
    rig = busy_rig(topology, seed, FLAPPING).run(end)
    seen, logged = len(rig.arrivals), len(rig.stop().log)
    _, serials = agenda(rig.env)
    latest = next(serials)
    rig.run()
    assert (next(serials), len(rig.arrivals), len(rig.log)) == (latest + 1, seen, logged)
