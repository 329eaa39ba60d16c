"""Topologies with sites of their own, on which the nodes are placed."""

from collections.abc import Collection, Sequence

from pydantic import Field

from specsim.core.streams import Streams
from specsim.network.faults.settings import Outage
from specsim.network.names import Patterns, is_pattern, matching, number_of, require_match, role_of
from specsim.network.topology.base import Topology


class SitedTopology(Topology):
    """Nodes on one site reach one another at no cost."""

    place: dict[str, Patterns] = Field(default_factory=dict)
    """The sites of the nodes that match each key. Numbered nodes take several sites in turn."""

    def placed(self, nodes: Sequence[str], sites: Collection[str]) -> dict[str, str]:
        """What `place` says. A name overrides a pattern, and a longer pattern a shorter one."""
        homes: dict[str, str] = {}
        named = dict.fromkeys(nodes)
        for key in sorted(self.place, key=lambda key: (not is_pattern(key), len(key), key)):
            require_match(self.place[key], sites, "site", "topology", "place", key)
            choices = [site for wanted in self.place[key] for site in matching(sites, [wanted])]
            homes |= {node: _in_turn(node, choices) for node in matching(named, [key])}
        return homes

    def check(self, nodes: Sequence[str], outages: Sequence[Outage] = ()) -> None:
        for key in self.place:
            require_match([key], nodes, "node", "topology", "place", key)
        super().check(nodes, outages)


def scattered(nodes: Sequence[str], sites: Sequence[str], streams: Streams) -> dict[str, str]:
    """A random site for each node. Two of one role share a site only when all sites are taken."""
    shuffled = {
        role: [sites[index] for index in streams.generator("place", role).permutation(len(sites))]
        for role in set(map(role_of, nodes))
    }
    return {node: _in_turn(node, shuffled[role_of(node)]) for node in nodes}


def _in_turn(node: str, sites: Sequence[str]) -> str:
    return sites[(number_of(node) - 1) % len(sites)]
