"""`paillier` (SR-Paillier): the server adds up new readings that it cannot read."""

from collections.abc import Mapping
from importlib.util import find_spec
from typing import Annotated, ClassVar

from pydantic import Field

from specsim.core.errors import SettingError
from specsim.core.streams import Streams
from specsim.core.units import Count
from specsim.network.names import CLIENT, COMPARATOR, SERVER, USER
from specsim.protocols.baselines import (
    BaselineClient,
    DecryptingComparator,
    RelayedProtocol,
    RelayServer,
)
from specsim.protocols.context import Context, Keys, Plan
from specsim.protocols.costs import REFERENCE_KEY_BITS
from specsim.protocols.messages import Ciphertext
from specsim.protocols.roles import Role, User


class PublicKeyHolder(Role):
    def __init__(self, context: Context, name: str) -> None:
        from specsim.crypto.paillier import PublicKey

        super().__init__(context, name)
        modulus, streams = self.keys["modulus"], context.streams
        self.key = context.once("key", lambda: PublicKey(modulus, streams.byte_source("blinding")))
        self.scale = modulus.bit_length() / REFERENCE_KEY_BITS


class PaillierUser(PublicKeyHolder, User):
    def report(self) -> None:
        self.compute("paillier_encrypt", size=self.scale**3)
        ciphertext = self.key.encrypt(self.total * self.plan.weight(self.order.team))
        self.total = 0  # the server keeps the running sum
        self.node.send(SERVER, Ciphertext(self.order.round, self.order.label, ciphertext))


class PaillierServer(PublicKeyHolder, RelayServer):
    def __init__(self, context: Context, name: str) -> None:
        super().__init__(context, name)
        self.running: dict[int, bytes] = {}

    def encrypted_sum(self, channel: int, reports: list[bytes]) -> bytes:
        total, *others = reports
        if channel in self.running and not self.round.afresh:
            others.append(self.running[channel])
        for ciphertext in others:
            self.compute("paillier_add", size=self.scale**2)
            total = self.key.add(total, ciphertext)
        self.running[channel] = total
        return total


class PaillierComparator(DecryptingComparator):
    def decrypt(self, ciphertext: bytes) -> int:
        key = self.keys["paillier"]
        self.compute("paillier_decrypt", size=(key.modulus.bit_length() / REFERENCE_KEY_BITS) ** 3)
        return int(key.decrypt(ciphertext))


class Paillier(RelayedProtocol):
    """New readings under the comparator's Paillier key, added up by a server."""

    operations: ClassVar = {
        USER: ("paillier_encrypt",),
        SERVER: ("paillier_add",),
        COMPARATOR: ("paillier_decrypt", "compare"),
    }
    adds_users = True
    adds_in_secret = True
    weighs_teams = True

    key_bits: Annotated[Count, Field(ge=128, le=8192, multiple_of=16)] = 2048
    """The length of the modulus. Less than 2048 is quicker to simulate, and not secure."""

    def check(self, plan: Plan) -> None:
        if not (find_spec("phe") and find_spec("gmpy2")):
            raise SettingError(
                "paillier needs the extra `paillier`, which is kept apart because phe is GPL; "
                'run `pip install ".[paillier]"` in the checkout, or `pip install phe gmpy2`'
            )

    def processor_seconds_per_message(self) -> float:
        return 4e-3 * (self.key_bits / REFERENCE_KEY_BITS) ** 3

    def deal(self, plan: Plan, streams: Streams) -> Mapping[str, Keys]:
        from specsim.crypto.paillier import PrivateKey

        private = PrivateKey(self.key_bits, streams.byte_source("paillier key"))
        public: Keys = {"modulus": private.modulus}
        return dict.fromkeys([*plan.users, SERVER], public) | {COMPARATOR: {"paillier": private}}

    def role(self, context: Context, name: str) -> Role:
        if name == COMPARATOR:
            return PaillierComparator(context, name)
        roles: dict[str, type[Role]] = {CLIENT: BaselineClient, SERVER: PaillierServer}
        return roles.get(name, PaillierUser)(context, name)
