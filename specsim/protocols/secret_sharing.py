"""One round of the paper's protocols, which `threshold`, `additive` and `packed` all follow.

1. The client gives each user an order with a fresh label, and the comparator a notice.
2. A user senses, splits its sum, and sends share j to aggregator j.
3. An aggregator forwards its shares in one batch, sorted by label and without the users' names.
4. The comparator reconstructs the sums, applies the notice's rule, and names the labels that leave.
5. The client maps the labels back to channels, and starts the next round.

Steps 1 and 2 have the same numbers in the paper. Its step 3 is steps 3 and 4 here, and its steps
4 and 5 are step 5.

The protocols differ only in their `Scheme`, which says how a sum is split and reconstructed.
Beyond the paper, `pads.py` hides from the client who leaves, and `encoding.py` takes a median.
"""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import partial
from operator import attrgetter
from typing import Annotated, Any, ClassVar

from numpy.random import Generator
from pydantic import Field

from specsim.bandits.totals import permutations
from specsim.core.errors import SettingError
from specsim.core.units import Count, PositiveSeconds, format_seconds
from specsim.crypto.field import PRIME
from specsim.network.names import AGGREGATOR, CLIENT, COMPARATOR, USER, node_name, number_of
from specsim.protocols.base import AggregatorProtocol
from specsim.protocols.context import Context, Plan
from specsim.protocols.encoding import COVER, Encoding, check_median, encoding_for
from specsim.protocols.messages import (
    Batch,
    Complaint,
    Notice,
    Order,
    Orders,
    PaddedVerdict,
    Present,
    Share,
    Verdict,
)
from specsim.protocols.pads import ClientPads, ComparatorPads, UserPads
from specsim.protocols.roles import Conductor, Role, User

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


class SharingRole(Role):
    def __init__(
        self, context: Context, name: str, protocol: "SharingProtocol", scheme: Scheme
    ) -> None:
        super().__init__(context, name)
        self.protocol, self.scheme = protocol, scheme
        self.encoding = context.once("encoding", partial(protocol.encoding, self.plan))
        self.aggregators = context.once("aggregators", lambda: protocol.aggregator_names)
        self.comparators = context.once("comparators", lambda: protocol.comparator_names)
        self.set_up(context, name)

    def set_up(self, context: Context, name: str) -> None:
        """Make what lasts from round to round."""

    def send_to_comparators(self, body: Notice | Batch) -> None:
        self.node.send_alike(self.comparators, [body] * len(self.comparators))


class SharingClient(SharingRole, Conductor):
    """Steps 1 and 5. It alone knows which channel is behind each label.

    With pads it is not told who leaves, so `active` has all that it does not know to be out.

    If the run may go on without silent users, users also tell it that they have reported. If no
    whole verdict follows, it leaves out those that have not, and asks for a second report.
    """

    def set_up(self, context: Context, name: str) -> None:
        self.channel_of_label: list[int] = []
        self._leaving: list[int] = []
        self._staying = self.plan.channels
        self._pads = ClientPads(context, self.encoding)
        self._streams = context.streams
        # Labels are drawn apart from the tie order, since aggregators see them.
        self._ranks = permutations(
            context.streams, "labels", self.plan.bounds.rounds, self.plan.channels
        )

    @property
    def active_count(self) -> int:
        return min(self._staying, len(self.active))

    def give_orders(self) -> None:
        self._repeats = 0
        self._ask_for_reports(self.round.readings, self.round.afresh)

    def _ask_for_reports(self, readings: int, afresh: bool) -> None:
        teams, index = self.teams, self.round_index
        active = {channel for channel in self.active if teams[channel]}
        channels = range(self.plan.channels) if self.protocol.cover_traffic else self.active
        sending = [channel for channel in channels if teams[channel]]
        self.channel_of_label = self.assign_labels(sending)
        self._present: set[str] = set()

        tie_order = [self.tie_order[channel] for channel in self.channel_of_label]
        count = min(self._staying, len(active))
        self.send_to_comparators(Notice(index, tie_order, count, self.round.rule, self.wanted))

        senders = self.count_reports(sending)
        shuffler = partial(self._streams.generator, "seats", index, self._repeats)
        seating = self.encoding.seating(teams, self.channel_of_label, shuffler)
        # Orders leave in order of channel: in label order, their timing would give the labels away.
        orders = {
            (c, user): Order(index, label, readings, afresh, c in active, senders, team, seat)
            for c, user, label, team, seat in seating
        }
        self._pads.hand_on(orders)
        self.send_orders(sending, self.scheme.prepare(self, list(orders.values())))
        if self._leaving and not self.protocol.cover_traffic:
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

    def receive(self, sender: str, body: Verdict | PaddedVerdict | Complaint | Present) -> None:
        if isinstance(body, Verdict | PaddedVerdict):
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

    def _follow(self, verdict: Verdict | PaddedVerdict) -> None:
        named = verdict.rejected if isinstance(verdict, Verdict) else ()
        rejected = [self.channel_of_label[label] for label in named]
        accepted = [self.channel_of_label[label] for label in verdict.accepted]
        missing = {self.channel_of_label[label] for label in verdict.missing}
        dropped = [c for c in self.active if c in missing or not self.teams[c]]
        if self.encoding.pad_bits:  # the last verdict names all that are not chosen
            rejected = sorted(set(rejected).intersection(self.active))
        self._leaving = rejected + dropped + accepted
        staying = set(self.active).difference(self._leaving)
        if len(staying) != len(self.active) - len(self._leaving):
            self.listener.fail("a wrong decision, from wrong shares: it does not fit the round")
        elif not (staying or accepted):
            self.listener.fail("every channel that was still active was dropped")
        elif isinstance(verdict, Verdict):
            as_told = frozenset(rejected) if self.protocol.hide_rejections else rejected
            self.end_round(as_told, dropped, accepted)
        else:
            self.active, self._staying = sorted(staying), verdict.staying
            self.accepted += accepted
            self._pads.take(verdict, staying.union(accepted), accepted)
            self.begin_round()


