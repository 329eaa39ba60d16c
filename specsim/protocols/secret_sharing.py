"""One round of the paper's protocols, which `threshold`, `additive` and `packed` all follow.

1. The client gives each user an order with a fresh label, and the comparator a notice.
2. A user senses, splits its sum, and sends share j to aggregator j.
3. An aggregator forwards its shares in one batch, sorted by label and without the users' names.
4. The comparator reconstructs the sums, applies the notice's rule, and names the labels that leave.
5. The client maps the labels back to channels, and starts the next round.

Steps 1 and 2 have the same numbers in the paper. Its step 3 is steps 3 and 4 here, and its steps
4 and 5 are step 5.

The protocols differ only in their `Scheme`, which says how a sum is split and reconstructed.
"""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Mapping, Sequence
from operator import attrgetter
from typing import Annotated

from numpy.random import Generator
from pydantic import Field

from specsim.bandits.totals import permutations
from specsim.core.errors import SettingError
from specsim.core.units import Count, PositiveSeconds, format_seconds
from specsim.crypto.field import PRIME
from specsim.network.names import AGGREGATOR, CLIENT, COMPARATOR, node_name, number_of
from specsim.protocols.base import AggregatorProtocol
from specsim.protocols.context import Context, Plan
from specsim.protocols.messages import (
    Batch,
    Complaint,
    Notice,
    Order,
    Orders,
    Present,
    Share,
    Verdict,
)
from specsim.protocols.roles import Conductor, Role, User

LARGEST_SUM = 2**59
COVER = 2**60
"""What a rejected channel shares in place of a sum, so that its silence does not show."""

Shares = dict[int, int]
"""The shares of one sum, by the number of the aggregator that sent each."""


class Scheme(ABC):
    """The arithmetic of a protocol. The role that is passed in is charged for the work."""

    def prepare(self, client: Role, orders: list[Order]) -> Sequence[Order]:
        """Add to the orders whatever the users need in order to split their sums."""
        return orders

    @abstractmethod
    def split(self, user: User, value: int) -> list[int]:
        """One share for each aggregator."""

    def group(self, share: Share) -> tuple[int, int]:
        """The label under which an aggregator adds this share to others, and how many there are."""
        return share.label, share.team

    @abstractmethod
    def reconstruct(self, comparator: "Comparator", ready: Mapping[int, Shares]) -> dict[int, int]:
        """The field elements, by label, that these shares newly determine."""

    def liars(self, comparator: "Comparator") -> list[int]:
        """The aggregators that are shown to have sent a wrong share in this round."""
        return []


