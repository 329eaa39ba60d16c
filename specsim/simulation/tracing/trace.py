"""The stored record of one run, from which figures are drawn. Its size is bounded."""

from __future__ import annotations

import zlib
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np
from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from specsim.core.errors import InputError

MAX_SITES = 1000
MAX_LINKS = 5000
REACH_DETECTION = 0.9
"""What IEEE 802.22 asks of a detector."""
UNDELIVERED = ("lost", "receiver down")


class PacketRecord(NamedTuple):
    """A `Transmission` without its body."""

    sent_s: float
    ended_s: float
    source: str
    target: str
    kind: str
    attempt: int
    fate: str


class OutageInterval(NamedTuple):
    """An outage of a node, site, link or partition, or several that followed closely."""

    subject: str
    start_s: float
    end_s: float
    down_s: float


def evenly(count: int, most: int) -> list[int]:
    """Indices spread over `range(count)`, with the first and the last."""
    return [round(index) for index in np.linspace(0, count - 1, min(count, most)).tolist()]


class _Stored(BaseModel):
    """Results folders hold these as JSON: a field that is changed needs a migration."""

    model_config = ConfigDict(frozen=True, defer_build=True)


class ChannelTrace(_Stored):
    name: str
    mean: float
    """The true long-run mean reading."""
    states: list[float]
    """The true mean reading in equal bins of the run. Empty where slots are independent."""
    estimates: list[tuple[float, float]]
    """The time of a round's last reading, and the mean of the readings that count by then."""
    rejected_s: float | None


class TrafficTrace(_Stored):
    """Transmissions by when they were sent, in bins from time 0."""

    bin_s: float
    first: list[int]
    retries: list[int]
    acknowledgements: list[int]
    lost: list[int]
    """Those of the three kinds above that were lost, or reached a node that was down."""


class RoundTrace(_Stored):
    """The transmissions and outages of one round."""

    index: int
    start_s: float
    end_s: float
    arrows: list[PacketRecord]
    omitted: int
    """How many later transmissions there was no room for."""
    outages: list[OutageInterval]


class MapTrace(_Stored):
    """Where `links` is None, every pair of sites is linked."""

    sites: dict[str, tuple[float, float]]
    links: list[tuple[str, str]] | None
    place: dict[str, str]


class TransmitterTrace(NamedTuple):
    channel: str
    at: tuple[float, float]
    reach: float
    """Where detection falls to `REACH_DETECTION` without shadowing, or 0 if it never does."""


class SpaceTrace(_Stored):
    """Positions are in metres."""

    area: tuple[float, float]
    radios: dict[str, tuple[float, float]]
    client: tuple[float, float] | None = None
    """Its position matters only if it senses."""
    transmitters: list[TransmitterTrace]
    senses: list[tuple[str, str, float]]
    """Each user, with each channel that it senses and its probability of detection there."""


class ChannelUse(NamedTuple):
    """One network on one channel. Together, these are the slots in which it transmitted."""

    through: list[float]
    collided: list[float]
    clashed: list[float]


class Handoff(NamedTuple):
    time_s: float
    left: str
    taken: str


class SelectionSpan(NamedTuple):
    start_s: float
    end_s: float
    trigger: str
    status: str
    selected: tuple[str, ...]


class NetworkUse(_Stored):
    channels: dict[str, ChannelUse] = {}
    """Those of `UseTrace.busy` on which it transmitted."""
    handoff_counts: list[int] = []
    """By bin."""
    handoffs: list[Handoff] = []
    """It is empty if there were too many to keep."""
    selection_count: int
    selections: list[SelectionSpan]
    """All of them, or some that are spread evenly."""


class UseTrace(_Stored):
    """An operation. A list of numbers has the fraction of the slots in each bin of time."""

    edges_s: list[float]
    throughput: list[float]
    """Like `collisions`, `clashes` and the references, the mean over the `running` networks."""
    collisions: list[float]
    oracle_throughput: list[float]
    """Like `random_throughput`, it is empty with frames."""
    random_throughput: list[float]
    clashes: list[float] = []
    hopping_throughput: list[float] = []
    busy: dict[str, list[float]] = {}
    """The primary user's activity on all channels, or else on those that were used most."""
    network_count: int = 1
    running: list[float] | None = None
    """If there are several networks, how many have started, as a mean over each bin."""
    networks: list[NetworkUse]
    """All of them, or else the first few."""

    @model_validator(mode="before")
    @classmethod
    def _from_older_formats(cls, stored: dict[str, Any]) -> dict[str, Any]:
        """Formats 1 and 2 kept only what each selection chose, and when."""
        if "switches" not in stored:
            return stored
        pairs = zip(stored["switches"], stored.get("backups") or repeat([]), strict=False)
        spans = [(at, at, "schedule", "ok", (name, *backups)) for (at, name), backups in pairs]
        return stored | {"networks": [{"selection_count": len(spans), "selections": spans}]}


class Aggregators(NamedTuple):
    total: int
    needed: int
    up: list[tuple[float, int]]
    """Each time at which the number that were up changed, with the new number."""


class Trace(_Stored):
    """Times are simulated seconds. With `use`, the other fields describe the first selection."""

    protocol: str
    run: int
    status: str
    reason: str
    chosen: str | None
    best: str | None
    duration_s: float
    rounds: int
    """How many rounds were begun."""
    binary: bool
    channel_count: int
    channels: list[ChannelTrace]
    """All of them, or else the best and those that stayed longest."""
    outages: list[OutageInterval]
    aggregators: Aggregators | None
    traffic: TrafficTrace | None
    round: RoundTrace | None
    layout: MapTrace | None
    """None without a network, and for one too large to draw."""
    use: UseTrace | None
    backups: list[str] = []
    """The channels that were selected besides `chosen`."""
    space: SpaceTrace | None = None
    """None without `space`, and for one too large to draw."""

    @property
    def selected(self) -> list[str]:
        return [] if self.chosen is None else [self.chosen, *self.backups]

    def to_bytes(self) -> bytes:
        return zlib.compress(self.model_dump_json().encode())

    @classmethod
    def from_bytes(cls, stored: bytes) -> Trace:
        try:
            return cls.model_validate_json(zlib.decompress(stored))
        except (zlib.error, ValidationError) as error:
            raise InputError("a stored trace is damaged; run again with --force") from error

    def __repr__(self) -> str:
        return f"<Trace of run {self.run} of {self.protocol!r}: {self.status}>"
