"""Locates each user from its sums: far from a transmitter, it finds the channel idle more often.

The estimate is the posterior mean over a grid, from a uniform prior.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from specsim.audit.attacks.inference import ClaimedSum
from specsim.audit.views import PublicParameters
from specsim.core.streams import Floats, Ints

_LEAST_VARIANCE = 0.25
_LEAST_LIKELIHOOD = 1e-6
"""As a fraction of the highest, so that one wrong sum cannot rule out the true place."""


@dataclass(frozen=True, eq=False)
class RadioMap:
    """What is public about a run's space. Neither the users' positions nor the shadowing is.

    Signal-to-noise ratios are in evenly spaced *levels*, and channels are numbered as in the plan.
    """

    points: Floats
    """The grid, with a row of x and y for each point."""
    levels: Ints
    """By channel and point, the level without shadowing."""
    shadowing: float
    """Its standard deviation, in levels."""
    reads_idle: Floats
    """By channel and level, the chance that a reading says idle."""

    @property
    def prior(self) -> Floats:
        """The guess of an attacker that has no sums."""
        centre: Floats = self.points.mean(axis=0)
        return centre


class _Tally(NamedTuple):
    readings: int
    idle: int
    noise_variance: float


def locate(sums: Sequence[ClaimedSum], public: PublicParameters, radio_map: RadioMap) -> Floats:
    """A row of x and y for each user, from those of the sums that are linked."""
    radios, tallies = public.plan.assignment, _tallies(sums, public)
    estimates = np.tile(radio_map.prior, (radios.users, 1))
    for user in {radios.user_of[sensor] for sensor in tallies}:
        own = radios.channels_of[user].items()
        logs = np.sum(
            [_log_likelihood(tallies[s], radio_map, c) for c, s in own if s in tallies], 0
        )
        estimates[user] = np.average(radio_map.points, axis=0, weights=np.exp(logs - logs.max()))
    return estimates


def _tallies(sums: Sequence[ClaimedSum], public: PublicParameters) -> dict[int, _Tally]:
    """By sensor. A sum includes the earlier ones, back to the last round that began afresh."""
    noise, rounds = public.protocol.noise, public.plan.rounds
    variance = 2 / noise.epsilon**2 if noise else 0.0
    latest: dict[int, dict[int, _Tally]] = defaultdict(dict)
    for index, value, sensor in sorted(sums, key=lambda claimed: claimed.round):
        if sensor is not None:
            covered = public.rounds_in_sum[index]
            draws = sum(rounds[each].readings > 0 for each in covered)
            tally = _Tally(public.readings_in_sum[index], value, draws * variance)
            latest[sensor][covered.start] = tally
    return {
        sensor: _Tally._make(map(sum, zip(*own.values(), strict=True)))
        for sensor, own in latest.items()
    }


def _log_likelihood(tally: _Tally, radio_map: RadioMap, channel: int) -> Floats:
    """For each point of the grid. The sum is taken to be normal, of independent readings."""
    from scipy.ndimage import gaussian_filter1d

    reads_idle, shadowing = radio_map.reads_idle[channel], radio_map.shadowing
    mean = tally.readings * reads_idle
    variance = np.maximum(mean * (1 - reads_idle) + tally.noise_variance, _LEAST_VARIANCE)
    logs = -((tally.idle - mean) ** 2 / variance + np.log(variance)) / 2
    # Even with no shadowing, a level is only known to within the spacing of levels and points.
    shadowed = gaussian_filter1d(np.exp(logs - logs.max()), max(shadowing, 1), mode="nearest")
    by_level = np.log(shadowed + _LEAST_LIKELIHOOD * shadowed.max())
    by_point: Floats = by_level[radio_map.levels[channel]]
    return by_point
