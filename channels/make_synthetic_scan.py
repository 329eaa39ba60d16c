"""Writes synthetic-scan.csv.gz beside this file: on/off transmitters in rtl_power's format."""

import gzip
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np

from specsim.core.streams import Streams
from specsim.spectrum.models.on_off import Markov

LOW, HOP, BINS, WIDTH, SWEEPS = 866_000_000, 2_000_000, 32, 200_000, 300
NOISE_DB, AVERAGED = -42, 16
IDLE_PERCENT = [35, 0, 60, 72, 20, 55, 78, 45, 0, 66, 30, 74, 94, 50, 10, 70, 40, 80, 25, 62]
CYCLE_S = 12


def recording() -> str:
    streams = Streams(seed=1, run=0)
    transmitters = Markov(
        type="markov",
        mean_idle=[CYCLE_S * idle / 100 for idle in IDLE_PERCENT],
        mean_busy=[CYCLE_S * (1 - idle / 100) for idle in IDLE_PERCENT],
    )
    busy = 1 - transmitters.load().unfold(streams).table(0, 1, SWEEPS)
    generator = streams.generator("levels")
    signal = busy * 10 ** generator.uniform(1.0, 2.6, len(IDLE_PERCENT))
    step = HOP / BINS
    channel_of_bin = (np.arange(2 * BINS) * step // WIDTH).astype(int)
    scatter = generator.gamma(AVERAGED, 1 / AVERAGED, (SWEEPS, 2 * BINS))
    levels = NOISE_DB + 10 * np.log10((1 + signal[:, channel_of_bin]) * scatter)

    lines = ["# This recording is synthetic. No radio measured it."]
    for sweep, hops in enumerate(levels.reshape(SWEEPS, 2, BINS)):
        time = datetime(2024, 1, 1, 12) + timedelta(seconds=sweep)
        for low, values in zip((LOW, LOW + HOP), hops, strict=True):
            head = f"{time:%Y-%m-%d, %H:%M:%S}, {low}, {low + HOP}, {step:.2f}, {AVERAGED}"
            lines.append(", ".join([head, *(f"{value:.2f}" for value in [*values, values[-1]])]))
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    target = Path(__file__).with_name("synthetic-scan.csv.gz")
    target.write_bytes(gzip.compress(recording().encode(), mtime=0))
