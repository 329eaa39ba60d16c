"""A deployed node, which serves one selection after another, and the client, which starts them.

The client numbers each selection, and polls every node while it lasts. A node writes a number down
before it takes part, and joins only higher ones. So no nonce comes twice under one key, and a node
that has lost its sums in a restart stays out until the next selection.
"""

import asyncio
import os
import socket
import time
from collections.abc import Callable, Collection, Coroutine
from functools import partial
from typing import Any

from specsim.core.errors import InputError, listing
from specsim.network.names import CLIENT
from specsim.protocols.context import DecisionListener
from specsim.simulation.watchdog import Watchdog
from specsim.testbed.deployment import NodeFile
from specsim.testbed.peers import Reply, log
from specsim.testbed.readings import Receiver
from specsim.testbed.station import Part, Station, WireNetwork, poll_interval
from specsim.testbed.wire import Frame, Signal

LATEST = "latest-selection"
_POLLS_MISSED = 5


class SelectionError(OSError):
    """A selection that failed. The message says why."""


def _ignore(*_: object) -> None:
    pass


class DeployedNode(Station):
    def __init__(self, node: NodeFile, part: Part, receiver: Receiver | None = None) -> None:
        noted = part.folder / LATEST
        try:
            super().__init__(part, int(noted.read_text()) if noted.exists() else 0)
        except ValueError:
            raise InputError(f"{noted} is damaged, so nonces could repeat; deploy again") from None
        self.node, self._receiver, self._reported = node, receiver, 0.0

    async def serve(self, work: Callable[[], Coroutine[Any, Any, None]] | None = None) -> None:
        """Until the work is done, or for ever."""
        loop, (host, port) = asyncio.get_running_loop(), self.node.address
        self._crashed: asyncio.Future[None] = loop.create_future()
        loop.set_exception_handler(self._crash)
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            listening = socket.create_server((host, port), family=family)
        except OSError as error:
            cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error
            raise OSError(f"{self.part.name} cannot listen on {host}:{port}: {cause}") from None
        log.info("%s listens on %s:%d", self.part.name, host, port)
        if self._receiver:
            self._receiver.start()
        jobs = [self.peers.serve(listening), *([work()] if work else [])]
        waiting = [self._crashed, *map(asyncio.create_task, jobs)]
        done, _ = await asyncio.wait(waiting, return_when=asyncio.FIRST_COMPLETED)
        self._crashed.cancel()
        done.pop().result()

    def _crash(self, _: object, context: dict[str, Any]) -> None:
        """Bad readings and a full disk end the node. Any other error may be a peer's doing."""
        error = context.get("exception")
        if isinstance(error, InputError | OSError) and not self._crashed.done():
            self._crashed.set_exception(error)
        elif error:
            log.warning("%s", repr(error))

    async def take(self, peer: str, frame: Frame, reply: Reply) -> None:
        if frame.signal != Signal.POLL:
            await super().take(peer, frame, reply)
        elif peer != CLIENT:
            log.warning("refused a frame from %s: only the client starts a selection", peer)
        else:
            if frame.selection > self.latest:
                self.join(
                    frame.selection, DecisionListener(*[_ignore] * len(DecisionListener._fields))
                )
            reply(self._answer(frame.selection))

    def join(self, selection: int, listener: DecisionListener) -> WireNetwork:
        noted = self.part.folder / LATEST
        with open(
            draft := noted.with_suffix(".new"), "w", opener=partial(os.open, mode=0o600)
        ) as file:
            file.write(str(selection))
            file.flush()
            os.fsync(file.fileno())
        draft.replace(noted)
        if os.name == "posix":  # the new name must outlast a power cut too
            os.fsync(folder := os.open(noted.parent, os.O_RDONLY))
            os.close(folder)
        network = WireNetwork(self.part, self.peers, selection)
        radio = self._receiver.radio(network) if self._receiver else None
        self.begin(network, network.make_role(radio, listener))
        return network

    def _answer(self, selection: int) -> Frame:
        if not (self.network and self.network.selection == selection):
            return Frame(Signal.OUT, selection)
        before, self._reported = self._reported, self.network.busy_until()
        sensing = self._receiver and self._receiver.is_sensing
        signal = Signal.SENSING if sensing else Signal.IDLE
        return Frame(signal, selection, serial=self._reported > before)


