"""How numbers, swept values and channels are written for people."""

import re
from collections.abc import Callable, Iterable, Mapping
from math import isnan

from specsim.spectrum.evidence import Evidence
from specsim.study.storage.manifest import StoredPoint

# The first pattern that matches a whole key names it. Places in lists have been left out by then.
_KEYS_IN_WORDS = {
    r"(channels|liars)\.count": r"number of \1",
    r"channels\.idle": "idle fractions",
    r"channels\.(.+)": r"channel \1",
    r"choose": "channels to choose",
    r"on_silent_user": "rule for silent users",
    r"outages\.from": "start of outage",
    r"outages\.until": "end of outage",
    r"outages\.for": "length of outage",
    r"outages\.count": "number down",
    r"outages\.mtbf": "mean time up",
    r"outages\.mttr": "mean time down",
    r"outages\.(availability)": r"\1",
    r"sensing\.slot": "sensing slot",
    r"sensing\.detector\.snr": "SNR",
    r"sensing\.detector\.(noise_uncertainty|detection|false_alarm)": r"\1",
    r"topology\.place\.(.+)": r"place of \1",
    r"use\.for": "time of use",
    r"use\.reselect_every": "selection interval",
    r"use\.reselect_gap": "least gap between selections",
    r"use\.reselect_on": "trigger of selections",
    r"use\.sense_every": "sensing interval",
    r"(?:protocols|policies)(?:\.\*)?\.((?:noise\.)?[^.]+)": r"\1",
    r"(?:protocols|policies)\.([^.]+)\.\1": r"\1",
    r"(?:protocols|policies)\.(.+?)\.(?:noise\.)?([^.]+)": r"\2 of \1",
    r"(?:sensing|topology|space|use)\.(.+)": r"\1",
    r"(.+)": r"\1",
}


def percent(fraction: float) -> str:
    """Only all is 100%, and only none is 0%. Half a percent is not rounded up to twice that."""
    if isnan(fraction):
        return "-"
    digits = next(
        (n for n in range(int(fraction < 0.0095), 6) if 0 < round(100 * fraction, n) < 100), 0
    )
    return f"{100 * fraction:.{digits}f}%"


def percent_with_interval(fraction: float, low: float, high: float) -> str:
    return f"{percent(fraction)} ({percent(low).rstrip('%')}-{percent(high).rstrip('%')})"


def number(value: float) -> str:
    if isnan(value):
        return "-"
    return f"{value:,.0f}" if abs(value) >= 99.5 else f"{value:.3g}"


def span(values: Iterable[float], write: Callable[[float], str]) -> str:
    """The least and the greatest, or one of them if they read alike."""
    known = [value for value in values if not isnan(value)]
    return " to ".join(dict.fromkeys(map(write, (min(known), max(known))))) if known else "-"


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


def key_in_words(key: str, among: Iterable[str] = ()) -> str:
    """Such as `link delay` for `topology.link.delay`. Keys that would read alike are kept."""
    words = _words(key)
    return key if any(_words(other) == words for other in among if other != key) else words


def _words(key: str) -> str:
    bare = re.sub(r"^(\w+)\.\d+(?=\.)", r"\1", key)
    matches = ((re.fullmatch(each, bare, re.DOTALL), it) for each, it in _KEYS_IN_WORDS.items())
    words = next((found.expand(template) for found, template in matches if found), key)
    setting, of, label = words.partition(" of ")  # a label or a node's name stays as it is
    return re.sub(r"[._]", " ", setting) + of + label


def as_settings(values: Mapping[str, str]) -> str:
    return ", ".join(f"{key_in_words(key, values)} = {value}" for key, value in values.items())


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
