"""Channels that alternate between idle and busy periods: the `markov` and `on-off` models."""

import math
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from specsim.core.errors import InputError, SettingError
from specsim.core.streams import Floats, Ints, SeekableRng, Streams
from specsim.core.units import TIME, PositiveSeconds, Seconds, format_seconds
from specsim.spectrum.model import Activity, Spectrum, slots_before, slots_within
from specsim.spectrum.models.holding_times import AnyHoldingTime, Exponential, HoldingTime
from specsim.spectrum.models.synthetic import Named, SyntheticModel
from specsim.spectrum.per_channel import OneOrMany, groups

_MAX_CYCLES_PER_SLOT = 10_000
_FIRST_CYCLES = 32
_DOUBLINGS = 5
_DRAWS_PER_BLOCK = (1 << 32) + 15


@dataclass(frozen=True, eq=False, kw_only=True)
class RenewalSpectrum(Spectrum):
    idle: Sequence[HoldingTime]
    busy: Sequence[HoldingTime]

    def unfold(self, streams: Streams) -> Activity:
        return _RenewalActivity(self, streams)

    def effective_readings(self, channel: int, slot: float, count: int) -> float:
        """With exponential times, the correlation falls by the same factor in every slot."""
        times = self.idle[channel], self.busy[channel]
        if count < 2 or self.means[channel] in (0, 1):
            return count
        if not all(isinstance(time, Exponential) for time in times):
            return super().effective_readings(channel, slot, count)
        decay = slot * sum(1 / time.expected for time in times)
        if decay * count < 1e-4:  # the closed form would lose its digits
            return 1.0
        lost = -math.expm1(-decay)
        by_lag = (1 - lost) / lost * (1 + math.expm1(-decay * count) / (count * lost))
        return count / (1 + 2 * by_lag)

    def check_slot(self, slot: float) -> None:
        for name, idle, busy in zip(self.names, self.idle, self.busy, strict=True):
            cycle = idle.expected + busy.expected
            if 0 < idle.expected / cycle < 1 and cycle * _MAX_CYCLES_PER_SLOT < slot:
                raise InputError(
                    f"{name} goes idle and busy every {format_seconds(cycle)}, which is over the "
                    f"limit of {_MAX_CYCLES_PER_SLOT:,} times per slot; shorten the slot, or use "
                    "`bernoulli` channels, since such readings are almost independent"
                )


def _renewal_spectrum(
    named: Named, times: list[list[HoldingTime]], slot: float | None = None
) -> RenewalSpectrum:
    idle_for, busy_for = (np.array([time.expected for time in each]) for each in times)
    if not (cycles := idle_for + busy_for).all():
        name = named["names"][cycles.argmin()]
        raise SettingError(f"{name} has idle and busy times of 0; raise one of them")
    idle, busy = times
    return RenewalSpectrum(**named, means=idle_for / cycles, idle=idle, busy=busy, slot=slot)


class _SwitchingTimes:
    """One channel's switching times, drawn in blocks of whole idle-then-busy cycles.

    One block is held. Of the others only the end is kept, from which the next can be drawn again.
    """

    def __init__(self, spectrum: RenewalSpectrum, channel: int, rng: SeekableRng) -> None:
        self._spectrum = spectrum
        self._channel = channel
        self._rng = rng
        self._ends: list[float] = []
        self._cached: tuple[int, Floats] = (-1, np.empty(0))
        self._period = (0.0, 0.0, False)
        """The one that was read last: its start, its end, and whether it is idle."""
        if (fraction := spectrum.means.item(channel)) in (0, 1):  # one period that never ends
            self._ends.append(math.inf)
            self._cached = 0, np.array([0, math.inf] if fraction else [0, 0, math.inf])

    def total(self, start: float, slot: float, count: int) -> int:
        began, ends, is_idle = self._period
        until = start + count * slot
        if began <= start and until < ends:
            return count if is_idle else 0
        idle = 0
        for edges in self.edges(start, until):
            idle += slots_within(edges, start, slot, count)
        self._period = edges.item(-2), edges.item(-1), len(edges) % 2 == 0
        return idle

    def edges(self, start: float, until: float) -> Iterator[Floats]:
        """Arrays of times that cover the span. In each, the first period is an idle one."""
        while not self._ends or self._ends[-1] <= start:
            self._block(len(self._ends))
        block = bisect_right(self._ends, start)
        while True:
            edges = self._block(block)
            first, last = bisect_right(edges.data, start), bisect_right(edges.data, until)
            yield edges[max(first - 1, 0) // 2 * 2 : last + 1]
            if last < len(edges):
                return
            block += 1

    def _block(self, block: int) -> Floats:
        if self._cached[0] == block:
            return self._cached[1]
        idle, busy = self._spectrum.idle[self._channel], self._spectrum.busy[self._channel]
        generator = self._rng.seek(self._channel, block * _DRAWS_PER_BLOCK)
        cycles = _FIRST_CYCLES << min(block, _DOUBLINGS)
        steps = np.empty(2 * cycles + 1)
        steps[0] = self._ends[block - 1] if block else 0
        steps[1::2], steps[2::2] = idle.draw(generator, cycles), busy.draw(generator, cycles)
        if block == 0 and generator.random() < self._spectrum.means[self._channel]:
            steps[1] = idle.remaining(generator)
        elif block == 0:
            steps[1:3] = 0, busy.remaining(generator)
        edges = steps.cumsum()
        if block == len(self._ends):
            self._ends.append(float(edges[-1]))
        self._cached = block, edges
        return edges


class _RenewalActivity(Activity):
    def __init__(self, spectrum: RenewalSpectrum, streams: Streams) -> None:
        super().__init__(spectrum)
        rng = SeekableRng(streams.lasting, "holding times")
        self._paths = [_SwitchingTimes(spectrum, channel, rng) for channel in range(self.channels)]

    def readings(
        self, channel: int, start: float, slot: float, count: int, receiver: int = 0
    ) -> Ints:
        parts = []
        for edges in self._paths[channel].edges(start, start + count * slot):
            lengths = np.diff(slots_before(edges, start, slot, count))
            parts.append(np.repeat(1 - np.arange(len(lengths)) % 2, lengths))
        return np.concatenate(parts)

    def total(self, channel: int, start: float, slot: float, count: int, receiver: int = 0) -> int:
        return self._paths[channel].total(start, slot, count)


class Markov(SyntheticModel):
    """Idle and busy by turns, each for an exponential time."""

    mean_idle: Annotated[OneOrMany[Seconds], groups(TIME)]
    """The mean idle time: one value, a list, or by name. 0 is always busy."""
    mean_busy: Annotated[OneOrMany[Seconds], groups(TIME)]
    """The mean busy time: one value, a list, or by name. 0 is always idle."""
    interval: PositiveSeconds | None = None
    """The default slot. A fitted model has that of its data."""

    def load(self) -> Spectrum:
        named, means = self.per_channel({"mean_idle": self.mean_idle, "mean_busy": self.mean_busy})
        times: list[list[HoldingTime]] = [[Exponential(mean=it) for it in each] for each in means]
        return _renewal_spectrum(named, times, self.interval)


class OnOff(SyntheticModel):
    """Idle and busy by turns, with heavy-tailed or other holding times."""

    idle: OneOrMany[AnyHoldingTime]
    """The distribution of idle times: one for all, a list, or by name."""
    busy: OneOrMany[AnyHoldingTime]
    """The distribution of busy times: one for all, a list, or by name."""

    def load(self) -> Spectrum:
        return _renewal_spectrum(*self.per_channel({"idle": self.idle, "busy": self.busy}))