class DeployedClient(DeployedNode):
    async def select(self) -> list[str]:
        """The chosen channels, best first. What was left out on the way goes to the log."""
        ended: asyncio.Future[Collection[int] | str] = asyncio.get_running_loop().create_future()
        plan, names, rounds = self.part.plan, self.node.channels, list[None]()
        self._answers: dict[str, tuple[int, float]] = {}

        def end(result: Collection[int] | str) -> None:
            if not ended.done():
                ended.set_result(result)

        def warn(text: str, nodes: Collection[str]) -> None:
            if nodes := list(nodes):
                log.warning("%s: %s", text, listing(nodes))

        def stall(_: object, reason: str) -> None:
            signals = {name: signal for name, (signal, _) in self._answers.items()}
            for signal, state in _STALLS.items():
                if found := listing(name for name in network.nodes if signals.get(name) == signal):
                    reason += f"; {state}: {found}"
            end(reason)

        roster = set(range(plan.channels))

        def drop(channels: Collection[int]) -> None:
            warn("dropped for silence", [names[it] for it in sorted(roster.intersection(channels))])
            roster.difference_update(channels)

        def note_verdicts(verdicts: Collection[int], _: object, *accepted: Collection[int]) -> None:
            drop(roster.difference(verdicts))
            roster.difference_update(*accepted)

        listener = DecisionListener(
            round_started=lambda: rounds.append(None),
            round_ended=lambda rejected, dropped, accepted=(): drop(dropped),
            leave_out=partial(warn, "went on without"),
            accuse=partial(warn, "sent wrong shares"),
            choose=lambda *channels: end(channels or "the protocol rejected every channel"),
            fail=end,
            note_pad=_ignore,
            note_verdicts=note_verdicts,
        )
        # The clock keeps the numbers rising even if this folder is put back from a copy.
        network = self.join(max(self.latest + 1, time.time_ns()), listener)
        Watchdog(network, self.part.protocol, plan.patience, stall, lambda: True)
        self._poll(network)
        result = await ended
        network.clock.stop()
        network.stop()
        if isinstance(result, str):
            raise SelectionError(f"the selection failed in round {len(rounds) or 1}: {result}")
        return [names[channel] for channel in result]

    def _poll(self, network: WireNetwork) -> None:
        interval = poll_interval(network.part.plan.patience)
        for peer in self.part.targets:
            self.peers.write(peer, Frame(Signal.POLL, network.selection))
            signal, when = self._answers.get(peer, (Signal.OUT, 0.0))
            recent = network.clock.now - when < _POLLS_MISSED * interval
            network.nodes[peer].up = (
                recent and signal != Signal.OUT and peer in self.peers.connected
            )
        network.clock.after(interval, partial(self._poll, network))

    def connected(self, peer: str) -> None:
        """The poll goes first, since a node reads nothing of a selection that it has not joined."""
        if self.network:
            self.peers.write(peer, Frame(Signal.POLL, self.network.selection))
        super().connected(peer)

    async def take(self, peer: str, frame: Frame, reply: Reply) -> None:
        network = self.network
        if frame.signal < Signal.IDLE:
            await super().take(peer, frame, reply)
        elif network and frame.selection == network.selection:
            now = network.clock.now
            self._answers[peer] = frame.signal, now
            if frame.serial:  # it came at some time since the poll before
                earliest = now - poll_interval(network.part.plan.patience)
                network.progress_at = max(network.progress_at, earliest)


_STALLS = {
    Signal.SENSING: "waiting for readings",
    Signal.OUT: "restarted meanwhile, or has served a later selection",
}
