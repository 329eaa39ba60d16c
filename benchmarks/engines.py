"""Both engines on random experiments: `python -m benchmarks.engines [COUNT [FIRST_SEED]]`.

Their outcomes must be identical: every column, every node's counts and every round's times.
The exit status is 1 if any differ. `--unusual` draws the rarer settings, and extreme values.
"""

import sys
from collections.abc import Iterator
from functools import partial

from benchmarks.seeds import seed_parser, try_seeds
from tests.engine.cases import compare, draw_scenario, draw_unusual_scenario


def try_case(seed: int, unusual: bool) -> Iterator[str]:
    if unusual:
        outcome = compare(scenario := draw_unusual_scenario(seed), run=seed)
    else:
        outcome = compare(scenario := draw_scenario(seed))
    yield outcome.status
    if scenario.outages:
        yield "with outages"
    if outcome.retransmissions:
        yield "with retries"


def main() -> int:
    parser = seed_parser(__doc__)
    parser.add_argument("--unusual", action="store_true")
    arguments = parser.parse_args()
    case = partial(try_case, unusual=arguments.unusual)
    shown = ("ok", "failed", "with outages", "with retries")
    return try_seeds(arguments, case, shown, on_error="different")


if __name__ == "__main__":
    sys.exit(main())
