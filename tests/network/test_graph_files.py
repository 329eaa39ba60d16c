import json
import pickle

import networkx as nx
import pytest
from pydantic import ValidationError

from specsim.core.streams import Streams
from specsim.network.topology.base import TOPOLOGIES
from specsim.network.topology.file import MAX_GRAPH_BYTES

WRITERS = {
    "net.graphml": nx.write_graphml,
    "net.GML": nx.write_gml,
    "net.json": lambda g, path: path.write_text(json.dumps(nx.node_link_data(g, edges="edges"))),
    "old.json": lambda g, path: path.write_text(json.dumps(nx.node_link_data(g, edges="links"))),
}
ZOO = """Creator "someone"
graph [
  node [ id 0 label "Zürich" ]
  node [ id 1 label "None" ]
  node [ id 2 label "None" ]
  edge [ source 0 target 0 latency "9 ms" ]
  edge [ source 0 target 1 latency "5 ms" ]
  edge [ source 1 target 0 latency "3 ms" packet_loss 0.25 ]
  edge [ source 1 target 2 LinkSpeedRaw 1000000.0 ]
]
"""


def links_of(path, **settings):
    topology = TOPOLOGIES.build({"type": "file", "file": path, **settings})
    path.unlink()
    return pickle.loads(pickle.dumps(topology)).chart(["client"], Streams(0, 0)).links


def two_sites(**link):
    return json.dumps(
        {"nodes": [{"id": 1}, {"id": 2}], "edges": [{"source": 1, "target": 2, **link}]}
    )


@pytest.mark.parametrize("name", WRITERS)
def test_each_format_gives_delays_or_distances(tmp_path, name):
    graph = nx.Graph()
    graph.add_node("equator", Longitude=20.0, Latitude=0.0)
    graph.add_node("pole", Longitude=0.0, Latitude=90.0)
    graph.add_edge("equator", "pole")
    graph.add_edge("pole", "q", dist=200.0)
    graph.add_edge("q", "r", delay="7ms", dist=1.0, rate="2 Mbit/s")
    graph.add_edge("r", "s", delay_ms=4)
    WRITERS[name](graph, tmp_path / name)
    links = links_of(tmp_path / name, link={"delay": "1ms", "rate": 1e9}).values()
    assert [link.delay - 0.001 for link in links] == pytest.approx(
        [0.05, 0.001, 0.007, 0.004], rel=1e-3
    )
    assert [link.rate for link in links] == [1e9, 1e9, 2e6, 1e9]


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n")])
def test_repeated_links_and_labels_are_read(tmp_path, encoding, newline):
    (tmp_path / "zoo.gml").write_text(ZOO, encoding, newline=newline)
    links = links_of(tmp_path / "zoo.gml")
    assert {ends: (link.delay, link.loss, link.rate) for ends, link in links.items()} == {
        ("None 1", "None 2"): (0.003, None, 1e6),
        ("None 1", "Zürich"): (0.003, 0.25, None),
    }


def test_graphml_defaults_hold(tmp_path):
    graph = nx.Graph([("a", "b", {"delay": 0.5}), ("b", "c")], edge_default={"delay": 0.25})
    nx.write_graphml(graph, tmp_path / "net.graphml")
    assert [link.delay for link in links_of(tmp_path / "net.graphml").values()] == [0.5, 0.25]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("net.txt", "", "ending names no graph format"),
        ("net.graphml", "<graphml><graph>", "not valid GraphML: no element found: line 1"),
        ("net.gml", "graph [ node [ id 0 ", "not valid GML"),
        ("net.gml", "graph [ ]", "no nodes"),
        ("net.gml", ZOO.replace("target 2", "target 7"), "undefined target 7"),
        ("net.gml", ZOO.replace("target 2", "target 1"), "disconnected: no path leads from None 2"),
        ("net.json", "{", "not valid node-link JSON"),
        ("net.json", "[]", "needs a list of `nodes`"),
        ("net.json", two_sites(target=3), "a link names 3"),
        ("net.json", two_sites().replace("source", "from"), "'source' is missing"),
        ("net.json", two_sites(delay="3 parsecs"), "link 1 to 2: 'parsecs' is not a unit"),
        ("net.json", two_sites(dist=-1), "cannot be negative"),
        ("net.json", two_sites(loss=5), "above 1"),
    ],
)
def test_a_broken_file_gets_its_cause(tmp_path, name, content, message):
    (tmp_path / name).write_text(content, "utf-8")
    with pytest.raises(ValidationError, match=f"{name}: .*{message}"):
        links_of(tmp_path / name)


def test_a_missing_or_huge_file_is_refused(tmp_path):
    with pytest.raises(ValidationError, match="cannot be read"):
        links_of(tmp_path / "net.json")
    with (tmp_path / "net.json").open("wb") as file:
        file.truncate(MAX_GRAPH_BYTES + 1)
    with pytest.raises(ValidationError, match="limit of 20 MB"):
        links_of(tmp_path / "net.json")
