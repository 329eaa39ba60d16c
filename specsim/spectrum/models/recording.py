"""Channels cut from a recording of an SDR tool, an analyser or a home-made scanner."""

import math
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from itertools import compress
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BeforeValidator, Field, model_validator

from specsim.core.errors import InputError, SettingError, listing
from specsim.core.limits import MAX_CHANNELS
from specsim.core.registry import is_plugin
from specsim.core.streams import Floats
from specsim.core.units import FREQUENCY, Decibels, Hertz
from specsim.spectrum.models.measured import MeasuredModel
from specsim.spectrum.plans import Channel, Width, cut, megahertz, plan_channels
from specsim.spectrum.recordings.advice import UnclearError
from specsim.spectrum.recordings.formats.axis import Unit, in_hertz
from specsim.spectrum.recordings.formats.base import FILE_FORMATS, FileFormat, format_of, read_scan
from specsim.spectrum.recordings.formats.source import DataFile, Keys, Layout
from specsim.spectrum.recordings.occupancy.grid import OccupancyGrid, classify, empty_states, filled
from specsim.spectrum.recordings.occupancy.power import (
    PowerBlock,
    bins_in,
    channel_powers,
    noise_floor,
)
from specsim.spectrum.recordings.sweeps import Levels, Scan, Spool
from specsim.spectrum.recordings.text import errors_at
from specsim.spectrum.recordings.times import timing

_USUAL_CHANNELS = 20
_MARGIN = 5.0
_BINS_TO_AVERAGE = 10
_FALSE_ALARMS = 0.01
_WELL_COVERED = 0.75

Column = Annotated[int, Field(strict=True)] | Annotated[str, Field(min_length=1)]


def _has_plugin_formats() -> bool:
    return any(map(is_plugin, FILE_FORMATS.working().values()))


def _two_ends(raw: Any) -> Any:
    ends = raw.split(":") if isinstance(raw, str) else raw
    if not isinstance(ends, list | tuple) or len(ends) != 2:
        raise InputError("a band has two ends; write it like 88MHz:108MHz or [88MHz, 108MHz]")
    return ends


