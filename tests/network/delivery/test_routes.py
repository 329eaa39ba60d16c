from itertools import pairwise

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.network.rig import Rig, mesh

DIAMOND = {
    "type": "graph",
    "sites": ["near", "far"],
    "links": [
        {"between": [["a", "b"], "near"], "delay": 1},
        {"between": [["a", "b"], "far"], "delay": 3},
    ],
}


@given(st.integers(0, 10**6))
def test_a_message_takes_the_shortest_live_path_that_networkx_finds(seed):
    draws = np.random.default_rng(seed)
    graph = nx.relabel_nodes(nx.gnm_random_graph(9, 4, seed), str)
    graph.add_edges_from(pairwise(map(str, draws.permutation(9))))
    delays = {ends: draws.uniform(0.01, 1) for ends in graph.edges}
    nx.set_edge_attributes(graph, delays, "delay")
    cut, one_way = (list(delays)[index] for index in draws.choice(len(delays), 2, replace=False))
    outages = [{"node": "8"}, {"link": cut}, {"link": one_way, "one_way": True}]
    links = [{"between": ends, "delay": delay} for ends, delay in delays.items()]
    rig = Rig({"type": "graph", "links": links}, graph, outages)
    for target in "1234567":
        rig.send("0", target)
    live = graph.to_directed()
    live.remove_edges_from([cut, cut[::-1], one_way])
    live.remove_node("8")
    expected = nx.single_source_dijkstra_path_length(live, "0", weight="delay")
    assert {"0": 0} | {a.target: a.time for a in rig.run(10).arrivals} == pytest.approx(expected)


@pytest.mark.parametrize("what", [{"site": "near"}, {"link": ["near", "b"]}, {"partition": "near"}])
def test_routes_go_round_an_outage_and_back(what):
    rig = Rig(DIAMOND, outages=[what | {"from": 10, "until": 40}])
    for at in (0, 20, 50):
        rig.send("a", "b", at)
    assert rig.run().times == pytest.approx([2, 26, 52])
    assert rig.total("retransmissions") == 0


def test_a_packet_turns_round_where_it_finds_the_way_cut():
    rig = Rig(DIAMOND, outages=[{"link": ["near", "b"], "from": 0.5}])
    rig.send("a", "b")
    assert rig.run().times == pytest.approx([1 + 1 + 6])


def test_what_is_on_a_link_that_goes_down_is_lost_and_what_is_queued_is_rerouted():
    rig = Rig(DIAMOND | {"link": {"rate": 800}}, outages=[{"link": ["a", "near"], "from": 0.5}])
    rig.burst("a", "b", 2)
    first, _ = rig.run().arrivals
    assert (first.tag, first.time) == (1, pytest.approx(1 + 2 + 6))
    assert rig.fates == {"lost": 1, "delivered": 2}


def test_a_node_that_is_down_does_not_relay_but_its_site_does():
    outages = [{"node": "h", "until": 5}]
    as_hub = Rig({"type": "star", "hub": "h"}, "abh", outages)
    at_hub = Rig({"type": "star", "place": {"h": "hub"}}, "abh", outages)
    for rig in (as_hub, at_hub):
        rig.send("a", "b")
    assert as_hub.run(4).network.cut_off() == ["a", "b"]
    assert 5 <= as_hub.run().times[0] <= 6
    assert at_hub.run().times == [0]


def test_a_site_takes_its_nodes_down_with_it():
    topology = {"type": "star", "link": {"delay": 1}, "place": {"[bc]": "hub"}}
    rig = Rig(topology, "abc", [{"site": "hub", "from": 1, "until": 2}])
    rig.send("b", "c", 0.5)
    assert rig.run().times == [0.5]
    assert [change[1:] for change in rig.changes] == [
        (name, up) for up in (False, True) for name in ("b", "c", "site hub")
    ]


def test_a_link_that_is_down_one_way_loses_only_the_acknowledgements():
    outage = {"link": ["b", "a"], "one_way": True, "until": 3}
    rig = Rig(mesh(delay=0.1), outages=[outage])
    rig.send("a", "b")
    assert rig.run().times == pytest.approx([0.1])
    assert rig.fates == {"delivered": 1, "duplicate": 4}
    assert rig.changes == [(0, "link b → a", False), (3, "link b → a", True)]


@pytest.mark.parametrize("topology", [mesh(), {"type": "star"}])
@pytest.mark.parametrize("one_way", [False, True])
def test_each_side_of_a_partition_works_and_the_smaller_is_cut_off(topology, one_way):
    rig = Rig(topology, "abcde", [{"partition": ["a", "b"], "until": 5, "one_way": one_way}])
    for source, target in ["ab", "cd", "ac", "db"]:
        rig.send(source, target)
    arrived = {arrival.source + arrival.target for arrival in rig.run(4).arrivals}
    assert arrived == ({"ab", "cd", "db"} if one_way else {"ab", "cd"})
    assert rig.network.cut_off() == (["a"] if one_way else ["a", "b"])
    assert (len(rig.run().arrivals), rig.network.cut_off()) == (4, [])


def test_a_relay_that_sends_a_first_attempt_is_progress():
    rig = Rig({"type": "star", "links": [{"between": ["hub", "b"], "rate": 8}]})
    rig.send("a", "b")
    assert rig.run(99).network.busy_until() == 100
    assert rig.run().times == pytest.approx([100])
