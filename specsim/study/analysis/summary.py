"""A row of the summary, with its intervals."""

from collections import defaultdict
from collections.abc import Collection
from typing import Any

from specsim.study.analysis.estimators import CellRuns, Estimator
from specsim.study.analysis.metrics import Metric
from specsim.study.analysis.statistics import Estimate
from specsim.study.storage.queries import stored_fields


def summarise(runs: CellRuns, metrics: Collection[Metric]) -> dict[str, Any]:
    """What depends on a metric that is newer than the store, or was not measured, is left out."""
    optional = {each.name for each in metrics if each.optional}
    lacking = {each.name for each in metrics if each.source} - stored_fields(runs.store)
    lacking |= optional - runs.all.measured(*optional)
    wanted = [
        (each.name, each.summary, each.of or each.name)
        for each in metrics
        if each.summary and lacking.isdisjoint(each.columns) and each.when(runs)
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
