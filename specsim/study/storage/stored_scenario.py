"""The settings of a stored sweep point, typed as far as tables and figures read them.

A `Scenario` will not do: it needs its input files and plugins, and it may refuse what an earlier
release accepted. So these classes check no rule, and ignore the keys that they do not name.
"""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, PlainValidator

from specsim.core.key_units import unit_of
from specsim.core.units import BaseUnit
from specsim.experiment.scenarios import Scenario
from specsim.network.faults.settings import Outage
from specsim.protocols.base import PrivateAgainst, Protocol


class Stored(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class StoredKind(Stored):
    type: str


class StoredAlgorithm(StoredKind, extra="allow"):
    @property
    def name(self) -> str:
        """The type, followed by the values of any settings."""
        return " ".join(map(str, self.model_dump().values()))

    @property
    def stated_confidence(self) -> float | None:
        """A plugin need not have a `confidence`, and may mean something else by it."""
        stated = getattr(self, "confidence", None)
        return stated if isinstance(stated, float) else None


class StoredSensing(Stored):
    detector: StoredKind
    reward: str | None = None


class StoredNoise(Stored):
    epsilon: float


class StoredMethod(StoredKind):
    label: str


# A plugin may mean something else by a built-in's key.
CountOrZero = Annotated[int, BeforeValidator(lambda raw: raw if type(raw) is int else 0)]


class StoredProtocol(StoredMethod):
    """Its settings, and what it declared when it ran."""

    noise: StoredNoise | None = None
    aggregators: CountOrZero = 0
    threshold: CountOrZero = 0
    tolerate_liars: CountOrZero = 0
    needed: int = 0
    """How many aggregators must work. It is 0 if the protocol does not say."""
    private_against: PrivateAgainst | None = None

    @property
    def quorum(self) -> int:
        """`needed`, or else what its keys suggest."""
        return self.needed or (self.threshold or self.aggregators) + self.tolerate_liars


def _typed(raw: Any) -> Any:
    return {"type": raw} if isinstance(raw, str) else raw


class StoredScenario(Stored):
    """The keys mean what they do in an experiment. Those of the other kind of study are empty."""

    seed: int
    channels: StoredKind
    sensing: StoredSensing
    protocols: tuple[StoredProtocol, ...] = ()
    policies: tuple[StoredMethod, ...] = ()
    budget: int = 0
    algorithm: Annotated[StoredAlgorithm, BeforeValidator(_typed)] | None = None
    choose: int = 1
    tolerance: float = 0.0
    deadline: float | None = None
    users_per_channel: int = 1
    users: int | None = None
    assignment: Stored | None = None
    outages: tuple[
        Annotated[Outage, PlainValidator(lambda raw: Outage.model_construct(**raw))], ...
    ] = ()
    liars: tuple[Stored, ...] = ()
    space: Stored | None = None
    energy: Stored | None = None
    use: Stored | None = None

    def protocol(self, label: str) -> StoredProtocol:
        return next(each for each in self.protocols if each.label == label)


def swept_units(
    values: Mapping[str, object], settings: object, kind: type[Scenario]
) -> dict[str, str]:
    return {key: (unit_of(key, settings, kind) or BaseUnit()).symbol for key in values}


def declared_by(protocol: Protocol) -> dict[str, Any]:
    """It is stored, so that a plugin's results need no plugin."""
    return {"needed": protocol.needed, "private_against": protocol.private_against}
