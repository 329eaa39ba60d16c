"""The roles that protocols have in common. A role reacts to messages and timers."""

from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, Generic, TypeVar

from specsim.bandits.algorithms import Round
from specsim.bandits.algorithms.rules import ranked
from specsim.network.names import number_of, role_of
from specsim.protocols.context import Context, Plan
from specsim.protocols.messages import Order, Orders

Report = TypeVar("Report")


def lowest(sums: Mapping[int, int], tie_order: Sequence[int], keep: int) -> list[int]:
    """All but the `keep` highest, by ascending (sum, tie order)."""
    return ranked(sums, tie_order)[: max(0, len(sums) - keep)]


def wrong_channel(plan: Plan, user: str, channel: int, reported: Collection[int]) -> str:
    """The objection to a report that names its channel, if there is one."""
    if channel not in plan.assignment.channels_of[number_of(user) - 1]:
        return "it reports in the name of another user"
    return "it reports a channel twice" if channel in reported else ""


class Role(ABC):
    """One node's part in a protocol. It acts through its node alone."""

    def __init__(self, context: Context, name: str) -> None:
        self.plan = context.plan
        self.listener = context.listener
        self.node = context.nodes[name]
        self.node.on_message = self.receive
        self.node.on_epoch = self.forget
        self.keys = dict(context.keys)
        """The keys that it holds from the start, which an audit adds to its view."""
        self.operations: dict[str, int] = defaultdict(int)
        self.compute_s = 0.0
        self._costs = context.costs(role_of(name))
        self._counting_down_in = -1

    @abstractmethod
    def receive(self, sender: str, body: Any) -> None:
        """Handle a message. It comes once, and never after one of a later round."""

    def start(self) -> None:  # noqa: B027
        """The selection begins. Only the client need act."""

    def forget(self) -> None:  # noqa: B027
        """A round has reached this node, the first included: drop what belongs to the last."""

    def compute(self, operation: str, count: int = 1, size: float = 1.0) -> None:
        """Account for work. `size` scales the cost that the table gives for one operation."""
        self.operations[operation] += count
        if each := self._costs.get(operation):
            seconds = each * count * size
            self.compute_s += seconds
            self.node.compute(seconds)

    def count_down(self, stop_waiting: Callable[[], object]) -> None:
        """Stop waiting for silent users once nothing new has come for a while.

        A call does nothing while a countdown runs, and a new epoch cancels the countdown.
        """

        def expire() -> None:
            self._counting_down_in = -1
            stop_waiting()

        if self._counting_down_in != self.node.epoch:
            self._counting_down_in = self.node.epoch
            self.node.when_quiet(self.plan.wait_before_drop, expire)


class User(Role):
    """Senses on order, and keeps its sum in `total`. A subclass says how it reports.

    A user with several channels acts as one user for each: it senses them in turn, and then
    `report` is called for each, with that channel's `order` and `total`.
    """

    order: Any

    def __init__(self, context: Context, name: str) -> None:
        super().__init__(context, name)
        self.radio = context.radios[name]
        self.total = 0
        self._totals: dict[int, int] = {}

    def receive(self, sender: str, body: Any) -> None:
        if type(body) is Orders:
            self._sense_in_turn(body)
            return
        self.order = body
        if body.afresh:
            self.total = 0
        self.radio.sense(body.round, body.readings, self._sensed)

    @abstractmethod
    def report(self) -> None: ...

    def _sensed(self, new_readings: int) -> None:
        self.total += new_readings
        self.report()

    def _sense_in_turn(self, body: Orders) -> None:
        channels = [channel for channel, order in body.orders.items() if order.active]
        readings = next(iter(body.orders.values())).readings
        then = partial(self._report_each, body.orders)
        self.radio.sense_in_turn(body.round, readings, channels, body.turns, then)

    def _report_each(self, orders: Mapping[int, Order], new_readings: Mapping[int, int]) -> None:
        for channel, order in orders.items():
            self.order, self.total = order, 0 if order.afresh else self._totals.get(channel, 0)
            self._sensed(new_readings.get(channel, 0))
            self._totals[channel] = self.total


