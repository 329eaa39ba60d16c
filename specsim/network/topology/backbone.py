"""Networks that come as a graph with attributes, from a file or a collection."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from math import asin, cos, radians, sin, sqrt
from statistics import median
from typing import Any, Self

from pydantic import PrivateAttr, model_validator

from specsim.core.errors import InputError, listing
from specsim.core.streams import Streams
from specsim.core.units import FRACTION, LENGTH, NUMBER, RATE, TIME, format_seconds
from specsim.network.chart import Chart, Pair, Position
from specsim.network.links import Link
from specsim.network.topology.placement import SitedTopology, scattered

_SECONDS_PER_METRE = 5e-9  # Light in fibre.
_EARTH_RADIUS = 6_371_000.0
_IMPLAUSIBLE_SECONDS = 1.0  # A hop through a geostationary satellite takes a quarter of this.

Attributes = Mapping[str, Any]


class Backbone(SitedTopology):
    """A link's own attributes override `link`, except that the two delays add up."""

    largest_component: bool | None = None
    """Keep the largest connected part of the network, and leave out the other sites."""

    _unplaced: Chart = PrivateAttr()

    @abstractmethod
    def read(self) -> Chart:
        """The sites and links, with only the settings that the source gives."""

    @model_validator(mode="after")
    def _hold_what_is_read(self) -> Self:
        chart = self.read()
        links = dict(chart.links or {})
        # With no delay at all, a link that the source knows little about would be a short cut.
        known = [link.delay for link in links.values() if link.delay is not None]
        guess = median(known) if known and self.link.delay is None else 0.0
        for ends, own in links.items():
            delay = self.link.plain.delay + (guess if own.delay is None else own.delay)
            links[ends] = self.link.overridden_by(own).model_copy(update={"delay": delay})
        notes = (*chart.notes, *self._missing_delays(len(links) - len(known), guess, links))
        self._unplaced = replace(chart, links=links, notes=notes)
        return self

    def _missing_delays(self, unknown: int, guess: float, links: Mapping[Pair, Link]) -> list[str]:
        if self.link.delay is not None:
            return []
        instant = sum(not link.delay for link in links.values())
        if 2 * instant > len(links) and not any(rule.delay for rule in self.links):
            return [
                f"warning: {instant:,} of {len(links):,} links have no delay, since the network "
                "gives no real distance between their sites; set `link.delay` in `topology`"
            ]
        if 0 < unknown < len(links):
            return [
                f"warning: {unknown:,} of {len(links):,} links have no delay or distance, "
                f"and get the median of the others, {format_seconds(guess)}"
            ]
        return []

    def _connected(self, chart: Chart) -> Chart:
        if not self.largest_component:
            chart.require_connected("add a link, or set `largest_component: true`")
        kept = chart.largest_component()
        if not (stranded := [site for site in chart.sites if site not in kept]):
            return chart
        note = f"Sites outside the largest component are left out: {listing(stranded, most=6)}."
        return replace(chart.within(kept), notes=(*chart.notes, note))

    def notes(self) -> Sequence[str]:
        return self._unplaced.notes

    def chart(self, nodes: Sequence[str], streams: Streams) -> Chart:
        chart = self._unplaced
        place = scattered(nodes, chart.sites, streams)
        place |= {site: site for site in chart.sites if site in place}
        return replace(chart, place=place | self.placed(nodes, chart.sites))


