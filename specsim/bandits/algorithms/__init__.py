"""The selection algorithms, one in each file."""

from specsim.bandits.algorithms.base import (
    ALGORITHMS,
    Algorithm,
    Bounds,
    BudgetError,
    Problem,
    Progress,
    Round,
)
from specsim.bandits.algorithms.rules import AlgorithmError, Decision, Rule

__all__ = [
    "ALGORITHMS",
    "Algorithm",
    "AlgorithmError",
    "Bounds",
    "BudgetError",
    "Decision",
    "Problem",
    "Progress",
    "Round",
    "Rule",
]
