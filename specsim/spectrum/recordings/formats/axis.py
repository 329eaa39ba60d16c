"""From the numbers on a file's frequency axis to hertz."""

from dataclasses import replace
from typing import Annotated, Literal

import numpy as np
from pydantic import BeforeValidator

from specsim.core.bundled import bundled
from specsim.core.errors import InputError, SettingError, listing
from specsim.core.streams import Floats
from specsim.core.units import FREQUENCY
from specsim.spectrum.plans import Channel, megahertz
from specsim.spectrum.recordings.advice import Offer, UnclearError
from specsim.spectrum.recordings.cells import unit_in
from specsim.spectrum.recordings.sweeps import CHANNEL_NUMBERS, Hop, Scan

_IN_ANY_CASE = BeforeValidator(lambda raw: unit_in(str(raw).lower()) or raw)
Unit = Annotated[Literal["Hz", "kHz", "MHz", "GHz"], _IN_ANY_CASE]

# What the highest frequency of a file may be, as a number in each unit: from long wave up.
_PLAUSIBLE = {"Hz": (150e3, 1e12), "kHz": (150, 2e7), "MHz": (0.15, 2e4), "GHz": (0.01, 45)}
_ISM_MEGAHERTZ = (2300, 2600)  # the 2.4 GHz band with room round it, and no band in kHz
_HIGHEST_CHANNEL_NUMBER = 233  # of Wi-Fi at 6 GHz
_PLANS: list[Offer] = [{"plan": name} for name in bundled("channels/plans")]


def in_hertz(
    scan: Scan, unit: str | None, band: tuple[float, float] | None, plan: list[Channel]
) -> Scan:
    """The unit is the one that is set, or that the file states, or the only plausible one."""
    if not unit and scan.unit == CHANNEL_NUMBERS:
        return _by_channel(scan, plan)
    points = np.concatenate([hop.centres for hop in scan.hops])
    reason = "as set" if unit else "as the file says"
    if not (unit := unit or scan.unit):
        tops = [hop.centres.max() for hop in scan.hops if len(hop.centres) > 1]
        if tops and max(tops) > 500 * min(tops):
            raise InputError("the files seem to differ in their unit of frequency; read them apart")
        if plan and {f"ch{it:g}" for it in points} <= {channel.name for channel in plan}:
            return _by_channel(replace(scan, unit=CHANNEL_NUMBERS), plan)
        if plan and not band:
            band = min(it.low for it in plan), max(it.high for it in plan)
        unit = _only_plausible(points, band)
        reason = "the only plausible unit (`unit` sets another)"
    size = float(FREQUENCY.units[unit])
    hops = []
    for hop in scan.hops:
        half = 0.5 * (not hop.step)  # a lone point is one hertz wide
        low, high = max(round(hop.low * size - half, 3), 0), round(hop.high * size + half, 3)
        hops.append(Hop(low, high, round(hop.step * size, 3) or 1.0, (hop.centres * size).round(3)))
    covers = " to ".join(megahertz(end * size) for end in (points.min(), points.max()))
    note = f"Frequencies are read in {unit}, {reason}, and run from {covers}."
    return replace(scan, hops=hops, notes=(*scan.notes, note), unit=unit)


def _only_plausible(points: Floats, band: tuple[float, float] | None) -> str:
    low, high = points.min(), points.max()
    units = [unit for unit, (least, most) in _PLAUSIBLE.items() if least <= high <= most]
    if _ISM_MEGAHERTZ[0] <= low and high <= _ISM_MEGAHERTZ[1] and not band:
        return "MHz"
    if band and len(units) > 1:
        sizes = {unit: float(FREQUENCY.units[unit]) for unit in units}
        inside = [it for it in units if low * sizes[it] < band[1] and band[0] <= high * sizes[it]]
        units = inside or units
    may_be_channels = high <= _HIGHEST_CHANNEL_NUMBER and not (points % 1).any()
    if len(units) == 1 and (band or not may_be_channels):
        return units[0]
    offers: list[Offer] = [{"unit": unit} for unit in units]
    problem = f"it does not give the `unit` of its frequencies, {low:.12g} to {high:.12g}."
    problem += " They may also be channel numbers." * bool(may_be_channels)
    raise UnclearError(problem, offers + _PLANS * bool(may_be_channels))


def _by_channel(scan: Scan, plan: list[Channel]) -> Scan:
    """Each number is the plan's channel of that name, such as ch11 for 11."""
    if not plan:
        raise UnclearError("it numbers its channels, so it needs their `plan`.", _PLANS)
    by_number = {channel.name.removeprefix("ch"): channel for channel in plan}
    hops = []
    for hop in scan.hops:
        names = [f"{point:g}" for point in hop.centres]
        if unknown := listing(name for name in names if name not in by_number):
            raise SettingError(f"the file has a channel {unknown}, and the plan has not", "plan")
        low, high = np.array([(by_number[name].low, by_number[name].high) for name in names]).T
        hops.append(Hop(low.min(), high.max(), high[0] - low[0], (low + high) / 2))
    return replace(scan, hops=hops)
