"""The client hides channels behind fresh labels in every round, and maps the verdict back."""

from collections.abc import Sequence

from specsim.bandits.totals import permutations
from specsim.protocols.context import CLIENT, Context
from specsim.protocols.messages import Complaint, Notice, Order, Verdict
from specsim.protocols.roles import Conductor


class SharingClient(Conductor):
    def __init__(self, context: Context, comparators: Sequence[str], cover_traffic: bool) -> None:
        super().__init__(context, CLIENT)
        self.comparators = comparators
        self.cover_traffic = cover_traffic
        self.channel_of_label: list[int] = []
        self._leaving: list[int] = []
        # Labels are drawn apart from the tie order, since aggregators see them.
        self._ranks = permutations(
            context.streams, "labels", len(self.plan.rounds), self.plan.channels
        )

    def give_orders(self) -> None:
        sending = range(self.plan.channels) if self.cover_traffic else self.active
        self.channel_of_label = self.assign_labels(sending)
        tie_order = [self.tie_order[channel] for channel in self.channel_of_label]
        notice = Notice(self.round_index, tie_order, len(self.active), self.round.keep)
        self.node.send_each(self.comparators, [notice] * len(self.comparators))
        # Orders leave by name: in label order, their timing would give the labels away.
        self.node.send_each(self.plan.users_of(sending), self.orders(sending))
        if self._leaving and not self.cover_traffic:
            dismissed = self.plan.users_of(sorted(self._leaving))
            dismissal = Order(self.round_index, 0, 0, False, False, 0)
            self.node.send_each(dismissed, [dismissal] * len(dismissed))

    def assign_labels(self, sending: Sequence[int]) -> list[int]:
        """The channel behind each label."""
        return sorted(sending, key=self._ranks[self.round_index].tolist().__getitem__)

    def orders(self, sending: Sequence[int]) -> Sequence[Order]:
        labels = {channel: label for label, channel in enumerate(self.channel_of_label)}
        index, (readings, _, afresh) = self.round_index, self.round
        each, active = self.plan.users_per_channel, set(self.active)
        senders = len(sending) * each
        return [
            Order(index, labels[channel], readings, afresh, channel in active, senders)
            for channel in sending
            for _ in range(each)
        ]

    def receive(self, sender: str, body: Verdict | Complaint) -> None:
        if isinstance(body, Complaint):
            self.listener.fail("wrong shares rebuilt a corrupt value, so no decision was possible")
            return
        self.listener.accuse(f"aggregator-{number}" for number in body.liars)
        rejected = [self.channel_of_label[label] for label in body.rejected]
        missing = {self.channel_of_label[label] for label in body.missing}
        dropped = [channel for channel in self.active if channel in missing]
        self._leaving = rejected + dropped
        staying = set(self.active).difference(self._leaving)
        if 1 <= len(staying) == len(self.active) - len(self._leaving) <= self.round.keep:
            self.end_round(rejected, dropped)
        else:
            self.listener.fail("a wrong decision, from wrong shares: it does not fit the round")
