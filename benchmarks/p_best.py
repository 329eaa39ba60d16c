"""How often the leading channel of a synthetic recording is the best, beside its `p_best`.

The priors were chosen on families like the fixed ones. The others are drawn at random, from
models that `p_best` does not have, and a new SEED gives new ones.

Usage: python -m benchmarks.p_best [FILES] [SEED]
"""

import sys
from itertools import product

import numpy as np
from scipy.signal import lfilter
from scipy.special import ndtri

from specsim.spectrum.recordings.occupancy.uncertainty import Batches
from tests.spectrum.recordings.calibration import calibration

MIXED = (0, 0, 0, 0.5, 0.5, 0.9, 0.9, 0.9)
ONE_SLOW = (0.9, 0, 0, 0, 0, 0, 0, 0)
FLICKERING = [(0.9, 20, (0.1, 0.1)), (0.95, 50, (0, 0.2)), (0.98, 200, (0.1, 0.1))]
FLICKERING += [(0.99, 100, (0, 0.4)), (0.99, 300, (0.2, 0.2)), (0.99, 1000, (0.2, 0.2))]


def fading(generator, files):
    """A family whose levels wander about the threshold, and the leaders of its files."""
    sweeps, channels = int(10 ** generator.uniform(1.2, 3.5)), generator.integers(3, 13)
    r, share = 1 - (sweeps / 2) ** -generator.random(), generator.uniform(0.1, 0.9)
    law, rows = generator.uniform(1, 6, 2), []
    for _ in range(files):
        idle = generator.beta(*law, channels)
        steps, noise = generator.normal(size=(2, sweeps, 1, channels))
        steps[1:] *= np.sqrt(1 - r**2)
        levels = np.sqrt(share) * lfilter([1], [1, -r], steps, axis=0) + np.sqrt(1 - share) * noise
        batches = Batches.of((levels < ndtri(idle)).astype(np.int8))
        leader = batches.means.argmax()
        rows.append((batches.chance_of_best()[leader], leader == idle.argmax()))
    title = f"fading, correlation {r:.3f}, slow share {share:.1f}, {sweeps} sweeps of {channels}"
    return title, np.array(rows)


def report(title, rows):
    print(title)
    for above in (0, 0.7, 0.9):
        if len(part := rows[rows[:, 0] > above]):
            stated, observed = part.mean(axis=0)
            print(f"  {len(part)} over {above:.0%}: stated {stated:.1%}, right {observed:.1%}")


def main(files: int = 200, seed: int = 0) -> None:
    cases = [(0.99, 1000), (0.9, 200), (0.9, 1000), (0, 20), (0.5, 20), (0.9, 20)]
    cases += [(MIXED, 20), (MIXED, 100), (MIXED, 300), (ONE_SLOW, 20)]
    trials = [(*case, (0, 0), headroom) for headroom, case in product((False, True), cases)]
    for correlation, sweeps, flicker, headroom in trials + [(*it, False) for it in FLICKERING]:
        rows = calibration(correlation, sweeps, files, headroom=headroom, flicker=flicker)
        reward = "headroom" if headroom else "idle"
        report(f"{reward}, correlation {correlation}, {sweeps} sweeps, flicker {flicker}", rows)
    generator = np.random.default_rng(seed)
    families = [fading(generator, files) for _ in range(20)]
    for family in families:
        report(*family)
    report("all fading families", np.vstack([rows for _, rows in families]))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
