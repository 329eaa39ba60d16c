"""The compiled loop as Python sees it: a `Clock`, and the traffic of a `MeshNetwork`.

The simulator's own network is built too, and carries no message. It gives the lanes and their
random numbers, and it is what the real `OutagePlan` switches and the real `Watchdog` watches.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count, product
from math import inf

import numpy as np
import simpy

from specsim.core.streams import LONGEST_BLOCK, Floats, blocks
from specsim.engine import loop
from specsim.engine.airtime import bytes_on_air
from specsim.engine.state import (
    ANSWER,
    ARRIVAL,
    CALLBACK,
    CALLED_BACK,
    CANCELLED,
    CLIENT,
    LANE,
    NODE,
    NONE,
    PACKET,
    RUN,
    SHORT,
    STOCK,
    TIMER,
    Record,
    State,
    with_room,
)
from specsim.network.delivery.mesh import MeshNetwork
from specsim.network.node import MOST_INTERRUPTIONS
from specsim.network.timers import Clock, Timer
from specsim.simulation.episode import Episode


class CompiledNetwork(Clock):
    """Timers that are set on this clock wait in the compiled loop's queue."""

    def __init__(self, episode: Episode, rounds: Record, aggregators: int, needed: int) -> None:
        super().__init__(simpy.Environment(), origin=0.0)
        self.run = run = np.zeros(1, RUN)[0]
        mesh = episode.secondary.connect(self, episode.streams)
        assert isinstance(mesh, MeshNetwork)
        self.mesh = mesh
        self.numbers = {name: number for number, name in enumerate(mesh.nodes)}
        mesh.watchers.append(self._switch)
        self._callbacks: dict[int, Timer] = {}
        self._callback_numbers = count()

        users = len(episode.scenario.plan.users)
        # No single event sends more messages, or sets more timers, than this.
        self._margin = users + aggregators + 4
        run["users"], run["aggregators"], run["needed"] = users, aggregators, needed
        run["margin"], run["header"], run["short"] = self._margin, mesh.header, True
        run["wakes_at"] = run["timeout_at"] = inf
        run["metered"] = metered = mesh.airtime is not None
        self.nodes = nodes = np.zeros(len(mesh.nodes), NODE)
        nodes["up"] = True
        nodes["oldest"] = nodes["newest"] = NONE
        nodes["occupied_until"] = nodes["transmitting_until"] = nodes["free_at"] = -inf
        self._blocks: list[Iterator[Floats]] = []
        lane_between, lanes = self._find_lanes(users, aggregators)
        self.state = State(
            run,
            rounds,
            nodes,
            np.zeros(0, PACKET),
            np.zeros(0, ARRIVAL),
            np.zeros(0, TIMER),
            np.zeros(0, TIMER),
            lane_between,
            lanes,
            np.zeros(len(self._blocks), STOCK),
            np.empty((len(self._blocks), 2 * self._margin + LONGEST_BLOCK)),
            np.zeros((aggregators, users), np.int64),
            np.zeros((users, needed), np.int64),
            np.zeros(0, ANSWER),
            np.zeros((aggregators + 2, len(nodes) * metered, 2, 2), np.int64),
        )

    @property
    def now(self) -> float:
        return float(self.run["now"])

    def at(self, when: float, callback: Callable[[], object]) -> Timer:
        number = next(self._callback_numbers)
        loop.add_timer(self._supplied(), float(when), NONE, number)
        self._callbacks[number] = _Timer(when, callback, lambda: self._cancel(number))
        return self._callbacks[number]

    def start_client(self) -> None:
        loop.add_timer(self._supplied(), 0.0, CLIENT, NONE)

    def advance(self, begins_round: bool) -> int:
        """Run until the client must act, or a callback has been made."""
        while (need := loop.advance(self._supplied(), begins_round)) == SHORT:
            begins_round = False
        if need == CALLED_BACK:
            nodes = self.nodes  # as `Network.busy_until`
            sending = nodes["transmitting_until"][nodes["interruptions"] <= MOST_INTERRUPTIONS]
            busy_until = np.concatenate([nodes["heard_at"], nodes["occupied_until"], sending]).max()
            self.mesh.progress_at = float(max(self.run["progress_at"], busy_until))
            callback = self._callbacks.pop(int(self.run["callback"])).callback
            assert callback is not None
            callback()
        return need

    def undelivered(self) -> bool:
        packets = self.state.packets
        return bool((packets["in_outbox"] & ~packets["delivered"]).any())

    def stop(self) -> None:
        loop.stop(self.state)
        if self.run["metered"]:
            self.mesh.add_airtime(bytes_on_air(self.state, list(self.numbers)))
        del self.state  # the network refers to itself, and would hold the arrays for a long time

    def _switch(self, name: str, up: bool) -> None:
        loop.switch(self._supplied(), self.numbers[name], up)

    def _cancel(self, number: int) -> None:
        timers = self.state.timers
        timers["kind"][(timers["kind"] == CALLBACK) & (timers["subject"] == number)] = CANCELLED
        del self._callbacks[number]

    def _find_lanes(self, users: int, aggregators: int) -> tuple[Record, Record]:
        """Only the lanes on which the roles talk: each role sends to the next, in a ring."""
        firsts = [self.mesh.first_of_group[name] for name in self.mesh.nodes]
        groups = {first: group for group, first in enumerate(dict.fromkeys(firsts))}
        self.nodes["group"] = [groups[first] for first in firsts]
        client, of_users = firsts[:1], set(firsts[1 : users + 1])
        talking = [(client, of_users), (of_users, client)]
        if aggregators:
            of_aggregators, comparator = set(firsts[users + 1 : -1]), firsts[-1:]
            talking[1:] = [(of_users, of_aggregators), (of_aggregators, comparator)]
            talking += [(client, comparator), (comparator, client)]
        pairs = sorted({pair for sources, targets in talking for pair in product(sources, targets)})
        lane_between, lanes = np.zeros((len(groups),) * 2, np.int64), np.zeros(len(pairs), LANE)
        for number, (source, target) in enumerate(pairs):
            lane = self.mesh.find_lane(source, target)
            lane_between[groups[source], groups[target]] = number
            lanes[number] = lane.seconds_per_byte, lane.max_delay, lane.round_trip
            self._blocks += map(blocks, lane.draws)
        return lane_between, lanes

    def _supplied(self) -> State:
        """The state, with room and random numbers for at least one more event."""
        if self.run["short"]:
            self.run["short"], self.state = False, with_room(self.state)
            stocks, draws = self.state.stocks, self.state.draws
            for row, (first, end) in enumerate(stocks.tolist()):
                if end - first < self._margin:
                    stock = draws[row, first:end]
                    while len(stock) < 2 * self._margin:
                        stock = np.concatenate([stock, next(self._blocks[row])])
                    draws[row, : len(stock)], stocks[row] = stock, (0, len(stock))
        return self.state


@dataclass(eq=False)
class _Timer(Timer):
    on_cancel: Callable[[], None]

    def cancel(self) -> None:
        self.on_cancel()
