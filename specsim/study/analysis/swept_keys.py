"""The units in which swept values are stored, and how people read those values."""

from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import Any

_SECONDS = ("delay", "jitter", "slot", "patience", "deadline", "grace", "from", "until", "for")
_MEANS = ("mtbf", "mttr", "reselect_every", "mean_idle", "mean_busy")
_UNITS = (
    dict.fromkeys((*_SECONDS, *_MEANS, "at", "starts_at", "minimum", "retune", "duty_window"), "s")
    | dict.fromkeys(("header", "mtu"), "B")
    | dict.fromkeys(("snr", "shadowing", "at_1m", "noise_uncertainty"), "dB")
    | dict.fromkeys(("transmit", "receive", "sense"), "W")
    | {"rate": "bit/s", "width": "Hz", "sample_rate": "Hz", "range": "m"}
)
_BY_PATH = {
    "channels.threshold": "dB",
    "channels.interval": "s",
    "space.noise": "dBm",
    "space.*.power": "dBm",
    "space.*.at.?": "m",
    "space.positions.*": "m",
    "*.area.?": "m",
}
_FRACTIONS = (
    *("availability", "loss", "false_alarm", "detection", "duty_cycle", "idle", "rest"),
    *("tolerance", "confidence"),
)
_DECIMAL = (("G", 1e9), ("M", 1e6), ("k", 1e3), ("", 1))
_MULTIPLES = {
    "s": (("h", 3600), ("min", 60), ("s", 1), ("ms", 1e-3), ("µs", 1e-6)),
    "W": (("W", 1), ("mW", 1e-3), ("µW", 1e-6)),
    **{unit: [(name + unit, size) for name, size in _DECIMAL] for unit in ("Hz", "bit/s", "B")},
}


def _unit(key: str) -> str | None:
    by_path = (unit for pattern, unit in _BY_PATH.items() if fnmatchcase(key, pattern))
    return next(by_path, _UNITS.get(key.rpartition(".")[2]))


def _unit_at(key: str, settings: Mapping[str, Any]) -> str | None:
    """The unit of a key whose meaning depends on other settings. Rewards have an empty one."""
    model = settings["channels"]["type"]
    if key == "tolerance" and settings["sensing"].get("reward") == "headroom":
        return "dB"
    return {("daily", "channels.width"): "s", ("uniform", "tolerance"): ""}.get((model, key))


def with_unit(key: str) -> str:
    return f"{key} ({unit})" if (unit := _unit(key)) else key


def written(key: str, value: Any, settings: Mapping[str, Any] | None = None) -> str:
    """A swept value with its unit. It is not rounded, so that different values stay different."""
    if isinstance(value, bool) or not isinstance(value, int | float):
        return str(value)
    unit = _unit_at(key, settings) if settings else None
    if unit is None and key.rpartition(".")[2] in _FRACTIONS:
        return f"{100 * value:.10g}%"
    if not (unit := unit or _unit(key)):
        return f"{value:.10g}" if isinstance(value, float) else str(value)
    for name, size in _MULTIPLES.get(unit, ()):
        # Minutes and hours are for whole numbers of them.
        if abs(value) >= size and (name not in ("h", "min") or not value % size):
            return f"{value / size:.10g} {name}"
    return f"{value:.10g} {unit}"
