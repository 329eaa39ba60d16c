"""A deployed node, which serves one selection after another, and the client, which starts them.

The client numbers each selection, and polls every node while it lasts. A node writes a number down
before it takes part, and joins only higher ones. So no nonce comes twice under one key, and a node
that has lost its sums in a restart stays out until the next selection.
"""

import asyncio
import os
import socket
import time
from collections.abc import Collection, Coroutine, Iterable
from functools import partial
from pathlib import Path
from typing import Any

from specsim.core.errors import InputError, listing
from specsim.network.names import CLIENT
from specsim.protocols.context import DecisionListener
from specsim.protocols.roles import Conductor, Role
from specsim.simulation.watchdog import Watchdog
from specsim.testbed.deployment import NodeFile
from specsim.testbed.peers import Peers, Reply, log
from specsim.testbed.readings import Receiver
from specsim.testbed.station import Part, WireNetwork, poll_interval
from specsim.testbed.wire import Frame, Signal

LATEST = "latest-selection"
_ANY_EPOCH = 2**32 - 1
_POLLS_MISSED = 5
_STALLS = {
    Signal.SENSING: "waiting for readings",
    Signal.OUT: "restarted meanwhile, or has served a later selection",
}


def _ignore(*_: object) -> None:
    pass


_DEAF = DecisionListener(*[_ignore] * len(DecisionListener._fields))


class DeployedNode:
    def __init__(self, node: NodeFile, part: Part, receiver: Receiver | None = None) -> None:
        noted = part.folder / LATEST
        try:
            self.latest, self.epoch = int(noted.read_text()) if noted.exists() else 0, _ANY_EPOCH
            """The latest selection, and the latest of its epochs in which a peer may send."""
        except ValueError:
            raise InputError(f"{noted} is damaged, so nonces could repeat; deploy again") from None
        self.node, self.part, self._receiver, self._reported = node, part, receiver, 0.0
        self.network: WireNetwork | None = None
        self.peers = Peers(part.folder, part.targets, self.take, self.connected)
        self._advanced, self._errors = asyncio.Event(), asyncio.Queue[Exception]()

    async def serve(self, *work: Coroutine[Any, Any, None]) -> None:
        """Until the work is done or an error stops it, which may be never."""
        tasks = list(map(asyncio.ensure_future, [self._listen(), self._errors.get(), *work]))
        await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        if error := next(task for task in tasks if task.done()).result():
            raise error

    async def _listen(self) -> None:
        host, port = self.node.address
        try:
            family = socket.AF_INET6 if ":" in host else socket.AF_INET
            listening = socket.create_server((host, port), family=family)
        except OSError as error:
            raise OSError(f"{self.part.name} cannot listen: {error.strerror}") from None
        log.info("%s listens on %s:%d", self.part.name, host, port)
        if self._receiver:
            self._receiver.start(self._errors.put_nowait)
        await self.peers.serve(listening)

    def connected(self, peer: str) -> None:
        if self.network:
            self.network.send_again(peer)

    async def take(self, peer: str, frame: Frame, reply: Reply) -> None:
        """A peer that is ahead waits for this node. So none can push it on by a false number."""
        if frame.signal != Signal.POLL:
            while (frame.selection, frame.epoch) > (self.latest, self.epoch):
                await self._advanced.wait()
            if self.network and frame.selection == self.network.selection:
                self.network.take(peer, frame, reply)
        elif peer != CLIENT:
            log.warning("refused a frame from %s: only the client starts a selection", peer)
        else:
            try:
                if frame.selection > self.latest:
                    self.join(frame.selection, _DEAF)
                if frame.selection == self.latest:
                    self.advance(max(self.epoch, frame.epoch))
            except Exception as error:
                self._errors.put_nowait(error)
            reply(self._answer(frame.selection))

    def join(self, selection: int, listener: DecisionListener) -> tuple[WireNetwork, Role]:
        _write_durably(self.part.folder / LATEST, str(selection))
        network = WireNetwork(self.part, self.peers, selection)
        role = network.make_role(
            self._receiver.radio(network) if self._receiver else None, listener
        )
        if self.network:
            self.network.clock.stop()
        self.network, self.latest, self.epoch = network, selection, 0
        network.start(role)
        return network, role

    def advance(self, epoch: int) -> None:
        self.epoch = epoch
        self._advanced.set()
        self._advanced.clear()

    def _answer(self, selection: int) -> Frame:
        if not (self.network and self.network.selection == selection):
            return Frame(Signal.OUT, selection)
        before, self._reported = self._reported, self.network.busy_until()
        sensing = self._receiver and self._receiver.is_sensing
        signal = Signal.SENSING if sensing else Signal.IDLE
        return Frame(signal, selection, serial=self._reported > before)


def _write_durably(path: Path, text: str) -> None:
    (draft := path.with_suffix(".new")).touch(mode=0o600)
    with draft.open("w") as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)
    if os.name == "posix":  # the new name must outlast a power cut too
        os.fsync(folder := os.open(path.parent, os.O_RDONLY))
        os.close(folder)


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
        network, role = self.join(max(self.latest + 1, time.time_ns()), listener)

        def announce() -> None:
            self.advance(role.node.epoch)
            self._poll(self.part.targets)
            role.forget()

        if conducts := isinstance(role, Conductor):
            role.node.on_epoch = announce
        self.advance(0 if conducts else _ANY_EPOCH)
        Watchdog(network, self.part.protocol, plan.patience, stall, lambda: True)
        self._watch(network)
        result = await ended
        network.clock.stop()
        network.stop()
        if isinstance(result, str):
            raise OSError(f"the selection failed in round {len(rounds) or 1}: {result}")
        return [names[channel] for channel in result]

    def _poll(self, peers: Iterable[str]) -> None:
        for peer in peers if self.network else ():
            self.peers.write(peer, Frame(Signal.POLL, self.latest, self.epoch))

    def _watch(self, network: WireNetwork) -> None:
        interval = poll_interval(network.part.plan.patience)
        self._poll(self.part.targets)
        for peer in self.part.targets:
            signal, when = self._answers.get(peer, (Signal.OUT, 0.0))
            serving = signal != Signal.OUT and peer in self.peers.connected
            network.nodes[peer].up = serving and network.clock.now - when < _POLLS_MISSED * interval
        network.clock.after(interval, partial(self._watch, network))

    def connected(self, peer: str) -> None:
        """The poll goes first, since a node reads nothing of an epoch until it is told of it."""
        self._poll([peer])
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