class SharingClient(Conductor):
    """Steps 1 and 5. It alone knows which channel is behind each label.

    If the run may go on without silent users, users also tell it that they have reported. If no
    whole verdict follows, it leaves out those that have not, and asks for a second report.
    """

    def __init__(self, context: Context, protocol: "SharingProtocol", scheme: Scheme) -> None:
        super().__init__(context, CLIENT)
        self.scheme = scheme
        self.comparators = protocol.comparator_names
        self.cover_traffic = protocol.cover_traffic
        self.channel_of_label: list[int] = []
        self._leaving: list[int] = []
        self._streams = context.streams
        # Labels are drawn apart from the tie order, since aggregators see them.
        self._ranks = permutations(
            context.streams, "labels", self.plan.bounds.rounds, self.plan.channels
        )

    def give_orders(self) -> None:
        self._repeats = 0
        self._ask_for_reports(self.round.readings, self.round.afresh)

    def _ask_for_reports(self, readings: int, afresh: bool) -> None:
        teams, index = self.teams, self.round_index
        active = {channel for channel in self.active if teams[channel]}
        channels = range(self.plan.channels) if self.cover_traffic else self.active
        sending = [channel for channel in channels if teams[channel]]
        self.channel_of_label = self.assign_labels(sending)
        self._present: set[str] = set()

        tie_order = [self.tie_order[channel] for channel in self.channel_of_label]
        notice = Notice(index, tie_order, len(active), self.round.rule, self.wanted)
        self.node.send_alike(self.comparators, [notice] * len(self.comparators))

        label = {channel: label for label, channel in enumerate(self.channel_of_label)}
        senders = self.count_reports(sending)
        # Orders leave in order of channel: in label order, their timing would give the labels away.
        orders = [
            Order(index, label[c], readings, afresh, c in active, senders, len(teams[c]), not place)
            for c in sending
            for place in range(len(teams[c]))
        ]
        self.send_orders(sending, self.scheme.prepare(self, orders))
        if self._leaving and not self.cover_traffic:
            self._dismiss_idle_users()

    def assign_labels(self, sending: Sequence[int]) -> list[int]:
        """The channel behind each label. A second report has labels of its own."""
        if self._repeats:
            generator = self._streams.generator("second labels", self.round_index, self._repeats)
            ranks = generator.permutation(self.plan.channels)
        else:
            ranks = self._ranks[self.round_index]
        return sorted(sending, key=ranks.tolist().__getitem__)

    def _dismiss_idle_users(self) -> None:
        """An order with no senders asks for nothing.

        It tells a user with no channel left that a new round has begun. Without that, the user
        would go on resending its last shares to an aggregator that is down.
        """
        busy = set(self.users_of(self.active))
        idle = [u for u in dict.fromkeys(self.users_of(sorted(self._leaving))) if u not in busy]
        dismissal = Order(self.round_index, 0, readings=0, afresh=False, active=False, senders=0)
        if idle:
            self.node.send_alike(idle, [dismissal] * len(idle))

    def receive(self, sender: str, body: Verdict | Complaint | Present) -> None:
        if isinstance(body, Verdict):
            self.listener.accuse(node_name(AGGREGATOR, number) for number in body.liars)
            if not (body.missing and self.plan.continues and self._ask_again()):
                self._follow(body)
        elif isinstance(body, Present):
            self.count_down(self._ask_again)
            self._present.add(sender)
        else:
            self.listener.fail("wrong shares rebuilt a corrupt value, so no decision was possible")

    def _ask_again(self) -> bool:
        """Ask the users that are present for a second report, if that can help."""
        enough = any if self.plan.continues else all
        heard = {
            channel
            for channel, team in enumerate(self.teams)
            if team and enough(user in self._present for user in team)
        }
        if heard.isdisjoint(self.active):
            return False
        # If all are present, one may have failed with shares unsent. Asking once more shows which.
        silent = set(self.users_of(self.channel_of_label)) - self._present
        if self._repeats and not silent:
            return False
        if self.plan.continues:
            self.leave_out(silent)
        else:
            self.teams = [team if silent.isdisjoint(team) else [] for team in self.teams]
        self._repeats += 1
        self.node.begin_epoch(self.node.epoch + 1)
        self._ask_for_reports(readings=0, afresh=False)
        return True

    def _follow(self, verdict: Verdict) -> None:
        rejected = [self.channel_of_label[label] for label in verdict.rejected]
        accepted = [self.channel_of_label[label] for label in verdict.accepted]
        missing = {self.channel_of_label[label] for label in verdict.missing}
        dropped = [c for c in self.active if c in missing or not self.teams[c]]
        self._leaving = rejected + dropped + accepted
        staying = set(self.active).difference(self._leaving)
        if (staying or accepted) and len(staying) == len(self.active) - len(self._leaving):
            self.end_round(rejected, dropped, accepted)
        else:
            self.listener.fail("a wrong decision, from wrong shares: it does not fit the round")