class SharingUser(SharingRole, User):
    """Step 2. For a rejected channel it waits as long as others sense, and then shares a dummy."""

    def set_up(self, context: Context, name: str) -> None:
        self.pads = UserPads(context, name, self.encoding) if self.encoding.pad_bits else None
        self._present_in = -1

    @property
    def secret(self) -> int:
        """What it shares for the present order: its sum or a dummy, with its pad."""
        pad = self.pads.by_label[self.order.label] if self.pads else 0
        return self.encoding.encode(self.order, self.total, pad)

    def receive(self, sender: str, body: Order | Orders) -> None:
        if self.pads:
            body = self.pads.open(body, self.node.epoch)
        if isinstance(body, Orders) or body.active:
            super().receive(sender, body)
        elif body.senders:  # or else it is a dismissal
            self.order = body
            self.radio.wait(body.readings, self.report)

    def report(self) -> None:
        order, values = self.order, self.scheme.split(self, self.secret)
        index, label, senders, team = order.round, order.label, order.senders, order.team
        shares = [Share(index, label, senders, value, team) for value in values]
        self.node.send_alike(self.aggregators, shares)
        if self.plan.drops_silent_users and self._present_in != self.node.epoch:
            self._present_in = self.node.epoch
            self.node.send(CLIENT, Present(index))


class Aggregator(SharingRole):
    """Step 3. It waits for every user's share, unless a `grace` is set and runs out."""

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
        # One user's word must not cut short the wait for the others.
        senders = 0 if self._overdue else max(map(attrgetter("senders"), shares))
        if len(shares) >= senders:
            self.forward()
        else:
            # Forwarding early would show, by its timing, which label a slow user has.
            self._forward_at = senders
            if grace := self.protocol.grace:
                self.node.when_quiet(grace, self._stop_waiting)

    def forward(self) -> None:
        shares, self.shares = sorted(self.shares, key=attrgetter("label")), []
        if self.protocol.block * self.plan.users_per_channel > 1 and not self.plan.median:
            labels, values = self._add_up(shares)
        else:
            labels, values = [share.label for share in shares], [share.value for share in shares]
        if labels:
            self.send_to_comparators(Batch(shares[0].round, labels, values))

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


