"""A plugin with a role and an operation of its own. Its signature only stands for a real one."""

from collections.abc import Sequence
from dataclasses import dataclass
from hmac import digest
from typing import ClassVar

from specsim.plugins import Collector, Int64, MessageBody, Protocol, Role, UInt16, User, lowest


@dataclass
class SignedSum(MessageBody):
    round: UInt16
    channel: UInt16
    total: Int64
    signature: bytes


def signature(role, key: bytes, numbers: Sequence[int]) -> bytes:
    role.compute("sign")
    return digest(key, repr(numbers).encode(), "sha256")


class Signer(User):
    def report(self):
        numbers = self.order.round, self.order.label, self.total
        tag = signature(self, self.keys[self.node.name], numbers)
        self.node.send("verifier", SignedSum(*numbers, tag))


class Verifier(Role):
    def receive(self, sender, body):
        numbers = body.round, body.channel, body.total
        if body.signature == signature(self, self.keys[sender], numbers):
            self.node.send("client", body)


class Client(Collector):
    def receive(self, sender, body):
        self.collect(body.channel, body.total)

    def compare(self, reports, silent):
        sums = {channel: total for channel, (total,) in reports.items()}
        self.end_round(lowest(sums, self.tie_order, self.round.keep))


class Signed(Protocol):
    """Users sign their sums, and a verifier passes on those that it can check."""

    operations: ClassVar = {"user": ["sign"], "verifier": ["sign"]}

    def nodes(self, plan):
        return ["client", *plan.users, "verifier"]

    def deal(self, plan, streams):
        keys = {user: streams.generator("key", user).bytes(32) for user in plan.users}
        return {"verifier": keys} | {user: {user: key} for user, key in keys.items()}

    def role(self, context, name):
        return {"client": Client, "verifier": Verifier}.get(name, Signer)(context, name)
