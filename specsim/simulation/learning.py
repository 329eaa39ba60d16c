"""One run of a policy on a scenario's spectrum."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from specsim.bandits.policies import Bandit, Policy
from specsim.bandits.policies.bandit import Chances, checkpoints
from specsim.core.errors import InputError
from specsim.core.streams import Floats, Ints, Streams
from specsim.experiment.scenarios import Learning
from specsim.spectrum.model import Spectrum, middles


@dataclass(frozen=True)
class Regret:
    """What a run lost against using, in each slot, the channel whose mean is then the highest."""

    regret: float
    """The sum over slots of that mean less the chosen channel's, in the unit of a reading."""
    throughput: float
    """The fraction of slots in which the chosen channel was idle. A graded reading counts by its
    place in the range of all readings. On independent slots it is the expected fraction."""
    guarantee: str
    slots: Ints
    """The checkpoints of `curve`, which depend on the horizon alone. The last is the horizon."""
    curve: Floats
    """The regret up to each checkpoint."""
    pulls: Ints
    """How often each channel was used."""


def learn(scenario: Learning, policy: Policy, run: int) -> Regret:
    """Let the policy pick a channel in each slot up to the horizon."""
    streams = Streams(scenario.seed, run)
    spectrum, means = scenario.spectrum, scenario.spectrum.means
    chance = _chance(scenario)
    path = None if spectrum.iid else _Path(scenario, streams)
    chances: Chances = (lambda *block: chance(path.table(*block))) if path else chance(means)
    rewards = streams.generator("rewards")
    bandit = Bandit(len(means), scenario.horizon, chances, rewards, path.add if path else None)
    policy.play(bandit, streams.generator("policy"))
    if bandit.left:
        raise InputError(
            f"the policy '{policy.label}' is broken: it stopped with {bandit.left:,} slots left"
        )
    if path and spectrum.drifts:
        curve = path.losses.cumsum()
    else:
        curve = (np.array(bandit.history) * (means.max() - means)).sum(axis=1)
    found = path.found if path else float((bandit.pulls * means).sum())
    low, high = _range_of_readings(spectrum)
    return Regret(
        regret=float(curve[-1]),
        throughput=float((found / scenario.horizon - low) / (high - low or 1)),
        guarantee=str(policy.guarantee),
        slots=bandit.checkpoints,
        curve=curve,
        pulls=bandit.pulls,
    )


class _Path:
    """One run's channels, where what a choice brings depends on its slot."""

    def __init__(self, scenario: Learning, streams: Streams) -> None:
        self._spectrum, self._slot = scenario.spectrum, scenario.slot
        self._activity = self._spectrum.unfold(streams)
        self._checkpoints = checkpoints(scenario.horizon)
        self._latest: Ints = np.empty(0, np.int64)
        self.found = 0
        """The sum of the true readings of the chosen channels."""
        self.losses = np.zeros(len(self._checkpoints))
        """The regret between checkpoints, if the means drift."""

    def table(self, first: int, count: int) -> Ints:
        self._latest = self._activity.table(first * self._slot, self._slot, count)
        return self._latest

    def add(self, first: int, choices: Ints) -> None:
        """Score the choices in the slots of the latest `table`."""
        slot, count = self._slot, len(choices)
        chosen = np.arange(count), choices
        self.found += int(self._latest[chosen].sum(dtype=np.float64))
        if self._spectrum.drifts:
            means = self._spectrum.means_over(middles(first * slot, slot, count))
            lost = means.max(axis=1) - means[chosen]
            self.losses[np.searchsorted(self._checkpoints, first + count)] += lost.sum()


def _chance(scenario: Learning) -> Callable[[Floats | Ints], Floats]:
    """The probability that a policy is paid 1 for a channel, given the channel's true state.

    A graded reading pays 1 with the probability of its place in the range of all readings. That
    keeps the order of the means, and keeps the guarantees, which are proved for rewards of 0 or 1.
    """
    spectrum = scenario.spectrum
    low, high = _range_of_readings(spectrum)
    detection, false_alarm = scenario.sensing.rates(spectrum, scenario.who_senses)
    if_lowest, if_highest = 1 - detection, 1 - false_alarm
    slope = (if_highest - if_lowest) / (high - low or 1)
    return lambda readings: np.clip(if_lowest + slope * (readings - low), 0, 1)


def _range_of_readings(spectrum: Spectrum) -> tuple[float, float]:
    """Bounds on every channel's readings, each of which is within `span` of its channel's mean."""
    if spectrum.binary:
        return 0, 1
    return (
        max(spectrum.means.min() - spectrum.span, -spectrum.largest),
        min(spectrum.means.max() + spectrum.span, spectrum.largest),
    )
