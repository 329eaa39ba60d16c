"""A node, through which a role sends, waits and computes, and the messages between nodes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from math import inf
from typing import Any, Protocol

from specsim.network.timers import Clock, Timer, ignore

MOST_INTERRUPTIONS = 1000
"""A node that is never up for long enough to send a message must not keep a run alive."""


class Body(Protocol):
    """A payload. The network looks at nothing but its size in bytes."""

    @property
    def size(self) -> int: ...


@dataclass(slots=True, eq=False)
class Message:
    """A body on its way, through all its attempts. `size` includes the header."""

    source: Node
    target: Node
    body: Any
    size: int
    epoch: int
    attempt: int = 0
    delivered: bool = False
    left_at: float = inf
    acknowledged_at: float = inf


class NodeNetwork(Protocol):
    """What a node needs of its network."""

    clock: Clock
    progress_at: float

    def transmit(self, source: Node, targets: Sequence[str], bodies: Sequence[Body]) -> None: ...

    def give_up(self, node: Node) -> None: ...

    def held_until(self) -> float: ...


class Node:
    """A node that is down keeps its state: its timers and its work pause, and then go on.

    Every message carries its sender's *epoch*. A node that hears of a later epoch gives up its
    own messages and timers, and a message of an earlier epoch is acknowledged and ignored.
    """

    def __init__(self, name: str, network: NodeNetwork) -> None:
        self.name = name
        self.up = True
        self.epoch = 0
        self.on_message: Callable[[str, Any], None] = ignore
        self.on_epoch: Callable[[], None] = ignore
        self.tamper: Callable[[str, Any], Body] | None = None
        """Rewrites what the node sends to a target, if it is faulty."""

        self.messages = 0
        self.retransmissions = 0
        self.bytes = 0

        self.heard_at = self.changed_at = network.clock.now
        """When it last got something new, and when it last went down or came back."""
        self.computing_until = self.occupied_until = self.transmitting_until = -inf
        """`occupied` is sensing or computing; `transmitting` counts first attempts only."""
        self._interruptions = self._messages_by_then = 0
        """How often outages have cut its sending short since it last finished a new message."""

        # These lead to other nodes, so a role must not reach them.
        self._network = network
        self._clock = network.clock
        self._timers: list[Timer] = []
        self._room_for_timers = 64
        """Beyond this many timers, those that have expired are cleared out."""
        self._paused: list[tuple[float, Callable[[], object]]] = []
        self._work_left = (0.0, 0.0)

    @property
    def hopeless(self) -> bool:
        """Whether its sending has been cut short so often that it is no longer progress."""
        return self._interruptions > MOST_INTERRUPTIONS

    def count_outage(self, was_sending: bool) -> None:
        """What had not left has been withdrawn, so `messages` counts only those that have."""
        if self.messages > self._messages_by_then:
            self._interruptions, self._messages_by_then = 0, self.messages
        self._interruptions += was_sending

    def send(self, target: str, body: Body) -> None:
        """Deliver reliably, once the computation that is under way has ended."""
        self.send_alike((target,), (body,))

    def send_alike(self, targets: Sequence[str], bodies: Sequence[Body]) -> None:
        """Send each target its own body. The bodies must all be of one size."""
        if self.tamper is not None:  # which may change a size
            for target, body in zip(targets, map(self.tamper, targets, bodies), strict=True):
                self.when_computed(partial(self._network.transmit, self, (target,), (body,)))
        elif self.computing_until == -inf:
            self._network.transmit(self, targets, bodies)
        else:
            self.when_computed(partial(self._network.transmit, self, targets, bodies))

    def after(self, delay: float, then: Callable[[], object]) -> None:
        """Wait for `delay` seconds of being up."""
        if self.up:
            self._set_timer(self._clock.env.now + delay, then)
        else:
            self._paused.append((delay, then))

    def occupy(self, seconds: float, then: Callable[[], None]) -> None:
        """Wait, in a way that counts as progress. The node is up."""
        self.occupied_until = until = self._clock.env.now + seconds
        self._set_timer(until, then)

    def when_quiet(self, seconds: float, then: Callable[[], None]) -> None:
        """Wait until nothing new has arrived, and no duty cycle has held it back, for `seconds`."""
        since = self.heard_at

        def check() -> None:
            nonlocal since
            latest = max(self.heard_at, self._network.held_until())
            if latest <= since:
                then()
            else:
                since = latest
                self.after(max(0.0, max(since, self.changed_at) + seconds - self._clock.now), check)

        self.after(seconds, check)

    def compute(self, seconds: float) -> None:
        """Keep the processor busy. What is sent next waits for it."""
        self.computing_until = max(self.computing_until, self._clock.now) + seconds
        self.occupied_until = max(self.occupied_until, self.computing_until)

    def when_computed(self, then: Callable[[], None]) -> None:
        if self.computing_until > self._clock.now:
            self._set_timer(self.computing_until, then)
        else:
            then()

    def begin_epoch(self, epoch: int) -> None:
        self._network.give_up(self)
        self.epoch, self._interruptions = epoch, 0
        if self._timers:
            for timer in self._timers:
                timer.callback = None
            self._timers = []
            self.occupied_until = self.computing_until
        self.on_epoch()

    def accept(self, message: Message, now: float) -> None:
        """Take a message that the network has brought."""
        if message.delivered:
            return
        message.delivered = True
        if message.epoch != self.epoch:
            if message.epoch < self.epoch:
                self._network.progress_at = now
                return
            self.begin_epoch(message.epoch)
        self.heard_at = now
        self.on_message(message.source.name, message.body)

    def pause(self) -> None:
        now = self._clock.now
        self.up, self.changed_at = False, now
        self._paused = [
            (timer.when - now, timer.callback) for timer in self._timers if timer.callback
        ]
        for timer in self._timers:
            timer.cancel()
        self._timers = []
        self._work_left = (self.computing_until - now, self.occupied_until - now)
        self.occupied_until = min(self.occupied_until, now)

    def resume(self) -> None:
        now = self._clock.now
        self.up, self.changed_at = True, now
        computing, occupied = self._work_left
        if computing > 0:
            self.computing_until = now + computing
        if occupied > 0:
            self.occupied_until = now + occupied
        for delay, then in self._paused:
            self.after(delay, then)
        self._paused = []

    def _set_timer(self, when: float, then: Callable[[], object]) -> None:
        if len(self._timers) > self._room_for_timers:
            self._timers = [timer for timer in self._timers if timer.callback]
            self._room_for_timers = 2 * len(self._timers) + 64
        self._timers.append(self._clock.at(when, then))
