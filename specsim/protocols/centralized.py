"""`centralized` (SR-Centralized): sums go through a server, under a key that it lacks."""

from collections.abc import Iterable, Mapping
from typing import ClassVar

from specsim.core.streams import Streams
from specsim.crypto.aes import KEY_BYTES, Aes
from specsim.network.names import CLIENT, COMPARATOR, SERVER, USER
from specsim.protocols.baselines import (
    BaselineClient,
    DecryptingComparator,
    RelayedProtocol,
    RelayServer,
)
from specsim.protocols.context import Context, Keys, Plan
from specsim.protocols.messages import Ciphertext
from specsim.protocols.roles import Role, User


def deal_aes_key(holders: Iterable[str], streams: Streams) -> Mapping[str, Keys]:
    key = streams.generator("aes key").bytes(KEY_BYTES)
    return {name: {"aes": key} for name in holders}


class AesHolder(Role):
    numbers_per_message = 1

    def __init__(self, context: Context, name: str) -> None:
        super().__init__(context, name)
        key, count, streams = self.keys["aes"], self.numbers_per_message, context.streams
        self.aes = context.once("aes", lambda: Aes(key, streams.byte_source("aes"), count))


class CentralizedUser(AesHolder, User):
    def report(self) -> None:
        self.compute("aes_encrypt")
        ciphertext = self.aes.encrypt(self.total)
        self.node.send(SERVER, Ciphertext(self.order.round, self.order.label, ciphertext))


class CentralizedComparator(AesHolder, DecryptingComparator):
    def decrypt(self, ciphertext: bytes) -> int:
        self.compute("aes_decrypt")
        return self.aes.decrypt(ciphertext)[0]


class Centralized(RelayedProtocol):
    """Sums under AES, passed by a server to a comparator."""

    operations: ClassVar = {USER: ("aes_encrypt",), COMPARATOR: ("aes_decrypt", "compare")}

    def deal(self, plan: Plan, streams: Streams) -> Mapping[str, Keys]:
        return deal_aes_key([*plan.users, COMPARATOR], streams)

    def role(self, context: Context, name: str) -> Role:
        if name == COMPARATOR:
            return CentralizedComparator(context, name)
        roles: dict[str, type[Role]] = {CLIENT: BaselineClient, SERVER: RelayServer}
        return roles.get(name, CentralizedUser)(context, name)
