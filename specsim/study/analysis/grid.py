"""A study's summaries as a grid of methods and settings, and the comparisons that it allows.

A method is a protocol or policy, with its algorithm if that is swept. A setting gives a value to
each other swept key. Each claim rests on the ends of a 95% interval, never on an estimate alone.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any, TypeVar

from specsim.experiment.features.comparison import USUAL_TARGET
from specsim.protocols.base import PrivateAgainst
from specsim.study.analysis.display import joined, key_in_words
from specsim.study.analysis.estimators import gain_in_fraction, mean_gains
from specsim.study.analysis.statistics import Estimate
from specsim.study.analysis.stored_study import StoredStudy
from specsim.study.storage.queries import Sample

Row = Mapping[str, Any]
"""A row of the summary, with its `cell`, `label`, `point`, `method` and `setting`."""
Rows = Sequence[Row]
Key = TypeVar("Key", bound=Hashable)

_METHOD_KEYS = ("algorithm", "algorithm.type", "protocols", "policies")
_MOST_VALUES = 6


def grouped(rows: Iterable[Row], key: Callable[[Row], Key]) -> dict[Key, list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[key(row)].append(row)
    return dict(groups)


class Grid:
    def __init__(self, study: StoredStudy) -> None:
        self.study = study

        def values(*keys: str) -> int:
            return len({tuple(point.values[key] for key in keys) for point in study.points})

        self.varied = [key for key in study.axes if values(key) > 1]
        naming = [key for key in self.varied if key in _METHOD_KEYS]
        self.keys: list[str] = []
        """Those that tell settings apart. Of keys that are swept in step, one is enough."""
        for key in self.varied:
            if not any(values(key, it) == values(key) == values(it) for it in naming + self.keys):
                self.keys.append(key)
        rows: list[dict[str, Any]] = [
            row | {"cell": cell, "label": cell.label, "point": study.points[cell.point]}
            for cell, row in study.summaries.items()
        ]
        for row in rows:
            row["setting"] = tuple(row["point"].values[key] for key in self.keys)
        _name_methods(rows, naming)
        self.rows: Rows = rows
        self.settings = grouped(rows, lambda row: row["setting"])
        self.methods = grouped(rows, lambda row: str(row["method"]))
        self.measure = "regret" if study.has_policies else "success"
        """The column by which methods are compared."""
        if all("throughput" in row and row.get("judged_by") != "regret" for row in rows):
            self.measure = "throughput"
        judged = self.measure == "throughput" and all(it.scenario.target for it in study.points)
        self.has_target = not study.has_policies and (
            judged or not any("throughput" in row for row in rows)
        )
        """With `use` it goes by the throughput, for which no target is usual."""

    def merit(self, row: Row) -> float:
        return float(-row["regret"] if self.measure == "regret" else row[self.measure])

    def gain(self, row: Row, other: Row) -> Estimate:
        """Runs of one number meet the same channels and faults, so they are compared in pairs."""
        if self.measure == "regret":
            row, other = other, row
        pairs = Sample.of_pairs(self.study.store, row["cell"], other["cell"])
        if self.measure == "success":
            return gain_in_fraction(pairs, _succeeds("a", row), _succeeds("b", other))
        return mean_gains(pairs, [self.measure])[0]

    @property
    def reference(self) -> str:
        """The baseline, or else the method that does best over all settings."""

        def standing(method: str) -> tuple[bool, float]:
            rows = self.methods[method]
            return any(row["cell"].baseline for row in rows), sum(map(self.merit, rows)) / len(rows)

        return max(self.methods, key=standing)

    def where(self, rows: Iterable[Row], named: bool = True) -> str:
        """Such as " at budget = 300 or more". A lone key need not be `named` again."""
        own, every = {row["setting"] for row in rows}, self.settings
        if len(own) == len(every):
            return " at every point" if len(own) > 1 else ""
        used = [set(values) for values in zip(*own, strict=True)]
        rest = 0
        if sum(all(map(set.__contains__, used, setting)) for setting in every) > len(own):
            # They are no block of the grid, so the largest slice that they fill stands for them.
            slices = [
                used[at] - {it[at] for it in every if it not in own} for at in range(len(used))
            ]
            filled = [sum(it[at] in whole for it in own) for at, whole in enumerate(slices)]
            largest, rest = filled.index(max(filled)), len(own) - max(filled)
            used = [slices[at] if at == largest else set() for at in range(len(used))]
        parts = [it for at, values in enumerate(used) if (it := self._values(at, values, named))]
        if not parts or any(part.endswith("...") for part in parts):
            return f" at {len(own):,} of the {len(every):,} points"
        more = f" and at {rest:,} more point{'s' * (rest > 1)}" * bool(rest)
        return f" at {', '.join(parts)}{more}"

    def _values(self, place: int, chosen: set[Any], named: bool) -> str:
        """It is empty for none or all of a key's values, and ends in dots for too many."""
        key = self.keys[place]
        written = {it[place]: own[0]["point"].written[key] for it, own in self.settings.items()}
        if len(chosen) in (0, len(written)):
            return ""
        numeric = all(type(value) in (int, float) for value in written)
        order = sorted(written) if numeric else list(written)
        names = [written[value] for value in order if value in chosen]
        text = joined(names) if len(names) <= _MOST_VALUES else "..."
        for step, onwards in ((-1, "or more"), (1, "or less")):
            if numeric and len(names) > 1 and chosen == set(order[::step][: len(names)]):
                text = f"{names[::step][-1]} {onwards}"
        return f"{key_in_words(key, self.keys)} = " * (named or len(self.keys) > 1) + text


def _succeeds(side: str, row: Row) -> str:
    deadline = row["point"].scenario.deadline
    return f"({side}.correct AND {f'{side}.duration_s <= {deadline}' if deadline else 1})"


def _name_methods(rows: Sequence[dict[str, Any]], keys: Sequence[str]) -> None:
    """By their labels, by their swept values, or by both if neither tells them apart."""
    for form in ("{label}", "{values}", "{label} with {values}"):
        for row in rows:
            values = ", ".join(row["point"].written[key] for key in keys)
            row["method"] = form.format(label=row["cell"].label, values=values)
        if len({(row["setting"], row["method"]) for row in rows}) == len(rows) or not keys:
            return


def selects_again(row: Row) -> bool:
    """If so, the columns that do not need `use` describe just the first of its selections."""
    return bool(row.get("selections", 1) > 1 or row["point"].scenario.networks > 1)


def target(row: Row) -> float:
    return float(row["point"].scenario.target or USUAL_TARGET)


def success(row: Row) -> Estimate:
    """What is held against the target."""
    name = "throughput" if "throughput" in row else "success"
    return Estimate(row[name], row[f"{name}_low"], row[f"{name}_high"])


def is_enough(row: Row) -> bool:
    return success(row).low >= target(row)


def falls_short(row: Row) -> bool:
    return success(row).high < target(row)


def privacy(row: Row) -> PrivateAgainst | None:
    """What its protocol declares, if that keeps the sums from anybody."""
    declared = row["point"].scenario.protocol(row["cell"].label).private_against
    return declared if declared and any(declared) else None


def sent(row: Row) -> float:
    return float(row.get("total_bytes", row["bytes"]))


def cheapest(rows: Rows) -> Row | None:
    """Of those that are enough. `local` has no network, so it is no rival of those that have."""
    rivals = [row for row in rows if sent(row)] or rows
    enough = filter(is_enough, rivals)
    return min(enough, key=lambda row: (sent(row), row["duration_median_s"]), default=None)
