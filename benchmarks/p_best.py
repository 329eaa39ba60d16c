"""How often the leading channel of a synthetic recording is the best, beside its `p_best`.

Usage: python -m benchmarks.p_best [FILES]
"""

import sys
from itertools import product

from tests.spectrum.recordings.calibration import calibration

MIXED = (0, 0, 0, 0.5, 0.5, 0.9, 0.9, 0.9)
ONE_SLOW = (0.9, 0, 0, 0, 0, 0, 0, 0)


def main(files: int = 2000) -> None:
    cases = [(0.99, 1000), (0.9, 200), (0.9, 1000), (0, 20), (0.5, 20), (0.9, 20)]
    cases += [(MIXED, 20), (MIXED, 100), (MIXED, 300), (ONE_SLOW, 20)]
    for headroom, case in product((False, True), cases):
        rows = calibration(*case, files, headroom=headroom)
        print(f"{'headroom' if headroom else 'idle'}, correlation {case[0]}, {case[1]} sweeps")
        for above in (0, 0.7, 0.9):
            if len(part := rows[rows[:, 0] > above]):
                stated, observed = part.mean(axis=0)
                print(f"  {len(part)} over {above:.0%}: stated {stated:.1%}, right {observed:.1%}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