def chart_of(graph: Any, delay_unit: str | None = None) -> Chart:
    """A networkx graph as a chart. Links run both ways, and of parallel ones the quickest stays.

    `delay_unit` is that of a delay or jitter that is a bare number.
    """
    if not len(graph):
        raise InputError("the graph has no nodes")
    sites = {key: _lower_keys(attributes) for key, attributes in graph.nodes(data=True)}
    names = _names(sites)
    globe, drawn = {}, {}
    for key, attributes in sites.items():
        try:
            globe[key] = _pair(attributes, ("longitude", "lon"), ("latitude", "lat"))
            drawn[key] = globe[key] or _position(attributes)
        except InputError as error:
            raise InputError(f"site {names[key]}: {error}") from error
    if any(place and (abs(place[0]) > 360 or abs(place[1]) > 90) for place in globe.values()):
        globe = dict.fromkeys(globe)  # the coordinates of a drawing
    bare: list[float] = []

    def seconds(written: Any) -> float:
        if _has_unit(written):
            return TIME.parse(written)
        bare.append(TIME.parse(f"{written} {delay_unit or 's'}"))
        return bare[-1]

    links: dict[Pair, Link] = {}
    for a, b, attributes in graph.edges(data=True):
        ends = min(names[a], names[b]), max(names[a], names[b])
        try:
            link = _link(_lower_keys(attributes), globe[a], globe[b], seconds)
        except InputError as error:
            raise InputError(f"link {' to '.join(ends)}: {error}") from error
        if a != b and (ends not in links or link.plain.delay < links[ends].plain.delay):
            links[ends] = link
    positions = {names[key]: position for key, position in drawn.items() if position}
    if not delay_unit and max(bare, default=0) >= _IMPLAUSIBLE_SECONDS:
        raise InputError(
            f"a delay of {max(bare):g} s is implausible for one link; if the graph's "
            "bare numbers are milliseconds, set `delay_unit: ms`, and otherwise `delay_unit: s`"
        )
    return Chart(sorted(names.values()), dict(sorted(links.items())), positions)


def _lower_keys(attributes: Mapping[Any, Any]) -> Attributes:
    return {str(key).lower(): value for key, value in attributes.items() if value not in (None, "")}


def _names(sites: Mapping[Any, Attributes]) -> dict[Any, str]:
    """A name that several sites share is followed by each one's id."""
    names = {
        key: str(site.get("name", site.get("label", key))).strip() for key, site in sites.items()
    }
    uses = Counter(names.values())
    return {key: name if uses[name] == 1 else f"{name} {key}" for key, name in names.items()}


def _number(attributes: Attributes, keys: Sequence[str], parse: Callable[[Any], float]) -> Any:
    return next((parse(attributes[key]) for key in keys if key in attributes), None)


def _pair(attributes: Attributes, across: Sequence[str], up: Sequence[str]) -> Position | None:
    x, y = _number(attributes, across, NUMBER.parse), _number(attributes, up, NUMBER.parse)
    return None if x is None or y is None else (x, y)


def _position(attributes: Attributes) -> Position | None:
    pos = attributes.get("pos")
    if isinstance(pos, list | tuple) and len(pos) == 2:
        return NUMBER.parse(pos[0]), NUMBER.parse(pos[1])
    return _pair(attributes, ["x"], ["y"])


def _has_unit(written: Any) -> bool:
    return str(written).strip()[-1:].isalpha()


def _metres(written: Any) -> float:
    """Graph files give a bare distance in kilometres."""
    return LENGTH.parse(written) * (1 if _has_unit(written) else 1000)


def _link(
    attributes: Attributes,
    here: Position | None,
    there: Position | None,
    seconds: Callable[[Any], float],
) -> Link:
    delay = _number(attributes, ["delay", "latency"], seconds)
    if delay is None:
        delay = _number(attributes, ["delay_ms", "latency_ms"], lambda ms: NUMBER.parse(ms) / 1000)
    if delay is None:
        metres = _number(attributes, ["dist", "distance", "length"], _metres)
        if metres is None and here and there:
            metres = _great_circle(here, there)
        delay = metres and metres * _SECONDS_PER_METRE
    jitter = _number(attributes, ["jitter"], seconds)
    loss = _number(attributes, ["loss", "packet_loss", "packetloss"], FRACTION.parse)
    rate = _number(attributes, ["rate", "bandwidth", "linkspeedraw"], RATE.parse)
    if min(delay or 0, jitter or 0, loss or 0) < 0 or (rate is not None and rate <= 0):
        raise InputError("a delay, distance or loss cannot be negative, and a rate must be above 0")
    if loss and loss > 1:
        raise InputError(f"a loss of {loss:g} is above 1; write it like 0.01 or 1%")
    return Link(delay=delay, jitter=jitter, loss=loss, rate=rate)


def _great_circle(here: Position, there: Position) -> float:
    (x1, y1), (x2, y2) = map(radians, here), map(radians, there)
    haversine = sin((y2 - y1) / 2) ** 2 + cos(y1) * cos(y2) * sin((x2 - x1) / 2) ** 2
    return 2 * _EARTH_RADIUS * asin(sqrt(min(1.0, max(0.0, haversine))))
