"""The selection algorithms, one in each file."""

from collections.abc import Callable
from functools import lru_cache
from typing import Literal

from specsim.bandits.algorithms.base import Round
from specsim.bandits.algorithms.sequential_halving import sequential_halving
from specsim.bandits.algorithms.successive_rejects import successive_rejects
from specsim.bandits.algorithms.uniform import uniform

Algorithm = Literal["successive-rejects", "sequential-halving", "uniform"]
ALGORITHMS: dict[Algorithm, Callable[[int, int], list[Round]]] = {
    "successive-rejects": successive_rejects,
    "sequential-halving": sequential_halving,
    "uniform": uniform,
}


@lru_cache(maxsize=64)
def schedule(algorithm: Algorithm, channels: int, budget: int, merge: bool) -> tuple[Round, ...]:
    """With `merge`, a phase that reads nothing is folded into the round before it."""
    rounds: list[Round] = []
    for phase in ALGORITHMS[algorithm](channels, budget):
        if merge and not phase.readings:
            rounds[-1] = rounds[-1]._replace(keep=phase.keep)
        else:
            rounds.append(phase)
    return tuple(rounds)
