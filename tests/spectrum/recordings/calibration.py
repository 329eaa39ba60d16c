"""Synthetic recordings whose best channel is known."""

import numpy as np

from specsim.spectrum.recordings.occupancy.uncertainty import Batches

CHANNELS = 8
IDLE, MARGINS = np.linspace(0.3, 0.9, 41), np.linspace(80, 120, 41)
"""The edges of equally likely cells."""
NOISE = 20


def on_off(idle, correlation, sweeps, channels, seed=0):
    """Each sweep repeats the last with the chance `correlation`, and is drawn afresh otherwise."""
    generator = np.random.default_rng(seed)
    fresh = generator.random((sweeps, channels)) < idle
    drawn_at = np.arange(sweeps)[:, None] * (generator.random((sweeps, channels)) >= correlation)
    states = np.take_along_axis(fresh, np.maximum.accumulate(drawn_at), axis=0)
    return states[:, None].astype(np.int8)


def calibration(correlation, sweeps, files, *, headroom=False, flicker=(0, 0)):
    """For each file, the stated chance that its leader is the best, and the true one.

    `correlation` is that of all channels, or a tuple with one for each. `flicker` gives
    the chances of a miss and of a false alarm, which leave the order of the channels as it is.

    The true chance follows from Bayes' rule for one who knows how the file was made. It averages
    to how often the leader is the best, and needs far fewer files than counting that does.
    """
    generator, rows = np.random.default_rng(files), []
    for seed in range(files):
        idle = generator.uniform(*IDLE[[0, -1]], CHANNELS)
        states = on_off(idle, correlation, sweeps, CHANNELS, seed)
        states ^= generator.random(states.shape) < np.array(flicker)[states]
        batches, rewards = Batches.of(states), None
        possible = draws(generator, IDLE, log_likelihood(states[:, 0], correlation, flicker))
        if headroom:
            margin = generator.uniform(*MARGINS[[0, -1]], CHANNELS)
            readings = states * generator.normal(margin, NOISE, states.shape).clip(0).round()
            rewards = Batches.of(readings.astype(np.int16))
            errors = states[..., None] * (readings[..., None] - centres(MARGINS)) / NOISE
            possible *= draws(generator, MARGINS, -(errors**2).sum(axis=(0, 1)) / 2)
        leader = (rewards or batches).means.argmax()
        true = np.mean(possible.argmax(axis=0) == leader)
        rows.append((batches.chance_of_best(rewards)[leader], true))
    return np.array(rows)


def centres(edges):
    return (edges[1:] + edges[:-1]) / 2


def log_likelihood(states, correlation, flicker):
    """By channel and idle fraction."""
    r, (miss, alarm) = np.reshape(correlation, (-1, 1)), flicker
    if_busy, if_idle = np.array([[1 - miss, miss], [alarm, 1 - alarm]])[:, states[..., None]]
    clear, logs = centres(IDLE), 0
    fresh = (1 - r) * clear
    for busy, idle in zip(if_busy, if_idle, strict=True):
        chance = clear * (idle - busy) + busy
        clear = r * clear * idle / chance + fresh
        logs += np.log(chance)
    return logs


def draws(generator, edges, logs):
    """From the posterior of each channel."""
    below = np.pad(np.exp(logs - logs.max(axis=1, keepdims=True)).cumsum(axis=1), [(0, 0), (1, 0)])
    return np.array([np.interp(generator.uniform(0, it[-1], 500), it, edges) for it in below])
