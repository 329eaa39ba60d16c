"""Distributions of the time that a channel stays idle, or busy."""

import math
from abc import ABC, abstractmethod
from typing import Annotated, Any, Literal, get_args

import numpy as np
from numpy.random import Generator
from pydantic import BeforeValidator, Field

from specsim.core.errors import SettingError, suggest
from specsim.core.settings import Settings
from specsim.core.streams import Floats
from specsim.core.units import Number, PositiveSeconds, Seconds


class HoldingTime(Settings, ABC):
    @property
    @abstractmethod
    def expected(self) -> float:
        """The mean, in seconds."""

    @abstractmethod
    def draw(self, generator: Generator, count: int) -> Floats: ...

    @abstractmethod
    def remaining(self, generator: Generator) -> float:
        """What is left of the period in progress at a random moment, which favours long ones."""


class _ByMean(HoldingTime):
    mean: Seconds
    """The mean time."""

    @property
    def expected(self) -> float:
        return self.mean


class Exponential(_ByMean):
    """No memory."""

    type: Literal["exponential"] = "exponential"

    def draw(self, generator: Generator, count: int) -> Floats:
        return generator.exponential(self.mean, count)

    def remaining(self, generator: Generator) -> float:
        return generator.exponential(self.mean)


class Constant(_ByMean):
    """Always the mean."""

    type: Literal["constant"] = "constant"

    def draw(self, generator: Generator, count: int) -> Floats:
        return np.full(count, self.mean)

    def remaining(self, generator: Generator) -> float:
        return generator.random() * self.mean


class Gamma(_ByMean):
    """Erlang, where the shape is whole."""

    type: Literal["gamma"] = "gamma"
    shape: Annotated[Number, Field(ge=0.05)]
    """1 is exponential; more is steadier."""

    def draw(self, generator: Generator, count: int) -> Floats:
        return generator.gamma(self.shape, self.mean / self.shape, count)

    def remaining(self, generator: Generator) -> float:
        return generator.random() * generator.gamma(self.shape + 1, self.mean / self.shape)


class Weibull(_ByMean):
    """P(time > t) = exp(-(t / scale)^shape)."""

    type: Literal["weibull"] = "weibull"
    shape: Annotated[Number, Field(ge=0.1)]
    """1 is exponential; less has a heavy tail."""

    @property
    def _scale(self) -> float:
        return self.mean / math.gamma(1 + 1 / self.shape)

    def draw(self, generator: Generator, count: int) -> Floats:
        return self._scale * generator.weibull(self.shape, count)

    def remaining(self, generator: Generator) -> float:
        whole = self._scale * math.pow(generator.gamma(1 + 1 / self.shape), 1 / self.shape)
        return generator.random() * whole


class Lognormal(_ByMean):
    """The logarithm of the time is normal."""

    type: Literal["lognormal"] = "lognormal"
    sigma: Annotated[Number, Field(gt=0, le=4)]
    """The standard deviation of the natural logarithm."""

    def draw(self, generator: Generator, count: int) -> Floats:
        return self.mean * generator.lognormal(-(self.sigma**2) / 2, self.sigma, count)

    def remaining(self, generator: Generator) -> float:
        return generator.random() * self.mean * generator.lognormal(self.sigma**2 / 2, self.sigma)


class Pareto(HoldingTime):
    """Generalised Pareto: P(time > t) = (1 + shape (t - minimum) / scale)^(-1 / shape)."""

    type: Literal["pareto"] = "pareto"
    minimum: Seconds = 0
    """The shortest time."""
    scale: PositiveSeconds
    """The mean is minimum + scale / (1 - shape)."""
    shape: Annotated[Number, Field(gt=0, le=0.95)]
    """The weight of the tail. From 0.5 the variance is infinite."""

    @property
    def expected(self) -> float:
        return self.minimum + self.scale / (1 - self.shape)

    def draw(self, generator: Generator, count: int) -> Floats:
        return self.minimum + self.scale / self.shape * generator.pareto(1 / self.shape, count)

    def remaining(self, generator: Generator) -> float:
        early = generator.random() * self.expected
        if early < self.minimum:
            return early
        return self.minimum + self.scale / self.shape * generator.pareto(1 / self.shape - 1)


_Named = Exponential | Constant | Gamma | Weibull | Lognormal | Pareto
_BY_NAME = {kind.model_fields["type"].default: kind for kind in get_args(_Named)}


def _validate(raw: Any) -> Any:
    if isinstance(raw, HoldingTime):
        return raw
    if not isinstance(raw, dict):
        raise SettingError("write a holding time like {type: exponential, mean: 2s}")
    name = str(raw.get("type", ""))
    if name not in _BY_NAME:
        raise SettingError(f"unknown holding time '{name}'; {suggest(name, _BY_NAME)}", "type")
    return _BY_NAME[name].model_validate(raw)


AnyHoldingTime = Annotated[_Named, BeforeValidator(_validate)]
