"""`centralized` (SR-Centralized): sums go through a server, under a key that it lacks."""

from collections.abc import Callable

from specsim.crypto.aes import KEY_BYTES, Aes
from specsim.network.names import COMPARATOR, SERVER
from specsim.protocols.baselines import (
    BaselineClient,
    DecryptingComparator,
    RelayedProtocol,
    RelayServer,
    byte_source,
)
from specsim.protocols.context import Context
from specsim.protocols.messages import Ciphertext
from specsim.protocols.roles import Role, User


class AesHolder(Role):
    def __init__(
        self, context: Context, name: str, key: bytes, random_bytes: Callable[[int], bytes]
    ) -> None:
        super().__init__(context, name)
        self.aes = Aes(key, random_bytes)
        self.keys["aes"] = key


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

    def roles(self, context: Context) -> list[Role]:
        random_bytes = byte_source(context, "aes")
        key = random_bytes(KEY_BYTES)
        return [
            BaselineClient(context),
            *(CentralizedUser(context, name, key, random_bytes) for name in context.plan.users),
            RelayServer(context, SERVER),
            CentralizedComparator(context, COMPARATOR, key, random_bytes),
        ]
