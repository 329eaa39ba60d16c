"""What a link does to a message: how long it takes, and whether it is lost."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import repeat
from math import inf, pi, sqrt
from operator import gt
from typing import Annotated, Any, Literal, NamedTuple, Self

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from specsim.core.errors import SettingError
from specsim.core.settings import Settings
from specsim.core.streams import Floats, one_by_one
from specsim.core.units import BitRate, Bytes, Count, Probability, Seconds
from specsim.network.names import Ends, is_pattern, matches

Distribution = Literal["uniform", "exponential", "half-normal", "lognormal", "pareto"]

# In units of `jitter`. All but the first have a mean of 1.
_JITTERS: dict[Distribution, Callable[[np.random.Generator, int], Floats]] = {
    "uniform": lambda generator, count: generator.random(count),
    "exponential": lambda generator, count: generator.standard_exponential(count),
    "half-normal": lambda generator, count: np.abs(generator.normal(0, sqrt(pi / 2), count)),
    "lognormal": lambda generator, count: generator.lognormal(-0.5, 1, count),
    "pareto": lambda generator, count: 1.5 * generator.pareto(2.5, count),
}


class PlainLink(NamedTuple):
    """A message takes `delay`, and up to `jitter` more, after it has left at `rate` bit/s."""

    delay: float = 0.0
    jitter: float = 0.0
    loss: float = 0.0
    rate: float = inf

    def flights(
        self, generator: np.random.Generator, extra: float = 0.0
    ) -> Callable[[int], Floats]:
        """A function that draws so many times of flight; infinite for what is lost."""

        def draw(count: int) -> Floats:
            times = extra + self.delay + self.jitter * generator.random(count)
            if self.loss:
                times[generator.random(count) < self.loss] = inf
            return times

        return draw


@dataclass(frozen=True, slots=True)
class DutyLimit:
    fraction: float
    window: float
    """In seconds. With 0, the fraction holds for each transmission and the silence after it."""


class Bursts(Settings):
    """Gilbert-Elliott loss: frame by frame, a link moves between a good and a bad state."""

    start: Probability
    """The chance that a burst starts, at each frame outside one."""
    end: Probability
    """The chance that the burst ends, at each frame in it."""
    loss: Probability = 1.0
    """The fraction of frames lost during a burst."""

    @model_validator(mode="after")
    def _ends(self) -> Self:
        if not self.end:
            raise SettingError("a burst must end; 25% makes it last 4 frames on average", "end")
        return self

    def losses(self, otherwise: float, draws: Iterator[float]) -> Iterator[bool]:
        """Whether each frame is lost. The link begins in its stationary state."""
        bad = next(draws) < self.start / (self.start + self.end)
        for draw in draws:
            yield draw < (self.loss if bad else otherwise)
            bad ^= next(draws) < (self.end if bad else self.start)


class Link(Settings):
    """One direction of a link. What is left out costs nothing and has no limit."""

    delay: Seconds | None = None
    """The time of flight."""
    jitter: Seconds | None = None
    """Extra delay: from 0 to this if `distribution` is uniform, and otherwise this on average."""
    distribution: Distribution | None = None
    """How the extra delay is drawn. The default is uniform."""
    loss: Probability | None = None
    """The fraction of frames lost, outside bursts."""
    bursts: Bursts | None = None
    """Periods of heavier loss."""
    rate: BitRate | None = None
    """How fast messages leave, one after another."""
    queue: Count | None = None
    """The most messages that the link holds, with the one being sent. More are dropped."""
    medium: str | None = Field(None, min_length=1)
    """A name. All the links that give the same one take turns to send."""
    mtu: Bytes | None = Field(None, gt=0)
    """A longer message is several frames, and is lost if any of them is."""
    duty_cycle: Annotated[Probability, Field(ge=1e-6)] | None = None
    """The fraction of the time that a sender may transmit, on all its links that have one."""
    duty_window: Seconds | None = None
    """The duty cycle holds in every stretch of this length: 1% of 1h allows 36 s in any hour.
    Without it, 1% means a silence of 99 times the length of each transmission."""

    @property
    def duty_limit(self) -> DutyLimit | None:
        fraction = self.duty_cycle or 1
        return DutyLimit(fraction, self.duty_window or 0.0) if fraction < 1 else None

    @property
    def is_plain(self) -> bool:
        extras = self.bursts or self.queue or self.medium or self.mtu or self.duty_limit
        return not extras and self.distribution in (None, "uniform")

    @property
    def plain(self) -> PlainLink:
        return PlainLink(self.delay or 0.0, self.jitter or 0.0, self.loss or 0.0, self.rate or inf)

    def overridden_by(self, other: "Link") -> "Link":
        given = {key: getattr(other, key) for key in Link.model_fields}
        return self.model_copy(update={k: value for k, value in given.items() if value is not None})

    def delays(self, generator: np.random.Generator) -> Iterator[float]:
        draw, plain = _JITTERS[self.distribution or "uniform"], self.plain
        return one_by_one(lambda count: plain.delay + plain.jitter * draw(generator, count))

    def losses(self, generator: np.random.Generator) -> Iterator[bool]:
        """Whether each frame is lost."""
        loss = float(self.loss or 0)
        if self.bursts is None:
            return map(gt, repeat(loss), one_by_one(generator.random))
        return self.bursts.losses(loss, one_by_one(generator.random))


class LinkRule(Link):
    """Settings for some of the links. `[a, b]` is short for `{between: [a, b]}`."""

    between: Ends
    """The two ends, each a name, a pattern or a list of them."""
    one_way: bool = False
    """Whether the settings hold only from the first end to the second."""

    def covers(self, source: str, target: str) -> bool:
        first, second = self.between
        if matches(source, first) and matches(target, second):
            return True
        return not self.one_way and matches(source, second) and matches(target, first)


def _from_ends_alone(written: Any) -> Any:
    return {"between": written} if isinstance(written, list | tuple) else written


Rule = Annotated[
    LinkRule, BeforeValidator(_from_ends_alone, json_schema_input_type=LinkRule | Ends)
]


class LinkRules:
    """Finds the rules for a link without trying those that name other links in full."""

    def __init__(self, rules: Sequence[LinkRule]) -> None:
        self._rules = rules
        self._general: list[int] = []
        self._by_name: dict[str, set[int]] = defaultdict(set)
        for index, rule in enumerate(rules):
            names = (*rule.between[0], *rule.between[1])
            if any(map(is_pattern, names)):
                self._general.append(index)
            else:
                for name in names:
                    self._by_name[name].add(index)

    def apply(self, link: Link, source: str, target: str) -> Link:
        """Later rules override earlier ones, key by key."""
        for index in sorted([*self._general, *(self._by_name[source] & self._by_name[target])]):
            if self._rules[index].covers(source, target):
                link = link.overridden_by(self._rules[index])
        return link
