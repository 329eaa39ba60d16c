"""Detectors: how often a user's reading differs from the channel's true state."""

from abc import ABC, abstractmethod
from fnmatch import filter as matching
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from specsim.core.assignment import users_by_name
from specsim.core.errors import SettingError
from specsim.core.registry import Registry
from specsim.core.settings import Kind
from specsim.core.streams import Floats
from specsim.core.units import Count, Decibels, Hertz, Probability
from specsim.spectrum.per_channel import OneOrMany

SNR_LIMIT = 100
"""In decibels, on either side of 0. No detector tells ratios beyond it apart."""
_MAX_SAMPLES = 10**8
_USUAL_SAMPLES = 200


class Detector(Kind, ABC):
    """Errors are independent from slot to slot and from user to user."""

    @abstractmethod
    def rates(self, users: int) -> tuple[Floats, Floats]:
        """For each user, the chance of reading a busy channel as busy, and an idle one as busy."""

    @property
    def needs_space(self) -> bool:
        """Whether `rates_at` is asked in place of `rates`, with the ratios that `space` gives."""
        return False

    def rates_at(self, snr: Floats) -> tuple[Floats, Floats]:
        """As `rates`, for an array of signal-to-noise ratios in decibels."""
        raise NotImplementedError(f"the detector '{self.type}' takes no signal-to-noise ratio")

    def for_slot(self, slot: float) -> Self:
        """The detector as it is when a reading takes this many seconds."""
        return self

    def check_rates(self, users: int) -> None:
        """A plugin's could be anything, and a run would fail far from the cause."""
        for each in self.rates(users):
            if not (isinstance(each, np.ndarray) and each.shape == (users,)):
                raise SettingError(f"its `rates` must return two NumPy arrays of length {users}")
            if not 0 <= each.min() <= each.max() <= 1:
                raise SettingError("its `rates` must return probabilities, from 0 to 1")


DETECTORS = Registry("specsim.detectors", "detector", Detector)  # type: ignore[type-abstract]


class Perfect(Detector):
    """Every reading is the true state."""

    def rates(self, users: int) -> tuple[Floats, Floats]:
        return np.ones(users), np.zeros(users)


class Fixed(Detector):
    """Given probabilities of detection and of false alarm."""

    detection: OneOrMany[Probability]
    """The chance that a busy channel is read as busy: one value, a list, or by user name."""
    false_alarm: OneOrMany[Probability]
    """The chance that an idle channel is read as busy: one value, a list, or by user name."""

    def rates(self, users: int) -> tuple[Floats, Floats]:
        return (
            by_user("detection", self.detection, users),
            by_user("false_alarm", self.false_alarm, users),
        )


