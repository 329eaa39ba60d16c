"""The shape of a network: its sites, the links between them, and where each node sits."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import cos, pi, sin

from specsim.core.errors import InputError, SettingError, listing
from specsim.network.links import Link
from specsim.network.names import matching, require_match

MAX_LINKS = 200_000

Pair = tuple[str, str]
Position = tuple[float, float]


@dataclass(frozen=True)
class Chart:
    """A site relays messages. One that bears a node's name is that node, and goes down with it."""

    sites: Sequence[str]
    links: Mapping[Pair, Link] | None = None
    """Each link once, with the settings of both directions. None: all pairs, and no relaying."""
    positions: Mapping[str, Position] = field(default_factory=dict)
    place: Mapping[str, str] = field(default_factory=dict)
    """The site of each node."""
    notes: tuple[str, ...] = ()
    """What was assumed or left out in reading it."""

    @cached_property
    def neighbours(self) -> dict[str, dict[str, None]]:
        """The sites that a listed link joins to each site."""
        neighbours: dict[str, dict[str, None]] = {site: {} for site in self.sites}
        for a, b in self.links or ():
            neighbours[a][b] = neighbours[b][a] = None
        return neighbours

    def pairs(self, first: Sequence[str], second: Sequence[str]) -> list[Pair]:
        """The links from a site that matches `first` to one that matches `second`."""
        sources = matching(self.neighbours, first)
        if self.links is not None:
            return [(a, b) for a in sources for b in matching(self.neighbours[a], second)]
        targets = matching(self.neighbours, second)
        if len(sources) * len(targets) > 2 * MAX_LINKS:
            raise InputError(f"that is more than the limit of {MAX_LINKS:,} links; name fewer")
        return [(a, b) for a in sources for b in targets if a != b]

    def require_link(self, first: Sequence[str], second: Sequence[str], *key: str | int) -> None:
        noun = "node" if self.links is None else "site"
        require_match([*first, *second], self.neighbours, noun, *key)
        if self.links is None:
            linked = len(matching(self.neighbours, [*first, *second])) > 1
        else:
            linked = bool(self.pairs(first, second))
        if not linked:
            ends = f"{', '.join(first)} and {', '.join(second)}"
            raise SettingError(f"no link joins {ends}; name two neighbours", *key)

    def largest_component(self) -> set[str]:
        """The most sites that listed links join. Of equally many, those that are listed first."""
        import networkx as nx

        return max(nx.connected_components(nx.from_dict_of_lists({**self.neighbours})), key=len)

    def within(self, sites: set[str]) -> "Chart":
        """These sites, and the listed links between them."""
        links = {ends: link for ends, link in (self.links or {}).items() if sites.issuperset(ends)}
        return replace(self, sites=[site for site in self.sites if site in sites], links=links)

    def require_connected(self, advice: str, *key: str | int) -> None:
        if self.links is None or not self.sites:
            return
        reached = self.largest_component()
        if stranded := [site for site in self.sites if site not in reached]:
            cause = f"no path leads from {listing(stranded, most=6)} to {min(reached)}"
            raise SettingError(f"the network is disconnected: {cause}; {advice}", *key)

    def layout(self) -> dict[str, Position]:
        """Where a map draws each site: at its position, if all have one."""
        if all(site in self.positions for site in self.sites):
            return {site: self.positions[site] for site in self.sites}
        if self.links is None:
            return on_a_circle(self.sites)
        import networkx as nx

        drawn = nx.spring_layout(nx.from_dict_of_lists({**self.neighbours}), seed=0)
        return {site: (x, y) for site, (x, y) in drawn.items()}


def on_a_circle(sites: Sequence[str]) -> dict[str, Position]:
    angles = {site: 2 * pi * index / len(sites) for index, site in enumerate(sites)}
    return {site: (sin(angle), cos(angle)) for site, angle in angles.items()}
