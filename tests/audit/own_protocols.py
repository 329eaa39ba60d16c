"""Protocols as users write them. The audit knows none of their messages."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from specsim.plugins import (
    Attack,
    Collector,
    Conductor,
    Int64,
    MessageBody,
    Order,
    PrivateAgainst,
    Protocol,
    Role,
    UInt16,
    User,
    lowest,
)
from specsim.protocols.messages import Share

PRIME = 2**61 - 1


@dataclass
class Declared(MessageBody):
    round: UInt16
    label: UInt16
    total: Int64


@dataclass
class Undeclared:
    channel: int
    content: object

    size = 12


class Reporter(User):
    def __init__(self, context, name, protocol):
        super().__init__(context, name)
        self.protocol, self.streams = protocol, context.streams

    def report(self):
        self.protocol.report(self)


class Client(Collector):
    def __init__(self, context, protocol):
        super().__init__(context, "client")
        self.protocol = protocol

    def receive(self, sender, body):
        self.collect(*self.protocol.open(body))

    def compare(self, reports, silent):
        totals = {channel: sum(own) % self.protocol.modulus for channel, own in reports.items()}
        self.end_round(lowest(totals, self.tie_order, self.round.keep))


class Clear(Protocol):
    """It sends the sums in the clear, and declares otherwise."""

    adds_users = True
    modulus: int = PRIME

    @property
    def private_against(self):
        return PrivateAgainst(aggregators=0, nodes=1)

    def nodes(self, plan):
        return ["client", *plan.users]

    def role(self, context, name):
        return Client(context, self) if name == "client" else Reporter(context, name, self)

    def report(self, user):
        user.node.send("client", Declared(user.order.round, user.order.label, user.total))

    def open(self, body):
        return body.label, body.total


class Masked(Clear):
    """Each pair of a team has a mask, which one adds and the other subtracts."""

    def report(self, user):
        name, order, masked = user.node.name, user.order, user.total
        for other in set(user.plan.teams[order.label]) - {name}:
            pair = user.streams.generator(f"mask {sorted([name, other])}", order.round)
            masked += int(pair.integers(self.modulus)) * (1 if name < other else -1)
        user.node.send("client", Undeclared(order.label, masked % self.modulus))

    def open(self, body):
        return body.channel, body.content


class Spelt(Clear):
    """Its sums travel as text."""

    def report(self, user):
        user.node.send("client", Undeclared(user.order.label, str(user.total).encode()))

    def open(self, body):
        return body.channel, int(body.content)


class ReadText(Attack):
    reads: ClassVar = ["Undeclared"]
    offset: int = 0

    def read(self, view, known):
        for user, _, body, _, index in view.payloads:
            if isinstance(body, Undeclared):
                known.sums[index][view.sensor(user, body)] = int(body.content) + self.offset


class Growth(Clear):
    """It sends what each round adds."""

    def report(self, user):
        new, user.sent = user.total - getattr(user, "sent", 0), user.total
        user.node.send("client", Declared(user.order.round, user.order.label, new))

    def role(self, context, name):
        role = super().role(context, name)
        if name == "client":
            sums = dict.fromkeys(context.plan.users, 0)

            def receive(sender, body):
                sums[sender] += body.total
                role.collect(body.label, sums[sender])

            role.node.on_message = receive
        return role


@dataclass
class Table:
    rows: Sequence[tuple[int, int]]

    size = 40


class Adder(Role):
    """It adds up each team's numbers, and lists them for the client."""

    def __init__(self, context, name, protocol):
        super().__init__(context, name)
        self.protocol, self.generator = protocol, context.streams.generator(name)

    def forget(self):
        self.totals, self.heard = {}, 0

    def receive(self, sender, body):
        senders, value, *_ = body.content
        self.totals[body.channel] = (self.totals.get(body.channel, 0) + value) % PRIME
        self.heard += 1
        if self.heard == senders:
            rows = sorted(self.totals.items())
            if self.protocol.shuffles:
                self.generator.shuffle(rows)
            self.node.send("client", Table(rows))


class Interpolator(Conductor):
    def __init__(self, context, protocol):
        super().__init__(context, "client")
        self.weights = protocol.weights

    def give_orders(self):
        (readings, _, afresh), senders = self.round, self.count_reports(self.active)
        self.tables = {}
        orders = [
            Order(self.round_index, channel, readings, afresh, True, senders)
            for channel in self.active
            for _ in self.teams[channel]
        ]
        self.send_orders(self.active, orders)

    def receive(self, sender, body):
        self.tables[sender] = dict(body.rows)
        if self.tables.keys() == self.weights.keys():
            terms = [(self.weights[name], table) for name, table in self.tables.items()]
            totals = {c: sum(w * table[c] for w, table in terms) % PRIME for c in self.active}
            self.end_round(lowest(totals, self.tie_order, self.round.keep))


class Shamir(Protocol):
    """Two of three."""

    adds_users = True
    shuffles: ClassVar = False
    weights: ClassVar = {"aggregator-1": 3, "aggregator-2": -3, "aggregator-3": 1}

    def nodes(self, plan):
        return ["client", *self.weights, *plan.users]

    def role(self, context, name):
        if name == "client":
            return Interpolator(context, self)
        return (Adder if name in self.weights else Reporter)(context, name, self)

    def report(self, user):
        slope = self.slope(user)
        for x, name in enumerate(self.weights, 1):
            share = (user.total + slope * x) % PRIME
            user.node.send(name, Undeclared(user.order.label, [user.order.senders, share]))

    def slope(self, user):
        return int(user.streams.generator(user.node.name, user.order.round).integers(PRIME))


class Shuffled(Shamir):
    """A relay lists the totals in the clear, in a random order."""

    shuffles: ClassVar = True
    weights: ClassVar = {"relay": 1}

    def slope(self, user):
        return 0


class Leaky(Shamir):
    """Beside its shares, a user sends one aggregator its sum, in a form that is not linear."""

    form: str = "pad"

    def report(self, user):
        generator = user.streams.generator(f"leak {user.node.name}", user.order.round)
        random, total = int(generator.integers(1, PRIME)), user.total
        leak = {
            "pad": [2 * total + random % 2],
            "product": [random, random * (total + 1) % PRIME],
            "xor": [random % 256, random % 256 ^ total],
        }[self.form]
        slope = self.slope(user)
        for x, name in enumerate(self.weights, 1):
            content = [user.order.senders, (total + slope * x) % PRIME, *leak * (x == 1)]
            user.node.send(name, Undeclared(user.order.label, content))


class Keyed(Masked):
    """Its client holds a key, from which the masks might come."""

    def deal(self, plan, streams):
        return {name: {"key": b"shared"} for name in self.nodes(plan)}


class Borrowing(Clear):
    """It sends its sums in the type that `threshold` has for shares."""

    def report(self, user):
        user.node.send("client", Share(user.order.round, user.order.label, 1, user.total + 999))

    def open(self, body):
        return body.label, body.value
