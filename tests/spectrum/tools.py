"""Short ways to build channels and recordings."""

import numpy as np

from specsim.core.streams import Streams
from specsim.spectrum.model import CHANNEL_MODELS


def model(kind, **settings):
    return CHANNEL_MODELS.build({"type": kind, **settings})


def load(kind, **settings):
    return model(kind, **settings).load()


def unfold(kind, run=0, **settings):
    return load(kind, **settings).unfold(Streams(1, run))


def written(folder, text, name="scan.csv"):
    path = folder / name
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def survey(folder, text, kind="recording", **settings):
    return model(kind, file=written(folder, text), **settings).occupancy()


def levels(surveyed):
    return np.concatenate(list(surveyed.levels()))[:, 0].astype(float).round(2).tolist()


def told(surveyed):
    return "\n".join(surveyed.all_notes)


def rtl_power(decibels, low=100_000_000, step=100_000, hop=4):
    """A recording of one sweep a second: a row of `decibels` each, in hops of `hop` bins."""
    lines = []
    for second, sweep in enumerate(decibels):
        clock = f"{second // 3600:02}:{second // 60 % 60:02}:{second % 60:02}"
        for first in range(0, len(sweep), hop):
            values = [f"{value:.2f}" for value in sweep[first : first + hop]]
            edges = f"{low + first * step}, {low + (first + hop) * step}, {step:.2f}"
            lines.append(f"2024-01-01, {clock}, {edges}, 8, {', '.join(values + values[-1:])}\n")
    return "".join(lines)
