"""The roles that protocols have in common. A role reacts to messages and timers."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Generic, TypeVar

from specsim.bandits.algorithms import Round
from specsim.bandits.algorithms.rules import ranked
from specsim.network.names import role_of
from specsim.protocols.context import Context
from specsim.protocols.costs import Operation
from specsim.protocols.messages import Order

Report = TypeVar("Report")


def lowest(sums: Mapping[int, int], tie_order: Sequence[int], keep: int) -> list[int]:
    """All but the `keep` highest, by ascending (sum, tie order)."""
    return ranked(sums, tie_order)[: max(0, len(sums) - keep)]


class Role(ABC):
    """One node's part in a protocol. It acts through its node alone."""

    def __init__(self, context: Context, name: str) -> None:
        self.plan = context.plan
        self.node = context.nodes[name]
        self.node.on_message = self.receive
        self.node.on_epoch = self.forget
        self.keys: dict[str, object] = {}
        """The keys that it holds from the start, which an audit adds to its view."""
        self.operations: dict[str, int] = defaultdict(int)
        self.compute_s = 0.0
        self._costs = context.costs(role_of(name))

    @abstractmethod
    def receive(self, sender: str, body: Any) -> None:
        """Handle a message. It comes once, and never after one of a later round."""

    def start(self) -> None:  # noqa: B027
        """The selection begins. Only the client need act."""

    def forget(self) -> None:  # noqa: B027
        """A new round has reached this node: drop what belongs to the last."""

    def compute(self, operation: Operation, count: int = 1, size: float = 1.0) -> None:
        """Account for work. `size` scales the cost that the table gives for one operation."""
        self.operations[operation] += count
        if operation in self._costs:
            seconds = self._costs[operation] * count * size
            self.compute_s += seconds
            self.node.compute(seconds)


class User(Role):
    """Senses on order, and keeps its sum in `total`. A subclass says how it reports."""

    order: Any

    def __init__(self, context: Context, name: str) -> None:
        super().__init__(context, name)
        self.radio = context.radios[name]
        self.total = 0

    def receive(self, sender: str, body: Any) -> None:
        self.order = body
        if body.afresh:
            self.total = 0
        self.radio.sense(body.round, body.readings, self._sensed)

    @abstractmethod
    def report(self) -> None: ...

    def _sensed(self, new_readings: int) -> None:
        self.total += new_readings
        self.report()


class Conductor(Role):
    """The client or server that starts each round and keeps the list of active channels."""

    round: Round

    def __init__(self, context: Context, name: str) -> None:
        super().__init__(context, name)
        self.listener = context.listener
        self.active = list(range(self.plan.channels))
        self.accepted: list[int] = []
        self.round_index = -1
        self.tie_order: list[int] = []
        self._tie_orders = context.tie_orders
        self._selector = self.plan.selector()

    @property
    def wanted(self) -> int:
        """How many of the active channels are still to be chosen."""
        return self.plan.choose - len(self.accepted)

    def start(self) -> None:
        self.begin_round()

    def begin_round(self) -> None:
        self.round_index += 1
        self.round = self._selector.next_round(len(self.active), self.wanted)
        self.tie_order = self._tie_orders[self.round_index].tolist()
        self.node.begin_epoch(self.node.epoch + 1)
        self.listener.round_started()
        self.give_orders()

    @abstractmethod
    def give_orders(self) -> None: ...

    def end_round(
        self, rejected: Sequence[int], dropped: Sequence[int] = (), accepted: Sequence[int] = ()
    ) -> None:
        """Once no more channels are active than are wanted, they are chosen too."""
        leaving = {*rejected, *dropped, *accepted}
        self.active = [channel for channel in self.active if channel not in leaving]
        self.accepted += accepted
        self.listener.round_ended(rejected, dropped, accepted)
        if len(self.active) > self.wanted:
            self.begin_round()
        else:
            self.announce(*self.accepted, *self.active)

    def announce(self, *channels: int) -> None:
        self.listener.choose(*channels)

    def in_tie_order(self, channels: Iterable[int]) -> list[int]:
        return sorted(channels, key=self.tie_order.__getitem__)


class Collector(Conductor, Generic[Report]):
    """A conductor to which the active users report directly, with their channel as the label."""

    def give_orders(self) -> None:
        users, each = self.plan.users_of(self.active), self.plan.users_per_channel
        self._reports: dict[int, list[Report]] = {channel: [] for channel in self.active}
        self._awaited = len(users)
        self._counting_down = False
        index, (readings, _, afresh) = self.round_index, self.round
        orders = [
            Order(index, channel, readings, afresh, True, len(users))
            for channel in self.active
            for _ in range(each)
        ]
        self.node.send_alike(users, orders)

    def collect(self, channel: int, report: Report) -> None:
        if not self._awaited:
            return
        self._reports[channel].append(report)
        self._awaited -= 1
        if not self._awaited:
            self._close()
        elif self.plan.drops_silent_users and not self._counting_down:
            self._counting_down = True
            self.node.when_quiet(self.plan.wait_before_drop, self._stop_waiting)

    @abstractmethod
    def compare(self, reports: dict[int, list[Report]], silent: list[int]) -> None:
        """Have the round decided, from the reports of each channel whose users all answered."""

    def _stop_waiting(self) -> None:
        self._counting_down = False
        if self._awaited:
            self._close()

    def _close(self) -> None:
        each = self.plan.users_per_channel
        whole = {channel: got for channel, got in self._reports.items() if len(got) == each}
        if whole:
            self._awaited = 0
            self.compare(whole, [channel for channel in self.active if channel not in whole])
