"""The general network, which carries packets hop by hop through the queues of a chart's links."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cache, partial
from heapq import heappush
from math import inf
from typing import Any

from simpy.events import NORMAL

from specsim.core.streams import one_by_one
from specsim.network.airtime import Airtime, Allowance
from specsim.network.capture import Fate, Transmission
from specsim.network.chart import Chart, Pair
from specsim.network.delivery.base import Attempt, NetworkContext, PacketNetwork
from specsim.network.delivery.ports import DutyCycle, Port, Ports, RoutedPacket, Transmitter, Way
from specsim.network.delivery.retry import RETRIES_WITHIN_PATIENCE, RoundTrip
from specsim.network.delivery.routing import Routes
from specsim.network.links import Link
from specsim.network.node import Message, Node
from specsim.network.timers import agenda


class Router:
    """Moves packets from queue to queue, and reports their fates to the network.

    A hop takes two events: the packet has been sent, and it has reached the other end.
    """

    def __init__(
        self,
        context: NetworkContext,
        chart: Chart,
        link: Callable[[str, str], Link],
        network: RoutedNetwork,
    ) -> None:
        self._link = cache(link)
        self.routes = Routes(chart, self._link)
        self._down = self.routes.down
        self._intact_routes = cache(partial(Routes, chart, self._link))
        self._network = network
        self._context = context
        self._airtime = context.airtime
        self._duty_cycles: dict[str, DutyCycle] = {}
        self._clock = context.clock
        self._env = context.clock.env
        self._events, self._serials = agenda(self._env)
        self._ports = Ports(self._link, context.streams, chart.links is None, self._duty_cycle)
        self.ways = {site: Way(site, self._find_port) for site in chart.place.values()}
        self._ways_in_use: list[Way] = []
        self.unsent: dict[Node, dict[RoutedPacket, None]] = {
            node: {} for node in network.nodes.values()
        }
        """The attempts that are still in their senders' queues."""
        self._follows_acks = not context.steady or context.capture is not None
        self.round_trip = cache(self._find_round_trip)
        self._first_sent_at = -inf
        # Links that keep changing could pass a packet to and fro for ever.
        self._max_hops = 2 * len(chart.sites)
        # All packets share these callback lists, so emptying them silences what is in flight.
        self._on_sent: list[Callable[[Any], None]] = [self._sent]
        self._on_hop: list[Callable[[Any], None]] = [self._end_hop]
        self._stopped = False

    def forward(self, packet: RoutedPacket, site: str, now: float) -> None:
        """Send it on from a site that it has reached, or at which it starts."""
        port = packet.way[site]
        if port is None or packet.hops > self._max_hops:
            self._drop(packet, now)
            return
        packet.port = port
        packet.seconds = seconds = packet.size * port.seconds_per_byte
        if not port.seconds_per_byte or (packet.is_ack and not port.acks_queue):
            self._depart(packet, seconds, now)
        elif port.held >= port.limit:
            self._overflow(packet, now)
        else:
            port.held += 1
            if port.duty_cycle:
                port.duty_cycle.hold(packet, now)
            elif port.transmitter.sending is None:
                self._send(packet, now)
            else:
                port.transmitter.waiting.append(packet)

    def withdraw(self, node: Node) -> list[RoutedPacket]:
        """Take a node's attempts out of their first queues, even in mid-transmission."""
        packets, self.unsent[node], now = list(self.unsent[node]), {}, self._env.now
        for packet in packets:
            packet.withdrawn = True
            packet.port.held -= 1
        for packet in packets:
            port, transmitter = packet.port, packet.port.transmitter
            if transmitter.sending is packet:
                if port.duty_cycle:
                    port.duty_cycle.spend(port, max(0.0, packet.seconds - (packet.due - now)), now)
                if not self._stopped:
                    self._send_next(transmitter, now)
            elif port.duty_cycle:
                port.duty_cycle.plan_release(now)
        return packets

    def switch(self, parts: Iterable[str | Pair], up: bool) -> None:
        self.routes.switch(parts, up)
        while self._ways_in_use:
            self._ways_in_use.pop().clear()

    def busy_until(self) -> float:
        """Until when, at least, senders and relays are sending first attempts."""
        senders = self._ports.transmitters.values()
        ahead = (
            each.sending.due for each in senders if each.sending and each.holds_first_attempts()
        )
        return max(ahead, default=self._first_sent_at)

    def held_until(self) -> float:
        return max((each.held_until() for each in self._duty_cycles.values()), default=-inf)

    def stop(self) -> None:
        self._stopped = True
        for callbacks in (self._on_sent, self._on_hop):
            callbacks.clear()

    def _send(self, packet: RoutedPacket, now: float) -> None:
        packet.port.transmitter.sending = packet
        if packet.record and not packet.hops:
            packet.record.sent = self._clock.elapsed
        packet.due, packet.callbacks = now + packet.seconds, self._on_sent
        heappush(self._events, (packet.due, NORMAL, next(self._serials), packet))

    def _sent(self, packet: RoutedPacket) -> None:
        if packet.withdrawn:
            return
        port, now = packet.port, packet.due
        port.held -= 1
        if port.duty_cycle:
            port.duty_cycle.spend(port, packet.seconds, now)
        if self._down and port.here in self._down:
            self._drop(packet, now)
        else:
            self._depart(packet, 0.0, now)
        waiting = port.transmitter.waiting
        if not waiting:
            port.transmitter.sending = None
        elif self._down or waiting[0].withdrawn:
            self._send_next(port.transmitter, now)
        else:
            self._send(waiting.popleft(), now)

    def _send_next(self, transmitter: Transmitter, now: float) -> None:
        transmitter.sending, down, diverted = None, self._down, []
        while transmitter.waiting:
            packet = transmitter.waiting.popleft()
            port = packet.port
            cut = down and (port.here in down or (port.here, port.there) in down)
            if not (packet.withdrawn or cut):
                self._send(packet, now)
                break
            if port.duty_cycle:
                port.duty_cycle.spend(port, 0.0, now)
            if not packet.withdrawn:
                port.held -= 1
                diverted.append(packet)
        for packet in diverted:
            self.forward(packet, packet.port.here, now)

    def _depart(self, packet: RoutedPacket, unsent: float, now: float) -> None:
        """It goes on the air. `unsent` is the time that it takes if it has skipped the queue."""
        port = packet.port
        if self._airtime:
            self._add_airtime(self._airtime, packet)
        packet.due = now + (unsent + next(port.delays))
        packet.damaged = port.lost_on_leaving is not None and port.lost_on_leaving(packet.size)
        if not packet.is_ack:
            message = packet.message
            if not packet.hops:
                message.left_at = now
                del self.unsent[message.source][packet]
            if not message.attempt:
                self._first_sent_at = now
        elif port.there == packet.way.goal and not (
            self._follows_acks or packet.damaged or port.lost_on_arrival
        ):
            return  # It is sure to arrive, and only its loss would change anything.
        packet.hops += 1
        packet.callbacks = self._on_hop
        heappush(self._events, (packet.due, NORMAL, next(self._serials), packet))

    def _end_hop(self, packet: RoutedPacket) -> None:
        port = packet.port
        damaged = port.lost_on_arrival(packet.size) if port.lost_on_arrival else packet.damaged
        if damaged or (self._down and (port.here, port.there) in self._down):
            self._network.lose(packet, "lost")
        elif port.there == packet.way.goal:
            self._network.arrive(packet, packet.due)
        else:
            if packet.record and port.there not in self._down:
                packet.record.relays += (port.there,)
            self.forward(packet, port.there, packet.due)

    def _drop(self, packet: RoutedPacket, now: float) -> None:
        self._let_go(packet, now)
        self._network.lose(packet, "lost")

    def _overflow(self, packet: RoutedPacket, now: float) -> None:
        """No place comes free while the site is silent, so no retry comes sooner."""
        room_at = -inf
        if duty_cycle := packet.port.duty_cycle:
            duty_cycle.refuse(packet)
            room_at = duty_cycle.free_at
        self._let_go(packet, now)
        self._network.overflowed(packet, room_at)

    def _let_go(self, packet: RoutedPacket, now: float) -> None:
        """An attempt that is lost at its sender has left all the same."""
        if not (packet.hops or packet.is_ack):
            packet.message.left_at = now
            del self.unsent[packet.message.source][packet]

    def _duty_cycle(self, site: str) -> DutyCycle:
        if site not in self._duty_cycles:
            allowance = self._context.allowances.setdefault(site, Allowance())
            self._duty_cycles[site] = DutyCycle(
                allowance, self._clock, self._release, self._network.is_awaited
            )
        return self._duty_cycles[site]

    def _release(self, packet: RoutedPacket, now: float) -> None:
        transmitter = packet.port.transmitter
        transmitter.waiting.append(packet)
        if transmitter.sending is None and not self._stopped:
            self._send_next(transmitter, now)

    def _add_airtime(self, airtime: Airtime, packet: RoutedPacket) -> None:
        """The first and the last hop are the nodes' own, even if they stand on a site."""
        there = packet.port.there
        sender = packet.port.here if packet.hops else packet.source
        receiver = packet.target if there == packet.way.goal else there
        node = self._network.nodes.get(receiver)
        up = there not in self._down and (node is None or node.up)
        airtime.add(sender, receiver, packet.seconds, up)

    def _find_port(self, site: str, goal: str) -> Port | None:
        if not self.ways[goal]:
            self._ways_in_use.append(self.ways[goal])
        following = site if site == goal else self.routes.next_hop(site, goal)
        return None if following is None else self._ports[site, following]

    def _find_round_trip(self, site: str, goal: str) -> RoundTrip:
        """With everything up, and nothing queued."""
        out = [self._link(*hop).plain for hop in self._intact_routes().path(site, goal)]
        back = [self._link(*hop).plain for hop in self._intact_routes().path(goal, site)]
        return RoundTrip.over(out, back)


