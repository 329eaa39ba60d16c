"""What every network does: hold the nodes, take them down and up, and time the retries."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from specsim.core.streams import Streams
from specsim.network.capture import PacketCapture
from specsim.network.message import Body, Message
from specsim.network.node import Node
from specsim.network.timers import Clock

_SHORTEST_TIMEOUT = 1e-3
_RETRIES_WITHIN_PATIENCE = 30
_LONGEST_BACKOFF = 60.0
# That doubles after so many attempts, or a vast `patience` would take a vast number of them.
_ATTEMPTS_AT_ONE_BACKOFF = 100
_MOST_DOUBLINGS = 1000


@dataclass(frozen=True)
class NetworkContext:
    """What a topology needs to build the network of one selection."""

    clock: Clock
    nodes: Sequence[str]
    streams: Streams
    patience: float
    capture: PacketCapture | None = None


class Network(ABC):
    """Acknowledged delivery between named nodes. A subclass says how a message travels."""

    def __init__(self, wiring: NetworkContext, header: int) -> None:
        self.clock = wiring.clock
        self.capture = wiring.capture
        self.header = header
        """Bytes added to every body. An acknowledgement is a bare header."""
        self.nodes = {name: Node(name, self) for name in wiring.nodes}
        self.progress_at = self.clock.now
        """The last progress that no node accounts for. It may lie ahead."""
        self.watchers: list[Callable[[str, bool], None]] = []
        """Each is told the name of what went down (False) or came back (True)."""
        self._outages: Counter[str] = Counter()
        self._longest_wait = wiring.patience / _RETRIES_WITHIN_PATIENCE

    @abstractmethod
    def transmit(self, source: Node, targets: Sequence[str], bodies: Sequence[Body]) -> None:
        """Send bodies of one size, and again until each is acknowledged or given up."""

    @abstractmethod
    def give_up(self, node: Node) -> None:
        """The node is leaving its epoch: what it has queued is not sent."""

    @abstractmethod
    def went_down(self, node: Node) -> None: ...

    @abstractmethod
    def came_back(self, node: Node, down_since: float) -> None: ...

    def timeout(self, round_trip: float, attempt: int) -> float:
        """How long to wait for an acknowledgement, from when the attempt left its sender."""
        first = max(2 * round_trip, _SHORTEST_TIMEOUT)
        doubled = first * 2.0 ** min(attempt, _MOST_DOUBLINGS)
        cap = _LONGEST_BACKOFF * 2.0 ** min(attempt // _ATTEMPTS_AT_ONE_BACKOFF, _MOST_DOUBLINGS)
        return max(first, min(doubled, cap, self._longest_wait))

    def take_down(self, name: str) -> None:
        """Outages may overlap: the node is back when each has had its `bring_up`."""
        node = self.nodes[name]
        self._outages[name] += 1
        if node.up:
            node.pause()
            self.went_down(node)
            self.announce(name, up=False)

    def bring_up(self, name: str) -> None:
        node = self.nodes[name]
        self._outages[name] = max(0, self._outages[name] - 1)
        if not node.up and not self._outages[name]:
            down_since = node.changed_at
            node.resume()
            self.came_back(node, down_since)
            self.announce(name, up=True)

    def announce(self, name: str, up: bool) -> None:
        for watcher in self.watchers:
            watcher(name, up)

    def busy_until(self) -> float:
        """The last moment, past or planned, of a first delivery or of work towards one."""
        return max(
            self.progress_at,
            *(max(n.heard_at, n.occupied_until, n.transmitting_until) for n in self.nodes.values()),
        )

    def cut_off(self) -> list[str]:
        """The nodes that are up, but lack a path to or from a node that they must talk to."""
        return []

    def stop(self) -> None:
        """Nothing more is sent or delivered."""
        for node in self.nodes.values():
            self.give_up(node)
        if self.capture:
            self.capture.close()

    def _count(self, message: Message, times: int) -> None:
        """Add an attempt to its sender's totals, or with -1 take it off again."""
        source = message.source
        source.bytes += times * message.size
        if message.attempt:
            source.retransmissions += times
        else:
            source.messages += times
