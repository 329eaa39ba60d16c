"""One process of an emulation: a node with the experiment's links, spectrum and faults."""

import asyncio
import ctypes
import gc
import multiprocessing
import os
import signal
import socket
import sys
import time
import traceback
from copy import copy
from functools import partial
from typing import Any, NamedTuple, NoReturn

from specsim.core.errors import InputError
from specsim.network.delivery.retry import RoundTrip
from specsim.network.links import LinkRules
from specsim.network.names import number_of
from specsim.network.node import Message, Node
from specsim.network.timers import Timer
from specsim.protocols.context import DecisionListener, Radio
from specsim.simulation.episode import Episode
from specsim.simulation.liars import corrupt
from specsim.simulation.networked_run import cost_of
from specsim.simulation.outcome import NodeCost
from specsim.simulation.radio import ModelRadio
from specsim.testbed.peers import Peers, Reply
from specsim.testbed.pipe import Pipe
from specsim.testbed.station import Part, WireNetwork
from specsim.testbed.wire import Frame

START, STATUS, FINISH = "start", "status", "finish"
"""What the supervisor orders. A node answers with STATUS, FINISH, or one of the ERRORS."""
ERRORS = {"input error": InputError, "error": RuntimeError}
READING = "reading"
_PR_SET_PDEATHSIG = 1


class Status(NamedTuple):
    cost: NodeCost
    payload: int
    processor_s: float
    busy_until: float
    """It counts from the start of the run."""
    undelivered: bool
    lies: bool


class ShapedNetwork(WireNetwork):
    """The sender holds each frame back for its link's rate and delay, or loses it.

    It draws the fate of the acknowledgement too. So it retries by the simulator's rule, and never
    because this machine was slow.
    """

    def __init__(self, part: Part, episode: Episode) -> None:
        topology, own = episode.scenario.topology, part.name
        self.started = asyncio.Event()
        self.peers = Peers(part.folder, part.targets, self._take_once_started, self.send_again)
        super().__init__(part, self.peers, 1, topology.header)
        link = partial(LinkRules(topology.links).apply, topology.link)
        self._links = {to: (link(own, to).plain, link(to, own).plain) for to in self.nodes}
        self._chance = episode.streams.generator("emulated links", own).random
        self._held: list[tuple[Message, Timer]] = []
        self._free_at, self.payload = 0.0, 0

    def _count(self, message: Message, times: int) -> None:
        super()._count(message, times)
        self.payload += 0 if message.attempt else times * (message.size - self.header)

    def _attempt(self, message: Message) -> None:
        out, back = self._links[message.target.name]
        self._count(message, 1)
        self._free_at = max(self._free_at, self.clock.now) + 8 * message.size / out.rate
        message.left_at = self._free_at
        if not message.attempt:
            self.node.transmitting_until = message.left_at

        def arrive() -> None:
            if arrives := message.target.up and self._chance() >= out.loss:
                message.delivered = True
                self._write(message)
            if not arrives or self._chance() < back.loss:
                self._after_loss(message, RoundTrip.one_hop(out, back, self.header))

        flight = out.delay + out.jitter * self._chance()
        self._held.append((message, self.clock.at(message.left_at + flight, arrive)))

    def give_up(self, node: Node) -> None:
        super().give_up(node)
        self._free_at = self.clock.now
        for message, timer in self._held:
            if message.left_at > self._free_at:
                timer.cancel()
                self._count(message, -1)
        self._held.clear()

    async def _take_once_started(self, peer: str, frame: Frame, reply: Reply) -> None:
        await self.started.wait()
        self.take(peer, frame, reply)

    def take(self, peer: str, frame: Frame, reply: Reply) -> None:
        """A frame that was written counts as delivered, so it waits for an outage to end."""
        if self.node.up:
            super().take(peer, frame, reply)
        else:
            self.node.after(0, partial(self.take, peer, frame, reply))

    def _refuse(self, peer: str, error: Exception) -> None:
        """Every peer runs the protocol's own code here, so the fault is the protocol's."""
        asyncio.get_running_loop().call_exception_handler({"exception": error})


