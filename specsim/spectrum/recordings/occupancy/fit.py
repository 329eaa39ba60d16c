"""Fits `markov` channels to measured ones, and says how well their holding times agree."""

import math
from dataclasses import dataclass

import numpy as np
import yaml

from specsim.core.errors import InputError
from specsim.core.streams import Ints
from specsim.core.text import printable
from specsim.spectrum.recordings.occupancy.grid import BUSY, GAP, IDLE, OccupancyGrid, States

FITTED_TO = "# On/off channels fitted to"
_MIN_CORRELATION = 0.01  # an on/off channel's is positive, and below this it is as good as none
_MIN_PERIODS = 10
_KOLMOGOROV_5_PERCENT = 1.36


@dataclass(frozen=True)
class Periods:
    """How the whole idle periods of a channel, or its busy ones, compare with the model's."""

    count: int
    distance: float
    """The largest gap between the two distribution functions: Kolmogorov's statistic."""

    @property
    def conclusion(self) -> str:
        if self.count < _MIN_PERIODS:
            return "too few"
        return "fits" if self.distance * self.count**0.5 <= _KOLMOGOROV_5_PERCENT else "differs"


@dataclass(frozen=True)
class ChannelFit:
    name: str
    mean_idle: float
    mean_busy: float
    idle_periods: Periods
    busy_periods: Periods


def fit_markov(grid: OccupancyGrid) -> list[ChannelFit]:
    """Each model matches its channel's idle fraction and its correlation between sweeps."""
    if len(grid.states) < 2:
        raise InputError("a model cannot be fitted to one sweep; use a longer recording")
    channels = zip(grid.names, np.moveaxis(grid.states, 2, 0), grid.idle.tolist(), strict=True)
    return [_fit(name, states, idle, grid.interval) for name, states, idle in channels]


def scenario(fits: list[ChannelFit], interval: float, source: str) -> str:
    """The YAML of the fitted channels."""
    settings = {
        "type": "markov",
        "interval": f"{interval:.12g}s",
        "mean_idle": {fit.name: f"{fit.mean_idle:.6g}s" for fit in fits},
        "mean_busy": {fit.name: f"{fit.mean_busy:.6g}s" for fit in fits},
    }
    title = f"{FITTED_TO} {' '.join(printable(source).split())}\n"
    return title + yaml.safe_dump(settings, sort_keys=False, allow_unicode=True)


def _fit(name: str, states: States, idle: float, interval: float) -> ChannelFit:
    if idle in (0, 1):
        length = len(states) * interval
        return ChannelFit(name, idle * length, (1 - idle) * length, Periods(0, 0), Periods(0, 0))
    following = (states[1:][(states[:-1] == it) & (states[1:] != GAP)] != it for it in (IDLE, BUSY))
    leaves_idle, leaves_busy = (float(it.mean()) if len(it) else 1 for it in following)
    correlation = min(max(1 - leaves_idle - leaves_busy, _MIN_CORRELATION), 1 - 1 / len(states))
    # Sweeps miss short periods. The correlation at lag t, exp(-t (1/idle + 1/busy)), does not.
    rate = -math.log(correlation) / interval
    lengths, kinds = _whole_periods(states)
    idle_periods = _compare(lengths[kinds == IDLE], (1 - idle) * (1 - correlation))
    busy_periods = _compare(lengths[kinds == BUSY], idle * (1 - correlation))
    return ChannelFit(name, 1 / (rate * (1 - idle)), 1 / (rate * idle), idle_periods, busy_periods)


def _whole_periods(states: States) -> tuple[Ints, States]:
    """The length and state of the periods whose start and end were both seen."""
    series = np.pad(states.T, ((0, 0), (1, 1)), constant_values=GAP).ravel()
    starts = np.flatnonzero(np.diff(series)) + 1
    whole = (series[starts[:-1] - 1] != GAP) & (series[starts[1:]] != GAP)
    return np.diff(starts)[whole], series[starts[:-1]][whole]


def _compare(lengths: Ints, leaving: float) -> Periods:
    """Read once a sweep, the model's periods have geometric lengths."""
    measured = np.bincount(lengths).cumsum() / len(lengths)
    modelled = 1 - (1 - leaving) ** np.arange(len(measured))
    return Periods(len(lengths), float(np.abs(measured - modelled).max(initial=0)))
