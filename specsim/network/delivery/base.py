"""What the delivery paths have in common: nodes, outages, counts and acknowledgements."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, lru_cache, partial
from math import inf
from typing import Generic, TypeVar

from specsim.core.streams import Streams
from specsim.network.airtime import Airtime, Allowance
from specsim.network.capture import Fate, PacketCapture, Transmission
from specsim.network.chart import Chart, Pair, Position
from specsim.network.delivery.retry import retry_timeout
from specsim.network.node import Body, Message, Node
from specsim.network.timers import BareEvent, Clock, agenda, ignore

_MAX_PEERS_TRIED = 64
_timeout = lru_cache(retry_timeout)  # a lossy link asks for the same few again and again

Barrier = tuple[frozenset[str], bool]
"""The nodes inside a partition, and whether messages can still come in."""


@dataclass(frozen=True)
class NetworkContext:
    """What a topology needs to build the network of one selection."""

    clock: Clock
    nodes: Sequence[str]
    streams: Streams
    patience: float
    capture: PacketCapture | None = None
    airtime: Airtime | None = None
    allowances: dict[str, Allowance] = field(default_factory=dict)
    """What each site has used of its duty cycle. It carries over to the next selection."""
    moved: Mapping[str, Position] = field(default_factory=dict)
    """Where the radios that walk now stand."""
    steady: bool = False
    """A promise that no node, site or link will go down, and that there will be no partition."""


class Network(ABC):
    """Acknowledged delivery between named nodes. A subclass says how a message travels."""

    chart: Chart | None = None
    """The sites and links, if the network can switch them off."""

    def __init__(self, context: NetworkContext, header: int) -> None:
        self.clock = context.clock
        self.capture = context.capture
        self.airtime = context.airtime
        self.header = header
        """Bytes added to every body. An acknowledgement is a bare header."""
        self.nodes = {name: Node(name, self) for name in context.nodes}
        self.outboxes: Mapping[Node, Collection[Message]] = {it: {} for it in self.nodes.values()}
        """The messages that each node has sent in its present epoch, in order."""
        self.progress_at = self.clock.now
        """The last progress that no node accounts for. It may lie ahead."""
        self.watchers: list[Callable[[str, bool], None]] = []
        """Each is called with the name of what went down (False) or came back (True)."""
        self.barriers: list[Barrier] = []
        """The partitions that are in force."""
        self._outages: Counter[str] = Counter()
        self._stopped = False
        self._env = context.clock.env
        self._patience = context.patience

    @abstractmethod
    def transmit(self, source: Node, targets: Sequence[str], bodies: Sequence[Body]) -> None:
        """Send bodies of one size, and again until each is acknowledged or given up."""

    @abstractmethod
    def give_up(self, node: Node) -> None:
        """The node is leaving its epoch: forget its messages, and withdraw those that can be."""

    def went_down(self, node: Node) -> None:  # noqa: B027
        """Hold back what the node has queued, if the network can."""

    def came_back(self, node: Node, down_since: float) -> None:  # noqa: B027
        """Send what was held back."""

    @abstractmethod
    def _retry(self, message: Message) -> None:
        """Send the next attempt of a message whose timeout has expired."""

    def switch(self, parts: Iterable[str | Pair], up: bool) -> None:
        """Take sites and links of `chart` down, or bring them back."""
        raise NotImplementedError("this network has no chart")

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
        nodes = self.nodes.values()
        return max(
            self.progress_at,
            *(max(node.heard_at, node.occupied_until) for node in nodes),
            *(node.transmitting_until for node in nodes if not node.hopeless),
        )

    def held_until(self) -> float:
        """The last moment, past or planned, at which a duty cycle holds back an awaited message."""
        return -inf

    def reaches(self, source: str, target: str) -> bool:
        """Whether there is a path just now."""
        return not self._barred(source, target)

    def cut_off(self) -> list[str]:
        """Of the two ends of a message that has no way to go, the one that reaches fewer nodes."""
        peers = list(self.nodes)[:: len(self.nodes) // _MAX_PEERS_TRIED + 1]

        @cache
        def reachable(node: str) -> int:
            return sum(self.reaches(node, peer) + self.reaches(peer, node) for peer in peers)

        waiting = {
            (node.name, message.target.name)
            for node, outbox in self.outboxes.items()
            for message in outbox
            if node.up and message.target.up and not message.delivered
        }
        isolated: set[str] = set()
        for ends in waiting:
            if not self.reaches(*ends):
                least = min(map(reachable, ends))
                isolated.update(end for end in ends if reachable(end) == least)
        return [name for name in self.nodes if name in isolated]

    def stop(self) -> None:
        """Nothing more is sent or delivered."""
        self._stopped = True
        for node in self.nodes.values():
            self.give_up(node)
        if self.capture:
            self.capture.close()

    def _after_loss(
        self, message: Message, round_trip: float, stretch: float = 1.0, not_before: float = -inf
    ) -> None:
        """Retry an attempt that is known to be lost, unless its sender has given it up."""
        if message.epoch == message.source.epoch:
            timeout = _timeout(round_trip, message.attempt, self._patience)
            due = max(message.left_at, not_before) + stretch * timeout
            message.source.after(max(0.0, due - self._env.now), partial(self._retry, message))

    def _count(self, message: Message, times: int) -> None:
        """Add so many attempts like this one to its sender's totals, or with -1 take it off."""
        source = message.source
        source.bytes += times * message.size
        if message.attempt:
            source.retransmissions += times
        else:
            source.messages += times

    def _refusal(self, sender: Node, receiver: Node) -> Fate | None:
        """Why a packet that has come all the way is not received, if it is not."""
        if self.barriers and self._barred(sender.name, receiver.name):
            return "lost"
        return None if receiver.up else "receiver down"

    def _barred(self, source: str, target: str) -> bool:
        return any(
            (source in inside) != (target in inside) and (source in inside or not one_way)
            for inside, one_way in self.barriers
        )


