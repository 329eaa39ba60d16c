"""A row of the summary, with its intervals."""

from collections import defaultdict
from collections.abc import Collection
from typing import Any

from specsim.study.analysis.estimators import CellRuns, Estimator
from specsim.study.analysis.metrics import Metric
from specsim.study.analysis.statistics import Estimate
from specsim.study.storage.queries import stored_fields


def summarise(runs: CellRuns, metrics: Collection[Metric]) -> dict[str, Any]:
    """A metric that is newer than the store is left out."""
    stored = stored_fields(runs.store)
    measured = runs.all.measured(*(each.name for each in metrics if each.optional))
    wanted = [
        (each.name, each.summary, each.of or each.name)
        for each in metrics
        if each.summary and each.when(runs)
        if (each.name in measured if each.optional else not each.source or each.name in stored)
    ]
    fields: dict[Estimator, list[str]] = defaultdict(list)
    for _, estimator, field in wanted:
        fields[estimator].append(field)
    found = {estimator: estimator.estimate(runs, own) for estimator, own in fields.items()}
    row: dict[str, Any] = {}
    for name, estimator, field in wanted:
        if isinstance(value := found[estimator][field], Estimate):
            row |= zip((name, f"{name}_low", f"{name}_high"), value, strict=True)
        else:
            row[name] = value
    return row
