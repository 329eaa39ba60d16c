"""Locates each user from its sums: far from a transmitter, it finds the channel idle more often.

Where a sum is hidden, its place in the ranking stands in for it. The estimate is the posterior mean
over a grid, from a uniform prior. Shadowing lasts, so the evidence of all selections is pooled for
each sensor before it is turned into places.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from specsim.audit.attacks.inference import ClaimedSum
from specsim.audit.views import PublicParameters
from specsim.core.streams import Floats, Ints

_LEAST_VARIANCE = 0.25
_FRACTIONS = np.linspace(0, 1, 201)
_STRATA = np.arange(32)
_MOST_RANKINGS = 10
"""One stratum fits many bars only roughly, so more rankings than this mislead the attack."""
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
    bursts: Floats
    """Likewise, what the primary user's long spells add to a sum's variance, for each reading."""

    @property
    def prior(self) -> Floats:
        """The guess of an attacker that has no sums."""
        centre: Floats = self.points.mean(axis=0)
        return centre


class _Tally(NamedTuple):
    readings: float
    idle: float
    noise_variance: float


class _Place(NamedTuple):
    """From `first` to before `end`, in a ranking with this many other channels."""

    first: int
    end: int
    others: int


class Rivalry:
    """What the places of a channel say about its chance of reading idle.

    To reach a place, its sum must clear a bar that the other channels set. They stay as they are,
    so the bars are unknown but the same in every selection: all lie in one of `_STRATA` equally
    likely parts of their distributions. Without that, a channel that always won would seem ever
    more idle, when it is only the best.
    """

    def __init__(self, public: PublicParameters, radio_map: RadioMap) -> None:
        self._public, self._map = public, radio_map
        self._rows = np.rint(radio_map.reads_idle * (len(_FRACTIONS) - 1)).astype(int)
        self._known: dict[_Place, Floats] = {}

    def logs(self, channel: int, places: Mapping[_Place, float]) -> Floats:
        """The logarithm of the likelihood, by level, of taking each place so many times."""
        plan = self._public.plan
        by_choice = (0, plan.choose), (plan.choose, plan.channels)
        ranked = sum(n for place, n in places.items() if place[:2] not in by_choice)
        weight = _MOST_RANKINGS / max(ranked, _MOST_RANKINGS)
        by_stratum = sum(weight * times * self._logs_of(place) for place, times in places.items())
        logs: Floats = np.logaddexp.reduce(by_stratum, axis=1)[self._rows[channel]]
        return logs

    def _logs_of(self, place: _Place) -> Floats:
        """A row for each chance of reading idle, and a column for each stratum."""
        if place not in self._known:
            inside = self._clears(place.end, place.others) - self._clears(place.first, place.others)
            self._known[place] = np.log(self._reads @ inside.clip(_LEAST_LIKELIHOOD))
        return self._known[place]

    def _clears(self, places: int, others: int) -> Floats:
        """By the fraction read and by stratum, the chance of taking one of the first `places`."""
        from scipy.special import bdtr

        chance = bdtr(min(places - 1, others), others, self._beaten) if places else 0 * _FRACTIONS
        clears: Floats = (len(_STRATA) * chance[:, None] - _STRATA).clip(0, 1)
        return clears

    @cached_property
    def _reads(self) -> Floats:
        """A row for each chance of reading idle, and a column for each fraction that is read."""
        readings, _, noise_variance = _tally(len(self._public.plan.rounds) // 2, 0, self._public)
        readings = max(readings, 1)
        rows, place = np.unique(self._rows, return_inverse=True)
        bursts = np.bincount(place.ravel(), self._map.bursts.ravel()) / np.bincount(place.ravel())
        each = _FRACTIONS * (1 - _FRACTIONS) + np.interp(_FRACTIONS, _FRACTIONS[rows], bursts)
        variance = (readings * each + noise_variance) / readings**2
        reads: Floats = np.exp(
            -(np.subtract.outer(_FRACTIONS, _FRACTIONS) ** 2) / (2 * variance[:, None] + 1e-9)
        )
        reads /= reads.sum(axis=1, keepdims=True)
        return reads

    @cached_property
    def _beaten(self) -> Floats:
        """By the fraction read, the chance that another channel, sensed anywhere, beats it."""
        anywhere = np.take_along_axis(self._rows, self._map.levels, axis=1).ravel()
        other = np.bincount(anywhere, minlength=len(_FRACTIONS)) @ self._reads / len(anywhere)
        beaten: Floats = (1 - other.cumsum() + other / 2).clip(0, 1)
        return beaten


class Locator:
    """One coalition's evidence. Its size does not grow with the number of selections."""

    def __init__(self, public: PublicParameters, radio_map: RadioMap, rivalry: Rivalry) -> None:
        self._public, self._map, self._rivalry = public, radio_map, rivalry
        self._tallies = np.zeros((public.plan.assignment.sensors, len(_Tally._fields)))
        self._places: dict[int, dict[_Place, float]] = defaultdict(dict)

    def add(
        self,
        sums: Sequence[ClaimedSum],
        places: Mapping[int, range],
        barred: Collection[int] = (),
        kept: float = 1,
    ) -> None:
        """One selection. Barred channels report nothing, and what came before weighs `kept`."""
        radios, tallies = self._public.plan.assignment, _tallies(sums, self._public)
        if kept < 1:
            self._tallies *= kept
            for sensor, seen in self._places.items():
                self._places[sensor] = {place: times * kept for place, times in seen.items()}
        for sensor, tally in tallies.items():
            if radios.channel_of[sensor] not in barred:
                self._tallies[sensor] += tally
        others = len(radios.teams) - len(barred) - 1
        for channel, own in places.items():
            sensor, *mates = radios.sensors_of[channel]
            if not (mates or sensor in tallies or channel in barred):
                seen, place = self._places[sensor], _Place(own.start, own.stop, others)
                seen[place] = seen.get(place, 0) + 1

    def estimates(self) -> Floats:
        """A row of x and y for each user."""
        radios, known = self._public.plan.assignment, self._map
        estimates = np.tile(known.prior, (radios.users, 1))
        for user, own in enumerate(radios.channels_of):
            by_level = {channel: self._logs(channel, sensor) for channel, sensor in own.items()}
            if found := [_by_point(each, known, c) for c, each in by_level.items() if each]:
                logs = np.sum(found, axis=0)
                estimates[user] = np.average(known.points, 0, weights=np.exp(logs - logs.max()))
        return estimates

    def _logs(self, channel: int, sensor: int) -> list[Floats]:
        """By level, the logarithms of the likelihoods of its sums and of its places, if any."""
        tally, places = _Tally(*self._tallies[sensor]), self._places.get(sensor)
        logs = [_logs_of_sums(tally, self._map, channel)] if tally.readings else []
        return [*logs, self._rivalry.logs(channel, places)] if places else logs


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


def _logs_of_sums(tally: _Tally, radio_map: RadioMap, channel: int) -> Floats:
    """Up to a constant. The sum is taken to be normal."""
    reads_idle = radio_map.reads_idle[channel]
    mean, each = (
        tally.readings * reads_idle,
        reads_idle * (1 - reads_idle) + radio_map.bursts[channel],
    )
    variance = np.maximum(tally.readings * each + tally.noise_variance, _LEAST_VARIANCE)
    logs: Floats = -((tally.idle - mean) ** 2 / variance + np.log(variance)) / 2
    return logs


def _by_point(by_level: Sequence[Floats], radio_map: RadioMap, channel: int) -> Floats:
    """The logarithm of a likelihood at each point of the grid, whatever the shadowing."""
    from scipy.ndimage import gaussian_filter1d

    total = np.sum(by_level, axis=0)
    likelihood = np.exp(total - total.max())
    # Even with no shadowing, a level is only known to within the spacing of levels and points.
    shadowed = gaussian_filter1d(likelihood, max(radio_map.shadowing, 1), mode="nearest")
    logs: Floats = np.log(shadowed + _LEAST_LIKELIHOOD * shadowed.max())[radio_map.levels[channel]]
    return logs