class QueuedPacket(Message, BareEvent):
    """One attempt. Its network fills it in, since calling a constructor would slow a whole run."""

    __slots__ = ("_ok", "callbacks", "due", "record")  # SimPy reads `_ok` quicker from a slot

    due: float
    """When its next step comes."""
    record: Transmission | None


Packet = TypeVar("Packet", bound=QueuedPacket)
blank = object.__new__


class QueuedNetwork(Network, Generic[Packet]):
    """It knows its own queues, so what has not left a sender can be taken back.

    Each attempt is a message of its own, and also the SimPy event of its next step. A retry timer
    is set only when a packet is lost. That models a sender whose timeout has adapted to the queues:
    one that never expires while the message or its acknowledgement is still under way.
    """

    outboxes: Mapping[Node, dict[Message, Packet]]
    """Each attempt is its own key."""

    def __init__(self, context: NetworkContext, header: int) -> None:
        super().__init__(context, header)
        self._events, self._serials = agenda(self._env)
        self._held: dict[Node, Sequence[Message]] = {}
        """For each node that is down, what it had not sent."""
        self._steps: list[list[Callable[[Packet], None]]] = []

    @abstractmethod
    def transmit(
        self,
        source: Node,
        targets: Sequence[str],
        bodies: Sequence[Body],
        attempt: int = 0,
        delivered: bool = False,
    ) -> None:
        """A later `attempt` is of one body, which may have been `delivered` already."""

    @abstractmethod
    def _is_sending(self, node: Node) -> bool:
        """Whether it has attempts that have not left, other than those that wait out a silence."""

    @abstractmethod
    def _withdraw(self, node: Node) -> Sequence[Packet]:
        """Take the attempts that have not left the node out of its outbox and its queues."""

    def give_up(self, node: Node) -> None:
        self._take_back(node)
        self.outboxes[node].clear()

    def _take_back(self, node: Node) -> Sequence[Message]:
        unsent = self._withdraw(node)
        for packet in unsent:
            packet.callbacks = [ignore]
            self._count(packet, -1)
            if self.capture:
                self.capture.forget(packet.record)
        return unsent

    def went_down(self, node: Node) -> None:
        was_sending = self._is_sending(node)
        self._held[node] = self._take_back(node)
        node.count_outage(was_sending)

    def came_back(self, node: Node, down_since: float) -> None:
        for message in self._held.pop(node):
            self._send_again(message, message.attempt)

    def stop(self) -> None:
        super().stop()
        for callbacks in self._steps:
            callbacks[0] = ignore

    def _step(self, callback: Callable[[Packet], None]) -> list[Callable[[Packet], None]]:
        """The `callbacks` of all packets at one step, through which `stop` silences them."""
        self._steps.append([callback])
        return self._steps[-1]

    def _retry(self, message: Message) -> None:
        del self.outboxes[message.source][message]
        self._send_again(message, message.attempt + 1)

    def _send_again(self, earlier: Message, attempt: int) -> None:
        targets, bodies = (earlier.target.name,), (earlier.body,)
        self.transmit(earlier.source, targets, bodies, attempt, earlier.delivered)
