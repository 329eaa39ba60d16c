"""The base of all policies, the privacy that they guarantee, and their registry."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from enum import StrEnum
from typing import Annotated, ClassVar, Self

import numpy as np
from pydantic import AfterValidator, model_validator

from specsim.bandits.policies.bandit import Bandit
from specsim.core.errors import InputError, SettingError
from specsim.core.registry import Registry
from specsim.core.settings import LabelledKind
from specsim.core.units import Number


class Scope(StrEnum):
    NONE = "none"
    PER_STEP = "per-step"
    """Holds for the choice of one slot, and not against someone who watches many."""
    GLOBAL = "global"
    """Holds for the whole sequence of choices."""
    UNPROVEN = "unproven"
    """There is noise, but no proof that it is enough."""


@dataclass(frozen=True)
class Guarantee:
    """(epsilon, delta) differential privacy of one reading. Results show it beside the regret."""

    scope: Scope = Scope.NONE
    epsilon: float = 0.0
    delta: float = 0.0

    def __str__(self) -> str:
        if self.scope in (Scope.NONE, Scope.UNPROVEN):
            return str(self.scope)
        return f"{self.scope} (epsilon {self.epsilon:g}, delta {self.delta:g})"


# Within these limits every formula of the policies stays finite in floating point.
_EPSILONS = (1e-9, 100.0)
_SMALLEST_DELTA = 1e-100


def _check_epsilon(epsilon: float) -> float:
    least, most = _EPSILONS
    if epsilon < 0:
        raise InputError("epsilon cannot be negative; try 1, or 0.1 for more privacy")
    if epsilon and not least <= epsilon <= most:
        raise InputError(f"epsilon must lie between {least:g} and {most:g}; try 1")
    return epsilon


def _check_delta(delta: float) -> float:
    if delta and not _SMALLEST_DELTA <= delta < 1:
        raise InputError(f"delta must be at least {_SMALLEST_DELTA:g} and below 1; try 0.01")
    return delta


def _above_zero(name: str, example: float) -> AfterValidator:
    def check(value: float) -> float:
        if value == 0:
            raise InputError(f"this policy needs {name} above 0; try {example:g}")
        return value

    return AfterValidator(check)


def _check_zero(delta: float) -> float:
    if delta:
        raise InputError("this policy is private with a delta of 0, and takes no other; remove it")
    return delta


Epsilon = Annotated[Number, AfterValidator(_check_epsilon)]
Delta = Annotated[Number, AfterValidator(_check_delta)]
PositiveEpsilon = Annotated[Epsilon, _above_zero("an epsilon", 1)]
PositiveDelta = Annotated[Delta, _above_zero("a delta", 0.01)]


class Policy(LabelledKind, ABC):
    """A rule that picks one channel (an arm) in each slot, from the rewards so far."""

    @property
    def guarantee(self) -> Guarantee:
        """The privacy of one reward. The default promises nothing."""
        return Guarantee()

    def start_phase(self, arms: int, horizon: int) -> int:
        """The number of slots that the policy spends before a reward affects its choice."""
        return 0

    @abstractmethod
    def play(self, bandit: Bandit, generator: np.random.Generator) -> None:
        """Pull arms until no slot is left, drawing from `generator` alone."""


class PrivatePolicy(Policy):
    """A policy that needs epsilon or delta above 0."""

    scope: ClassVar[Scope]

    epsilon: Epsilon
    """The privacy loss of one reading. Smaller is more private."""
    delta: Delta = 0.0
    """The probability with which the bound of `epsilon` may fail."""

    @model_validator(mode="after")
    def _refuse_perfect_privacy(self) -> Self:
        if self.epsilon == self.delta == 0:
            raise SettingError("epsilon and delta cannot both be 0; try an epsilon of 1", "epsilon")
        return self

    @property
    def guarantee(self) -> Guarantee:
        return Guarantee(self.scope, self.epsilon, self.delta)


class PurePolicy(PrivatePolicy):
    """A policy that is globally private with a delta of 0."""

    scope = Scope.GLOBAL

    epsilon: PositiveEpsilon
    """The privacy loss of one reading. Smaller is more private."""
    delta: Annotated[Number, AfterValidator(_check_zero)] = 0.0
    """Always 0."""


POLICIES = Registry("specsim.policies", "policy", Policy)  # type: ignore[type-abstract]
