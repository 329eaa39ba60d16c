"""Applies an experiment's outages to a network."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from math import inf

from specsim.core.errors import InputError, listing
from specsim.core.streams import Streams
from specsim.network.chart import Pair
from specsim.network.delivery.base import Network
from specsim.network.faults.settings import Outage
from specsim.network.names import matching
from specsim.network.timers import Clock

Switch = Callable[[bool], None]
"""Takes something down (False), or brings it back (True)."""


class _Timeline:
    """One target's intervals of being down, read once from first to last."""

    def __init__(self, intervals: Iterator[tuple[float, float]]) -> None:
        self._intervals = intervals
        self._start = self._end = -inf

    def apply(self, clock: Clock, switches: Sequence[Switch]) -> None:
        def fail() -> None:
            for switch in switches:
                switch(False)
            if end < inf:
                clock.at(clock.origin + end, recover)

        def recover() -> None:
            for switch in switches:
                switch(True)
            if self._end == end:  # another network may have got here first
                self._advance()
            self.apply(clock, switches)

        while clock.origin + self._end <= clock.now or self._start == self._end < inf:
            self._advance()
        end = self._end
        if clock.origin + self._start <= clock.now:
            fail()
        elif self._start < inf:
            clock.at(clock.origin + self._start, fail)

    def _advance(self) -> None:
        self._start, self._end = next(self._intervals, (inf, inf))


class OutagePlan:
    """The outages of one run. As time goes on, it can be applied to any number of networks."""

    def __init__(self, outages: Sequence[Outage], nodes: Sequence[str], streams: Streams) -> None:
        self._outages = outages
        self._nodes = nodes
        self._streams = streams.lasting
        self._timelines: dict[tuple[int, str], _Timeline] = {}

    def apply(self, network: Network) -> None:
        """Take down what is down now, and set timers for the rest."""
        parts = _Switches(network, self._nodes)
        for index, outage in enumerate(self._outages):
            switches = parts.of(outage)
            struck = outage.some_of(list(switches), self._streams.generator("struck", index))
            groups = {name: [switches[name]] for name in struck}
            if struck and (outage.together or outage.partition):
                groups = {"together": [switches[name] for name in struck]}
            for name, group in groups.items():
                if (index, name) not in self._timelines:
                    intervals = outage.intervals(self._streams.generator("outage", index, name))
                    self._timelines[index, name] = _Timeline(intervals)
                self._timelines[index, name].apply(network.clock, group)


class _Switches:
    """The parts of one network that can fail."""

    def __init__(self, network: Network, nodes: Sequence[str]) -> None:
        self._network = network
        self._nodes = dict.fromkeys(nodes)
        self._outages: Counter[str] = Counter()

    def of(self, outage: Outage) -> dict[str, Switch]:
        network = self._network
        if outage.node:
            return {name: partial(self._node, name) for name in matching(self._nodes, outage.node)}
        if outage.partition:
            return self._partition(outage.partition, outage.one_way)
        if network.chart is None:
            raise InputError("outages: this network has no sites or links to cut; name nodes")
        if outage.site:
            sites = matching(network.chart.sites, outage.site)
            residents = defaultdict(list)
            for node, home in network.chart.place.items():
                residents[home].append(node)
            return {site: partial(self._site, site, residents[site]) for site in sites}
        links = outage.links(network.chart)
        return {name: partial(self._cut, name, links[name]) for name in links}

    def _node(self, name: str, up: bool) -> None:
        if up:
            self._network.bring_up(name)
        else:
            self._network.take_down(name)

    def _site(self, site: str, residents: list[str], up: bool) -> None:
        network = self._network
        if up:
            network.switch([site], up)
        for node in residents:
            self._node(node, up)
        if not up:
            network.switch([site], up)
        if site not in network.nodes:
            self._announce(f"site {site}", up)

    def _cut(self, name: str, pairs: list[Pair], up: bool) -> None:
        self._network.switch(pairs, up)
        self._announce(name, up)

    def _partition(self, side: Sequence[str], one_way: bool) -> dict[str, Switch]:
        """Nodes are separated end to end. Where sites are named too, their outer links are cut."""
        name, inside = f"partition {listing(side, most=3)}", set(matching(self._nodes, side))
        crossing: list[Pair] = []
        chart, barriers = self._network.chart, self._network.barriers
        if chart is not None:
            sites = set(matching(chart.sites, side))
            inside.update(node for node, home in chart.place.items() if home in sites)
            if not sites <= set(self._nodes):
                crossing = [pair for pair in chart.pairs(side, ["*"]) if pair[1] not in sites]
                crossing += [] if one_way else [(b, a) for a, b in crossing]
        barrier = frozenset(inside), one_way

        def switch(up: bool) -> None:
            if up:
                barriers.remove(barrier)
            else:
                barriers.append(barrier)
            if chart is not None:
                self._network.switch(crossing, up)
            self._announce(name, up)

        return {name: switch} if inside or crossing else {}

    def _announce(self, name: str, up: bool) -> None:
        """Of outages that overlap, only the first start and the last end are announced."""
        self._outages[name] += -1 if up else 1
        if self._outages[name] == (0 if up else 1):
            self._network.announce(name, up)