class Recording(MeasuredModel):
    """Sweeps of an SDR tool such as rtl_power, of an analyser or of a home-made scanner."""

    file: Path
    """Text, which may be compressed, or a .npy array. With `*`, all the files that match."""
    band: Annotated[tuple[Hertz, Hertz], BeforeValidator(_two_ends)] | None = None
    """The lowest and the highest frequency to use. The default is all that was recorded."""
    width: Width | None = None
    """The width of a channel. The default gives about 20 channels."""
    threshold: Decibels | None = None
    """A channel is busy above it. The default is 5 dB over the noise floor, or more if noisy."""
    linear: bool | None = None
    """True if the file holds linear power, not decibels. A title such as `mW` says so too."""
    file_format: Annotated[FileFormat, FILE_FORMATS] | None = None
    """The format of the file. The default is the one whose signature it has, or else `plain`."""
    newest_first: bool | None = None
    """True if the file begins with its newest sweep. By default, its times say so."""
    layout: Layout | None = None
    """How a `plain` file is arranged. The default is the one that fits."""
    unit: Unit | None = None
    """The unit of its frequencies. The default is the one it states, or the only plausible one."""
    time_column: Column | None = None
    """Its column of times: a title, or a number from 1."""
    frequency_column: Column | None = None
    """Its column of frequencies, or of the channel numbers of `plan`."""
    level_column: Column | None = None
    """Its column of levels."""

    @model_validator(mode="before")
    @classmethod
    def _name_a_plugins_format(cls, raw: Any) -> Any:
        """As a setting, its code is part of the experiment, and reaches the workers."""
        if isinstance(raw, dict) and not raw.get("file_format") and _has_plugin_formats():
            with suppress(InputError, LookupError, TypeError):  # bad settings are reported later
                with closing(DataFile(Path(raw["file"]), raw.get("encoding"))) as file:
                    found = format_of(file)
                return raw | {"file_format": found} if is_plugin(type(found)) else raw
        return raw

    @model_validator(mode="after")
    def _check_frequencies(self) -> Self:
        if self.band and self.band[0] >= self.band[1]:
            raise SettingError("the band is empty; put its low end first", "band")
        if self.plan and self.width:
            raise SettingError("a plan has its own width; leave one of the two out", "width")
        return self

    def _occupancy(self) -> OccupancyGrid:
        plan = plan_channels(self.plan)
        scan = self._scan(plan)
        wanted = self._in_band(plan) if plan else self._cut(scan)
        bins = bins_in(scan, wanted)
        if not bins.any():
            raise self._outside(scan)
        low, high = np.array([(channel.low, channel.high) for channel in wanted]).T
        covered = scan.covered(low, high) / (high - low) * (bins > 0)
        kept = (bins > 0) & ((2 * covered >= covered.max()) | (2 * bins >= bins.max()))
        never = [channel.name for channel in compress(wanted, bins == 0)]
        notes = _partly_recorded(wanted, covered, kept)
        with errors_at("file", self.file):
            grid = self._measure(scan, list(compress(wanted, kept)), bins[kept].min())
            return replace(grid, notes=(*grid.notes, *notes)).without_unmeasured(never)

    def _scan(self, plan: list[Channel]) -> Scan:
        columns = (self.time_column, self.frequency_column, self.level_column)
        keys = Keys(self.layout, *(None if it is None else str(it) for it in columns))
        with errors_at("file"):
            scan = read_scan(self.file, self.encoding, keys, self.file_format, self.newest_first)
        with errors_at("file", self.file):
            return in_hertz(scan, self.unit, self.band, plan) if scan.at_points else scan

    def _measure(self, scan: Scan, channels: list[Channel], fewest_bins: int) -> OccupancyGrid:
        elapsed, interval, timing_notes = timing(scan.times)
        part = self.part(len(elapsed), elapsed.item)
        empty = empty_states(len(part), 1, len(channels))
        linear = scan.linear if self.linear is None else self.linear
        if not linear and self.linear is None and _are_fractions(scan):
            problem = "all its levels lie between 0 and 1, so they are `linear` power and not dB."
            raise UnclearError(problem, [{"linear": True}])
        powers_of = partial(channel_powers, scan, linear=linear)
        powers = Spool(powers_of(channels))
        threshold, rule = self._threshold(powers, _margin(scan, fewest_bins))

        def blocks(whole: Iterable[PowerBlock]) -> Iterator[PowerBlock]:
            return (block.within(part) for block in whole)

        def levels() -> Iterator[Levels]:
            return (block.levels(threshold)[:, None] for block in blocks(powers))

        widest_bin = max(hop.step for hop in scan.hops)
        notes = [*scan.notes, *rule, *timing_notes]
        if linear and not self.linear:
            notes.append("The levels are read as linear power, as their title says.")
        if unknown := sum(int(block.unknown.sum()) for block in blocks(powers)):
            notes.append(
                f"Values that are not numbers: {unknown:,}. They occur at strong peaks and failed "
                "tunings, so a channel with one is a gap, unless its other bins make it busy."
            )
        return OccupancyGrid(
            names=tuple(channel.name for channel in channels),
            states=filled(empty, (classify(block, threshold) for block in levels())),
            interval=interval,
            begins=float(elapsed[part.start]),
            notes=tuple(notes),
            bands=channels,
            threshold=threshold,
            levels=levels,
            remeasure=lambda others: (block.decibels for block in blocks(powers_of(others))),
            narrowest=widest_bin * (1 if scan.averaged else _BINS_TO_AVERAGE),
        )

    def _threshold(self, powers: Spool[PowerBlock], margin: float) -> tuple[float, list[str]]:
        if self.threshold is not None:
            return self.threshold, [f"A channel is busy above {self.threshold:g} dB, as set."]
        floor = noise_floor(powers)
        if floor is None:
            raise InputError("it holds no power from which to find the noise floor")
        return floor + margin, [
            f"A channel is busy above {floor + margin:.2f} dB: {margin:.3g} dB over the noise "
            "floor, which is the linear mean of the lowest fifth of all channel powers."
        ]

    def _in_band(self, plan: list[Channel]) -> list[Channel]:
        low, high = self.band or (-math.inf, math.inf)
        if inside := [it for it in plan if low <= it.low and it.high <= high]:
            return inside
        raise SettingError("no whole channel of the plan lies in this band; widen it", "band")

    def _cut(self, scan: Scan) -> list[Channel]:
        low, high = self.band or _extent(scan)
        width = self.width or self._usual_width(scan, low, high)
        if scan.at_points and not self.band and width >= 2 * max(hop.step for hop in scan.hops):
            # The first point is the round number that was typed into the instrument.
            first = min(float(hop.centres.min()) for hop in scan.hops)
            low, high = first, high + first - low
        with errors_at("width"):
            return cut(low, high, width)

    def _usual_width(self, scan: Scan, low: float, high: float) -> float:
        """A twentieth of what was recorded in the band, to three figures, and at least a bin."""
        hops = [hop for hop in scan.hops if hop.low < high and low < hop.high]
        if not hops:
            raise self._outside(scan)
        covered = float(scan.covered(np.array([low]), np.array([high]))[0])
        width = max(covered / _USUAL_CHANNELS, (high - low) / MAX_CHANNELS * 1.02)
        grain = 10.0 ** (math.floor(math.log10(width)) - 2)
        one_bin = min(max(hop.step for hop in hops), high - low)
        return max(math.floor(width / grain + 1e-9) * grain, one_bin)

    def _outside(self, scan: Scan) -> SettingError:
        low, high = map(megahertz, _extent(scan))
        key = "band" if self.band else "plan" if self.plan else "width"
        covers = f"the file covers {low} to {high}"
        if scan.unit in FREQUENCY.units:
            covers += f", if its `unit` is {scan.unit}"
        return SettingError(f"no such channel was measured; {covers}", key)


def _margin(scan: Scan, bins: int) -> float:
    """The decibels from the noise floor to the default threshold, which noise seldom exceeds.

    Where the recorder does not average, the noise in n bins follows the law Gamma(n).
    """
    if scan.averaged or bins >= _BINS_TO_AVERAGE:
        return _MARGIN
    from scipy.special import gammainc, gammaincinv

    floor = 5 * bins * gammainc(bins + 1, gammaincinv(bins, 1 / 5))
    return 10 * math.log10(gammaincinv(bins, 1 - _FALSE_ALARMS) / floor)


def _are_fractions(scan: Scan) -> bool:
    return not any(((it.values < 0) | (it.values >= 1)).any() for it in scan.blocks) and any(
        (it.values > 0).any() for it in scan.blocks
    )


def _extent(scan: Scan) -> tuple[float, float]:
    return min(hop.low for hop in scan.hops), max(hop.high for hop in scan.hops)


def _partly_recorded(
    channels: list[Channel], covered: Floats, kept: NDArray[np.bool_]
) -> Iterator[str]:
    names = [channel.name for channel in channels]
    if slivers := listing(compress(names, (covered > 0) & ~kept)):
        yield (
            "These channels were recorded over under half as much of their width as others, "
            f"and are left out: {slivers}."
        )
    if thin := listing(compress(names, (covered < _WELL_COVERED) & kept)):
        yield (
            f"warning: under {_WELL_COVERED:.0%} of the width was recorded, and the rest may be "
            f"busy, in {thin}."
        )
