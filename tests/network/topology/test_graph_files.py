import json
import pickle

import networkx as nx
import pytest
from pydantic import ValidationError

import specsim
from specsim.core.errors import InputError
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


def loaded(tmp_path, name, content, **settings):
    """The delays that an experiment takes from the file, and its warnings."""
    (tmp_path / name).write_text(content, "utf-8")
    return delays_and_notes({"type": "file", "file": tmp_path / name, **settings})


def delays_and_notes(topology):
    channels = {"type": "bernoulli", "idle": [0.9, 0.1]}
    experiment = specsim.load({"channels": channels, "budget": 20, "topology": topology})
    links = experiment.points[0].scenario.topology.chart(["client"], Streams(0, 0)).links
    return {ends: link.delay for ends, link in links.items()}, " ".join(experiment.notes)


def test_gml_numbers_may_have_an_exponent_and_no_point(tmp_path):
    content = """graph [
        node [ id 0 label "1e3" ] node [ id 1 label "b" ] node [ id 2 label "c" ]
        edge [ source 0 target 1 delay 1e-02 ] edge [ source 1 target 2 delay 2.5E-2 x1e2 1 ] ]"""
    assert loaded(tmp_path, "net.gml", content) == ({("1e3", "b"): 0.01, ("b", "c"): 0.025}, "")


def test_bare_delays_take_a_unit_and_implausible_ones_need_it(tmp_path):
    with pytest.raises(InputError, match=r"10 s is implausible.*`delay_unit: ms`"):
        loaded(tmp_path, "net.json", two_sites(latency=10.0))
    in_seconds = loaded(tmp_path, "net.json", two_sites(latency=10), delay_unit="s")
    assert in_seconds == ({("1", "2"): 10}, "")
    for latency in (10, "1e1", "0.01 s"):
        found = loaded(tmp_path, "net.json", two_sites(latency=latency), delay_unit="ms")
        assert found == ({("1", "2"): 0.01}, "")
    assert not loaded(tmp_path, "net.json", two_sites(latency="10s"))[1]
    (tmp_path / "net.json").write_text(two_sites(latency=10, jitter=2, packetloss=0.5))
    (link,) = links_of(tmp_path / "net.json", delay_unit="ms").values()
    assert (link.jitter, link.loss) == (0.002, 0.5)


@pytest.mark.parametrize("box", ['yfiles.foldertype="group"', 'yfiles.foldertype="folder"', ""])
def test_the_box_of_a_group_is_no_site(tmp_path, box):
    content = f"""<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
        <key id="d" for="edge" attr.name="delay_ms" attr.type="int"><default>7</default></key>
        <graph edgedefault="directed"><node id="box" {box}><graph edgedefault="directed">
        <node id="a"/><node id="b"/><edge source="a" target="b"><data key="d">3</data></edge>
        </graph></node><node id="c"/><edge source="b" target="c"/></graph></graphml>"""
    assert loaded(tmp_path, "net.graphml", content)[0] == {("a", "b"): 0.003, ("b", "c"): 0.007}


def test_the_box_of_a_gml_group_is_no_site(tmp_path):
    content = ZOO.replace("graph [", 'graph [ node [ id 9 label "Campus" isGroup 1 ]')
    assert len(loaded(tmp_path, "net.gml", content)[0]) == 2


def test_delays_that_a_file_lacks_are_never_made_up_in_silence(tmp_path):
    assert "1 of 1 links have no delay" in loaded(tmp_path, "net.json", two_sites())[1]
    assert "1 of 1 links have no delay" in loaded(tmp_path, "net.json", two_sites(dist=0))[1]
    assert not loaded(tmp_path, "net.json", two_sites(), link={"delay": "1ms"})[1]
    assert "get the median of the others, 3 ms" in loaded(tmp_path, "net.gml", ZOO)[1]
    drawn = two_sites().replace('"id": 1', '"id": 1, "lat": 300, "lon": 5')
    drawn = drawn.replace('"id": 2', '"id": 2, "lat": 30, "lon": 5')
    delays, notes = loaded(tmp_path, "net.json", drawn)
    assert delays == {("1", "2"): 0}
    assert "no delay" in notes


@pytest.mark.parametrize("name", ["sndlib/newyork", "sndlib/india35"])
def test_the_coordinates_of_a_drawing_give_no_delays(name):
    pytest.importorskip("topohub")
    delays, notes = delays_and_notes({"type": "topohub", "name": name})
    assert set(delays.values()) == {0}
    assert "`link.delay`" in notes
    delays, notes = delays_and_notes({"type": "topohub", "name": name, "link": {"delay": "2ms"}})
    assert (set(delays.values()), notes) == ({0.002}, "")


def test_the_largest_component_can_be_kept(tmp_path):
    content = ZOO.replace("target 2", "target 1")
    with pytest.raises(InputError, match="`largest_component: true`"):
        loaded(tmp_path, "net.gml", content)
    delays, notes = loaded(tmp_path, "net.gml", content, largest_component=True)
    assert delays == {("None 1", "Zürich"): 0.003}
    assert "left out: None 2" in notes
