"""Protocols with one flaw each. No attack is told of them."""

from specsim.crypto.field import PRIME
from specsim.protocols.messages import Batch, Share
from specsim.protocols.pads import UserPads
from specsim.protocols.secret_sharing import Aggregator, SharingClient, SharingUser
from specsim.protocols.threshold import Threshold
from tests.audit.rig import THRESHOLD


def broken(user=None, client=None, aggregator=None, base=Threshold, **settings):
    """The protocol, with these classes in place of its own roles."""
    swaps = {SharingUser: user, SharingClient: client, Aggregator: aggregator}

    class Broken(base):
        def roles(self, context):
            roles = super().roles(context)
            for role in roles:
                role.__class__ = swaps.get(type(role)) or type(role)
                role.node.on_message = role.receive
            return roles

    return Broken(**(THRESHOLD if base is Threshold else {"type": "additive"}) | settings)


class _User(SharingUser):
    """Its `split` can be overridden."""

    def split(self, value):
        return self.scheme.split(self, value)

    def report(self):
        order = self.order
        values = self.split(self.secret)
        shares = [Share(order.round, order.label, order.senders, value) for value in values]
        self.node.send_alike(self.aggregators, shares)


class OnePolynomialEach(_User):
    zero = None

    def split(self, value):
        self.zero = self.zero or super().split(0)
        return [(value + share) % PRIME for share in self.zero]


class OnePolynomialForAll(_User):
    def split(self, value):
        return [(value + 3**37 * x + 5**25 * x * x) % PRIME for x in (1, 2, 3, 4)]


class OneMaskEach(_User):
    zero = None

    def split(self, value):
        self.zero = self.zero or super().split(0)
        return [self.zero[0], (self.zero[1] + value) % PRIME]


class ShortPolynomial(_User):
    def split(self, value):
        first = super().split(value)[0]
        return [(value + (first - value) * x) % PRIME for x in (1, 2, 3, 4)]


class _ShortShare(Share):
    size = Share.size - 1


class ShortDummies(_User):
    def report(self):
        order = self.order
        kind, value = Share if order.active else _ShortShare, self.secret
        shares = [kind(order.round, order.label, order.senders, v) for v in self.split(value)]
        self.node.send_alike(self.aggregators, shares)


class HastyDummies(_User):
    def receive(self, sender, body):
        if body.active:
            super().receive(sender, body)
        else:
            self.order = body
            self.report()


class FreeDummies(_User):
    """They were split beforehand, so they take no processor time."""

    def split(self, value):
        return super().split(value) if self.order.active else self.scheme.sharing.split(value)


class BackwardDummies(_User):
    def report(self):
        order = self.order
        if order.active:
            super().report()
        else:
            shares = [
                Share(order.round, order.label, order.senders, v) for v in self.split(self.secret)
            ]
            self.node.send_alike(self.aggregators[::-1], shares[::-1])


class _ZeroPads(UserPads):
    def draw(self, bits):
        return 0


class _OnePad(UserPads):
    pad = None

    def draw(self, bits):
        self.pad = super().draw(bits) if self.pad is None else self.pad
        return self.pad


class ZeroPads(SharingUser):
    kind = _ZeroPads

    def receive(self, sender, body):
        self.pads.__class__ = self.kind
        super().receive(sender, body)


class OnePadForAllRounds(ZeroPads):
    kind = _OnePad


class Unshuffled(SharingClient):
    def assign_labels(self, sending):
        return list(sending)


class Rotated(SharingClient):
    def assign_labels(self, sending):
        return [(channel + self.round_index) % len(sending) for channel in sending]


class LabelsBreakTies(SharingClient):
    def assign_labels(self, sending):
        return self.in_tie_order(sending)


class ActiveFirst(SharingClient):
    def assign_labels(self, sending):
        return sorted(super().assign_labels(sending), key=lambda c: c not in self.active)


class Unsorted(Aggregator):
    def forward(self):
        shares, self.shares = self.shares, []
        batch = Batch(shares[0].round, [s.label for s in shares], [s.value for s in shares])
        self.node.send(self.comparators[0], batch)


class Eager(Aggregator):
    def receive(self, sender, body):
        self.shares.append(body)
        self.forward()


class OwnBatch(Batch):
    pass


class EagerWithOwnBatch(Aggregator):
    def receive(self, sender, body):
        self.node.send(self.comparators[0], OwnBatch(body.round, [body.label], [body.value]))