class EmulatedNode:
    """It tells its supervisor, over a private pipe, what its role reads and decides."""

    def __init__(self, part: Part, episode: Episode, pipe: Pipe) -> None:
        self._episode, self._pipe = episode, pipe
        self._events: list[list[Any]] = []
        """Each has the time, READING or a function of the `DecisionListener`, and its arguments."""
        self._network = network = ShapedNetwork(part, episode)
        listener = DecisionListener(*(partial(self._note, it) for it in DecisionListener._fields))
        radio = self._radio() if part.name in part.plan.users else None
        self._role = network.make_role(radio, listener, episode.tie_orders)
        corrupt({part.name: self._role}, network.clock, episode.scenario.liars, episode.streams)

    async def serve(self, listening: socket.socket) -> None:
        peers = self._network.peers
        serving = asyncio.create_task(peers.serve(listening))
        while len(peers.connected) < len(peers.targets) and not serving.done():
            await asyncio.sleep(0.02)
        asyncio.get_running_loop().add_reader(self._pipe.connection, self._obey)
        self._report()
        await serving

    def _radio(self) -> Radio:
        network, counts = self._network, self._episode.readings_by_round
        node, on_reading = network.node, partial(self._note, READING)
        radio = ModelRadio(self._episode, network.clock, node, number_of(node.name) - 1, on_reading)
        network.watchers.append(lambda name, up: radio.note_change() if name == node.name else None)

        def told(sense: Any, round_index: int, readings: int, *rest: Any) -> None:
            """The spectrum learns the rounds of an adaptive algorithm as they come."""
            counts.extend([readings] * (round_index + 1 - len(counts)))
            sense(round_index, readings, *rest)

        return Radio(partial(told, radio.sense), radio.wait, partial(told, radio.sense_in_turn))

    def _obey(self) -> None:
        (order, *arguments), network = self._pipe.receive(), self._network
        if order == START:
            [network.clock.origin] = arguments
            self._episode.secondary.outages.apply(network)
            network.start(self._role)
            network.started.set()
            return
        self._report(order)
        if order == FINISH:
            self._pipe.answer_calls()

    def _note(self, call: str, *arguments: Any) -> None:
        if not self._events:
            self._network.clock.after(0, self._report)
        fixed = [list(it) if hasattr(it, "__next__") else copy(it) for it in arguments]
        self._events.append([self._network.clock.elapsed, call, *fixed])

    def _report(self, kind: str = STATUS) -> None:
        network, busy_until = self._network, self._network.busy_until() - self._network.clock.origin
        waiting = any(not message.delivered for message in network.unacknowledged.values())
        spent = cost_of(self._role), network.payload, time.process_time()
        self._pipe.send(kind, self._events, *spent, busy_until, waiting, bool(network.node.tamper))
        self._events = []


def live(part: Part, episode: Episode, listening: socket.socket, pipe: Pipe) -> None:
    """The whole life of a forked process, which cannot outlast its supervisor."""
    # A group of its own is spared Ctrl-C, and is hung up on if it is orphaned while suspended.
    os.setpgid(0, 0)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    gc.freeze()

    def crash(error: BaseException) -> NoReturn:
        text = f"{part.name} raised an error:\n{''.join(traceback.format_exception(error))}"
        try:
            if isinstance(error, InputError):
                pipe.send("input error", str(error))
            else:
                pipe.send("error", text)
        finally:
            os._exit(1)

    try:
        loop, parent = asyncio.new_event_loop(), multiprocessing.parent_process()
        assert parent is not None
        loop.set_exception_handler(lambda _, it: "exception" in it and crash(it["exception"]))
        loop.add_reader(parent.sentinel, os._exit, 1)
        loop.run_until_complete(EmulatedNode(part, episode, pipe).serve(listening))
    except BaseException as error:
        crash(error)
