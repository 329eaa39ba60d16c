"""One run with a process for each node, on loopback.

The supervisor forks the nodes, tells them when to start, suspends those that are down, and watches
for a stall. Afterwards the simulator's `Referee` goes through what the roles read and decided.
"""

import multiprocessing
import os
import signal
import socket
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from multiprocessing.connection import wait
from pathlib import Path
from tempfile import TemporaryDirectory
from time import monotonic
from typing import Any

from specsim.core.errors import listing
from specsim.core.streams import Streams
from specsim.experiment.scenarios import Selection
from specsim.protocols.base import Protocol
from specsim.simulation.episode import Episode
from specsim.simulation.outcome import NodeCost, Outcome
from specsim.simulation.referee import Referee
from specsim.simulation.watchdog import Watchdog
from specsim.simulation.world import SecondaryNetwork
from specsim.testbed.emulated_node import ERRORS, FINISH, READING, START, STATUS, Status, live
from specsim.testbed.keys import SecretStreams, certify, write_private
from specsim.testbed.pipe import Pipe
from specsim.testbed.routes import Routes, targets_of
from specsim.testbed.station import Part, poll_interval

_SECONDS_TO_ANSWER = 60.0
_LEAD_PER_NODE = 0.003
_STALL = "stall"


@contextmanager
def _signals_held_back() -> Iterator[None]:
    """Python drops a Ctrl-C that comes in a fork, and SIGTERM would leave the certificates."""
    held, stops = list[int](), (signal.SIGINT, signal.SIGTERM)
    before = {stop: signal.signal(stop, lambda number, _: held.append(number)) for stop in stops}
    try:
        yield
    finally:
        for stop, handler in before.items():
            signal.signal(stop, handler)
        for number in held:
            signal.raise_signal(number)


class Supervisor(ExitStack):
    """Leaving the `with` block kills every node."""

    def __init__(self, scenario: Selection, protocol: Protocol, run: int) -> None:
        super().__init__()
        self._world = partial(
            SecondaryNetwork.alone, scenario, protocol, Streams(scenario.seed, run)
        )
        self._episode = Episode(self._world())
        self._clock = self._episode.world.new_clock()
        self._view = self._episode.secondary.connect(self._clock, self._episode.streams)
        """A simulated network that carries nothing, and is kept in step with the real one."""
        self.pids: dict[str, int] = {}
        self.latest: dict[str, Status] = {}
        self._pipes: dict[Pipe, str] = {}
        self._events: list[list[Any]] = []
        self._ended = False

    def start(self, routes: Routes) -> None:
        """Fork the nodes, and wait until all their connections are up."""
        episode, forking = self._episode, multiprocessing.get_context("fork")
        plan, protocol, names = episode.scenario.plan, episode.protocol, episode.secondary.nodes
        keys, _ = protocol.deal(plan, SecretStreams()), episode.sampler
        with _signals_held_back(), ExitStack() as starting:
            folder = Path(starting.enter_context(TemporaryDirectory(prefix="specsim-")))
            sockets = {
                it: starting.enter_context(socket.create_server(("127.0.0.1", 0))) for it in names
            }
            for name, files in certify(names).items():
                write_private(folder / name, files)
                targets = {to: sockets[to].getsockname() for to in targets_of(name, names, routes)}
                part = Part(
                    name, plan, protocol, routes, keys.get(name, {}), targets, folder / name
                )
                ours, theirs = map(self.enter_context, forking.Pipe())
                own = part, episode, sockets[name], Pipe(theirs)
                process = forking.Process(target=live, args=own)
                process.start()
                for action in (process.close, process.join, process.kill):
                    self.callback(action)
                theirs.close()
                self._pipes[Pipe(ours)], self.pids[name] = name, process.pid or 0
            while silent := [name for name in names if name not in self.latest]:
                if not self._hear(_SECONDS_TO_ANSWER) or len(self._pipes) < len(names):
                    raise OSError(f"the processes of {listing(silent)} did not start")

    def run(self) -> Outcome:
        scenario, env, view = self._episode.scenario, self._clock.env, self._view
        view.watchers.append(self._note_outage)
        self._episode.secondary.outages.apply(view)
        Watchdog(view, self._episode.protocol, scenario.patience, self._stall, self._undelivered)
        origin = monotonic() + _LEAD_PER_NODE * len(self.pids)
        self._tell(self.pids, START, origin)
        self._poll()
        while not self._ended:
            self._hear(origin + env.peek() - monotonic())
            # Not `env.run`, which leaves an event due at once, so that this loop would never sleep.
            env.timeout(max(0.0, (elapsed := monotonic() - origin) - env.now))
            while env.peek() <= elapsed:
                env.step()
        for pid in self.pids.values():
            os.kill(pid, signal.SIGCONT)
        self._tell(self.pids, FINISH)
        while self._pipes and self._hear(_SECONDS_TO_ANSWER):
            pass
        return self._judge()

    def _judge(self) -> Outcome:
        """All processes read one monotonic clock, so their events can be put in order."""
        episode, costs = Episode(self._world()), [self.latest[name].cost for name in self.pids]
        clock = episode.world.new_clock()
        referee = Referee(episode, clock, self._view, lambda: (costs, ()))
        calls: dict[str, Any] = {READING: referee.add_reading, _STALL: referee.fail}
        calls |= referee.listener._asdict()
        for time, call, *arguments in self._events:
            clock.at(time, partial(calls[call], *arguments))
        return referee.complete()

    def _tell(self, names: Iterable[str], *order: float | str) -> None:
        for pipe in [pipe for pipe, name in self._pipes.items() if name in names]:
            with suppress(OSError):  # its death shows when the pipe is read
                pipe.send(*order)

    def _hear(self, seconds: float) -> bool:
        ready = wait([pipe.connection for pipe in self._pipes], max(0.0, seconds))
        for pipe in [pipe for pipe in self._pipes if pipe.connection in ready]:
            node = self._view.nodes[self._pipes[pipe]]
            try:
                kind, *fields = pipe.receive()
            except (EOFError, OSError):
                self._view.take_down(self._pipes.pop(pipe))
                continue
            if kind in ERRORS:
                raise ERRORS[kind](*fields)
            if kind == FINISH:
                del self._pipes[pipe]
            events, cost, *rest = fields
            self.latest[node.name] = status = Status(NodeCost(*cost), *rest)
            self._events += events
            self._ended |= any(call in ("choose", "fail") for _, call, *_ in events)
            node.occupied_until = status.busy_until
            node.tamper = (lambda _, body: body) if status.lies else None
        return bool(ready)

    def _poll(self) -> None:
        self._tell([name for name, node in self._view.nodes.items() if node.up], STATUS)
        self._clock.after(poll_interval(self._episode.scenario.patience), self._poll)

    def _note_outage(self, name: str, up: bool) -> None:
        """A node stops its own role. Its process goes on until the frames in flight are out."""
        topology, node = self._episode.scenario.topology, self._view.nodes[name]
        links = [link.plain for link in (topology.link, *topology.links)]
        flight = max(link.delay for link in links) + max(link.jitter for link in links)
        self._clock.after(
            0 if up else flight,
            lambda: os.kill(self.pids[name], signal.SIGCONT if node.up else signal.SIGSTOP),
        )

    def _undelivered(self) -> bool:
        return any(status.undelivered for status in self.latest.values())

    def _stall(self, *failure: str) -> None:
        self._events.append([self._clock.elapsed, _STALL, *failure])
        self._ended = True
