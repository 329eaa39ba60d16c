"""Radios scattered over an area, linked where they are within range."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from pydantic import Field

from specsim.core.errors import SettingError
from specsim.core.streams import Floats, Streams
from specsim.core.units import Metres, Whole
from specsim.network.chart import MAX_LINKS, Chart, Position
from specsim.network.delivery.base import Network, NetworkContext
from specsim.network.delivery.routed import RoutedNetwork
from specsim.network.faults.settings import Outage
from specsim.network.names import CLIENT, USER, numbered, role_of
from specsim.network.topology.placement import SitedTopology

_IN_EVERY_PROTOCOL = (CLIENT, USER)
_DEFAULT_AREA = (1000.0, 1000.0)
_TRIAL_DRAWS = 30
_MAX_DRAWS = 100_000


class Geometric(SitedTopology):
    """Each node is a radio that relays. Positions are drawn for each run, until all are connected.

    The client, the users and the relays must connect by themselves, and every other node must be
    in range of one of them. So no position depends on the protocol.
    """

    area: tuple[Metres, Metres] = _DEFAULT_AREA
    """Its width and height. With `space`, it is that of `space`."""
    range: Metres = Field(500.0, gt=0)
    """How far a radio reaches."""
    relays: Whole = Field(10, le=10_000)
    """Radios with no role, named `relay-1` and so on."""
    positions: dict[str, tuple[Metres, Metres]] = Field(default_factory=dict)
    """Where some radios stand. A name that is no node's adds a relay."""

    @property
    def relay_names(self) -> list[str]:
        """The numbered relays, and all that `positions` names."""
        return [*numbered("relay", self.relays), *self.positions]

    def in_space(self, area: Position, positions: Mapping[str, Position]) -> Self:
        """The same network, over the area and with the fixed positions of `space`."""
        advice = "`space` says otherwise; give it only there"
        if self.area not in (_DEFAULT_AREA, area):
            raise SettingError(advice, "topology", "area")
        for name, position in self.positions.items():
            if positions.get(name, position) != position:
                raise SettingError(advice, "topology", "positions", name)
        return self.model_copy(update={"area": area, "positions": self.positions | dict(positions)})

    def homes(self, nodes: Sequence[str]) -> dict[str, str]:
        """The radio of each node: its own, unless it is placed on another."""
        fixed = [*self.positions, *numbered("relay", self.relays)]
        return {node: node for node in nodes} | self.placed(nodes, fixed)

    def chart(self, nodes: Sequence[str], streams: Streams) -> Chart:
        return self._linked(self.draw(nodes, streams), self.homes(nodes))

    def connect(self, context: NetworkContext, outages: Sequence[Outage] = ()) -> Network:
        """Radios that have moved are linked anew, and may be out of everyone's range."""
        positions = self.draw(context.nodes, context.streams.lasting) | dict(context.moved)
        chart = self._linked(positions, self.homes(context.nodes))
        return RoutedNetwork(context, self.header, chart, self._links_of(chart))

    def check(self, nodes: Sequence[str], outages: Sequence[Outage] = ()) -> None:
        self.draw(nodes, Streams(0, 0), _TRIAL_DRAWS)
        super().check(nodes, outages)

    def draw(
        self, nodes: Sequence[str], streams: Streams, most_draws: int = _MAX_DRAWS
    ) -> dict[str, Position]:
        """Where each radio stands."""
        relays, place = numbered("relay", self.relays), self.homes(nodes)
        radios = [name for name in (*relays, *nodes) if place.get(name, name) == name]
        loose = [name for name in radios if name not in self.positions]
        core = [name for name in loose if role_of(name) in _IN_EVERY_PROTOCOL]
        core += [name for name in relays if name not in self.positions]
        positions = self._draw_core(sorted(core), streams.generator("positions"), most_draws)
        anchors = np.array(list(positions.values()))
        for name in loose:
            if name not in positions:
                generator = streams.generator("positions", name)
                positions[name] = self._draw_near(anchors, generator, 100 * most_draws)
        return positions

    def _draw_core(
        self, names: Sequence[str], generator: np.random.Generator, most_draws: int
    ) -> dict[str, Position]:
        from scipy.sparse import coo_matrix
        from scipy.sparse.csgraph import connected_components

        for _ in range(most_draws if names else 1):
            drawn = generator.random((len(names), 2)) * self.area
            positions = dict(sorted(self.positions.items()))
            positions |= {name: (x, y) for name, (x, y) in zip(names, drawn.tolist(), strict=True)}
            pairs, size = self._in_range(positions), len(positions)
            graph = coo_matrix((np.ones(len(pairs)), (pairs[:, 0], pairs[:, 1])), (size, size))
            if connected_components(graph, directed=False)[0] <= 1:
                return positions
        self._linked(positions, {}).require_connected(
            "raise `range`, add `relays` or shrink `area`", "topology", "range"
        )
        return positions

    def _draw_near(
        self, anchors: Floats, generator: np.random.Generator, most_draws: int
    ) -> Position:
        for _ in range(most_draws):
            point = generator.random(2) * self.area
            if np.linalg.norm(anchors - point, axis=1).min() <= self.range:
                return float(point[0]), float(point[1])
        message = "the network is disconnected: next to none of `area` is in range; raise `range`"
        raise SettingError(message, "topology", "range")

    def _in_range(self, positions: dict[str, Position]) -> Any:
        from scipy.spatial import KDTree

        tree = KDTree(np.reshape(list(positions.values()), (-1, 2)))
        if tree.count_neighbors(tree, self.range) - len(positions) > 2 * MAX_LINKS:
            message = f"more than the limit of {MAX_LINKS:,} links; lower `range` or widen `area`"
            raise SettingError(message, "topology", "range")
        return tree.query_pairs(self.range, output_type="ndarray")

    def _linked(self, positions: dict[str, Position], place: dict[str, str]) -> Chart:
        sites = list(positions)
        pairs = sorted(self._in_range(positions).tolist())
        return Chart(sites, {(sites[a], sites[b]): self.link for a, b in pairs}, positions, place)
