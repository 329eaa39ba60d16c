"""Synthetic recordings whose best channel is known."""

import numpy as np

from specsim.spectrum.recordings.occupancy.uncertainty import Batches

CHANNELS = 8


def on_off(idle, correlation, sweeps, channels, seed=0):
    """Each sweep repeats the last with the chance `correlation`, and is drawn afresh otherwise."""
    generator = np.random.default_rng(seed)
    fresh = generator.random((sweeps, channels)) < idle
    drawn_at = np.arange(sweeps)[:, None] * (generator.random((sweeps, channels)) >= correlation)
    states = np.take_along_axis(fresh, np.maximum.accumulate(drawn_at), axis=0)
    return states[:, None].astype(np.int8)


def calibration(correlation, sweeps, files, *, headroom, flicker=(0, 0)):
    """For each file, the stated chance that its leader is the best, and whether it is.

    `correlation` is that of all channels, or a tuple with one for each. `flicker` gives
    the chances of a miss and of a false alarm, which leave the order of the channels as it is.
    """
    generator, rows = np.random.default_rng(files), []
    for seed in range(files):
        truth = generator.uniform(0.3, 0.9, CHANNELS)
        states = on_off(truth, correlation, sweeps, CHANNELS, seed)
        if any(flicker):
            states ^= generator.random(states.shape) < np.array(flicker)[states]
        batches, rewards = Batches.of(states), None
        if headroom:
            margin = generator.uniform(80, 120, CHANNELS)
            readings = states * generator.normal(margin, 20, states.shape).clip(0).round()
            truth, rewards = truth * margin, Batches.of(readings.astype(np.int16))
        leader = (rewards or batches).means.argmax()
        rows.append((batches.chance_of_best(rewards)[leader], leader == truth.argmax()))
    return np.array(rows)