class SharingUser(User):
    """Step 2. For a rejected channel it waits as long as others sense, and then shares a dummy."""

    def __init__(
        self, context: Context, name: str, aggregators: Sequence[str], scheme: Scheme
    ) -> None:
        super().__init__(context, name)
        self.scheme = scheme
        self.aggregators = aggregators
        self._present_in = -1

    @property
    def dummy(self) -> int:
        """A team's dummies must add up to the reserved value, so only its first user shares it."""
        return COVER if self.order.leads else 0

    def receive(self, sender: str, body: Order | Orders) -> None:
        if isinstance(body, Orders) or body.active:
            super().receive(sender, body)
        elif body.senders:  # or else it is a dismissal
            self.order = body
            self.radio.wait(body.readings, self.report)

    def report(self) -> None:
        order, plan = self.order, self.plan
        index, label, senders, team = order.round, order.label, order.senders, order.team
        # Users apply the weight, so that the comparator is not told the size of a label's team.
        secret = self.total * plan.weight(team) if order.active else self.dummy
        shares = [Share(index, label, senders, v, team) for v in self.scheme.split(self, secret)]
        self.node.send_alike(self.aggregators, shares)
        if plan.drops_silent_users and self._present_in != self.node.epoch:
            self._present_in = self.node.epoch
            self.node.send(CLIENT, Present(index))


class Aggregator(Role):
    """Step 3. It waits for every user's share, unless a `grace` is set and runs out."""

    def __init__(
        self, context: Context, name: str, protocol: "SharingProtocol", scheme: Scheme
    ) -> None:
        super().__init__(context, name)
        self.scheme = scheme
        self.comparators = protocol.comparator_names
        self.grace = protocol.grace
        self._adds = protocol.block * self.plan.users_per_channel > 1

    def forget(self) -> None:
        self.shares: list[Share] = []
        self._forward_at = 1
        """How many shares it holds when it next acts.

        The first share starts the wait, and says how many will come. The last one ends the wait.
        """
        self._overdue = False
        """Whether `grace` has run out. Each late share is then forwarded at once."""
        self._unfinished: dict[int, list[int]] = defaultdict(list)

    def receive(self, sender: str, body: Share) -> None:
        shares = self.shares
        shares.append(body)
        if len(shares) < self._forward_at:
            return
        if self._overdue or len(shares) == body.senders:
            self.forward()
        else:
            # Forwarding early would show, by its timing, which label a slow user has.
            self._forward_at = body.senders
            if self.grace:
                self.node.when_quiet(self.grace, self._stop_waiting)

    def forward(self) -> None:
        shares, self.shares = sorted(self.shares, key=attrgetter("label")), []
        if self._adds:
            labels, values = self._add_up(shares)
        else:
            labels, values = [share.label for share in shares], [share.value for share in shares]
        if labels:
            batch = Batch(shares[0].round, labels, values)
            self.node.send_alike(self.comparators, [batch] * len(self.comparators))

    def _stop_waiting(self) -> None:
        self._overdue, self._forward_at = True, 1
        self.forward()

    def _add_up(self, shares: list[Share]) -> tuple[list[int], list[int]]:
        """Only whole groups go on: two totals over different users would reveal a user's sum."""
        labels, totals = [], []
        for share in shares:
            label, size = self.scheme.group(share)
            held = self._unfinished[label]
            held.append(share.value)
            if len(held) == size:
                self.compute("add", size - 1)
                labels.append(label)
                totals.append(sum(held) % PRIME)
        return labels, totals


