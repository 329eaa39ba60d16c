"""How numbers, swept values and channels are written for people."""

from collections.abc import Iterable, Mapping
from math import isnan

from specsim.spectrum.evidence import Evidence
from specsim.study.storage.manifest import StoredPoint


def percent(fraction: float) -> str:
    """Only all is 100%, and only none is 0%."""
    if isnan(fraction):
        return "-"
    digits = next((n for n in range(6) if 0 < round(100 * fraction, n) < 100), 0)
    return f"{100 * fraction:.{digits}f}%"


def percent_with_interval(fraction: float, low: float, high: float) -> str:
    return f"{percent(fraction)} ({percent(low).rstrip('%')}-{percent(high).rstrip('%')})"


def number(value: float) -> str:
    if isnan(value):
        return "-"
    return f"{value:,.0f}" if abs(value) >= 99.5 else f"{value:.3g}"


def size(count: float) -> str:
    for unit, scale in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if count >= scale * 0.9995:
            return f"{number(count / scale)} {unit}"
    return f"{count:.0f} B"


def joules(energy: float) -> str:
    for unit, scale in (("kJ", 1e3), ("J", 1), ("mJ", 1e-3)):
        if energy >= scale * 0.9995:
            return f"{number(energy / scale)} {unit}"
    return f"{number(energy * 1e6)} µJ" if energy else "0 J"


def as_settings(values: Mapping[str, str]) -> str:
    return ", ".join(f"{key} = {value}" for key, value in values.items())


def frequencies(evidence: Evidence, channel: int) -> str:
    """A channel's band. It is empty if the file does not give it."""
    if not (evidence.low_hz and evidence.high_hz):
        return ""
    low, high = (round(ends[channel]) / 1e6 for ends in (evidence.low_hz, evidence.high_hz))
    return f"{low:.10g} to {high:.10g} MHz"


def channel_name(point: StoredPoint, name: str) -> str:
    """The name with the channel's frequencies, unless it is a frequency itself."""
    band = frequencies(point.evidence, point.names.index(name)) if point.evidence else ""
    return f"{name} ({band})" if band and not name.endswith("Hz") else name


def joined(labels: Iterable[str]) -> str:
    *others, last = labels
    return f"{', '.join(others)} and {last}" if others else last
