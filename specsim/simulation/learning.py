"""One run of a policy on a scenario's spectrum."""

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
    means = scenario.spectrum.means
    chances = _chances(scenario, streams)
    losses = _Losses(scenario) if scenario.spectrum.drifts else None
    rewards = streams.generator("rewards")
    bandit = Bandit(len(means), scenario.horizon, chances, rewards, losses.add if losses else None)
    policy.play(bandit, streams.generator("policy"))
    if bandit.left:
        raise InputError(
            f"the policy '{policy.label}' is broken: it stopped with {bandit.left:,} slots left"
        )
    if losses:
        curve = losses.by_checkpoint.cumsum()
    else:
        curve = (np.array(bandit.history) * (means.max() - means)).sum(axis=1)
    return Regret(float(curve[-1]), str(policy.guarantee), bandit.checkpoints, curve, bandit.pulls)


class _Losses:
    """The regret between checkpoints, where the cost of a choice depends on its slot."""

    def __init__(self, scenario: Learning) -> None:
        self._scenario = scenario
        self._checkpoints = checkpoints(scenario.horizon)
        self.by_checkpoint = np.zeros(len(self._checkpoints))

    def add(self, first: int, choices: Ints) -> None:
        slot, count = self._scenario.slot, len(choices)
        means = self._scenario.spectrum.means_over(middles(first * slot, slot, count))
        lost = means.max(axis=1) - means[np.arange(count), choices]
        self.by_checkpoint[np.searchsorted(self._checkpoints, first + count)] += lost.sum()


def _chances(scenario: Learning, streams: Streams) -> Chances:
    """The probability that a policy is paid 1 for a channel, given the channel's true state.

    A graded reading pays 1 with the probability of its place in the range of all readings. That
    keeps the order of the means, and keeps the guarantees, which are proved for rewards of 0 or 1.
    """
    spectrum = scenario.spectrum
    low, high = _range_of_readings(spectrum)
    detection, false_alarm = scenario.sensing.rates(spectrum, scenario.radios)
    if_lowest, if_highest = 1 - detection, 1 - false_alarm
    slope = (if_highest - if_lowest) / (high - low or 1)

    def chance(readings: Floats | Ints) -> Floats:
        return np.clip(if_lowest + slope * (readings - low), 0, 1)

    if spectrum.iid:
        return chance(spectrum.means)
    activity, slot = spectrum.unfold(streams), scenario.slot
    return lambda first, count: chance(activity.table(first * slot, slot, count))


def _range_of_readings(spectrum: Spectrum) -> tuple[float, float]:
    """Bounds on every channel's readings, each of which is within `span` of its channel's mean."""
    if spectrum.binary:
        return 0, 1
    return (
        max(spectrum.means.min() - spectrum.span, -spectrum.largest),
        min(spectrum.means.max() + spectrum.span, spectrum.largest),
    )