class Comparator(SharingRole):
    """Step 4. It reconstructs a sum once it holds `needed` shares of it, from any aggregators."""

    notice: Notice

    def set_up(self, context: Context, name: str) -> None:
        self._hiding = ComparatorPads(context, name, self.encoding)

    @property
    def labels(self) -> range:
        return range(len(self.notice.tie_order) * self.encoding.seats)

    def forget(self) -> None:
        self.shares: dict[int, Shares] = defaultdict(dict)
        self.reconstructed: set[int] = set()
        self.sums: dict[int, int] = {}
        """By the label of the team, like `dummies`."""
        self.dummies: set[int] = set()
        self._pads: dict[int, int] = {}
        self._seated: dict[int, list[int | None]] = defaultdict(list)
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
        # A client that has dropped channels without knowing if they were out expects too many.
        elif len(self.sums) == self.notice.active or len(self.reconstructed) == len(self.labels):
            self._decide()
        elif self.plan.drops_silent_users:
            self.count_down(self._stop_waiting)

    def _read_batches(self) -> bool:
        """False if they reconstruct a value that is neither a sum nor a dummy."""
        shares, needed, ready = self.shares, self.protocol.needed, {}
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
            value, self._pads[label] = self.encoding.decode(element)
            team = label // self.encoding.seats
            if self.plan.median:
                self._seated[team].append(value)
                if len(self._seated[team]) < self.encoding.seats:
                    continue
                value = self.encoding.median(self._seated[team])
            if value is None:
                return False
            if value == COVER:
                self.dummies.add(team)
            else:
                self.sums[team] = value
        return True

    def _stop_waiting(self) -> None:
        if self.sums and not self._decided:
            self._decide()

    def _decide(self) -> None:
        notice, teams, missing = self.notice, range(len(self.notice.tie_order)), []
        self.compute("compare", len(self.sums))
        rejected, accepted = notice.rule.apply(self.sums, notice.tie_order, notice.wanted)
        if len(self.sums) < notice.active:
            missing = sorted(set(teams).difference(self.sums, self.dummies))
        verdict = Verdict(notice.round, rejected, missing, self.scheme.liars(self), accepted)
        if self.protocol.hide_rejections:
            self._answer(self._hiding.hide(verdict, notice, self.sums, self._pads))
        else:
            self._answer(verdict)

    def _answer(self, answer: Verdict | PaddedVerdict | Complaint) -> None:
        self._decided = True
        self.node.send(CLIENT, answer)


class SharingProtocol(AggregatorProtocol):
    """The settings that these protocols have in common. A subclass gives the scheme."""

    routes: ClassVar = {
        (CLIENT, USER): (Order, Orders),
        (CLIENT, COMPARATOR): (Notice,),
        (USER, AGGREGATOR): (Share,),
        (USER, CLIENT): (Present,),
        (AGGREGATOR, COMPARATOR): (Batch,),
        (COMPARATOR, CLIENT): (Verdict, PaddedVerdict, Complaint),
    }
    adds_users = True
    adds_in_secret = True
    weighs_teams = True
    follows_assignment = True
    takes_median = True
    drops_users = True
    continues = True
    chooses_several = True
    orders_choice = True
    applies_rules = True

    cover_traffic: bool = True
    """Whether rejected users go on sending, so that silence does not show who is out."""

    hide_rejections: bool = True
    """Whether only a user learns that it is out. If false, the client learns how channels rank."""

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

    def encoding(self, plan: Plan) -> Encoding:
        return encoding_for(plan, self.noise, padded=self.hide_rejections and self.cover_traffic)

    def notes(self, plan: Plan) -> Iterator[str]:
        if self.hide_rejections and not self.encoding(plan).pad_bits:
            cause = "has no cover traffic"
            if self.cover_traffic:
                cause = "has sums or teams that are too large for pads"
            yield (
                f"'{self.label}' {cause}, so its client learns in which round each channel "
                "leaves, though not how those of one round rank"
            )
        if plan.continues and plan.users_per_channel > 1:
            yield (
                f"if '{self.label}' goes on without a user, its comparator may learn that user's "
                "sum, from the team's totals with and without it"
            )

    def nodes(self, plan: Plan) -> list[str]:
        return [CLIENT, *plan.users, *self.aggregator_names, *self.comparator_names]

    def role(self, context: Context, name: str) -> Role:
        generator = context.streams.generator
        if name in context.radios:
            # A scheme draws for many splits at once, which pays only if the users share it.
            scheme = context.once("scheme", lambda: self.scheme(generator("shares")))
            return SharingUser(context, name, self, scheme)
        if name == CLIENT:
            return SharingClient(context, name, self, self.scheme(generator("masks")))
        kind = Aggregator if name.startswith(AGGREGATOR) else Comparator
        return kind(context, name, self, self.scheme())

    def objection(self, plan: Plan, sender: str, body: Any, earlier: Collection[Any]) -> str:
        """An aggregator cannot know whose a label is, but it knows how many each user has."""
        if not isinstance(body, Share):
            return ""
        most, assignment = plan.assignment.sensors, plan.assignment
        if len(earlier) >= len(assignment.channels_of[number_of(sender) - 1]):
            return "it sends more shares than it has channels"
        least = most if self.cover_traffic and not plan.drops_silent_users else 1
        return "" if least <= body.senders <= most else "it miscounts the round's shares"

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
        if plan.median:
            check_median(plan, self.type)
