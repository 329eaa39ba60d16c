"""How often the leading channel of a synthetic recording is the best, beside its `p_best`.

Usage: python -m benchmarks.p_best [FILES]
"""

import sys
from itertools import product

from tests.spectrum.recordings.calibration import calibration

MIXED = (0, 0, 0, 0.5, 0.5, 0.9, 0.9, 0.9)
ONE_SLOW = (0.9, 0, 0, 0, 0, 0, 0, 0)
FLICKERING = [(0.9, 20, (0.1, 0.1)), (0.95, 50, (0, 0.2)), (0.98, 200, (0.1, 0.1))]
FLICKERING += [(0.99, 100, (0, 0.4)), (0.99, 300, (0.2, 0.2)), (0.99, 1000, (0.2, 0.2))]


def main(files: int = 2000) -> None:
    cases = [(0.99, 1000), (0.9, 200), (0.9, 1000), (0, 20), (0.5, 20), (0.9, 20)]
    cases += [(MIXED, 20), (MIXED, 100), (MIXED, 300), (ONE_SLOW, 20)]
    trials = [(*case, (0, 0), headroom) for headroom, case in product((False, True), cases)]
    for correlation, sweeps, flicker, headroom in trials + [(*it, False) for it in FLICKERING]:
        rows = calibration(correlation, sweeps, files, headroom=headroom, flicker=flicker)
        reward = "headroom" if headroom else "idle"
        print(f"{reward}, correlation {correlation}, {sweeps} sweeps, flicker {flicker}")
        for above in (0, 0.7, 0.9):
            if len(part := rows[rows[:, 0] > above]):
                stated, observed = part.mean(axis=0)
                print(f"  {len(part)} over {above:.0%}: stated {stated:.1%}, right {observed:.1%}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
