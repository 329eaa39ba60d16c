"""One node in one process. Its role gets the simulator's own `Node`, on a real clock and wire."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any, cast

from specsim.bandits.totals import permutations
from specsim.core.streams import RoundTable
from specsim.network.delivery.base import Network, NetworkContext
from specsim.network.names import role_of
from specsim.network.node import Body, Message, Node
from specsim.network.timers import Clock, Timer
from specsim.protocols.base import Protocol
from specsim.protocols.context import Context, DecisionListener, Keys, Plan, Radio
from specsim.protocols.roles import Role
from specsim.testbed.keys import SecretStreams
from specsim.testbed.peers import Address, Peers, Reply, log
from specsim.testbed.routes import Routes
from specsim.testbed.wire import Frame, Signal, WireError, decode, encode, payload_size, type_name


def poll_interval(patience: float) -> float:
    """How often whoever watches for a stall asks the nodes for their progress."""
    return min(patience / 10, 1.0)


class WallClock(Clock):
    """Timers of asyncio. It stands in for its own `env`, of which a node reads only `now`."""

    def __init__(self) -> None:
        super().__init__(cast(Any, self))

    @property
    def now(self) -> float:
        return time.monotonic()

    def at(self, when: float, callback: Callable[[], object]) -> Timer:
        timer = Timer(when, callback)
        asyncio.get_running_loop().call_later(when - self.now, self._expire, timer)
        return timer

    def _expire(self, timer: Timer) -> None:
        callback, timer.callback = timer.callback, None
        if callback and not self._stopped:
            callback()


@dataclass(frozen=True)
class Part:
    """All that one node is given. The `folder` has its certificates."""

    name: str
    plan: Plan
    protocol: Protocol
    routes: Routes
    keys: Keys
    targets: Mapping[str, Address]
    folder: Path


class WireNetwork(Network):
    """One selection as one node sees it. The other `nodes` only stand for its peers.

    TCP repeats what is lost, so a message is sent again only over a new connection.
    """

    def __init__(self, part: Part, peers: Peers, selection: int, header: int = 0) -> None:
        self.streams, names = SecretStreams(selection=selection), part.protocol.nodes(part.plan)
        super().__init__(
            NetworkContext(WallClock(), names, self.streams, part.plan.patience), header
        )
        self.part, self.selection, self.node = part, selection, self.nodes[part.name]
        self.unacknowledged: dict[int, Message] = {}
        self._peers, self._serials = peers, count()
        self._heard: dict[tuple[int, str], dict[int, Any]] = defaultdict(dict)
        """What each peer has sent in an epoch, by serial number."""

    def make_role(
        self, radio: Radio | None, listener: DecisionListener, tie_orders: RoundTable | None = None
    ) -> Role:
        name, plan = self.part.name, self.part.plan
        ties = tie_orders or permutations(self.streams, "ties", plan.bounds.rounds, plan.channels)
        own = {name: self.node}, {name: radio} if radio else {}
        context = Context(plan, *own, listener, ties, self.streams, lambda role: {}, self.part.keys)
        return self.part.protocol.role(context, name)

    def start(self, role: Role) -> None:
        self.clock.at(self.clock.origin, lambda: self.node.after(0, role.start))

    def transmit(self, source: Node, targets: Sequence[str], bodies: Sequence[Body]) -> None:
        for name, body in zip(targets, bodies, strict=True):
            if name != source.name and name not in self.part.targets:
                raise WireError(
                    f"{source.name} sends to {name}; add that to the protocol's `routes`"
                )
            serial, content = next(self._serials), encode(body)
            frame = Frame(Signal.MESSAGE, self.selection, source.epoch, serial, content)
            size = payload_size(content) + self.header
            message = Message(source, self.nodes[name], frame, size, source.epoch)
            self.unacknowledged[serial] = message
            self._attempt(message)

    def give_up(self, node: Node) -> None:
        self.unacknowledged.clear()
        for stale in [key for key in self._heard if key[0] < node.epoch]:
            del self._heard[stale]

    def send_again(self, peer: str) -> None:
        for message in list(self.unacknowledged.values()):
            if message.target.name == peer:
                self._retry(message)

    def take(self, peer: str, frame: Frame, reply: Reply) -> None:
        """A message or an acknowledgement of this selection, from the peer that TLS has named."""
        if frame.signal == Signal.ACKNOWLEDGEMENT:
            if (sent := self.unacknowledged.get(frame.serial)) and sent.target.name == peer:
                del self.unacknowledged[frame.serial]
        elif frame.signal == Signal.MESSAGE:
            reply(Frame(Signal.ACKNOWLEDGEMENT, *frame[1:4]))
            self.node.bytes += self.header
            if frame.epoch >= self.node.epoch:
                self._accept(peer, frame)

    def _accept(self, peer: str, frame: Frame) -> None:
        part, earlier = self.part, self._heard.get((frame.epoch, peer), {})
        if frame.serial in earlier:
            return
        try:
            body = decode(frame.content)
            if (role_of(peer), role_of(part.name), type_name(type(body))) not in part.routes:
                raise WireError(f"its role may not send a {type(body).__name__} to this one")
            if objection := part.protocol.objection(part.plan, peer, body, earlier.values()):
                raise WireError(objection)
        except WireError as error:
            self._refuse(peer, error)
            return
        self._heard[frame.epoch, peer][frame.serial] = body
        try:
            self.node.accept(
                Message(self.nodes[peer], self.node, body, 0, frame.epoch), self.clock.now
            )
        except Exception as error:  # fields that are well formed can still make no sense
            self._refuse(peer, error)

    def _refuse(self, peer: str, error: Exception) -> None:
        cause = error if isinstance(error, WireError) else f"it raised {error!r}"
        log.warning("refused a message from %s: %s", peer, cause)

    def _attempt(self, message: Message) -> None:
        self._count(message, 1)
        self._write(message)

    def _write(self, message: Message) -> None:
        if message.target is self.node:
            self.unacknowledged.pop(message.body.serial, None)
            self.clock.after(0, lambda: self.take(self.node.name, message.body, lambda _: None))
        else:
            self._peers.write(message.target.name, message.body)

    def _retry(self, message: Message) -> None:
        message.attempt += 1
        self._attempt(message)
