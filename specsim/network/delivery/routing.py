"""Shortest paths over what is up."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import Any

import numpy as np

from specsim.network.chart import Chart, Pair
from specsim.network.links import Link

# A path is as long as it takes a short message, and of two such the one with fewer hops wins.
_SHORT_MESSAGE_BITS = 800
_HOP = 1e-7


class Routes:
    """Every site learns of a change at once. A path may end at a site that is down."""

    def __init__(self, chart: Chart, link: Callable[[str, str], Link]) -> None:
        self.down: Counter[str | Pair] = Counter()
        """How many outages hold each site, and each direction of a link."""
        self._sites = chart.sites
        self._relaying = chart.links is not None
        self._index = {site: index for index, site in enumerate(chart.sites)}
        self._neighbours = chart.neighbours
        pairs = [(site, other) for site in chart.sites for other in chart.neighbours[site]]
        self._rows = {pair: row for row, pair in enumerate(pairs)}
        self._sources = np.array([self._index[source] for source, _ in pairs], np.int32)
        self._targets = np.array([self._index[target] for _, target in pairs], np.int32)
        self._lengths = np.array([_length(link(*pair)) for pair in pairs])
        self._live_graph, self._tree = cache(self._reversed_live_graph), cache(self._find_tree)

    def switch(self, parts: Iterable[str | Pair], up: bool) -> None:
        for part in parts:
            self.down[part] += -1 if up else 1
            if self.down[part] <= 0:
                del self.down[part]
            if not isinstance(part, str) or self._relays(part):
                self._live_graph.cache_clear()
                self._tree.cache_clear()

    def next_hop(self, site: str, goal: str) -> str | None:
        if site in self.down:
            return None
        if not self._relaying:
            return None if (site, goal) in self.down else goal
        if len(self._neighbours[goal]) == 1:  # All the leaves of one site share its tree.
            (gateway,) = self._neighbours[goal]
            if gateway in self.down or (gateway, goal) in self.down:
                return None
            if site == gateway:
                return goal
            goal = gateway
        if goal in self._neighbours[site] and not self._relays(site):
            return None if (site, goal) in self.down else goal
        index = int(self._tree(goal)[self._index[site]])
        return self._sites[index] if index >= 0 else None

    def path(self, site: str, goal: str) -> Iterator[Pair]:
        """The links from one site to another; none if there is no way."""
        while site != goal and (following := self.next_hop(site, goal)) is not None:
            yield site, following
            site = following

    def _find_tree(self, goal: str) -> Any:
        """Each site's next hop, as its predecessor on the way back from the goal."""
        from scipy.sparse.csgraph import dijkstra

        goals = [self._index[goal]]
        return dijkstra(self._live_graph(), indices=goals, return_predecessors=True)[1][0]

    def _reversed_live_graph(self) -> Any:
        from scipy.sparse import csr_matrix

        live, size = np.ones(len(self._rows), bool), len(self._sites)
        for part in self.down:
            if not isinstance(part, str):
                live[self._rows[part]] = False
            elif self._relays(part):
                live &= self._sources != self._index[part]
        cells = self._targets[live], self._sources[live]
        return csr_matrix((self._lengths[live], cells), shape=(size, size))

    def _relays(self, site: str) -> bool:
        """A leaf does not, so the trees need not change when it goes down."""
        return len(self._neighbours[site]) > 1


def _length(link: Link) -> float:
    flight = (link.delay or 0.0) + (link.jitter or 0.0) / 2
    return flight + _SHORT_MESSAGE_BITS / (link.rate or np.inf) + _HOP
