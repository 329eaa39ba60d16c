"""A network from a GraphML, GML or node-link JSON file."""

import io
import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal
from xml.etree import ElementTree

from specsim.core.errors import InputError, SettingError
from specsim.network.chart import Chart
from specsim.network.topology.backbone import Backbone, chart_of

MAX_GRAPH_BYTES = 20_000_000
_TEXT_OR_BARE_EXPONENT = re.compile(r'"[^"]*"|#.*|(?<![\w.])(\d+)([eE][-+]?\d+)')


def from_node_link(data: Any) -> Any:
    import networkx as nx

    if not isinstance(data, dict) or "nodes" not in data or not {"edges", "links"} & set(data):
        raise InputError("the graph needs a list of `nodes`, and one of `edges` or `links`")
    edges = "edges" if "edges" in data else "links"
    graph = nx.node_link_graph(data | {"multigraph": True}, edges=edges)
    if len(graph) > len(data["nodes"]):
        raise InputError(f"a link names {list(graph)[-1]!r}, which is not among the `nodes`")
    return graph


def _ungrouped(content: bytes) -> bytes:
    """GraphML with what its groups hold at the top level. A group stays only if it has a link."""
    root = ElementTree.fromstring(content)
    for graph in root.findall("{*}graph"):
        nodes, edges = graph.findall(".//{*}node"), graph.findall(".//{*}edge")
        linked = {edge.get(end) for edge in edges for end in ("source", "target")}
        groups = {node for node in nodes if node.find("{*}graph") is not None}
        for group in groups:
            group.attrib.pop("yfiles.foldertype", None)
            group[:] = group.findall("{*}data")
        sites = [node for node in nodes if node not in groups or node.get("id") in linked]
        graph[:] = [*graph.findall("{*}data"), *graph.findall("{*}hyperedge"), *sites, *edges]
    flat: bytes = ElementTree.tostring(root)
    return flat


def _from_graphml(content: bytes) -> Any:
    import networkx as nx

    graph = nx.read_graphml(io.BytesIO(_ungrouped(content)), force_multigraph=True)
    # networkx keeps the defaults that a file declares apart from its links.
    for _, _, attributes in graph.edges(data=True):
        attributes.update(graph.graph.get("edge_default", {}) | attributes)
    return graph


def _from_gml(content: bytes) -> Any:
    import networkx as nx

    # Many files repeat links without declaring a multigraph, and labels too.
    text = re.sub(r"\bgraph\s*\[", r"\g<0> multigraph 1 ", content.decode("utf-8-sig"), count=1)
    # networkx would read `delay 1e-02` as `delay 1` and `e -2`.
    text = _TEXT_OR_BARE_EXPONENT.sub(lambda it: f"{it[1]}.0{it[2]}" if it[1] else it[0], text)
    graph = nx.parse_gml(text, label="id")
    boxes = [key for key in graph if graph.nodes[key].get("isGroup") and not graph.degree(key)]
    graph.remove_nodes_from(boxes)
    return graph


_FORMATS: dict[str, tuple[str, Callable[[bytes], Any]]] = {
    ".graphml": ("GraphML", _from_graphml),
    ".xml": ("GraphML", _from_graphml),
    ".gml": ("GML", _from_gml),
    ".json": ("node-link JSON", lambda content: from_node_link(json.loads(content))),
}


class GraphFile(Backbone):
    """A graph file. Where it gives a link no delay, the delay follows from the distance."""

    file: Path
    """GraphML, GML or node-link JSON, told apart by the ending."""
    delay_unit: Literal["s", "ms", "us"] | None = None
    """The unit of a delay or jitter that the file gives as a bare number. It may be left out
    if all are seconds and below 1."""

    def read(self) -> Chart:
        try:
            return self._connected(chart_of(self._graph(), self.delay_unit))
        except InputError as error:
            raise SettingError(f"{self.file}: {error}", "file") from error

    def _graph(self) -> Any:
        if self.file.suffix.lower() not in _FORMATS:
            raise InputError(f"its ending names no graph format; use {', '.join(_FORMATS)}")
        name, parse = _FORMATS[self.file.suffix.lower()]
        try:
            with self.file.open("rb") as file:
                content = file.read(MAX_GRAPH_BYTES + 1)
        except OSError as error:
            raise InputError(f"the file cannot be read: {error.strerror}") from error
        if len(content) > MAX_GRAPH_BYTES:
            raise InputError(f"the file is larger than the limit of {MAX_GRAPH_BYTES // 10**6} MB")
        try:
            return parse(content)
        except UnicodeDecodeError as error:
            raise InputError(f"the file is not {name} text; save it as UTF-8") from error
        except KeyError as error:
            raise InputError(
                f"the file is not valid {name}: {error} is missing or unknown"
            ) from error
        except Exception as error:  # networkx meets a malformed file with errors of many kinds
            raise InputError(f"the file is not valid {name}: {str(error)[:200]}") from error
