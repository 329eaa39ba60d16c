import math
import pickle
from itertools import combinations

import networkx as nx
import pytest
from pydantic import ValidationError

from specsim.core.bundled import bundled
from specsim.core.errors import SettingError
from specsim.core.streams import Streams
from specsim.core.yamlfile import read_yaml
from specsim.network.chart import Chart
from specsim.network.faults.settings import Outage
from specsim.network.topology.base import TOPOLOGIES, Topology
from tests.network.rig import Rig, mesh, numbered

PLAIN = ["client", *numbered("user", 5)]
NODES = [*PLAIN, "comparator", *numbered("aggregator", 3)]
GRAPH = {"type": "graph", "sites": ["x", "y", "z"], "links": [["x", "y"], ["y", "z"]]}
POLSKA = {"type": "topohub", "name": "sndlib/polska"}
EXAMPLES = [
    {"type": "star", "hub": "comparator"},
    GRAPH,
    GRAPH | {"links": [["x", "[yz]"], ["user-*", "y"], ["aggregator-1", "z"]]},
    {"type": "geometric", "positions": {"mast": [0, "1km"]}, "place": {"comparator": "mast"}},
    POLSKA | {"place": {"client": "Warsaw"}},
    *(read_yaml(path).data for path in bundled("topologies").values()),
]


def chart(settings, nodes=NODES, run=0):
    return TOPOLOGIES.build(settings).chart(nodes, Streams(1, run))


@pytest.mark.parametrize("settings", EXAMPLES)
def test_a_topology_round_trips_and_joins_every_pair(settings):
    topology = TOPOLOGIES.build(settings)
    assert TOPOLOGIES.build(topology.model_dump(mode="json", exclude_none=True)) == topology
    drawn = pickle.loads(pickle.dumps(topology)).chart(NODES, Streams(1, 0))
    assert drawn == chart(settings)
    assert drawn.layout() == chart(settings).layout()
    assert set(drawn.place) == set(NODES)
    assert set(drawn.place.values()) <= set(drawn.layout())
    rig = Rig(settings, NODES)
    for ends in combinations(NODES, 2):
        rig.send(*ends)
    assert len(rig.run().arrivals) == math.comb(len(NODES), 2)


@pytest.mark.parametrize("settings", [GRAPH, POLSKA, {"type": "geometric", "range": 350}])
def test_placement_goes_by_the_run_and_not_by_the_protocol(settings):
    def whereabouts(nodes, run):
        drawn = chart(settings, nodes, run)
        return [drawn.layout()[drawn.place[node]] for node in PLAIN]

    assert all(whereabouts(PLAIN, run) == whereabouts(NODES[::-1], run) for run in range(3))
    assert whereabouts(NODES, 0) != whereabouts(NODES, 1)


def test_by_default_the_nodes_of_a_role_are_on_different_sites():
    assert len(set(chart(POLSKA, numbered("aggregator", 12)).place.values())) == 12


def test_the_most_specific_placement_wins_and_sites_are_taken_in_turn():
    place = chart(GRAPH | {"place": {"user-3": "y", "user-*": ["z", "x"], "*": "y"}}).place
    assert [place[node] for node in PLAIN] == ["y", "z", "x", "y", "x", "z"]


@pytest.mark.parametrize("run", range(4))
def test_radios_are_linked_exactly_where_they_are_in_range(run):
    drawn = chart({"type": "geometric", "area": ["2km", 300], "range": 400}, run=run)
    graph = nx.random_geometric_graph(drawn.sites, 400, pos=drawn.layout())
    assert set(map(frozenset, drawn.links)) == set(map(frozenset, graph.edges))
    assert nx.is_connected(graph)
    assert all(0 <= x <= 2000 and 0 <= y <= 300 for x, y in drawn.layout().values())


def test_topohub_gives_delays_from_distances():
    rig = Rig({"type": "topohub", "name": "SNDlib/Polska", "place": {"a": "Gdansk", "b": "Warsaw"}})
    rig.send("a", "b")
    assert rig.run().times == pytest.approx([273.93 * 5e-6])


def test_a_plugin_need_only_draw_its_chart():
    class Line(Topology):
        def chart(self, nodes, streams):
            links = dict.fromkeys(nx.path_graph(nodes).edges, self.link)
            return Chart(nodes, links, place={node: node for node in nodes})

    rig = Rig(Line(type="line", link={"delay": 1}), "abcd")
    rig.send("a", "d")
    assert rig.run().times == pytest.approx([3])