class Conductor(Role):
    """The client or server that starts each round and keeps the list of active channels."""

    round: Round

    def __init__(self, context: Context, name: str) -> None:
        super().__init__(context, name)
        self.active = list(range(self.plan.channels))
        self.accepted: list[int] = []
        self.teams = self.plan.teams
        """The users of each channel, without those that were left out for their silence."""
        self.round_index = -1
        self.tie_order: list[int] = []
        self._tie_orders = context.tie_orders
        self._selector = self.plan.selector()

    @property
    def wanted(self) -> int:
        """How many of the active channels are still to be chosen."""
        return self.plan.choose - len(self.accepted)

    @property
    def active_count(self) -> int:
        """A conductor that is not told who leaves has more channels in `active` than this."""
        return len(self.active)

    def start(self) -> None:
        self.begin_round()

    def begin_round(self) -> None:
        self.round_index += 1
        self.round = self._selector.next_round(self.active_count, self.wanted)
        self.tie_order = self._tie_orders[self.round_index].tolist()
        self.node.begin_epoch(self.node.epoch + 1)
        self.listener.round_started()
        self.give_orders()

    @abstractmethod
    def give_orders(self) -> None: ...

    def users_of(self, channels: Iterable[int]) -> list[str]:
        """Team by team, so a user with several of the channels comes several times."""
        teams = self.teams
        return [user for channel in channels for user in teams[channel]]

    def count_reports(self, channels: Iterable[int]) -> int:
        return sum(map(len, map(self.teams.__getitem__, channels)))

    def send_orders(self, channels: Sequence[int], orders: Sequence[Order]) -> None:
        """Send the orders, which go with `users_of(channels)`, in one message for each user."""
        users = self.users_of(channels)
        if not self.plan.assignment.in_turn:
            self.node.send_alike(users, orders)
            return
        by_user: dict[str, dict[int, Order]] = defaultdict(dict)
        places = (channel for channel in channels for _ in self.teams[channel])
        for user, channel, order in zip(users, places, orders, strict=True):
            by_user[user][channel] = order
        turns = max(map(len, by_user.values()))
        for user, own in by_user.items():
            self.node.send(user, Orders(self.round_index, turns, own))

    def leave_out(self, users: Collection[str]) -> None:
        """Go on without these users for the rest of the selection, even if they come back."""
        self.teams = [[user for user in team if user not in users] for team in self.teams]
        self.listener.leave_out(users)

    def end_round(
        self, rejected: Collection[int], dropped: Sequence[int] = (), accepted: Sequence[int] = ()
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
        teams, senders = self.teams, self.count_reports(self.active)
        self._arrivals: list[tuple[str, int, Report]] = []
        self._senders, self._closed = senders, False
        index, (readings, _, afresh) = self.round_index, self.round
        orders = [
            Order(index, channel, readings, afresh, True, senders, len(teams[channel]))
            for channel in self.active
            for _ in teams[channel]
        ]
        self.send_orders(self.active, orders)

    def collect(self, channel: int, report: Report, sender: str = "") -> None:
        """A protocol that `continues` must name the sender."""
        if self._closed:
            return
        self._arrivals.append((sender, channel, report))
        if len(self._arrivals) == self._senders:
            self._close()
        elif self.plan.drops_silent_users:
            self.count_down(self._close)

    @abstractmethod
    def compare(self, reports: dict[int, list[Report]], silent: list[int]) -> None:
        """Have the round decided, from the reports of each channel whose users all answered."""

    def _close(self) -> None:
        """Decide without the reports that are missing, unless that leaves nothing to compare."""
        if self._closed:  # the last report came before the count-down ended
            return
        silent: Collection[str] = ()
        if self.plan.continues and len(self._arrivals) < self._senders:
            heard = Counter(sender for sender, _, _ in self._arrivals)
            silent = Counter(self.users_of(self.active)) - heard
        reports: dict[int, list[Report]] = {channel: [] for channel in self.active}
        for sender, channel, report in self._arrivals:
            if sender not in silent:
                reports[channel].append(report)
        if silent:
            whole = {c: got for c, got in reports.items() if got}
        else:
            whole = {c: got for c, got in reports.items() if len(got) == len(self.teams[c])}
        if whole:
            self._closed = True
            if silent:
                self.leave_out(silent)
            self.compare(whole, [channel for channel in self.active if channel not in whole])
