"""Random networks, protocols and faults: `python -m benchmarks.fuzz [COUNT [FIRST_SEED]]`.

Every run must end, an `ok` run must decide as the plain algorithm does, and a run whose needed
nodes stay reachable must be `ok`. Every fourth case also goes on as an operation, whose
columns must agree with a count of its slots. The exit status is 1 if any case breaks one of those.
"""

import sys
from collections.abc import Iterator

from benchmarks.seeds import seed_parser, try_seeds
from tests.simulation.fault_scenarios import draw_case, play
from tests.simulation.operations import draw_operation, play_operation


def try_case(seed: int) -> Iterator[str]:
    case = draw_case(seed)
    yield play(case).status
    if case.must_finish:
        yield "bound to finish"
    if seed % 4 == 0:
        play_operation(draw_operation(seed))
        yield "operations"


def main() -> int:
    shown = ("ok", "degraded", "failed", "bound to finish", "operations")
    return try_seeds(seed_parser(__doc__).parse_args(), try_case, shown, on_error="broken")


if __name__ == "__main__":
    sys.exit(main())
