"""`paillier` (SR-Paillier): the server adds up new readings that it cannot read."""

from __future__ import annotations

from collections.abc import Mapping
from importlib.util import find_spec
from typing import TYPE_CHECKING, Annotated, ClassVar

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
    byte_source,
)
from specsim.protocols.context import Context, Keys, Plan
from specsim.protocols.costs import REFERENCE_KEY_BITS
from specsim.protocols.messages import Ciphertext
from specsim.protocols.roles import Role, User

if TYPE_CHECKING:
    from specsim.crypto.paillier import PrivateKey, PublicKey


class PaillierUser(User):
    def __init__(self, context: Context, name: str, key: PublicKey, scale: float) -> None:
        super().__init__(context, name)
        self.key, self.scale = key, scale

    def report(self) -> None:
        self.compute("paillier_encrypt", size=self.scale**3)
        ciphertext = self.key.encrypt(self.total * self.plan.weight(self.order.team))
        self.total = 0  # the server keeps the running sum
        self.node.send(SERVER, Ciphertext(self.order.round, self.order.label, ciphertext))


class PaillierServer(RelayServer):
    def __init__(self, context: Context, key: PublicKey, scale: float) -> None:
        super().__init__(context, SERVER)
        self.key, self.scale = key, scale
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
    def __init__(self, context: Context, key: PrivateKey, scale: float) -> None:
        super().__init__(context, COMPARATOR)
        self.key, self.scale = key, scale

    def decrypt(self, ciphertext: bytes) -> int:
        self.compute("paillier_decrypt", size=self.scale**3)
        return self.key.decrypt(ciphertext)


class Paillier(RelayedProtocol):
    """New readings under the comparator's Paillier key, added up by a server."""

    operations: ClassVar = {
        USER: ("paillier_encrypt",),
        SERVER: ("paillier_add",),
        COMPARATOR: ("paillier_decrypt", "compare"),
    }
    adds_users = True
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

        private = PrivateKey(self.key_bits, byte_source(streams, "paillier key"))
        public: Keys = {"modulus": private.modulus}
        return dict.fromkeys([*plan.users, SERVER], public) | {COMPARATOR: {"paillier": private}}

    def role(self, context: Context, name: str) -> Role:
        from specsim.crypto.paillier import PublicKey

        scale = self.key_bits / REFERENCE_KEY_BITS
        if name == CLIENT:
            return BaselineClient(context, name)
        if name == COMPARATOR:
            return PaillierComparator(context, context.keys["paillier"], scale)
        modulus, streams = context.keys["modulus"], context.streams
        public = context.once("key", lambda: PublicKey(modulus, byte_source(streams, "blinding")))
        if name == SERVER:
            return PaillierServer(context, public, scale)
        return PaillierUser(context, name, public, scale)
