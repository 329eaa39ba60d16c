"""Both engines on random experiments: `python -m benchmarks.engines [COUNT [FIRST_SEED]]`.

Their outcomes must be identical: every column, every node's counts and every round's times.
The exit status is 1 if any differ. `--unusual` draws the rarer settings, and extreme values.
"""

import argparse
import sys
import time
from collections import Counter

from tests.engine.cases import compare, draw_scenario, draw_unusual_scenario


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("count", type=int, nargs="?", default=100_000)
    parser.add_argument("first_seed", type=int, nargs="?", default=0)
    parser.add_argument("--unusual", action="store_true")
    arguments = parser.parse_args()
    tally: Counter[str] = Counter()
    for seed in range(arguments.first_seed, arguments.first_seed + arguments.count):
        try:
            if arguments.unusual:
                outcome = compare(scenario := draw_unusual_scenario(seed), run=seed)
            else:
                outcome = compare(scenario := draw_scenario(seed))
            tally[outcome.status] += 1
            tally["with outages"] += bool(scenario.outages)
            tally["with retries"] += bool(outcome.retransmissions)
        except Exception as error:
            tally["different"] += 1
            print(f"seed {seed}: {type(error).__name__}: {error}", flush=True)
        if seed % 5_000 == 4_999:
            print(f"up to seed {seed:,}: {dict(tally)}", file=sys.stderr)
    for name in ("ok", "failed", "with outages", "with retries", "different"):
        print(f"{name:16}{tally[name]:>8,}")
    print(f"{time.process_time():.0f} s of processor time")
    return int(tally["different"] > 0)


if __name__ == "__main__":
    sys.exit(main())
