"""How often the leading channel of a synthetic recording is the best, beside its `p_best`.

Usage: python benchmarks/p_best.py [FILES]
"""

import sys
from itertools import product

import numpy as np

from specsim.core.streams import Floats
from specsim.spectrum.recordings.occupancy.uncertainty import Batches, Readings

CHANNELS = 8


def on_off(
    idle: float | Floats, correlation: float, sweeps: int, channels: int, seed: int = 0
) -> Readings:
    """Each sweep repeats the last with the chance `correlation`, and is drawn afresh otherwise."""
    generator = np.random.default_rng(seed)
    fresh = generator.random((sweeps, channels)) < idle
    drawn_at = np.arange(sweeps)[:, None] * (generator.random((sweeps, channels)) >= correlation)
    states = np.take_along_axis(fresh, np.maximum.accumulate(drawn_at), axis=0)
    return states[:, None].astype(np.int8)


def calibration(correlation: float, sweeps: int, files: int, *, headroom: bool) -> Floats:
    """For each file, the stated chance that its leader is the best, and whether it is."""
    generator, rows = np.random.default_rng(files), []
    for seed in range(files):
        truth = generator.uniform(0.3, 0.9, CHANNELS)
        states = on_off(truth, correlation, sweeps, CHANNELS, seed)
        batches, rewards = Batches.of(states), None
        if headroom:
            margin = generator.uniform(80, 120, CHANNELS)
            readings = states * generator.normal(margin, 20, states.shape).clip(0).round()
            truth, rewards = truth * margin, Batches.of(readings.astype(np.int16))
        leader = (rewards or batches).means.argmax()
        rows.append((batches.chance_of_best(rewards)[leader], leader == truth.argmax()))
    return np.array(rows)


def main(files: int = 2000) -> None:
    for headroom, case in product((False, True), ((0.99, 1000), (0.9, 200), (0, 20), (0.9, 1000))):
        rows = calibration(*case, files, headroom=headroom)
        print(f"{'headroom' if headroom else 'idle'}, correlation {case[0]}, {case[1]} sweeps")
        for above in (0, 0.7, 0.9):
            if len(part := rows[rows[:, 0] > above]):
                stated, observed = part.mean(axis=0)
                print(f"  {len(part)} over {above:.0%}: stated {stated:.1%}, right {observed:.1%}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
