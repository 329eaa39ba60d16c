from itertools import groupby, islice, pairwise

import numpy as np
import pytest
import simpy
from ns.packet.packet import Packet
from ns.port.port import Port
from ns.port.wire import Wire
from scipy import stats

from specsim.network.links import Link
from tests.network.rig import BOTH_NETWORKS, Rig, mesh, numbered


class Sink:
    def __init__(self, env):
        self.env, self.times = env, {}

    def put(self, packet):
        self.times[packet.packet_id] = self.env.now


def through_ns_py(hops, packets, waiting_room=None):
    """ns.py drops a packet when `qlimit - 1` others wait behind the one being sent."""
    env = simpy.Environment()
    head = sink = Sink(env)
    for rate, delay in reversed(hops):
        port = Port(env, rate, qlimit=waiting_room and waiting_room + 1)
        port.out = Wire(env, lambda delay=delay: delay)
        port.out.out, head = head, port
    for tag, (at, size) in enumerate(packets):
        env.timeout(at, Packet(at, size + 48, tag)).callbacks.append(lambda e: head.put(e.value))
    env.run()
    return sink.times


def chain(hops, **link):
    names = ["a", *numbered("relay", len(hops) - 1), "b"]
    links = [
        {"between": ends, "rate": rate, "delay": delay}
        for ends, (rate, delay) in zip(pairwise(names), hops, strict=True)
    ]
    return {"type": "graph", "sites": names[1:-1], "link": link, "links": links}


def poisson_packets(count, gap):
    draws = np.random.default_rng(1)
    times, sizes = draws.exponential(gap, count).cumsum(), draws.integers(10, 1400, count)
    return list(zip(times.tolist(), sizes.tolist(), strict=True))


def arrival_times(topology, packets, **settings):
    rig = Rig(topology, **settings)
    for tag, (at, size) in enumerate(packets):
        rig.send("a", "b", at, tag, size)
    return {arrival.tag: arrival.time for arrival in rig.run().arrivals}, rig


def test_a_chain_of_links_agrees_with_ns_py():
    hops, packets = [(1e6, 0.01), (4e5, 0.002), (2e6, 0.03)], poisson_packets(400, 0.016)
    assert arrival_times(chain(hops), packets)[0] == pytest.approx(through_ns_py(hops, packets))


@pytest.mark.parametrize("kind", BOTH_NETWORKS)
def test_one_hop_agrees_with_ns_py(kind):
    packets = poisson_packets(400, 0.007)
    ours, _ = arrival_times(mesh(rate=1e6, delay=0.01, **kind), packets)
    assert ours == pytest.approx(through_ns_py([(1e6, 0.01)], packets))


def test_a_full_queue_drops_the_packets_that_ns_py_drops():
    # The long delay keeps retries, which ns.py lacks, until after the last first attempt.
    hops, packets = [(1e6, 0.01), (4e5, 5)], poisson_packets(300, 0.012)
    topology = chain(hops, queue=4)
    topology["links"].append({"between": ["relay-1", "a"], "one_way": True, "queue": 1000})
    ours, rig = arrival_times(topology, packets)
    first = {r.body.tag: r.ended for r in rig.attempts if (r.attempt, r.fate) == (0, "delivered")}
    assert first == pytest.approx(through_ns_py(hops, packets, waiting_room=3))
    assert len(first) < len(ours) == 300


@pytest.mark.parametrize(("kind", "load"), [(BOTH_NETWORKS[0], 0.5), (BOTH_NETWORKS[1], 0.4)])
def test_queueing_delay_agrees_with_m_d_1(kind, load):
    service, count = 0.1, 15_000
    sent = np.random.default_rng(2).exponential(service / load, count).cumsum().tolist()
    times, _ = arrival_times(mesh(rate=8000, **kind), [(at, 52) for at in sent], watched=False)
    waited = np.mean([times[tag] - at - service for tag, at in enumerate(sent)])
    assert waited == pytest.approx(load * service / (2 * (1 - load)), rel=0.08)


@pytest.mark.parametrize(
    ("name", "law"),
    [
        ("uniform", stats.uniform()),
        ("exponential", stats.expon()),
        ("half-normal", stats.halfnorm(scale=np.sqrt(np.pi / 2))),
        ("lognormal", stats.lognorm(1, scale=np.exp(-0.5))),
        ("pareto", stats.lomax(2.5, scale=1.5)),
    ],
)
def test_delays_follow_the_named_distribution(name, law):
    rig = Rig(mesh(delay=1, jitter=0.1, distribution=name), watched=False)
    rig.burst("a", "b", 1500)
    assert stats.kstest((np.array(rig.run().times) - 1) / 0.1, law.cdf).pvalue > 0.01
    assert law.mean() == pytest.approx(0.5 if name == "uniform" else 1)
    assert rig.total("retransmissions") == 0


def test_bursts_have_the_share_and_length_of_the_gilbert_elliott_chain():
    def losses(**link):
        return list(islice(Link(**link).losses(np.random.default_rng(3)), 60_000))

    lost = losses(bursts={"start": 0.05, "end": 0.2})
    assert np.mean(lost) == pytest.approx(0.05 / 0.25, rel=0.06)
    assert np.mean([len(list(run)) for bad, run in groupby(lost) if bad]) == pytest.approx(
        5, rel=0.06
    )
    mixed = losses(loss=0.1, bursts={"start": 0.05, "end": 0.2, "loss": 0.6})
    assert np.mean(mixed) == pytest.approx(0.8 * 0.1 + 0.2 * 0.6, rel=0.06)


@pytest.mark.parametrize(("mtu", "frames"), [(100, 1), (99, 2), (25, 4)])
def test_a_message_is_lost_with_any_of_its_frames(mtu, frames):
    rig = Rig(mesh(delay=1, loss=0.15, mtu=mtu))
    rig.burst("a", "b", 2500)
    assert len(rig.run(1.5).arrivals) / 2500 == pytest.approx(0.85**frames, abs=0.025)


def test_senders_and_acknowledgements_take_turns_on_a_shared_medium():
    rig = Rig(mesh(rate=800, medium="air"), "abcd")
    for source, target, at in [("a", "b", 0), ("c", "d", 0), ("b", "c", 1.5)]:
        rig.send(source, target, at)
    assert rig.run().times == pytest.approx([1, 2, 3.48])


@pytest.mark.parametrize(
    "topology",
    [
        mesh(rate=5500, delay=0.001, medium="air"),
        {"type": "star", "links": [{"between": ["hub", "client"], "rate": 5500}]},
    ],
)
def test_a_long_queue_causes_no_retries_and_is_progress_throughout(topology):
    users = numbered("user", 400)
    rig = Rig(topology, ["client", *users], patience=1)
    for user in users:
        rig.send(user, "client")
    assert 50 <= rig.run(50).network.busy_until() < 51
    assert (len(rig.run().arrivals), rig.total("retransmissions")) == (400, 0)
