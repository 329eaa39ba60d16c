"""Every node has one link, to a hub."""

from collections.abc import Sequence

from pydantic import Field

from specsim.core.streams import Streams
from specsim.network.chart import Chart, on_a_circle
from specsim.network.topology.placement import SitedTopology


class Star(SitedTopology):
    """Every node has one link, to a hub that relays."""

    hub: str = Field("hub", min_length=1)
    """The name of the site in the middle. A node's name makes that node the hub."""

    def chart(self, nodes: Sequence[str], streams: Streams) -> Chart:
        place = {node: node for node in nodes} | self.placed(nodes, [self.hub])
        leaves = [node for node in nodes if place[node] != self.hub]
        return Chart(
            sites=[self.hub, *leaves],
            links={(leaf, self.hub): self.link for leaf in leaves},
            positions={self.hub: (0.0, 0.0), **on_a_circle(leaves)},
            place=place,
        )
