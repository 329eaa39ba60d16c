"""What computation costs in simulated time."""

from pydantic import ConfigDict

from specsim.core.settings import Settings
from specsim.core.units import Seconds

# The sizes at which a table's operations are timed. Other sizes are scaled from them.
REFERENCE_SHARES = 10
REFERENCE_THRESHOLD = 6
REFERENCE_KEY_BITS = 2048
BLIND_SHARES = 7
BLIND_THRESHOLD = 3


class CostTable(Settings):
    """The time that one operation takes. What is left out takes none."""

    # Other keys are a plugin's own operations.
    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, Seconds]

    compare: Seconds | None = None
    """Ranking one sum among the others."""
    add: Seconds | None = None
    """Adding one share to another."""
    additive_split: Seconds | None = None
    """Splitting a sum into 2 additive shares. Scales with the number of shares."""
    split: Seconds | None = None
    """Splitting a sum 6-of-10. Scales with the threshold times the number of shares."""
    interpolate: Seconds | None = None
    """Rebuilding a sum from 6 shares. Scales with the number of shares."""
    aes_encrypt: Seconds | None = None
    """Encrypting one sum with AES-256-CBC."""
    aes_decrypt: Seconds | None = None
    """Decrypting one sum."""
    paillier_encrypt: Seconds | None = None
    """Encrypting under a 2048-bit key. Scales with the cube of the key's length."""
    paillier_decrypt: Seconds | None = None
    """Decrypting. Scales with the cube of the key's length."""
    paillier_add: Seconds | None = None
    """Adding two ciphertexts. Scales with the square of the key's length."""
    blind_split: Seconds | None = None
    """Splitting one element 3-of-7. Scales with the threshold times the number of shares."""
    blind_seal: Seconds | None = None
    """Sealing or unsealing one user's part for one aggregator."""
    blind_mask: Seconds | None = None
    """Making one key's term of one mask, at a threshold of 3. Scales with the threshold."""
    blind_multiply: Seconds | None = None
    """Working out one masked sum of products of shares."""
    blind_combine: Seconds | None = None
    """Rebuilding one element from 5 shares. Scales with the number of shares."""


OPERATIONS = tuple(CostTable.model_fields)
"""Those of the built-in protocols."""


class Cpu(CostTable):
    """One table for all nodes, or a table for each role."""

    __pydantic_extra__: dict[str, Seconds | CostTable]  # type: ignore[assignment]

    default: CostTable | None = None
    """The table of the roles that have none of their own."""
    client: CostTable | None = None
    """The client's table."""
    user: CostTable | None = None
    """The users' table."""
    aggregator: CostTable | None = None
    """The aggregators' table."""
    comparator: CostTable | None = None
    """The comparators' table."""
    server: CostTable | None = None
    """The server's table."""

    def costs(self, role: str) -> dict[str, float]:
        """Seconds by operation. A role's own table lies over the costs that are given for all."""
        own = dict(self).get(role)
        layers = self, own if isinstance(own, CostTable) else self.default or ()
        return {key: cost for layer in layers for key, cost in layer if isinstance(cost, float)}
