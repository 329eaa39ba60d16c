"""The units in which swept values are stored."""

_SECONDS = ("delay", "jitter", "slot", "patience", "deadline", "grace", "from", "until", "for")
_MEANS = ("mtbf", "mttr", "reselect_every", "mean_idle", "mean_busy")
_UNITS = dict.fromkeys((*_SECONDS, *_MEANS), "s") | {"rate": "bit/s", "width": "Hz", "snr": "dB"}


def with_unit(key: str) -> str:
    unit = _UNITS.get(key.rpartition(".")[2])
    return f"{key} ({unit})" if unit else key