class RoutedNetwork(PacketNetwork[RoutedPacket]):
    """A retry timer is set only when a packet is lost.

    That models a sender whose timeout has adapted to the queues:
    one that never expires while the message or its acknowledgement is still under way.
    """

    def __init__(
        self, context: NetworkContext, header: int, chart: Chart, link: Callable[[str, str], Link]
    ) -> None:
        super().__init__(context, header)
        self.chart: Chart = chart
        self._router = Router(context, chart, link, self)
        self._way_to = {
            node: self._router.ways[chart.place[name]] for name, node in self.nodes.items()
        }
        self._on_return: dict[Node, list[Callable[[], None]]] = {}
        self._scatter = one_by_one(context.streams.generator("backoff").random)

    def is_awaited(self, packet: RoutedPacket) -> bool:
        """Whether it may still bring news. Retries that cannot must not keep a run alive."""
        message = packet.message
        if packet.withdrawn or packet.is_ack or message.delivered:
            return False
        if not message.attempt:
            return True
        can_arrive = message.target.up and self.reaches(packet.source, packet.target)
        return can_arrive and message.attempt <= RETRIES_WITHIN_PATIENCE

    def overflowed(self, packet: RoutedPacket, room_at: float) -> None:
        """These retries are spread out, or the same packets would meet at the same queue again."""
        super().lose(packet, "lost")
        self._retry_later(packet.message, 1 + next(self._scatter), room_at)

    def lose(self, packet: Attempt, fate: Fate) -> None:
        super().lose(packet, fate)
        message = packet.message
        if packet.is_ack and fate == "receiver down":
            self._on_return[message.source].append(partial(self._retry_later, message))
        else:
            self._retry_later(message)

    def switch(self, parts: Iterable[str | Pair], up: bool) -> None:
        self._router.switch(parts, up)

    def give_up(self, node: Node) -> None:
        if self._router.unsent[node]:
            self._withdraw(node)

    def went_down(self, node: Node) -> None:
        self._on_return[node] = [partial(self._attempt, held) for held in self._withdraw(node)]
        if self.chart.place[node.name] == node.name:
            self.switch([node.name], up=False)

    def came_back(self, node: Node, down_since: float) -> None:
        if self.chart.place[node.name] == node.name:
            self.switch([node.name], up=True)
        for resume in self._on_return.pop(node):
            resume()

    def busy_until(self) -> float:
        return max(super().busy_until(), self._router.busy_until(), self.held_until())

    def held_until(self) -> float:
        return self._router.held_until()

    def reaches(self, source: str, target: str) -> bool:
        here, there = self.chart.place[source], self.chart.place[target]
        linked = here == there or self._router.routes.next_hop(here, there) is not None
        return linked and super().reaches(source, target)

    def stop(self) -> None:
        self._router.stop()
        super().stop()

    def _launch(self, message: Message, record: Transmission | None, now: float) -> None:
        packet = RoutedPacket()
        packet.message, packet.size, packet.record = message, message.size, record
        packet.is_ack = packet.withdrawn = False
        packet.way, packet.hops = self._way_to[message.target], 0
        self._router.unsent[message.source][packet] = None
        self._router.forward(packet, self._way_to[message.source].goal, now)

    def _acknowledge(self, packet: RoutedPacket, record: Transmission | None, now: float) -> None:
        site = packet.way.goal
        packet.is_ack, packet.size, packet.record = True, self.header, record
        packet.way, packet.hops = self._way_to[packet.message.source], 0
        self._router.forward(packet, site, now)

    def _retry_later(
        self, message: Message, stretch: float = 1.0, not_before: float = -inf
    ) -> None:
        if not self._stopped:
            ends = self.chart.place[message.source.name], self.chart.place[message.target.name]
            round_trip = self._router.round_trip(*ends).seconds(message.size, self.header)
            self._after_loss(message, round_trip, stretch, not_before)

    def _withdraw(self, node: Node) -> list[Message]:
        """Take back the attempts that have not left the node yet."""
        unsent = self._router.withdraw(node)
        for packet in unsent:
            self._count(packet.message, -1)
            if self.capture:
                self.capture.forget(packet.record)
        return [packet.message for packet in unsent]
