"""The loop of the benchmarks that try one random case for each of many seeds."""

import argparse
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterable, Sequence


def seed_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("count", type=int, nargs="?", default=100_000)
    parser.add_argument("first_seed", type=int, nargs="?", default=0)
    return parser


def try_seeds(
    arguments: argparse.Namespace,
    try_case: Callable[[int], Iterable[str]],
    shown: Sequence[str],
    on_error: str,
) -> int:
    """Count what `try_case` says of each seed. The exit status is 1 if it raised for any."""
    tally: Counter[str] = Counter()
    for seed in range(arguments.first_seed, arguments.first_seed + arguments.count):
        try:
            tally.update(try_case(seed))
        except Exception as error:
            tally[on_error] += 1
            print(f"seed {seed}: {type(error).__name__}: {error}", flush=True)
        if seed % 5_000 == 4_999:
            print(f"up to seed {seed:,}: {dict(tally)}", file=sys.stderr)
    for name in (*shown, on_error):
        print(f"{name:16}{tally[name]:>8,}")
    print(f"{time.process_time():.0f} s of processor time")
    return int(tally[on_error] > 0)