class Comparator(Role):
    """Step 4. It reconstructs a sum once it holds `needed` shares of it, from any aggregators."""

    notice: Notice

    def __init__(self, context: Context, name: str, needed: int, scheme: Scheme) -> None:
        super().__init__(context, name)
        self.scheme = scheme
        self.needed = needed

    def forget(self) -> None:
        self.shares: dict[int, Shares] = defaultdict(dict)
        self.reconstructed: set[int] = set()
        self.sums: dict[int, int] = {}
        self._unread: list[tuple[int, Batch]] = []
        self._has_notice = self._decided = False

    def receive(self, sender: str, body: Notice | Batch) -> None:
        if self._decided:
            return
        if isinstance(body, Notice):
            self.notice, self._has_notice = body, True
        else:
            self._unread.append((number_of(sender), body))
        if not self._has_notice:
            return
        if not self._read_batches() or len(self.sums) > self.notice.active:
            self._answer(Complaint(self.notice.round))
        elif len(self.sums) == self.notice.active:
            self._decide()
        elif self.plan.drops_silent_users:
            self.count_down(self._stop_waiting)

    def _read_batches(self) -> bool:
        """False if they reconstruct a value that is neither a sum nor a dummy."""
        shares, needed, ready = self.shares, self.needed, {}
        for aggregator, batch in self._unread:
            for label, share in zip(batch.labels, batch.shares, strict=True):
                held = shares[label]
                held[aggregator] = share
                if len(held) >= needed:
                    ready[label] = held
        self._unread.clear()
        elements = self.scheme.reconstruct(self, ready) if ready else {}
        self.reconstructed.update(elements)
        for label, element in elements.items():
            if element <= LARGEST_SUM:
                self.sums[label] = element
            elif element >= PRIME - LARGEST_SUM:
                self.sums[label] = element - PRIME
            elif element != COVER:
                return False
        return True

    def _stop_waiting(self) -> None:
        if self.sums and not self._decided:
            self._decide()

    def _decide(self) -> None:
        notice, missing = self.notice, []
        self.compute("compare", len(self.sums))
        rejected, accepted = notice.rule.apply(self.sums, notice.tie_order, notice.wanted)
        if len(self.sums) < notice.active:
            missing = sorted(set(range(len(notice.tie_order))) - self.reconstructed)
        self._answer(Verdict(notice.round, rejected, missing, self.scheme.liars(self), accepted))

    def _answer(self, answer: Verdict | Complaint) -> None:
        self._decided = True
        self.node.send(CLIENT, answer)


class SharingProtocol(AggregatorProtocol):
    """The settings that these protocols have in common. A subclass gives the scheme."""

    adds_users = True
    weighs_teams = True
    follows_assignment = True
    drops_users = True
    continues = True
    chooses_several = True
    orders_choice = True
    applies_rules = True

    cover_traffic: bool = True
    """Whether rejected users go on sending, so that silence does not show who is out."""

    grace: PositiveSeconds | None = None
    """How long an aggregator waits for a missing share. By default it waits for them all.

    This trades privacy away: a share that is later than `grace` shows whose label it has.
    """

    comparators: Annotated[Count, Field(le=2)] = 1
    """How many comparators there are. A second one, `comparator-2`, is a standby."""

    @abstractmethod
    def scheme(self, generator: Generator | None = None) -> Scheme:
        """A scheme for one kind of role. Only the users and the client draw random numbers."""

    @property
    def shares_per_sum(self) -> int:
        """How many shares determine a sum."""
        return self.aggregators

    @property
    def needed(self) -> int:
        return self.aggregators

    @property
    def block(self) -> int:
        """How many sums go into one share."""
        return 1

    @property
    def comparator_names(self) -> list[str]:
        return [COMPARATOR, node_name(COMPARATOR, 2)][: self.comparators]

    def nodes(self, plan: Plan) -> list[str]:
        return [CLIENT, *plan.users, *self.aggregator_names, *self.comparator_names]

    def role(self, context: Context, name: str) -> Role:
        generator = context.streams.generator
        if name in context.radios:
            # A scheme draws for many splits at once, which pays only if the users share it.
            aggregators, scheme = context.once(
                "users", lambda: (self.aggregator_names, self.scheme(generator("shares")))
            )
            return SharingUser(context, name, aggregators, scheme)
        if name == CLIENT:
            return SharingClient(context, self, self.scheme(generator("masks")))
        if name.startswith(AGGREGATOR):
            return Aggregator(context, name, self, context.once("aggregators", self.scheme))
        return Comparator(context, name, self.needed, self.scheme())

    def messages(self, plan: Plan) -> int:
        active = plan.active_counts()
        rounds = len(active)
        sending = [plan.channels] * rounds if self.cover_traffic else active
        orders, reports = plan.orders_and_reports(sending)
        dismissed = len(plan.users) - plan.orders_and_reports(sending[-1:])[0]
        of_users = orders * (1 + plan.drops_silent_users) + reports * self.aggregators + dismissed
        return of_users + rounds * self.comparators * (self.aggregators + 2)

    def check(self, plan: Plan) -> None:
        if self.grace and self.grace >= plan.patience:
            patience = format_seconds(plan.patience)
            raise SettingError(f"the run would fail first; keep it below {patience}", "grace")
