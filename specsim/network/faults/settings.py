"""Faults as an experiment states them: what fails, and when."""

from collections.abc import Iterator, Sequence
from hashlib import blake2b
from math import inf
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from specsim.core.errors import InputError, SettingError
from specsim.core.settings import Settings
from specsim.core.units import PositiveSeconds, Probability, Seconds, Whole
from specsim.network.chart import Chart, Pair
from specsim.network.names import Ends, Patterns, matching, require_match

_SUBJECTS = ("node", "site", "link", "partition")
_SHORTEST_CYCLE = 1e-3


class Fault(Settings):
    """Strikes all that match, or some of them, for a while."""

    count: Whole | None = None
    """How many of those that match, drawn for each run. The default is all."""
    start: Seconds = Field(0.0, alias="from")
    """When it begins, from the start of the selection."""
    until: Seconds | None = None
    """When it ends. The default is never."""

    @model_validator(mode="after")
    def _ends_after_it_begins(self) -> Self:
        if self.until is not None and self.until < self.start:
            raise SettingError(
                f"the outage ends before it begins; give {self.start:g}s or more", "until"
            )
        return self

    @property
    def end(self) -> float:
        return inf if self.until is None else self.until

    def some_of(self, names: Sequence[str], generator: np.random.Generator) -> list[str]:
        """Names are ranked one by one, so a larger count, or a longer list, keeps the order."""
        if self.count is None:
            return list(names)
        salt = generator.bytes(16)
        ranked = sorted(names, key=lambda name: blake2b(name.encode(), salt=salt).digest())
        struck = set(ranked[: self.count])
        return [name for name in names if name in struck]

    def check_matches(self, subject: str, names: Sequence[str], *key: str | int) -> None:
        patterns = getattr(self, subject)
        require_match(patterns, names, subject, *key, subject)
        self.check_count(len(matching(names, patterns)), *key)

    def check_count(self, matches: int, *key: str | int) -> None:
        if self.count is not None and self.count > matches:
            message = f"{self.count} is more than the {matches} that match; lower it"
            raise SettingError(message, *key, "count")


class NodeFault(Fault):
    """A fault of nodes."""

    node: Patterns
    """A name, a pattern such as `aggregator-*`, or a list of them."""

    def chosen(self, nodes: Sequence[str], generator: np.random.Generator) -> list[str]:
        return self.some_of(matching(nodes, self.node), generator)

    def check(self, nodes: Sequence[str], *key: str | int) -> None:
        self.check_matches("node", nodes, *key)


class Outage(Fault):
    """Nodes, sites or links that are down, or a partition: for a set time, or at random."""

    node: Patterns | None = None
    """A name, a pattern such as `aggregator-*`, or a list of them."""
    site: Patterns | None = None
    """Sites that go down, with the nodes on them."""
    link: Ends | None = None
    """The two ends of the links that go down."""
    partition: Patterns | None = None
    """The nodes or sites that are cut off from all the rest."""
    one_way: bool = False
    """Cut a link only from its first end to its second, or a partition only outwards."""
    together: bool = False
    """Whether all that match fail at the same random times, and not each on its own."""
    mtbf: PositiveSeconds | None = None
    """The mean time up."""
    mttr: PositiveSeconds | None = None
    """The mean time down."""
    availability: Probability | None = None
    """The fraction of time up, in place of `mtbf`. Alone, the chance of being up throughout."""

    @model_validator(mode="after")
    def _has_one_subject(self) -> Self:
        given = [subject for subject in _SUBJECTS if getattr(self, subject)]
        if len(given) != 1:
            raise SettingError(f"an outage takes one of {', '.join(_SUBJECTS)}", *given[1:2])
        if self.one_way and not (self.link or self.partition):
            raise SettingError("only a link or a partition has a direction; remove it", "one_way")
        if self.partition and self.count is not None:
            raise SettingError("a partition is one cut, and has no count; remove it", "count")
        return self

    @model_validator(mode="after")
    def _has_whole_timing(self) -> Self:
        if self.mtbf and self.availability is not None:
            raise SettingError("give `mtbf` or `availability`, not both", "availability")
        if self.mtbf and not self.mttr:
            raise SettingError("the outage needs `mttr`, the mean time down, as well", "mtbf")
        if self.mttr and not self.mtbf and self.availability is None:
            raise SettingError(
                "the outage needs `mtbf`, the mean time up, or `availability`", "mttr"
            )
        if self.mttr and self.mttr < _SHORTEST_CYCLE * (1 - self.fraction_up):
            raise SettingError("it would fail over 1,000 times a second; give longer times", "mttr")
        return self

    @property
    def names(self) -> Patterns:
        """Of the nodes and sites that it touches."""
        return self.node or self.site or self.partition or sum(self.link or (), ())

    @property
    def fraction_up(self) -> float:
        """The chance of being up at a moment between `from` and `until`."""
        if self.mtbf and self.mttr:
            return self.mtbf / (self.mtbf + self.mttr)
        return self.availability or 0.0

    def intervals(self, generator: np.random.Generator) -> Iterator[tuple[float, float]]:
        """When one target goes down and comes back. It starts in the stationary state."""
        fraction_up, now = self.fraction_up, self.start
        down = generator.random() >= fraction_up
        if self.mttr is None or fraction_up in (0, 1):
            if down:
                yield now, self.end
            return
        mtbf = self.mtbf or self.mttr * fraction_up / (1 - fraction_up)
        while now < self.end:
            change = min(now + generator.exponential(self.mttr if down else mtbf), self.end)
            if down:
                yield now, change
            now, down = change, not down

    def links(self, chart: Chart) -> dict[str, list[Pair]]:
        """The directions that fail with each link that matches, by a readable name."""
        pairs = chart.pairs(*self.link) if self.link else []
        if self.one_way:
            return {f"link {a} → {b}": [(a, b)] for a, b in pairs}
        return {f"link {a} ↔ {b}": [(a, b), (b, a)] for a, b in map(sorted, pairs)}

    def check(self, chart: Chart, *key: str | int) -> None:
        nodes = list(chart.place)
        if self.node:
            self.check_matches("node", nodes, *key)
        if self.site:
            self.check_matches("site", chart.sites, *key)
        if self.link:
            chart.require_link(*self.link, *key, "link")
            try:
                links = self.links(chart)
            except InputError as error:
                raise SettingError(str(error), *key, "link") from error
            self.check_count(len(links), *key)
        if self.partition:
            names = dict.fromkeys([*nodes, *chart.sites])
            require_match(self.partition, names, "node or site", *key, "partition")
            if len(matching(names, self.partition)) == len(names):
                message = "nothing is left outside; name only one side of the cut"
                raise SettingError(message, *key, "partition")
