"""Every pair of nodes is one hop apart."""

from collections.abc import Sequence
from functools import partial

from specsim.core.streams import Streams
from specsim.network.chart import Chart
from specsim.network.delivery.base import Network, NetworkContext
from specsim.network.delivery.mesh import MeshNetwork
from specsim.network.faults.settings import Outage
from specsim.network.links import LinkRules
from specsim.network.names import matches
from specsim.network.topology.base import Topology


class Mesh(Topology):
    """Every pair of nodes is one hop apart, and a node's sends queue behind one another."""

    def chart(self, nodes: Sequence[str], streams: Streams) -> Chart:
        return Chart(nodes, place={node: node for node in nodes})

    def needs_routes(self) -> bool:
        return False

    def connect(self, context: NetworkContext, outages: Sequence[Outage] = ()) -> Network:
        plain = all(link.is_plain for link in (self.link, *self.links))
        if not (plain and all(outage.node for outage in outages)):
            return super().connect(context, outages)
        link = partial(LinkRules(self.links).apply, self.link)
        return MeshNetwork(context, self.header, lambda a, b: link(a, b).plain, self._group)

    def _group(self, node: str) -> tuple[bool, ...]:
        return tuple(matches(node, end) for rule in self.links for end in rule.between)
