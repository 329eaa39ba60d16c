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


class StoredChannels(StoredKind):
    file: Any = None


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


class StoredDetector(StoredKind):
    false_alarm: Any = 0
    """A probability, or several. A plugin may mean something else by it."""


class StoredSensing(Stored):
    detector: StoredDetector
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


class StoredRegulation(Stored):
    sense_every: float | None = None
    non_occupancy: float = 0.0
    heartbeat: bool = False


class StoredCoexistence(Stored):
    networks: int


class StoredUse(Stored):
    sense_every: float | None = None
    confirm: int = 1
    regulation: StoredRegulation | None = None
    coexistence: StoredCoexistence | None = None


def _typed(raw: Any) -> Any:
    return {"type": raw} if isinstance(raw, str) else raw


class StoredScenario(Stored):
    """The keys mean what they do in an experiment. Those of the other kind of study are empty."""

    seed: int
    channels: StoredChannels
    sensing: StoredSensing
    protocols: tuple[StoredProtocol, ...] = ()
    policies: tuple[StoredMethod, ...] = ()
    budget: int = 0
    algorithm: Annotated[StoredAlgorithm, BeforeValidator(_typed)] | None = None
    choose: int = 1
    tolerance: float = 0.0
    deadline: float | None = None
    target: float | None = None
    users_per_channel: int = 1
    users: int | None = None
    assignment: Stored | None = None
    outages: tuple[
        Annotated[Outage, PlainValidator(lambda raw: Outage.model_construct(**raw))], ...
    ] = ()
    liars: tuple[Stored, ...] = ()
    space: Stored | None = None
    energy: Stored | None = None
    use: StoredUse | None = None

    @property
    def networks(self) -> int:
        return self.use.coexistence.networks if self.use and self.use.coexistence else 1

    @property
    def false_bars(self) -> float:
        """How many false verdicts a client would reach in `non_occupancy`, on an idle channel."""
        use, given = self.use, self.sensing.detector.false_alarm
        if not (use and (rules := use.regulation)) or rules.heartbeat:
            return 0.0
        rates = (
            given.values() if isinstance(given, dict) else given if type(given) is list else [given]
        )
        rate = max((each for each in rates if isinstance(each, int | float)), default=0)
        return float(
            rate**use.confirm * rules.non_occupancy / (use.sense_every or rules.sense_every or 1)
        )

    def protocol(self, label: str) -> StoredProtocol:
        return next(each for each in self.protocols if each.label == label)


def swept_units(
    values: Mapping[str, object], settings: object, kind: type[Scenario]
) -> dict[str, str]:
    return {key: (unit_of(key, settings, kind) or BaseUnit()).symbol for key in values}


def declared_by(protocol: Protocol) -> dict[str, Any]:
    """It is stored, so that a plugin's results need no plugin."""
    return {"needed": protocol.needed, "private_against": protocol.private_against}
