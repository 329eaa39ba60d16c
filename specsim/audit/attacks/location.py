"""Locates each user from its sums: far from a transmitter, it finds the channel idle more often.

Where a sum is hidden, its place in the ranking stands in for it. The estimate is the posterior mean
over a grid, from a uniform prior.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from specsim.audit.attacks.inference import ClaimedSum
from specsim.audit.views import PublicParameters
from specsim.core.streams import Floats, Ints

_LEAST_VARIANCE = 0.25
_FRACTIONS = np.linspace(0, 1, 201)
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


def locate(
    sums: Sequence[ClaimedSum],
    places: Mapping[int, range],
    public: PublicParameters,
    radio_map: RadioMap,
) -> Floats:
    """A row of x and y for each user, from the sums that are linked, or else from the places."""
    radios = public.plan.assignment
    by_level = dict(_likelihoods_of_places(places, public, radio_map))
    for sensor, tally in _tallies(sums, public).items():
        by_level[sensor] = _likelihood(tally, radio_map.reads_idle[radios.channel_of[sensor]])
    estimates = np.tile(radio_map.prior, (radios.users, 1))
    for user in {radios.user_of[sensor] for sensor in by_level}:
        own = radios.channels_of[user].items()
        logs = np.sum([_by_point(by_level[s], radio_map, c) for c, s in own if s in by_level], 0)
        estimates[user] = np.average(radio_map.points, axis=0, weights=np.exp(logs - logs.max()))
    return estimates


def _tallies(sums: Sequence[ClaimedSum], public: PublicParameters) -> dict[int, _Tally]:
    """By sensor. A sum includes the earlier ones, back to the last round that began afresh."""
    latest: dict[int, dict[int, _Tally]] = defaultdict(dict)
    for index, value, sensor in sorted(sums, key=lambda claimed: claimed.round):
        if sensor is not None:
            latest[sensor][public.rounds_in_sum[index].start] = _tally(index, value, public, sensor)
    return {
        sensor: _Tally._make(map(sum, zip(*own.values(), strict=True)))
        for sensor, own in latest.items()
    }


def _tally(index: int, idle: int, public: PublicParameters, sensor: int | None = None) -> _Tally:
    noise, rounds = public.protocol.noise, public.plan.rounds
    draws = sum(rounds[each].readings > 0 for each in public.rounds_in_sum[index])
    variance = draws * 2 / noise.epsilon**2 if noise else 0.0
    if noise and noise.shared and sensor is not None:
        radios = public.plan.assignment
        variance /= len(radios.teams[radios.channel_of[sensor]])
    return _Tally(public.readings_in_sum[index], idle, variance)


def _likelihood(tally: _Tally, reads_idle: Floats) -> Floats:
    """Up to a factor. The sum is taken to be normal, of independent readings."""
    mean = tally.readings * reads_idle
    variance = np.maximum(mean * (1 - reads_idle) + tally.noise_variance, _LEAST_VARIANCE)
    logs = -((tally.idle - mean) ** 2 / variance + np.log(variance)) / 2
    likelihood: Floats = np.exp(logs - logs.max())
    return likelihood


def _likelihoods_of_places(
    places: Mapping[int, range], public: PublicParameters, radio_map: RadioMap
) -> Iterator[tuple[int, Floats]]:
    """By level, for each lone sensor. Given its sum, each other is taken to beat it by itself."""
    from scipy.special import bdtr

    if not places:
        return
    readings, _, noise_variance = _tally(len(public.plan.rounds) // 2, 0, public)
    readings = max(readings, 1)
    variance = (readings * _FRACTIONS * (1 - _FRACTIONS) + noise_variance) / readings**2
    # A row for each chance of reading idle, and a column for each fraction that is then read.
    reads = np.exp(
        -(np.subtract.outer(_FRACTIONS, _FRACTIONS) ** 2) / (2 * variance[:, None] + 1e-9)
    )
    reads /= reads.sum(axis=1, keepdims=True)
    rows = np.rint(radio_map.reads_idle * (len(_FRACTIONS) - 1)).astype(int)
    anywhere = np.take_along_axis(rows, radio_map.levels, axis=1).ravel()
    of_another = np.bincount(anywhere, minlength=len(_FRACTIONS)) @ reads / len(anywhere)
    beaten, others = (1 - of_another.cumsum() + of_another / 2).clip(0, 1), len(rows) - 1
    for channel, own in places.items():
        if len(team := public.plan.assignment.sensors_of[channel]) == 1:
            better = bdtr(own.start - 1, others, beaten) if own.start else 0
            chance = (bdtr(own.stop - 1, others, beaten) - better).clip(_LEAST_LIKELIHOOD)
            yield team[0], (reads @ chance)[rows[channel]]


def _by_point(by_level: Floats, radio_map: RadioMap, channel: int) -> Floats:
    """The logarithm of a likelihood at each point of the grid, whatever the shadowing."""
    from scipy.ndimage import gaussian_filter1d

    # Even with no shadowing, a level is only known to within the spacing of levels and points.
    shadowed = gaussian_filter1d(by_level, max(radio_map.shadowing, 1), mode="nearest")
    logs: Floats = np.log(shadowed + _LEAST_LIKELIHOOD * shadowed.max())[radio_map.levels[channel]]
    return logs