@pytest.mark.parametrize(
    ("settings", "message", "key"),
    [
        (mesh(["client", "usr-1"]), "did you mean 'user-1'", ("links", 0)),
        (mesh(["client", "client"]), "no link joins", ("links", 0)),
        ({"type": "star", "links": [["client", "user-1"]]}, "no link joins", ("links", 0)),
        (GRAPH | {"links": [["x", "y"]]}, "disconnected: no path leads from z to x", ()),
        (GRAPH | {"links": [["x", "y"], ["y", "w"]]}, "unknown site 'w'", ("links", 1)),
        ({"type": "graph", "links": [["client", "user-*"]]}, "reaches comparator", ("links",)),
        (GRAPH | {"place": {"usr-*": "x"}}, "matches no node", ("place", "usr-*")),
        (POLSKA | {"place": {"client": "Warsw"}}, "did you mean 'Warsaw'", ("place", "client")),
        ({"type": "geometric", "range": 10}, "disconnected.*raise `range`", ("range",)),
        ({"type": "geometric", "relays": 5000}, "limit of 200,000 links", ("range",)),
    ],
)
def test_a_network_that_cannot_work_is_refused(settings, message, key):
    with pytest.raises(SettingError, match=message) as caught:
        TOPOLOGIES.build(settings).check(NODES)
    assert caught.value.key == ("topology", *key)


@pytest.mark.parametrize(
    ("outage", "message", "key"),
    [
        ({"node": ["client", "agregator-1"]}, "did you mean 'aggregator-1'", "node"),
        ({"node": "aggregator-*", "count": 4}, "more than the 3", "count"),
        ({"site": "w"}, "matches no site", "site"),
        ({"link": ["x", "z"]}, "no link joins x and z", "link"),
        ({"link": ["*", "*"], "count": 3}, "more than the 2", "count"),
        ({"partition": "*"}, "nothing is left outside", "partition"),
    ],
)
def test_an_outage_that_matches_nothing_is_refused(outage, message, key):
    with pytest.raises(SettingError, match=message) as caught:
        TOPOLOGIES.build(GRAPH).check(NODES, [Outage(node="client"), Outage(**outage)])
    assert caught.value.key == ("outages", 1, key)


@pytest.mark.parametrize(
    ("name", "advice"), [("polska", "write sndlib/polska"), ("sndlib/polsk", "'sndlib/polska'")]
)
def test_an_unknown_topohub_name_gets_advice(name, advice):
    with pytest.raises(ValidationError, match=advice):
        TOPOLOGIES.build({"type": "topohub", "name": name})


@pytest.mark.parametrize("settings", ["mesh", "star", GRAPH, {"type": "geometric", "relays": 0}])
def test_an_experiment_without_nodes_may_name_any_topology(settings):
    TOPOLOGIES.build(settings).check([])
    assert chart(settings, []).place == {}


def test_an_outage_of_too_many_links_is_refused():
    with pytest.raises(SettingError, match="limit of 200,000 links") as caught:
        TOPOLOGIES.build("mesh").check(numbered("user", 1000), [Outage(link=["*", "*"])])
    assert caught.value.key == ("outages", 0, "link")


@pytest.mark.parametrize(
    ("idle", "needed"),
    [({"distribution": "pareto"}, "jitter"), ({"queue": 3}, "rate"), ({"medium": "air"}, "rate")],
)
def test_a_key_that_would_do_nothing_is_refused(idle, needed):
    rule = {"between": ["a", "hub"]}
    with pytest.raises(SettingError, match=f"nothing without `{needed}`") as refusal:
        Rig({"type": "star", "link": {"delay": 1}, "links": [rule | idle]})
    assert refusal.value.key == ("topology", "links", 0, *idle)
    Rig({"type": "star", "link": idle, "links": [rule | {needed: 1}]})


@pytest.mark.parametrize("guess", ["user", "users"])
def test_a_role_s_name_is_answered_with_its_pattern(guess):
    with pytest.raises(SettingError, match=r"did you mean 'user-\*'"):
        Rig({"type": "mesh"}, ["client", "user-1", "user-2"], [{"node": guess}])