class Energy(Detector):
    """An energy detector whose threshold is set for a false-alarm rate."""

    snr: OneOrMany[Annotated[Decibels, Field(ge=-SNR_LIMIT, le=SNR_LIMIT)]] | None = None
    """The primary user's signal-to-noise ratio per sample: one value, a list, or by user name.
    With `space`, leave it out."""
    samples: Annotated[Count, Field(le=_MAX_SAMPLES)] | None = None
    """Complex samples in one reading. The default is 200."""
    false_alarm: Annotated[Probability, Field(gt=0, lt=1)] = 0.1
    """The chance that an idle channel is read as busy."""
    fading: Literal["awgn", "rayleigh"] = "awgn"
    """With `rayleigh`, `snr` is the mean, and the fade is drawn anew for each reading."""
    sample_rate: Hertz | None = None
    """Complex samples per second, in place of `samples`, which are then this times the slot."""
    noise_uncertainty: Annotated[Decibels, Field(ge=0, le=10)] = 0.0
    """How far the noise may lie on either side of its nominal power. Both rates are then those of
    the worst case, and no number of samples detects a signal below the SNR wall."""

    @model_validator(mode="after")
    def _gives_samples_once(self) -> Self:
        if self.samples is not None and self.sample_rate is not None:
            raise SettingError("it replaces `samples`; give only one of them", "sample_rate")
        return self

    @property
    def needs_space(self) -> bool:
        return self.snr is None

    def for_slot(self, slot: float) -> Self:
        if self.sample_rate is None:
            return self
        samples = self.sample_rate * slot
        if not 0.5 < samples <= _MAX_SAMPLES:
            message = (
                f"that makes {samples:.3g} samples in a slot, and it takes 1 to {_MAX_SAMPLES:,}"
            )
            raise SettingError(f"{message}; change it or `slot`", "sample_rate")
        return self.model_copy(update={"samples": round(samples), "sample_rate": None})

    @property
    def _samples(self) -> int:
        assert self.sample_rate is None, "`for_slot` turns `sample_rate` into samples"
        return self.samples or _USUAL_SAMPLES

    @property
    def threshold(self) -> float:
        """The level for the statistic 2 sum |y|^2 / noise power, chi-square on an idle channel.

        It is set for the highest noise, and is given here in units of the lowest.
        """
        from scipy.special import gammainccinv

        highest_over_lowest = 10 ** (2 * self.noise_uncertainty / 10)
        return 2 * float(gammainccinv(self._samples, self.false_alarm)) * highest_over_lowest

    def rates(self, users: int) -> tuple[Floats, Floats]:
        if self.snr is None:
            raise SettingError("this key is missing; give it, or give a selection `space`", "snr")
        return self.rates_at(by_user("snr", self.snr, users))

    def rates_at(self, snr: Floats) -> tuple[Floats, Floats]:
        over_lowest_noise = np.clip(snr, -SNR_LIMIT, SNR_LIMIT) + self.noise_uncertainty
        energy = self._samples * 10 ** (over_lowest_noise / 10)
        detection = self._faded(energy) if self.fading == "rayleigh" else self._steady(energy)
        # At any one level of noise, a signal can only add to the alarms.
        return np.clip(detection, self.false_alarm, 1), np.full(snr.shape, self.false_alarm)

    def _steady(self, energy: Floats) -> Floats:
        from scipy.special import chndtr

        # Far above the threshold detection is certain, and the series would not converge.
        noncentrality = np.minimum(2 * energy, 2 * self.threshold + 1000)
        return np.asarray(1 - chndtr(self.threshold, 2 * self._samples, noncentrality))

    def _faded(self, energy: Floats) -> Floats:
        """Q(n, h) + (1 + 1/G)^n exp(-h/(1+G)) P(n, x), with n = samples - 1, x = hG/(1+G)."""
        from scipy.special import gammainc, gammaincc, gammaln, hyp1f1

        n, half = self._samples - 1, self.threshold / 2
        if n == 0:
            return np.exp(-half / (1 + energy))
        x = half * energy / (1 + energy)
        weak = x < n - 4 * np.sqrt(n)
        log_term = np.empty_like(x)
        # P(n, x) underflows for a weak signal; Kummer's function gives the product without it.
        log_term[weak] = n * np.log(half) - half - gammaln(n + 1)
        log_term[weak] += np.log(hyp1f1(1, n + 1, x[weak]))
        strong = energy[~weak]
        log_term[~weak] = n * np.log1p(1 / strong) - half / (1 + strong)
        log_term[~weak] += np.log(gammainc(n, x[~weak]))
        return np.asarray(gammaincc(n, half) + np.exp(log_term))


def by_user(key: str, values: float | list[float] | dict[str, float], users: int) -> Floats:
    """The setting `key` for each user. Of the name patterns that match a user, the last holds."""
    if isinstance(values, list) and len(values) != users:
        message = f"there are {len(values)} values for {users} users; give one each, or one for all"
        raise SettingError(message, key)
    if not isinstance(values, dict):
        return np.full(users, values, np.float64)
    names = users_by_name(users)
    found = np.full(users, np.nan)
    for pattern, value in values.items():
        matched = [pattern] if pattern in names else matching(names, pattern)
        if not matched:
            raise SettingError(
                f"this matches no user; the users are user-1 to user-{users}", key, pattern
            )
        found[[names[name] for name in matched]] = value
    if np.isnan(found).any():
        first = int(np.isnan(found).argmax()) + 1
        raise SettingError(f'user-{first} has no value; add "user-*" first, as a default', key)
    return found
