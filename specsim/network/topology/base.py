"""The kinds of network that an experiment can name."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from itertools import islice, permutations
from typing import ClassVar

from pydantic import Field

from specsim.core.errors import SettingError
from specsim.core.registry import Registry
from specsim.core.settings import Kind
from specsim.core.streams import Streams
from specsim.core.units import Bytes
from specsim.network.chart import MAX_LINKS, Chart, Pair
from specsim.network.delivery.base import Network, NetworkContext
from specsim.network.delivery.retry import RETRIES_WITHIN_PATIENCE
from specsim.network.delivery.routed import RoutedNetwork
from specsim.network.faults.settings import Outage
from specsim.network.links import Link, LinkRules, Rule

_NEEDS = {
    "distribution": "jitter",
    **dict.fromkeys(("queue", "medium", "duty_cycle"), "rate"),
    "duty_window": "duty_cycle",
}


class Topology(Kind, ABC):
    """A subclass need only draw its `chart`. It is pickled to workers, so it holds what it read."""

    packages: ClassVar[tuple[str, ...]] = ()
    """Optional packages whose versions decide what network it is."""

    header: Bytes = 48
    """Bytes added to every message. An acknowledgement is a bare header."""
    link: Link = Field(default_factory=Link)
    """The settings of every link."""
    links: tuple[Rule, ...] = ()
    """Links that differ. A later rule overrides an earlier one, key by key."""

    @abstractmethod
    def chart(self, nodes: Sequence[str], streams: Streams) -> Chart:
        """The sites, their links, and the site of each node, whatever other nodes there are."""

    def needs_routes(self) -> bool:
        """Whether paths must be searched for, which makes a run slower to simulate."""
        return True

    def connect(self, context: NetworkContext, outages: Sequence[Outage] = ()) -> Network:
        """The network of one selection, able to suffer these outages."""
        chart = self.chart(context.nodes, context.streams.lasting)
        return RoutedNetwork(context, self.header, chart, self._links_of(chart))

    def link_without_rate(self, nodes: Sequence[str]) -> Pair | None:
        """The ends of some link over which messages take no airtime."""
        if self.link.rate:
            return None
        chart = self.chart(nodes, Streams(0, 0))
        pairs: Iterable[Pair] = islice(permutations(chart.sites, 2), MAX_LINKS)
        if chart.links is not None:
            pairs = chart.pairs(["*"], ["*"])
        link = self._links_of(chart)
        return next((ends for ends in pairs if not link(*ends).rate), None)

    def longest_retry_wait(self, patience: float) -> float:
        """How long a sender may wait between attempts. A path of several links can add to it."""
        one_way = max((link.delay or 0) + (link.jitter or 0) for link in (self.link, *self.links))
        return max(4 * one_way, patience / RETRIES_WITHIN_PATIENCE)

    def check(self, nodes: Sequence[str], outages: Sequence[Outage] = ()) -> None:
        """Raise SettingError, keyed from the top of the experiment, for what cannot work."""
        chart = self.chart(nodes, Streams(0, 0))
        for index, rule in enumerate(self.links):
            chart.require_link(*rule.between, "topology", "links", index)
        chart.require_connected("add a link", "topology")
        self._refuse_idle_keys(chart)
        for index, outage in enumerate(outages):
            outage.check(chart, "outages", index)

    def notes(self) -> Sequence[str]:
        """What the user should know before trusting the results."""
        return ()

    def _links_of(self, chart: Chart) -> Callable[[str, str], Link]:
        own, rules = chart.links or {}, LinkRules(self.links)

        def link(source: str, target: str) -> Link:
            base = own.get((source, target)) or own.get((target, source)) or self.link
            return rules.apply(base, source, target)

        return link

    def _refuse_idle_keys(self, chart: Chart) -> None:
        written: dict[tuple[str | int, ...], Link] = {("link",): self.link}
        written |= {("links", index): rule for index, rule in enumerate(self.links)}
        links = [*written.values(), *(chart.links or {}).values()]
        for key, needed in _NEEDS.items():
            where = [place for place, link in written.items() if getattr(link, key)]
            if where and all(getattr(link, needed) is None for link in links):
                message = f"it does nothing without `{needed}`; give one, or remove it"
                raise SettingError(message, "topology", *where[0], key)


TOPOLOGIES = Registry("specsim.topologies", "topology", Topology)  # type: ignore[type-abstract]
