"""A network whose links are listed in the experiment."""

from collections.abc import Collection, Sequence

from pydantic import Field

from specsim.core.errors import SettingError, listing, suggest
from specsim.core.streams import Streams
from specsim.network.chart import MAX_LINKS, Chart, Pair
from specsim.network.faults.settings import Outage
from specsim.network.links import Link, Rule
from specsim.network.names import is_pattern, matching
from specsim.network.topology.placement import SitedTopology, scattered


class Graph(SitedTopology):
    """Listed links between sites and nodes. A node that a link names relays like a site."""

    sites: tuple[str, ...] = ()
    """Relays, on which the nodes that no link names are placed."""
    links: tuple[Rule, ...] = Field(min_length=1)
    """Every link, as `[a, b]` or with its own settings. A pattern gives a link for each match."""

    def chart(self, nodes: Sequence[str], streams: Streams) -> Chart:
        ends = {end: None for rule in self.links for side in rule.between for end in side}
        # A node that is named in full stays as a relay in a protocol that has no such role.
        named = [end for end in ends if not is_pattern(end)]
        fixed = dict.fromkeys([*self.sites, *named])
        placed = self.placed(nodes, fixed)
        reached = fixed.keys() | matching(nodes, [end for end in ends if is_pattern(end)])
        linked = [node for node in nodes if node in reached and node not in placed]
        place = {node: node for node in linked} | placed
        if rest := [node for node in nodes if node not in place]:
            if not self.sites:
                message = f"no link reaches {listing(rest, most=6)}; add links, or `place` them"
                raise SettingError(message, "topology", "links")
            place |= scattered(rest, list(dict.fromkeys(self.sites)), streams)
        sites = dict.fromkeys([*fixed, *linked])
        return Chart(list(sites), self._links(sites), place={node: place[node] for node in nodes})

    def check(self, nodes: Sequence[str], outages: Sequence[Outage] = ()) -> None:
        known = dict.fromkeys([*self.sites, *nodes])
        for index, rule in enumerate(self.links):
            for end in (*rule.between[0], *rule.between[1]):
                if end not in known and not is_pattern(end):
                    message = f"unknown site '{end}'; add it to `sites`, or {suggest(end, known)}"
                    raise SettingError(message, "topology", "links", index)
        super().check(nodes, outages)

    def _links(self, sites: Collection[str]) -> dict[Pair, Link]:
        links: dict[Pair, Link] = {}
        for index, rule in enumerate(self.links):
            first, second = (matching(sites, side) for side in rule.between)
            if len(links) + len(first) * len(second) > MAX_LINKS:
                message = f"more than the limit of {MAX_LINKS:,} links; join them through a site"
                raise SettingError(message, "topology", "links", index)
            links |= {(min(a, b), max(a, b)): self.link for a in first for b in second if a != b}
        return links
