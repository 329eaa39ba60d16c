"""The general network: acknowledged delivery over the links of a chart."""

from collections.abc import Callable
from functools import partial

from specsim.core.streams import one_by_one
from specsim.network.capture import Fate
from specsim.network.delivery.base import NetworkContext
from specsim.network.delivery.packets import Attempt, PacketNetwork
from specsim.network.delivery.ports import RoutedPacket
from specsim.network.delivery.router import Router
from specsim.network.message import Message
from specsim.network.node import Node
from specsim.network.topology.chart import Chart
from specsim.network.topology.links import Link


class RoutedNetwork(PacketNetwork[RoutedPacket]):
    """A retry timer is set only when a packet is lost.

    That models a sender whose timeout has adapted to the queues:
    one that never rings while the message or its acknowledgement is still under way.
    """

    def __init__(
        self, wiring: NetworkContext, header: int, chart: Chart, link: Callable[[str, str], Link]
    ) -> None:
        super().__init__(wiring, header, RoutedPacket)
        self.chart = chart
        self.router = Router(wiring, chart, link, self)
        self._unsent: dict[str, dict[RoutedPacket, None]] = {name: {} for name in self.nodes}
        self._on_return: dict[Node, list[Callable[[], None]]] = {}
        self._scatter = one_by_one(wiring.streams.generator("backoff").random)

    def left(self, journey: RoutedPacket) -> None:
        """The attempt has left its sender's queue."""
        journey.message.left_at = self._env.now
        del self._unsent[journey.source][journey]

    def overflowed(self, journey: RoutedPacket) -> None:
        """These retries are spread out, or the same packets would meet at the same queue again."""
        if journey in self._unsent[journey.source]:
            self.left(journey)
        super().lose(journey, "lost")
        self._retry_later(journey.message, stretch=1 + next(self._scatter))

    def lose(self, packet: Attempt, fate: Fate) -> None:
        super().lose(packet, fate)
        message = packet.message
        if packet.is_ack and fate == "receiver down":
            self._on_return[message.source].append(partial(self._retry_later, message))
        else:
            self._retry_later(message)

    def give_up(self, node: Node) -> None:
        if self._unsent[node.name]:
            self._withdraw(node)

    def went_down(self, node: Node) -> None:
        self._on_return[node] = [partial(self._attempt, held) for held in self._withdraw(node)]
        if self.chart.place[node.name] == node.name:
            self.router.switch([node.name], up=False)

    def came_back(self, node: Node, down_since: float) -> None:
        if self.chart.place[node.name] == node.name:
            self.router.switch([node.name], up=True)
        for resume in self._on_return.pop(node):
            resume()

    def busy_until(self) -> float:
        return max(super().busy_until(), self.router.busy_until())

    def reaches(self, source: str, target: str) -> bool:
        here, there = self.chart.place[source], self.chart.place[target]
        linked = here == there or self.router.routes.next_hop(here, there) is not None
        return linked and super().reaches(source, target)

    def stop(self) -> None:
        self.router.stop()
        super().stop()

    def _launch(self, packet: RoutedPacket) -> None:
        self._unsent[packet.source][packet] = None
        self.router.start(packet)

    def _hand_over(self, packet: RoutedPacket) -> None:
        self.router.start(packet)

    def _retry_later(self, message: Message, stretch: float = 1.0) -> None:
        source = message.source
        if message.epoch == source.epoch and not self._stopped:
            ends = source.name, message.target.name
            round_trip = self.router.round_trip(*ends, message.size, self.header)
            due = message.left_at + stretch * self.timeout(round_trip, message.attempt)
            source.after(max(0.0, due - self.clock.now), partial(self._retry, message))

    def _withdraw(self, node: Node) -> list[Message]:
        """Take back the attempts that have not left the node yet."""
        unsent, self._unsent[node.name] = self._unsent[node.name], {}
        for packet in unsent:
            self._count(packet.message, -1)
            if self.capture:
                self.capture.forget(packet.record)
        self.router.withdraw(list(unsent))
        return [packet.message for packet in unsent]
